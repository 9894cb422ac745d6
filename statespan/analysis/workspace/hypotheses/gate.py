"""The gate: a verdict stands only if neither a shortcut nor a memory beside the workspace explains it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from statespan.analysis.inference.contrasts import Contrast, contrast
from statespan.analysis.inference.units import Undecidable, varying
from statespan.analysis.workspace.hypotheses.causal_inheritance import admission_divergence
from statespan.analysis.workspace.hypotheses.evidence import Gate, Shortcut, Verdict, is_reliably_positive
from statespan.analysis.workspace.hypotheses.foresight import foresight
from statespan.analysis.workspace.hypotheses.judging import verdict_on
from statespan.analysis.workspace.hypotheses.shortcuts import (
    CARD_SORTER,
    SHORTCUTS,
    YARDSTICKS,
    Yardstick,
    open_shortcuts,
)
from statespan.analysis.workspace.samples import Sample
from statespan.analysis.workspace.variants import VISIT

# Our agent need not be the best of its kind, so to beat it is not enough.
MARGIN = 2
DECIDED = ("supported", "contradicted")


def shortcuts_to_replay(hypothesis: str, verdict: Verdict) -> tuple[str, ...]:
    """Return the agents whose play `gated` needs: none, if the group's own test could not be made."""
    return () if verdict.estimate is None else YARDSTICKS[hypothesis].agents


def gated(hypothesis: str, verdict: Verdict, sample: Sample, shortcuts: Mapping[str, Sample]) -> Verdict:
    """Return the verdict with its gate. `shortcuts` holds each agent's play of the sample's episodes."""
    stick = YARDSTICKS[hypothesis]
    compared = []
    for agent in shortcuts_to_replay(hypothesis, verdict):
        with suppress(Undecidable):
            compared.append(_compare(hypothesis, sample, agent, shortcuts[agent]))
    compared.sort(key=lambda each: (not each.explains, each.verdict != "supported", -each.score))
    failures = [sample.unsound, foresight(sample), _remembered(hypothesis, verdict, sample)]
    if verdict.verdict == "supported" and compared and compared[0].explains:
        failures.append(_explained(compared[0], stick))
    elif verdict.verdict == "supported" and hypothesis == "H5":
        failures.append(_unguided(sample))
    failures = [failure for failure in failures if failure]
    open_to = list(open_shortcuts(hypothesis, sample.played)) if sample.played else []
    best = compared[0].agent if compared else None
    gate = Gate(not failures, failures, verdict.verdict, open_to, stick.measure, best, compared)
    if failures and verdict.verdict in DECIDED:
        opening = f"{' '.join(failures)} Otherwise it would be {verdict.verdict}."
        return replace(
            verdict, verdict="inconclusive", reason=" ".join([opening, verdict.reason, *open_to]), gate=gate
        )
    remarks = failures or [_told_apart(verdict, compared), _standing(verdict, sample)]
    return replace(verdict, reason=" ".join(filter(None, [verdict.reason, *remarks, *open_to])), gate=gate)


def _compare(hypothesis: str, sample: Sample, agent: str, played: Sample) -> Shortcut:
    stick, keys = YARDSTICKS[hypothesis], [*VISIT, "episode"]
    rows = stick.scored(sample).merge(
        stick.scored(played)[[*keys, "score"]], on=keys, suffixes=("", "_agent")
    )

    def measured(scores: pd.Series) -> Contrast:
        table, step = rows.assign(score=scores), 1 / rows.queries.mean()
        return contrast(table, "score", stick.weights, sample.settings, varying(rows, stick.strata), step)

    earned = verdict_on(hypothesis, played)
    own, its, lead = map(measured, (rows.score, rows.score_agent, rows.score - rows.score_agent))
    if agent == CARD_SORTER and sample.follows_chains:
        explains = False
    elif earned.verdict == "supported":
        explains = not is_reliably_positive(measured(rows.score - MARGIN * rows.score_agent), sample.settings)
    else:  # in a small study the agent may just miss the verdict that an equal player just gets
        explains = is_reliably_positive(its, sample.settings) and not is_reliably_positive(
            lead, sample.settings
        )
    return Shortcut(agent, earned.verdict, earned.estimate, own.estimate, its.estimate, lead, explains)


def _explained(shortcut: Shortcut, stick: Yardstick) -> str:
    supported = shortcut.verdict == "supported"
    reason = (
        f"A shortcut explains it. The agent `{shortcut.agent}`, which {SHORTCUTS[shortcut.agent]}, "
        f"{'is supported and ' * supported}scores {100 * shortcut.score:.0f} points on the same episodes "
        f"({stick.measure}). This group's {100 * shortcut.group_score:.0f} is not reliably more than "
        f"{'twice ' * supported}that."
    )
    if shortcut.agent == CARD_SORTER:
        reason += " Nor does the group reliably prefer the links of the goal's chains to their lookalikes."
    return reason


def _unguided(sample: Sample) -> str:
    """Decoys come in longer runs than a goal's new links, so a block alone can tell a player what to admit."""
    with suppress(Undecidable):
        if is_reliably_positive(admission_divergence(sample), sample.settings):
            return ""
    return (
        "A shortcut may explain it. A critical ablation does not reliably change which new cards are admitted, so "
        "the next state may differ only because the lost card freed a slot."
    )


def _told_apart(verdict: Verdict, compared: Sequence[Shortcut]) -> str:
    if verdict.verdict != "supported" or not compared or compared[0].verdict != "supported":
        return ""
    agent = compared[0].agent
    return (
        f"The agent `{agent}`, which {SHORTCUTS[agent]}, is supported on the same episodes too. This group does "
        "more than that agent, but the effect alone would not show it."
    )


def _remembered(hypothesis: str, verdict: Verdict, sample: Sample) -> str:
    """People remember, and a dropped card cannot be cited. So only a verdict that counts bare answers can fall."""
    if not sample.people_remember or sample.settings.outcome != "correct" or verdict.verdict not in DECIDED:
        return ""
    proofs = replace(sample, settings=sample.settings.model_copy(update={"outcome": "proof_valid"}))
    if (proven := verdict_on(hypothesis, proofs).verdict) == verdict.verdict:
        return ""
    return f"These people remember dropped cards, and scored by `proof_valid` the verdict is {proven}."


def _standing(verdict: Verdict, sample: Sample) -> str:
    if not sample.people_remember or verdict.verdict not in DECIDED:
        return ""
    return "These people remember dropped cards, but the verdict holds for answers proven from the held ones."
