"""The figures that set people, rule agents and networks side by side."""

from collections.abc import Mapping

import pandas as pd

from statespan.analysis.comparison.charts import AGENT_COLOURS
from statespan.analysis.report.parts import Chart
from statespan.analysis.report.style import new_figure
from statespan.analysis.scene.neural.charts import UNIT, draw_points, mean_table
from statespan.analysis.scene.neural.secondary.rsa_report import TITLES, draw_fits
from statespan.analysis.scene.side_by_side.summary import ModelFits, SideBySide

SOURCES = {"recordings": "Recordings", "states": "Agents' states", "rules": "Rule agents"}
MEASURES = {"similarity": ("overlap", "relational overlap"), "memory": ("lag", "transitions since shown")}


def retention_chart(found: SideBySide, name: str) -> Chart | None:
    """Draw similarity across transitions above memory by age, with a column for each kind of evidence."""
    tables = [
        mean_table(own, [column])
        .rename(columns={column: "x"})
        .assign(measure=measure, player=player, source=each.source, synthetic=int(each.synthetic))
        for player, each in found.players.items()
        for measure, (column, _) in MEASURES.items()
        if len(own := getattr(each, measure))
    ]
    if not tables:
        return None
    table = pd.concat(tables, ignore_index=True)
    sources = [source for source in SOURCES if (table.source == source).any()]
    agents = [player for player in found.players if player != found.schedules_of]
    colours = {player: AGENT_COLOURS[index % len(AGENT_COLOURS)] for index, player in enumerate(agents)}
    figure, axes = new_figure(2, len(sources))
    for panels, source in zip(axes.reshape(2, -1).T, sources, strict=True):
        for panel, (measure, (_, label)) in zip(panels, MEASURES.items(), strict=True):
            own = table[(table.source == source) & (table.measure == measure)]
            for player, curve in own.groupby("player", sort=False):
                draw_points(panel, curve, "x", str(player), colours.get(str(player), "black"))
            panel.axhline(0, color="black", linewidth=0.6)
            panel.set(xlabel=label, ylabel="share held" if source == "rules" else UNIT)
            panel.set_xticks(own.x.unique().round(2))
        panels[0].set_title(SOURCES[source])
        panels[0].legend(frameon=False, fontsize="small")
    caption = (
        "Above, what is left of the last scene's bindings after a transition. Below, memory for a retained binding "
        "by its age. Intervals are 95%, over schedules. Recordings and states go through one estimator, each in "
        "units of its own noise, so compare their shapes and not their heights. Rule agents say what they hold."
    )
    return Chart(name, caption, figure, table)


def models_chart(fits: Mapping[str, ModelFits], method: str, name: str) -> Chart:
    """Draw each model's fit to the recordings, over the noise ceiling."""
    figure, axes = new_figure(1, len(fits))
    figure.set_figwidth(5.5 * len(fits))
    tables = []
    for panel, (kind, each) in zip(axes, fits.items(), strict=True):
        tables.append(draw_fits(panel, each.by_participant, each.noise_ceiling, method).assign(kind=kind))
        panel.set_title(TITLES[kind])
    caption = (
        "Agents' states as models of the recordings: the fit of each agent's mean distances between bindings, with "
        "95% intervals over participants. Grey is the noise ceiling, the fit of the group's own mean. Any system "
        "that tells the keys apart fits somewhat, so read an agent against the plain models above it."
    )
    return Chart(name, caption, figure, pd.concat(tables, ignore_index=True))
