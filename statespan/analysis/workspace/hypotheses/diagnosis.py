"""The paper's disconfirmation conditions (section 7.5) and diagnostic patterns (Table 5), for one group."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from statespan.analysis.inference.bootstrap import resampled_accuracy
from statespan.analysis.inference.contrasts import Contrast, contrast
from statespan.analysis.inference.units import Undecidable, require_units, sampling_units
from statespan.analysis.workspace.hypotheses.comparisons import at_best_overlap
from statespan.analysis.workspace.hypotheses.evidence import Verdict
from statespan.analysis.workspace.models.optimum import overlap_curves
from statespan.analysis.workspace.samples import Sample, without_influx

SUCCESS = 0.5  # a condition succeeds if its whole interval is above this, and fails if it is below
Answer = bool | None  # None: the data cannot say


@dataclass(frozen=True)
class GroupResults:
    """One group's verdicts on H1 to H6, and the samples behind them."""

    verdicts: Mapping[str, Verdict]
    samples: Sequence[Sample]

    def fails(self, hypothesis: str) -> Answer:
        """Return True if the hypothesis is contradicted, False if it is supported, and else None."""
        return {"contradicted": True, "supported": False}.get(self.verdicts[hypothesis].verdict)

    def largest(self, experiment: str) -> Sample:
        """Return the group's sample of an experiment: the one behind H2 if it is such, and else the largest."""
        own = [s for s in self.samples if s.experiment == experiment and len(s.episodes)]
        if not own:
            raise Undecidable
        sample = max(own, key=lambda s: (s.protocol == self.verdicts["H2"].protocol, len(s.episodes)))
        if sample.unsound:
            raise Undecidable(sample.unsound)
        for unit in sampling_units(sample.episodes):
            require_units(sample.episodes[unit].nunique(), unit, sample.settings.alpha)
        return sample

    def curves(self) -> Sample:
        """Return the sample whose curves are read: the one behind H2, unless that is a stream of jobs."""
        behind = [s.experiment for s in self.samples if s.protocol == self.verdicts["H2"].protocol]
        return self.largest("volatility" if "volatility" in behind else "overlap")

    @cached_property
    def optima(self) -> pd.DataFrame:
        """Return the plateau of each regime's curve, where at least two are above floor."""
        sample = self.curves()
        optima = overlap_curves(without_influx(sample.episodes), "regime", sample.settings).optima.dropna()
        if len(optima) < 2:
            raise Undecidable
        return optima


def _all(*answers: Answer) -> Answer:
    return False if False in answers else None if None in answers else True


def _not(answer: Answer) -> Answer:
    return None if answer is None else not answer


def _succeeds(table: pd.DataFrame, value: str, by: str, sample: Sample) -> Answer:
    """Say whether the best level of `by` succeeds."""
    if table.empty:
        return None
    cells = resampled_accuracy(table, value, [by], sample.settings)[0]
    return True if (cells.low > SUCCESS).any() else False if (cells.high < SUCCESS).all() else None


def _optimum_is_still(group: GroupResults) -> Answer:
    answers = [group.fails(name) for name in ("H1", "H2") if group.verdicts[name].verdict != "not_tested"]
    return _all(*answers) if answers else None


def _persistence_wins(group: GroupResults) -> Answer:
    most, optima = group.curves().episodes.overlap.max(), group.optima
    return False if (optima.last_high < most).any() else True if (optima.first_low == most).all() else None


def _only_oracle_succeeds(group: GroupResults) -> Answer:
    sample = group.curves()
    if "oracle" not in sample.references:
        return None
    # Whoever holds the proof has ranked well, whatever they then answer.
    held = "supported" if "supported" in sample.episodes else sample.settings.outcome
    oracle, own = (
        [_succeeds(rows, value, "overlap", sample) for _, rows in table.groupby("regime")]
        for table, value in ((sample.references["oracle"], sample.settings.outcome), (sample.episodes, held))
    )
    return _all(*oracle, *map(_not, own))


def _only_history_succeeds(group: GroupResults) -> Answer:
    sample = group.largest("controls")
    rows = at_best_overlap(sample.episodes)
    history, bounded = (
        _succeeds(rows[rows.condition.isin(names)], "correct", "condition", sample)
        for names in (["full-history"], ["workspace", "summary", "no-carryover"])
    )
    # Only the oracle tells too few slots from a poor choice of what goes in them.
    oracles = [(s.references["oracle"], s) for s in group.samples if "oracle" in s.references]
    too_few = (
        _all(*(_not(_succeeds(rows, "correct", "overlap", s)) for rows, s in oracles)) if oracles else None
    )
    return _all(history, _not(bounded), too_few)


