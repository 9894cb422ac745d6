"""The one rule that turns an account's comparisons into a verdict on it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from statespan.analysis.inference.contrasts import Contrast, corrected
from statespan.analysis.inference.units import Undecidable, too_few_shared_seeds
from statespan.analysis.report.results import INLINE
from statespan.analysis.workspace.accounts.catalogue import Account, Prediction
from statespan.analysis.workspace.accounts.comparison import Comparison, Group, NotPlayed, Side
from statespan.analysis.workspace.hypotheses.evidence import FEW_WORLDS, Verdict, VerdictName, failure_note
from statespan.analysis.workspace.samples import Sample

METHODS = (
    "The competing accounts are exploratory. Each of an account's predictions is a paired contrast, corrected "
    "for the account's others. A gain is found if it is significant, and ruled out if its interval lies below the "
    "smallest effect that matters. A loss is found and ruled out likewise. One prediction that fails contradicts "
    "the account, and support takes all of them. A result that the design or an agent's perfect reading gives is "
    "shown but not counted, and so is one from data that fail the gate. A best overlap is chosen for each "
    "seed on the other seeds."
)
REMEMBERED = "These people remember dropped cards, and the result does not hold for `proof_valid`."


@dataclass(frozen=True)
class Weighed:
    """One comparison, as it stands in results.json."""

    effect: Contrast = field(metadata=INLINE)  # its p is corrected
    falls: Side
    counts: bool  # whether the verdict may rest on it
    statement: str
    caveat: str  # why it does not count
    protocol: str
    further: Mapping[str, Contrast]


@dataclass(frozen=True)
class AccountVerdict:
    """A group's verdict on one account, as it stands in results.json. `supported` is bad news for the theory."""

    verdict: Verdict = field(metadata=INLINE)
    section: str
    headline: str | None  # the comparison whose estimate and interval stand in `verdict`
    comparisons: Mapping[str, Weighed]
    synthetic: bool


def weigh_account(account: Account, group: Group, synthetic: bool = True) -> AccountVerdict:
    """Return one group's verdict on an account."""
    found, unplayed = {}, []
    obstacles: dict[str, list[str]] = defaultdict(list)
    for name, prediction in account.predictions.items():
        try:
            found[name] = prediction.compare(group)
        except Undecidable as reason:
            obstacles[str(reason)].append(prediction.subject)
        except NotPlayed:
            unplayed.append(prediction)
    lacking = [f"There is no result on {' or '.join(subjects)}. {why}" for why, subjects in obstacles.items()]
    lacking += _would_test(unplayed)
    if not found:
        opening = "The data cannot say." if obstacles else "No data bear on it."
        empty = Verdict("inconclusive" if obstacles else "not_tested", _joined([opening, *lacking]))
        return AccountVerdict(empty, account.section, None, {}, synthetic)
    ps = [each.effect.p for each in found.values()]
    parts = {
        name: _weighed(each, corrected(ps, each.sample.settings)[index], account.predictions[name], group)
        for index, (name, each) in enumerate(found.items())
    }
    verdict = _verdict(account, parts)
    sentences = [_opening(verdict, parts.values()), *_statements(parts.values())]
    sentences += [failure_note(each.sample).strip() for each in found.values()]
    gates = [
        gate for name in found if parts[name].counts for gate in group.gates(found[name].sample).values()
    ]
    sentences += [*(shortcut for gate in gates for shortcut in gate.open_to), *lacking]
    headline, first = next(iter(parts.items()))
    effect = first.effect
    figures = Verdict(
        verdict, _joined(sentences), effect.estimate, effect.interval, effect.p, effect.units, first.protocol
    )
    return AccountVerdict(figures, account.section, headline, parts, synthetic)


