"""H4's figure: each policy's accuracy in each regime, under the ceiling."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from statespan.analysis.inference.bootstrap import resampled_accuracy
from statespan.analysis.report.parts import Chart
from statespan.analysis.report.style import COLOURS
from statespan.analysis.workspace.hypotheses.adaptive_policy import BEST_FIXED, policies, replayed_policies
from statespan.analysis.workspace.hypotheses.evidence import outcome_name
from statespan.analysis.workspace.reporting.panels import panel_grid
from statespan.analysis.workspace.samples import Sample

FIXED_RANKER = "fixed ranker"
LINES = {"ceiling": ("black", "--"), BEST_FIXED: (COLOURS[7], ":")}


def ceiling_chart(samples: Sequence[Sample], name: str) -> Chart:
    """Draw samples whose episodes have the columns of `replay_quotas`."""
    settings, episodes = samples[0].settings, pd.concat(sample.episodes for sample in samples)
    played = pd.concat(map(_accuracies, samples))
    lines = _fixed_ranker(episodes)
    regimes = episodes.drop_duplicates("regime").sort_values(["deciding", "room", "regime"], ascending=False)
    conditions = sorted(played.condition.unique(), key=lambda name: (name == "free", "fixed" in name, name))
    figure, (axes,) = panel_grid(len(regimes))
    legend, spacing = {}, min(0.2, 0.7 / len(samples))
    for panel, regime in zip(axes, regimes.itertuples(), strict=True):
        for index, sample in enumerate(samples):
            cells = played[(played.regime == regime.regime) & (played.group == sample.group)]
            x = cells.condition.map(conditions.index) + spacing * (index - (len(samples) - 1) / 2)
            bars = 100 * np.array([cells.accuracy - cells.low, cells.high - cells.accuracy])
            look = {"color": COLOURS[index % 6], "marker": "osD^v"[index // 6 % 5], "markersize": 4}
            legend[sample.group] = panel.errorbar(x, 100 * cells.accuracy, bars, linestyle="", **look)
        for line in lines[lines.regime == regime.regime].itertuples():
            colour, style = LINES[line.condition]
            drawn = panel.axhline(100 * line.accuracy, color=colour, linestyle=style, linewidth=1.2)
            legend[f"{line.condition},\n{FIXED_RANKER}"] = drawn
        kind = ("with a cue" if regime.cued else "no cue") + ("" if regime.room else ", no room")
        panel.set(title=f"{regime.regime}\n({kind})", ylim=(-3, 103), xlim=(-0.5, len(conditions) - 0.5))
        panel.set_xticks(range(len(conditions)), conditions, rotation=45, ha="right", rotation_mode="anchor")
    figure.supxlabel("Policy", size="medium")
    figure.supylabel(f"{outcome_name(settings).capitalize()} (%)", size="medium")
    figure.legend(legend.values(), legend.keys(), loc="outside right center", frameon=False)
    caption = (
        f"Accuracy under each policy, with {100 * (1 - settings.alpha):g}% cluster bootstrap intervals. The lines are "
        "a noise-free ranker's in the same worlds: under the best rule without foresight, which was chosen on "
        "development seeds, and under its best fixed quota. The gap between them is the room for a controller. "
        "`free` sees the block first."
    )
    return Chart(name, caption, figure, pd.concat([played, lines]))


def _accuracies(sample: Sample) -> pd.DataFrame:
    table = policies(sample.episodes, sample.settings.outcome).query("condition != @BEST_FIXED")
    cells = resampled_accuracy(
        table, "score", ["regime", "condition"], sample.settings, 1 / table.queries.mean()
    )
    return cells[0].assign(group=sample.group)


def _fixed_ranker(episodes: pd.DataFrame) -> pd.DataFrame:
    means = replayed_policies(episodes, "ceiling").groupby(["regime", "condition"]).score.mean().unstack()
    lines = pd.DataFrame({"ceiling": means.pop("ceiling"), BEST_FIXED: means.max(axis="columns")})
    return (
        lines.reset_index()
        .melt("regime", var_name="condition", value_name="accuracy")
        .assign(group=FIXED_RANKER)
    )
