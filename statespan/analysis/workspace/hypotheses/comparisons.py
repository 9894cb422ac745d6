"""The exploratory experiments: each condition of `interruption` and `controls` against the bounded workspace."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from statespan.analysis.inference.contrasts import contrast, corrected
from statespan.analysis.inference.units import (
    Undecidable,
    fewest_units,
    sampling_units,
    too_few_shared_seeds,
    unit_name,
    varying,
)
from statespan.analysis.workspace.hypotheses.evidence import FEW_WORLDS, failure_note, require_room
from statespan.analysis.workspace.samples import Sample

REFERENCE = "workspace"
FLOORS = ("no-carryover", "goal", "none")
COLUMNS = ["measure", "condition", "mean", "workspace", "difference", "low", "high", "p"]


@dataclass(frozen=True)
class ExploratoryExperiment:
    """What an exploratory experiment asks, and which measures answer it."""

    question: str
    measures: tuple[str, ...]  # beside accuracy


COMPARISONS = {
    "interruption": ExploratoryExperiment(
        "Does the way that a problem is reinstated change accuracy?",
        ("recovered", "recovery_latency", "reinstatement_similarity"),
    ),
    "controls": ExploratoryExperiment(
        "Do other kinds of memory differ from the bounded workspace?", ("retrievals", "carried_tokens")
    ),
}


def at_best_overlap(
    episodes: pd.DataFrame, score: str = "correct", within: Sequence[str] = ("condition", "regime")
) -> pd.DataFrame:
    """Keep a condition that was played at several overlaps at its regime's best, as judged on the other seeds."""
    kept = []
    for _, own in episodes.groupby(list(within), dropna=False, sort=False):
        if own.overlap.nunique() > 1:
            cells = own.groupby(["seed", "overlap"])[score].mean().unstack("overlap")
            others = (cells.sum() - cells.fillna(0)) / (cells.count() - cells.notna())
            own = own[own.overlap == own.seed.map(others.fillna(-1).idxmax(axis=1))]
        kept.append(own)
    return pd.concat(kept)


@dataclass(frozen=True)
class ConditionComparison:
    """The verdict on an exploratory experiment, and a row for each measure and condition."""

    verdict: str
    reason: str
    contrasts: pd.DataFrame


def compare_conditions(sample: Sample) -> ConditionComparison:
    """Compare each condition of `interruption` or `controls` with the bounded workspace."""
    try:
        table = _contrasts(sample)
    except Undecidable as why:
        return ConditionComparison("inconclusive", f"{why}{failure_note(sample)}", pd.DataFrame())
    verdict, reason = _verdict(table, sample)
    if sample.unsound:
        verdict, reason = "inconclusive", f"{sample.unsound} {reason}"
    return ConditionComparison(verdict, reason + failure_note(sample), table)


def _contrasts(sample: Sample) -> pd.DataFrame:
    """Return each condition less the workspace condition, paired by seed and regime, corrected within a measure.

    Accuracy is that of the answers: a summary holds no cards to cite. Latency covers episodes that recovered.
    """
    if sample.episodes.empty:
        raise Undecidable(sample.left_out)
    episodes, settings = at_best_overlap(sample.episodes), sample.settings
    others = [name for name in episodes.condition.unique() if name != REFERENCE]
    if REFERENCE not in set(episodes.condition) or not others:
        raise Undecidable(f"The comparison needs the condition `{REFERENCE}` and another.")
    strata = varying(episodes, ["regime"])
    # This raises, with the reason, if there are too few seeds or people.
    contrast(episodes, "correct", {others[0]: 1, REFERENCE: -1}, settings, strata)
    require_room(episodes.groupby("condition").correct.mean(), settings)
    rows = []
    for measure in (
        "correct",
        *(name for name in COMPARISONS[sample.experiment].measures if name in episodes),
    ):
        means, found = episodes.groupby("condition")[measure].mean(), {}
        for name in others:
            with suppress(Undecidable):
                found[name] = contrast(episodes, measure, {name: 1, REFERENCE: -1}, settings, strata)
        ps = corrected([effect.p for effect in found.values()], settings)
        rows += [
            (measure, name, means[name], means[REFERENCE], effect.estimate, *effect.interval, p)
            for (name, effect), p in zip(found.items(), ps, strict=True)
        ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _verdict(table: pd.DataFrame, sample: Sample) -> tuple[str, str]:
    """Return a verdict and its reason, on accuracy."""
    accuracy = table[table.measure == "correct"]
    differing = accuracy[(accuracy.p <= sample.settings.alpha) & (accuracy.low * accuracy.high > 0)]
    listed = "; ".join(
        f"{row.condition} {100 * row.difference:+.0f} [{100 * row.low:+.0f}, {100 * row.high:+.0f}]"
        + " (not significant)" * (row.Index not in differing.index)
        for row in accuracy.itertuples()
    )
    reason = f"Exploratory. With the workspace {accuracy.workspace.iloc[0]:.0%} of answers are right. "
    reason += f"The other conditions differ from that, in percentage points: {listed}."
    if floors := [name for name in accuracy.condition if name in FLOORS]:
        reason += f" No proof can be held in {' or '.join(floors)}, so that loss is there by construction."
    if few := too_few_shared_seeds(sample.episodes):
        return "inconclusive", f"{reason} {FEW_WORLDS.format(few)}"
    if len(differing):
        return "detected", reason
    tests = 1 if sample.settings.correction == "none" else len(accuracy)
    needed = fewest_units(sample.settings.alpha / tests)
    for unit in sampling_units(sample.episodes):
        if sample.episodes[unit].nunique() < needed:
            return (
                "inconclusive",
                f"{reason} No difference could be significant with under {needed} {unit_name(unit)}.",
            )
    # Intervals that exclude 0 beside tests that do not are the mark of too few seeds or people.
    return "inconclusive" if (accuracy.low * accuracy.high > 0).any() else "not_detected", reason