def _weighed(comparison: Comparison, p: float, prediction: Prediction, group: Group) -> Weighed:
    effect, sample = comparison.effect, comparison.sample
    p = effect.p if comparison.settled else p  # a hypothesis's is corrected already
    falls, statement = comparison.settled or _side(comparison, p), comparison.statement
    if falls == "for" and comparison.unmet:
        falls, statement = "neither", f"{statement} {comparison.unmet}"
    few = too_few_shared_seeds(sample.episodes)
    given = comparison.given.get(_leaning(comparison) if falls == "neither" else falls, "")
    caveat = _failed_gate(sample, group) or (FEW_WORLDS.format(few) if few else given)
    if not caveat and falls != "neither" and sample.people_remember:
        caveat = "" if falls == _side_by_proofs(prediction, group) else REMEMBERED
    corrected_effect = Contrast(effect.estimate, effect.interval, p, effect.units)
    return Weighed(
        corrected_effect, falls, not caveat, statement, caveat, sample.protocol, comparison.further
    )


def _failed_gate(sample: Sample, group: Group) -> str:
    """An account's line can claim no more than a hypothesis's could from the same data."""
    failed = [name for name, gate in group.gates(sample).items() if not gate.passed]
    return sample.unsound or f"{' and '.join(failed)} failed the gate on these episodes." * bool(failed)


def _side_by_proofs(prediction: Prediction, group: Group) -> Side:
    with suppress(Undecidable):
        again = prediction.compare(group.by_proofs())
        side = again.settled or _side(again, again.effect.p)
        return "neither" if side == "for" and again.unmet else side
    return "neither"


def _side(comparison: Comparison, p: float) -> Side:
    """A difference is found by a test, and ruled out by its interval."""
    sign = 1 if comparison.expects in ("more", "no more") else -1
    least, most = sorted(sign * limit for limit in comparison.effect.interval)
    present = least > 0 and p <= comparison.sample.settings.alpha
    if comparison.expects == "more":
        return "for" if present else "against" if most < comparison.smallest else "neither"
    return "for" if most < comparison.smallest else "against" if present else "neither"


def _leaning(comparison: Comparison) -> Side:
    """Return the side of the estimate alone, so that a result too weak to decide still gets its caveat."""
    estimate, smallest = comparison.effect.estimate, comparison.smallest
    expected = {"more": estimate > 0, "no less": estimate > -smallest, "no more": estimate < smallest}
    return "for" if expected[comparison.expects] else "against"


def _verdict(account: Account, parts: Mapping[str, Weighed]) -> VerdictName:
    sides = {name: part.falls for name, part in parts.items() if part.counts}
    if "against" in sides.values():
        return "contradicted"
    needed = [name for name, prediction in account.predictions.items() if prediction.needed]
    return "supported" if all(sides.get(name) == "for" for name in needed) else "inconclusive"


def _opening(verdict: VerdictName, parts: Iterable[Weighed]) -> str:
    if verdict != "inconclusive":
        return f"The data fall {'for' if verdict == 'supported' else 'against'} this account."
    if not (sides := {part.falls for part in parts if part.counts}):
        return "Nothing here counts as evidence either way."
    if "for" in sides:  # one against would have contradicted it
        return "Some results fall for this account, but support takes them all."
    return "The data fall on neither side."


def _statements(parts: Iterable[Weighed]) -> Iterator[str]:
    """Give each caveat once, after all the results to which it applies."""
    by_caveat = defaultdict(list)
    for part in parts:
        by_caveat[part.caveat].append(part.statement)
    for caveat, statements in by_caveat.items():
        yield from statements
        if caveat:
            yield f"({'These do' if len(statements) > 1 else 'This does'} not count. {caveat})"


def _would_test(predictions: Iterable[Prediction]) -> list[str]:
    """Return a sentence for each protocol that would test some of these predictions."""
    subjects = defaultdict(list)
    for prediction in predictions:
        subjects[prediction.protocol].append(prediction.subject)
    return [f"The protocol `{name}` would test {' and '.join(own)}." for name, own in subjects.items()]


def _joined(sentences: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(filter(None, sentences)))