def _retrieval_succeeds(group: GroupResults) -> Answer:
    sample = group.largest("controls")
    rows = sample.episodes[sample.episodes.condition == "retrieval"]
    return (
        _all(_succeeds(rows, "correct", "condition", sample), rows.retrievals.mean() > 1)
        if len(rows)
        else None
    )


def _same_curve(group: GroupResults) -> Answer:
    """A still optimum is not enough: the stable and the volatile curve must also be level within the margin."""
    sample = group.curves()
    rows, settings = without_influx(sample.episodes), sample.settings
    if group.fails("H2") is False:
        return False
    if rows.volatility.nunique() < 2:
        return None
    ends = {rows.volatility.min(): 1, rows.volatility.max(): -1}
    gap: Contrast = contrast(
        rows.assign(condition=rows.volatility), settings.outcome, ends, settings, ["overlap"]
    )
    if min(gap.interval) > settings.smallest_effect or max(gap.interval) < -settings.smallest_effect:
        return False
    moved = group.verdicts["H2"].interval
    if moved is None or moved[0] > 0:
        return None if moved is None else False
    return group.fails("H2") if max(map(abs, gap.interval)) <= 2 * settings.smallest_effect else None


def _one_policy_wins(group: GroupResults) -> Answer:
    """Some interior overlap is on every regime's plateau, and no adaptive policy does better."""
    optima = group.optima
    if group.fails("H4") is False or optima.first_low.max() > optima.last_high.min():
        return False
    first, last = optima.first_high.max(), optima.last_low.min()
    return True if first <= last and last > 0 and first < 1 else None


Check = Callable[[GroupResults], Answer]
CONDITIONS: dict[str, tuple[str, Check]] = {
    "optimum_is_still": (
        "The optimum moves with neither horizon nor volatility, where tested.",
        _optimum_is_still,
    ),
    "relations_add_nothing": ("Preserved relations add nothing to item overlap.", lambda r: r.fails("H3")),
    "ablations_are_equal": ("A critical ablation does no more than a matched one.", lambda r: r.fails("H5")),
    "no_adaptive_gain": ("An adaptive policy does not beat the best fixed one.", lambda r: r.fails("H4")),
    "persistence_wins": ("The greatest overlap is best in every regime.", _persistence_wins),
}
PATTERNS: dict[str, tuple[str, Check]] = {
    "weak_selection": (
        "The oracle succeeds and the player's own ranking fails: there are enough slots, but facts are chosen poorly.",
        _only_oracle_succeeds,
    ),
    "capacity_too_small": (
        "Only the full history succeeds: the slots are too few, or hold too little.",
        _only_history_succeeds,
    ),
    "same_curve": (
        "Stable and volatile regimes give one curve: the best overlap does not depend on the task.",
        _same_curve,
    ),
    "entities_suffice": (
        "Relations add nothing to entities: the relational core is in doubt.",
        lambda r: r.fails("H3"),
    ),
    "equal_ablations": (
        "Both ablations have the same effect: what is retained may not organise later states.",
        lambda r: r.fails("H5"),
    ),
    "adaptive_wins": (
        "The adaptive policy beats all fixed ones: overlap is regulated.",
        lambda r: _not(r.fails("H4")),
    ),
    "fixed_compromise": (
        "One middling overlap wins everywhere: a compromise may be enough.",
        _one_policy_wins,
    ),
    "retrieval_substitutes": (
        "Low overlap succeeds with repeated look-ups: retrieval can replace holding facts, at a cost.",
        _retrieval_succeeds,
    ),
}


@dataclass(frozen=True)
class Diagnosis:
    """Whether each of `CONDITIONS` and `PATTERNS` holds. None means that the data cannot say."""

    disconfirmation: dict[str, Answer]
    patterns: dict[str, Answer]


def diagnose(group: GroupResults) -> Diagnosis:
    """Check one group's results against the paper's disconfirmation conditions and diagnostic patterns."""
    conditions, patterns = (
        {name: _answer(check, group) for name, (_, check) in checks.items()}
        for checks in (CONDITIONS, PATTERNS)
    )
    return Diagnosis(conditions, patterns)


def _answer(check: Check, group: GroupResults) -> Answer:
    try:
        answer = check(group)
    except Undecidable:
        return None
    return None if answer is None else bool(answer)
