"""Accuracy by group, overlap and condition: the numbers that the charts beside the verdicts draw."""

from collections.abc import Sequence

import pandas as pd

from statespan.analysis.inference.bootstrap import resampled_accuracy
from statespan.analysis.workspace.hypotheses.adaptive_policy import policies
from statespan.analysis.workspace.hypotheses.comparisons import at_best_overlap
from statespan.analysis.workspace.hypotheses.joint_selection import by_cues_removed
from statespan.analysis.workspace.hypotheses.relational_core import deciding_pairs
from statespan.analysis.workspace.models.optimum import overlap_curves
from statespan.analysis.workspace.samples import CELL, Sample


def curves_by_group(samples: Sequence[Sample]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return accuracy over overlap for each group and both baselines, and the plateau of each curve."""
    tables = {sample.group: sample.episodes for sample in samples}
    for baseline in samples[0].references:
        # It played each world once, however many groups and people it stands beside.
        played = pd.concat(sample.references[baseline] for sample in samples).drop_duplicates(CELL)
        tables.setdefault(baseline, played.assign(player=baseline, person=False))
    curves = {group: overlap_curves(table, "regime", samples[0].settings) for group, table in tables.items()}
    cells = pd.concat({group: curve.cells for group, curve in curves.items()}, names=["group"])
    optima = pd.concat({group: curve.optima for group, curve in curves.items()}, names=["group"])
    return cells.reset_index(0), optima.reset_index(0)


def conditions_by_group(samples: Sequence[Sample]) -> pd.DataFrame:
    """Return each group's accuracy in each condition, scored as the experiment's test scores it."""
    tables = []
    for sample in samples:
        table, value, step = _scored(sample)
        cells = resampled_accuracy(table, value, ["condition"], sample.settings, step)[0]
        tables.append(cells.assign(group=sample.group))
    return pd.concat(tables)


def _scored(sample: Sample) -> tuple[pd.DataFrame, str, float]:
    """Return the table, the column that is scored, and the size of one observation."""
    match sample.experiment:
        case "adaptive":
            table = policies(sample.episodes, sample.settings.outcome)
            return table, "score", 1 / table.queries.mean()
        case "relational-core":
            return deciding_pairs(sample.episodes), sample.settings.outcome, 1
        case "synergy":
            return by_cues_removed(sample.episodes), "hit", 1
        case "summary-ablation":
            rows = sample.episodes
            return rows.assign(condition=rows.memory + " " + rows.condition), "correct", 1
        case "interruption" | "controls":
            return at_best_overlap(sample.episodes), "correct", 1
    return sample.episodes, sample.settings.outcome, 1
