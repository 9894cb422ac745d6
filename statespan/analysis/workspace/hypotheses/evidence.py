"""What a test is given, what it finds, and the one rule that turns a finding into a verdict."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from statespan.analysis.inference.contrasts import Contrast
from statespan.analysis.inference.units import Undecidable, too_few_shared_seeds
from statespan.analysis.inference.verdicts import format_p
from statespan.analysis.report.results import OPTIONAL, Result
from statespan.analysis.workspace.samples import Sample
from statespan.protocols.statistics import StatisticsSettings

VerdictName = Literal["supported", "contradicted", "inconclusive", "not_tested"]
MOST_FAILURES = 0.05
FEW_WORLDS = "But these people shared only {} seed(s), so it may hold for those worlds alone."


@dataclass(frozen=True)
class Evidence:
    """What a hypothesis's test found, before its p is corrected and a verdict is reached."""

    effect: Contrast
    p: float  # for the whole claim: the largest of all the tests that it must pass
    smallest: float  # the least effect that matters, with the predicted sign
    statement: str
    unmet: str = ""  # a further condition of support that these data do not meet
    doubt: str = ""  # why a small effect does not contradict the claim
    details: Result = field(default_factory=dict)


@dataclass(frozen=True)
class Shortcut:
    """A shortcut agent on a group's episodes. The scores and the lead are in the gate's `measure`."""

    agent: str
    verdict: VerdictName  # from the same test, uncorrected
    estimate: float | None  # of that test
    group_score: float
    score: float
    lead: Contrast  # the group's score less the agent's
    explains: bool  # it shows the effect, and the group is not told apart from it


@dataclass(frozen=True)
class Gate:
    """Whether anything but the claimed capacity explains a verdict."""

    passed: bool
    failures: list[str]
    ungated: VerdictName
    open_to: list[str]  # shortcuts that the design is known to allow
    measure: str
    best_shortcut: str | None
    shortcuts: list[Shortcut]  # the best first


@dataclass(frozen=True)
class Verdict:
    """A verdict on a hypothesis. The numbers are None where nothing could be estimated."""

    verdict: VerdictName
    reason: str
    estimate: float | None = None
    interval: tuple[float, float] | None = None
    p: float | None = None  # corrected
    units: dict[str, int] = field(default_factory=dict)
    protocol: str | None = None
    details: Result = field(default_factory=dict)
    gate: Gate | None = field(default=None, metadata=OPTIONAL)


def decide(evidence: Evidence, p: float, sample: Sample) -> Verdict:
    """Support takes a significant effect of the predicted sign. Contradiction takes ruling out one that matters."""
    effect, size = evidence.effect, abs(evidence.smallest)
    least, most = sorted(limit * evidence.smallest / size for limit in effect.interval)
    verdict: VerdictName = "inconclusive"
    if few := too_few_shared_seeds(sample.episodes):
        why = FEW_WORLDS.format(few)
    elif least > 0 and p <= sample.settings.alpha and not evidence.unmet:
        verdict = "supported"
        why = f"Corrected {format_p(p)}." + " The effect is below the smallest that matters." * (most < size)
    elif most < size and not evidence.doubt:
        verdict = "contradicted"
        why = (
            "The effect runs against the prediction."
            if most < 0
            else "An effect large enough to matter is ruled out."
        )
    elif most < size:
        why = evidence.doubt
    elif least <= 0:
        why = "The interval includes both no effect and an effect large enough to matter."
    else:
        why = evidence.unmet or f"That is not significant after correction ({format_p(p)})."
    reason = f"{evidence.statement} {why}{failure_note(sample)}"
    return Verdict(
        verdict,
        reason,
        effect.estimate,
        effect.interval,
        p,
        effect.units,
        sample.protocol or None,
        evidence.details,
    )


def failure_note(sample: Sample) -> str:
    """Return a further sentence, if failed replies are frequent enough to make or hide an effect."""
    failed, calls = sample.episodes.reindex(columns=["failed_calls", "calls"]).sum()
    if failed <= MOST_FAILURES * calls:
        return ""
    return f" {failed / calls:.0%} of the replies failed, and are scored as errors."


def require_room(accuracies: Iterable[float], settings: StatisticsSettings) -> None:
    """Conditions that are all at floor, or all at ceiling, cannot differ whatever is true."""
    values = list(accuracies)
    if max(values) <= settings.floor:
        raise Undecidable(f"Accuracy is at floor in every condition (at most {max(values):.0%}).")
    if min(values) >= 1 - settings.floor / 2:
        raise Undecidable(f"Accuracy is at ceiling in every condition (at least {min(values):.0%}).")


def is_reliably_positive(effect: Contrast, settings: StatisticsSettings) -> bool:
    """Tell whether the whole interval is above 0 and the test is significant."""
    return effect.p_positive <= settings.alpha


def group_label(group: str, synthetic: bool) -> str:
    """Return a group's name, marked if its data are synthetic."""
    return f"{group}, synthetic" if synthetic else group


def format_points(effect: Contrast) -> str:
    """Return a difference of shares, with its interval, in percentage points."""
    low, high = effect.interval
    return f"{100 * effect.estimate:+.1f} points [{100 * low:+.1f}, {100 * high:+.1f}]"


def format_effect(effect: Contrast, unit: str = "", digits: int = 2) -> str:
    """Return a signed estimate with its unit and interval."""
    low, high = effect.interval
    return f"{effect.estimate:+.{digits}f}{unit} [{low:+.{digits}f}, {high:+.{digits}f}]"


def format_units(effect: Contrast) -> str:
    """Return the sampling units, as in "12 people and 9 seeds"."""
    return " and ".join(f"{n} {name}" for name, n in effect.units.items())


def outcome_name(settings: StatisticsSettings) -> str:
    """Return the report's name for the score that is tested."""
    return "proof-valid accuracy" if settings.outcome == "proof_valid" else "accuracy"
