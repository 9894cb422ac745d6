"""The figures behind the verdicts. Each shows one protocol, for people or for agents but never both."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from statespan.analysis.report.parts import Chart
from statespan.analysis.report.style import COLOURS, new_figure
from statespan.analysis.workspace.hypotheses.evidence import outcome_name
from statespan.analysis.workspace.reporting.panels import panel_grid, regime_order
from statespan.analysis.workspace.samples import Sample

CONDITION_LABELS = {"adaptive": "Policy", "synergy": "Cues removed"}
SCORE_LABELS = {"synergy": "Right update"} | dict.fromkeys(
    ("interruption", "controls", "summary-ablation"), "Right answers"
)
GROUP_COLOURS = COLOURS[:6]  # black and grey are the baselines'
MARKERS = "osD^v"
BASELINES = {"oracle": ("black", "--"), "random": (COLOURS[7], ":")}


def _look(index: int) -> dict[str, object]:
    marker = MARKERS[index // len(GROUP_COLOURS) % len(MARKERS)]
    return {"color": GROUP_COLOURS[index % len(GROUP_COLOURS)], "marker": marker, "markersize": 4}


def _bars(cells: pd.DataFrame) -> np.ndarray:
    return 100 * np.array([cells.accuracy - cells.low, cells.high - cells.accuracy])


def _level(sample: Sample) -> str:
    return f"{100 * (1 - sample.settings.alpha):g}%"


def curve_chart(table: pd.DataFrame, optima: pd.DataFrame, samples: Sequence[Sample], name: str) -> Chart:
    """Draw the accuracy curves and plateaus that `curves_by_group` gives."""
    settings, regimes = samples[0].settings, regime_order(pd.concat(s.episodes for s in samples))
    figure, (axes,) = panel_grid(len(regimes), sharex=True)
    groups = list(table.group.unique())
    players = [group for group in groups if group not in BASELINES]
    gap, legend = min(5, 30 / len(groups)), {}
    for panel, regime in zip(axes, regimes, strict=True):
        for row, group in enumerate(groups):
            cells, best = (own[(own.group == group) & (own.regime == regime)] for own in (table, optima))
            if group in BASELINES:
                look: dict[str, object] = {"color": BASELINES[group][0], "linestyle": BASELINES[group][1]}
                x = cells.overlap
            else:
                look = _look(players.index(group))
                x = cells.overlap + 0.012 * (players.index(group) - (len(players) - 1) / 2)
            legend[group] = panel.errorbar(x, 100 * cells.accuracy, _bars(cells), elinewidth=0.8, **look)
            for place in best.dropna().itertuples():
                height, colour = 108 + gap * row, look["color"]
                panel.plot(
                    [place.first - 0.02, place.last + 0.02], [height] * 2, lw=gap, color=colour, alpha=0.25
                )
                panel.plot([place.centroid_low, place.centroid_high], [height] * 2, lw=1.2, color=colour)
                panel.plot(place.centroid, height, "v", markersize=4, color=colour)
        panel.set(title=regime, ylim=(-3, 108 + gap * len(groups)), yticks=range(0, 101, 25))
        panel.set_xticks(np.linspace(0, 1, 5))
    figure.supxlabel("Overlap (share of slots kept)", size="medium")
    figure.supylabel(f"{outcome_name(settings).capitalize()} (%)", size="medium")
    figure.legend(legend.values(), legend.keys(), loc="outside right center", frameon=False)
    caption = (
        f"Accuracy over overlap, with {_level(samples[0])} cluster bootstrap intervals, beside the oracle and random "
        "ranking in the same episodes. Above each panel: the plateau (band) and its centroid (triangle, with interval)."
    )
    return Chart(name, caption, figure, table)


def condition_chart(table: pd.DataFrame, samples: Sequence[Sample], name: str) -> Chart:
    """Draw the accuracies that `conditions_by_group` gives."""
    figure, (panel,) = new_figure()
    across = CONDITION_LABELS.get(samples[0].experiment, "Condition")
    up = SCORE_LABELS.get(samples[0].experiment, outcome_name(samples[-1].settings).capitalize())
    conditions = sorted(table.condition.unique())
    spacing = min(0.12, 0.7 / len(samples))
    for index, (_, cells) in enumerate(table.groupby("group", sort=False)):
        x = cells.condition.map(conditions.index) + spacing * (index - (len(samples) - 1) / 2)
        panel.errorbar(x, 100 * cells.accuracy, _bars(cells), linestyle="", **_look(index))
    panel.set(xlabel=across, ylabel=f"{up} (%)", ylim=(-3, 103), xlim=(-0.5, len(conditions) - 0.5))
    panel.set_xticks(range(len(conditions)), [str(condition) for condition in conditions])
    figure.set_figwidth(max(6.5, 2.5 + 1.1 * len(conditions)))
    figure.legend(panel.containers, [s.group for s in samples], loc="outside right center", frameon=False)
    caption = (
        f"{up} by condition, with {_level(samples[0])} cluster bootstrap intervals. The tests are paired."
    )
    return Chart(name, caption, figure, table)


def resource_chart(cells: Mapping[str, pd.DataFrame], episodes: pd.DataFrame, name: str) -> Chart:
    """Draw the resource model's residuals, from each group's observed and predicted cells."""
    table = pd.concat(cells, names=["group"]).reset_index(0)
    regimes = [regime for regime in regime_order(episodes) if regime in set(table.regime)]
    figure, (axes,) = panel_grid(len(regimes), sharex=True)
    legend = {}
    for panel, regime in zip(axes, regimes, strict=True):
        for index, (group, own) in enumerate(cells.items()):
            own = own[own.regime == regime]
            x = own.overlap + 0.015 * (index - (len(cells) - 1) / 2)
            look = {"color": COLOURS[index % len(COLOURS)], "marker": "o", "markersize": 4, "linestyle": ""}
            legend[group] = panel.errorbar(
                x, 100 * (own.accuracy - own.predicted), _bars(own), elinewidth=0.8, **look
            )
        panel.axhline(0, color="grey", linewidth=0.8)
        panel.set(title=regime, xticks=np.linspace(0, 1, 5))
    figure.supxlabel("Overlap (share of slots kept)", size="medium")
    figure.supylabel("Observed less predicted (points)", size="medium")
    figure.legend(legend.values(), legend.keys(), loc="outside right center", frameon=False)
    caption = "Residuals of the fitted resource model. It fails where a cell's interval does not reach zero."
    return Chart(name, caption, figure, table)
