"""Descriptive charts of the workspace task. They draw the cells of `describe_behaviour`, and compute nothing."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from statespan.analysis.report.style import COLOURS
from statespan.analysis.workspace.reporting.panels import MOST_PANELS_ACROSS, panel_grid

OUTCOMES = {"proof_valid": "Proof-valid (%)", "correct": "Right, guesses included (%)"}
ERRORS = {
    "fragmentation_error": "fragmentation: a fact of the proof was dropped",
    "blocked_error": "blocked: one was never admitted",
    "obsolete_occupancy": "perseveration: slots with superseded facts",
    "perseveration_error": "perseveration: one was cited",
    "failed_reply": "a reply failed",
}
MARKERS = "osD^vPX*"


def _curve(
    panel: Axes, x: pd.Series, rows: pd.DataFrame, index: int, label: str, joined: bool = True
) -> None:
    errors = [100 * (rows["mean"] - rows.low), 100 * (rows.high - rows["mean"])]
    colour, marker = COLOURS[index % len(COLOURS)], MARKERS[(index + index // 8) % 8]
    panel.errorbar(
        x,
        100 * rows["mean"],
        errors,
        label=label,
        elinewidth=0.7,
        ls="-" if joined else "",
        color=colour,
        marker=marker,
        markersize=4,
    )


def _legend(figure: Figure, columns: int) -> None:
    found = {
        name: line
        for axes in figure.axes
        for line, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    figure.legend(
        found.values(), found, loc="outside lower center", ncols=columns, frameon=False, fontsize="small"
    )


def accuracy_chart(cells: pd.DataFrame, regimes: list[str], chance: float) -> tuple[Figure, pd.DataFrame]:
    """Draw each group's accuracy over overlap, in a panel for each regime."""
    groups = sorted(set(cells.group))
    measures = list(OUTCOMES)[: 2 if len(regimes) <= MOST_PANELS_ACROSS else 1]
    figure, axes = panel_grid(len(regimes), len(measures))
    table = cells[cells.measure.isin(measures)]
    for (measure, regime, group), rows in table.groupby(["measure", "regime", "group"]):
        panel, index = axes[measures.index(measure), regimes.index(regime)], groups.index(group)
        _curve(panel, rows.overlap + 0.012 * (index - (len(groups) - 1) / 2), rows, index, group)
        panel.set(title=regime, xlabel="Overlap", ylim=(-3, 103), xticks=np.arange(5) / 4)
    for row, measure in zip(axes, measures, strict=True):
        for panel in row[::MOST_PANELS_ACROSS]:
            panel.set_ylabel(OUTCOMES[measure])
    for panel in axes[1] if len(measures) > 1 else ():
        panel.axhline(100 * chance, color="grey", linestyle=":", label="chance")
    _legend(figure, 2 * min(len(regimes), MOST_PANELS_ACROSS))
    return figure, table


def error_chart(cells: pd.DataFrame, regimes: list[str]) -> tuple[Figure, pd.DataFrame]:
    """Draw one group's errors."""
    figure, (axes,) = panel_grid(len(regimes))
    table = cells[cells.measure.isin(list(ERRORS))]
    for index, (measure, label) in enumerate(ERRORS.items()):
        for regime, rows in table[table.measure == measure].groupby("regime"):
            panel = axes[regimes.index(regime)]
            _curve(panel, rows.overlap + 0.012 * (index - 2), rows, index, label)
            panel.set(title=regime, xlabel="Overlap", ylim=(-3, 103), xticks=np.arange(5) / 4)
    for panel in axes[::MOST_PANELS_ACROSS]:
        panel.set_ylabel("Episodes, or slots (%)")
    _legend(figure, min(len(regimes), 2))
    return figure, table


def condition_chart(table: pd.DataFrame, panels_by: str) -> tuple[Figure, pd.DataFrame]:
    """Draw each group's accuracy in each condition."""
    levels, groups, conditions = (sorted(set(table[name])) for name in (panels_by, "group", "condition"))
    figure, (axes,) = panel_grid(len(levels))
    for (level, group), rows in table.groupby([panels_by, "group"]):
        panel, index = axes[levels.index(level)], groups.index(group)
        shift = 0.6 * (index - (len(groups) - 1) / 2) / max(len(groups), 4)
        _curve(panel, rows.condition.map(conditions.index) + shift, rows, index, group, joined=False)
        title = f"{panels_by}: {level if isinstance(level, str) else int(level)}"
        panel.set(title=title, ylim=(-3, 103), xlim=(-0.5, len(conditions) - 0.5))
        panel.set_xticks(range(len(conditions)), conditions, rotation=30, ha="right", fontsize="small")
    for panel in axes[::MOST_PANELS_ACROSS]:
        panel.set_ylabel(OUTCOMES[table.measure.iloc[0].removesuffix("_share")])
    _legend(figure, 2 * min(len(levels), MOST_PANELS_ACROSS))
    return figure, table
