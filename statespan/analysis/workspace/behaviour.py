"""What each group did in each protocol, from the rows and with the intervals of the tests. Nothing is tested."""

from dataclasses import dataclass, field

import pandas as pd

from statespan.analysis.inference.bootstrap import resampled_accuracy
from statespan.analysis.inference.units import one_row_a_cell
from statespan.analysis.report.results import INLINE, UNWRITTEN
from statespan.analysis.workspace.samples import (
    CURVE_EXPERIMENTS,
    MEMORY_ERRORS,
    SCORES,
    Sample,
    with_failures_apart,
)
from statespan.protocols.workspace.columns import AVERAGED, EXPERIMENT_ANSWER

ERRORS = [*MEMORY_ERRORS[:2], "obsolete_occupancy", *MEMORY_ERRORS[2:], "failed_reply"]
PANELS_BY = {
    "relational-core": "matching",
    "ablation": "lag",
    "summary-ablation": "memory",
    "synergy": "removed",
}


@dataclass(frozen=True)
class Totals:
    """Counts and means over episodes. Rates run from 0 to 1."""

    synthetic: bool
    participants: int
    episodes: int
    accuracy: float
    proof_valid: float
    failed_steps: int
    failure_rate: float


@dataclass(frozen=True)
class Behaviour:
    """One group's behaviour in one protocol, or in one variant of an edited protocol."""

    totals: Totals = field(metadata=INLINE)
    tested: bool  # whether these are the episodes of the tests, or those that were all left out of them
    cells: pd.DataFrame  # a row a measure and cell: mean, low, high, seeds
    means: pd.DataFrame  # a row a cell, and a column a measure
    rows: pd.DataFrame = field(metadata=UNWRITTEN)


def total(episodes: pd.DataFrame) -> Totals:
    """Return the totals of these scored episodes."""
    return Totals(
        synthetic=bool(episodes.synthetic.any()),
        participants=episodes.participant_id.nunique(),
        episodes=len(episodes),
        accuracy=float(episodes.correct.mean()),
        proof_valid=float(episodes.proof_valid.mean()),
        failed_steps=int(episodes.failed_steps.sum()),
        failure_rate=float(episodes.failed_calls.sum() / episodes.calls.sum()),
    )


def cell_names(experiment: str) -> list[str]:
    """Return the columns that tell an experiment's panels apart, and the places within a panel."""
    if experiment in CURVE_EXPERIMENTS:
        return ["regime", "overlap"]
    return [PANELS_BY.get(experiment, "regime"), "condition"]


def describe_behaviour(sample: Sample) -> Behaviour:
    """Describe a sample's episodes, or its untested ones if it has no others."""
    episodes = sample.episodes if len(sample.episodes) else sample.untested
    rows, by = with_failures_apart(episodes), cell_names(sample.experiment)
    if sample.experiment in CURVE_EXPERIMENTS:
        scores, drawn, step = SCORES, [*SCORES, *ERRORS], 1.0
    else:
        rows, step = _with_overlaps_named(rows), 1 / rows.queries.mean()
        scores = [f"{name}_share" for name in SCORES]
        drawn = ["correct"] if sample.experiment == "synergy" else [f"{sample.settings.outcome}_share"]
    cells = []
    for measure in drawn:
        if len(known := rows.dropna(subset=measure)):
            table = resampled_accuracy(known, measure, by, sample.settings, step)[0].drop(
                columns="observations"
            )
            seeds = known.groupby(by).seed.nunique().to_numpy()
            cells.append(table.rename(columns={"accuracy": "mean"}).assign(seeds=seeds, measure=measure))
    return Behaviour(
        total(episodes), bool(len(sample.episodes)), pd.concat(cells), _means(rows, by, scores), episodes
    )


def _with_overlaps_named(rows: pd.DataFrame) -> pd.DataFrame:
    several = rows.groupby("condition").overlap.transform("nunique") > 1
    named = rows.condition + " " + rows.overlap.map("{:g}".format).astype(str)
    return rows.assign(condition=rows.condition.mask(several, named))


def _means(rows: pd.DataFrame, by: list[str], scores: list[str]) -> pd.DataFrame:
    wanted = [*scores, *AVERAGED, *EXPERIMENT_ANSWER, "failed_calls"]
    measures = [name for name in wanted if name in rows and name != "chosen" and rows[name].notna().any()]
    numbers = rows.astype(dict.fromkeys(measures, float))
    means = one_row_a_cell(numbers, measures, by).groupby(by)[measures].mean()
    named = means.rename(columns=lambda name: name.removesuffix("_share"))
    return named.assign(episodes=rows.groupby(by).size()).reset_index()
