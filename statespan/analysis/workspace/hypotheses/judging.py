"""The six hypotheses, and the verdicts on them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from statespan.analysis.inference.contrasts import corrected
from statespan.analysis.inference.units import Undecidable, with_players
from statespan.analysis.report.results import INLINE
from statespan.analysis.workspace.hypotheses.adaptive_policy import adaptive_policy
from statespan.analysis.workspace.hypotheses.causal_inheritance import inheritance
from statespan.analysis.workspace.hypotheses.evidence import Evidence, Verdict, decide, failure_note
from statespan.analysis.workspace.hypotheses.joint_selection import joint_selection
from statespan.analysis.workspace.hypotheses.moving_optimum import moving_optimum
from statespan.analysis.workspace.hypotheses.relational_core import relational_core
from statespan.analysis.workspace.hypotheses.wording import CLAIMS
from statespan.analysis.workspace.samples import Sample, with_references, without_influx
from statespan.protocols.statistics import StatisticsSettings

MODERATOR = {"H1": "horizon", "H2": "volatility"}
TESTS: dict[str, Callable[[Sample], Evidence]] = {
    **{name: partial(moving_optimum, moderator=moderator) for name, moderator in MODERATOR.items()},
    "H3": relational_core,
    "H4": adaptive_policy,
    "H5": inheritance,
    "H6": joint_selection,
}


def judge(
    hypothesis: str,
    episodes: pd.DataFrame,
    steps: pd.DataFrame,
    settings: StatisticsSettings,
    references: Mapping[str, pd.DataFrame] | None = None,
    family: int = 1,
) -> Verdict:
    """Return the verdict from one group's tables of one protocol, with no files, no agents and so no gate.

    `references` holds episodes by "oracle" and "random", for H1 and H2. p is multiplied by `family`.
    """
    own = with_players(episodes)
    experiment = str(own.experiment.iloc[0]) if len(own) else ""
    sample = Sample(own, steps, settings, with_references(own, references or {}), experiment=experiment)
    if not bears_on(hypothesis, sample):
        return _not_tested(hypothesis)
    return verdict_on(hypothesis, sample, family)


def verdict_on(hypothesis: str, sample: Sample, family: int = 1) -> Verdict:
    """Return the verdict of the hypothesis's test on one sample, before the gate. p is multiplied by `family`."""
    found = _weigh(hypothesis, sample)
    return found if isinstance(found, Verdict) else decide(found, min(1, family * found.p), sample)


def bears_on(hypothesis: str, sample: Sample) -> bool:
    """Tell whether a sample comes from a design that can test the hypothesis."""
    if sample.experiment not in CLAIMS[hypothesis].experiments:
        return False
    if sample.episodes.empty:
        return sample.experiment in (CLAIMS[hypothesis].experiments[0], "overlap")
    return hypothesis not in MODERATOR or without_influx(sample.episodes)[MODERATOR[hypothesis]].nunique() > 1


@dataclass(frozen=True)
class Judgement:
    """A group's verdict on one hypothesis, as it stands in results.json."""

    verdict: Verdict = field(metadata=INLINE)
    synthetic: bool
    other_protocols: list[Verdict]  # from further protocols that bear on the hypothesis, uncorrected


def judge_group(samples: Sequence[Sample], synthetic: bool = True) -> dict[str, Judgement]:
    """Return every hypothesis's verdict for one group, corrected over those that its data could test."""
    candidates = {name: _by_precedence(name, samples) for name in CLAIMS}
    found = {
        name: _weigh(name, ranked[0]) if ranked else _not_tested(name) for name, ranked in candidates.items()
    }
    ps = {name: each.p for name, each in found.items() if isinstance(each, Evidence)}
    judgements = {}
    for name, each in found.items():
        if isinstance(each, Evidence):
            sample = candidates[name][0]
            each = decide(each, corrected(list(ps.values()), sample.settings)[list(ps).index(name)], sample)
        others = [verdict_on(name, sample) for sample in candidates[name][1:]]
        judgements[name] = Judgement(each, synthetic, others)
    return judgements


def _by_precedence(hypothesis: str, samples: Sequence[Sample]) -> list[Sample]:
    """Order protocols without a look at their results: the hypothesis's own experiment first, then by size."""

    def precedence(sample: Sample) -> tuple[bool, int, int, str]:
        size = len(sample.episodes.drop_duplicates(["player", "seed"]))
        return not size, CLAIMS[hypothesis].experiments.index(sample.experiment), -size, sample.protocol

    return sorted((sample for sample in samples if bears_on(hypothesis, sample)), key=precedence)


def _weigh(hypothesis: str, sample: Sample) -> Evidence | Verdict:
    try:
        if sample.episodes.empty:
            raise Undecidable(sample.left_out)
        return TESTS[hypothesis](sample)
    except Undecidable as reason:
        return Verdict("inconclusive", f"{reason}{failure_note(sample)}", protocol=sample.protocol or None)


def _not_tested(hypothesis: str) -> Verdict:
    return Verdict(
        "not_tested", f"No data bear on it. The protocol `{CLAIMS[hypothesis].protocol}` tests it."
    )
