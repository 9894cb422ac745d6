"""People's curves and errors, drawn over those of agents on the same schedules."""

import numpy as np
import pandas as pd

from statespan.analysis.comparison.person import PERSON, comparison_of
from statespan.analysis.inference.accuracy import accuracy_by
from statespan.analysis.report.parts import Chart
from statespan.analysis.report.style import COLOURS, new_figure
from statespan.protocols.catalogue import task_label

AGENT_COLOURS = [colour for colour in COLOURS if colour != "#000000"]
MOST_COLUMNS = 3


def curves_chart(episodes: pd.DataFrame, protocol: str, task: str, lead: str = PERSON) -> Chart:
    """Draw the lead's accuracy in one protocol over the agents' on the same episodes."""
    episodes = episodes.rename(columns={"who": "group", "success": "correct"})
    by = comparison_of(task)
    level = next((name for name in by.levels if episodes[name].notna().any()), list(by.levels)[-1])
    label, episodes = by.levels[level], episodes.assign(regime=episodes[by.panels] if by.panels else "")
    figure, axes = new_figure(
        -(-episodes.regime.nunique() // MOST_COLUMNS),
        min(episodes.regime.nunique(), MOST_COLUMNS),
        sharey=True,
    )
    agents, tables = [name for name in episodes.group.unique() if name != lead], []
    line, across = (0, "x") if level == "condition" else (1, level)  # conditions have no order
    for panel, (regime, own) in zip(axes, episodes.groupby("regime"), strict=False):
        table = accuracy_by(own, level)
        if not line:  # so that equal scores do not hide each other
            places, names = pd.factorize(table.condition)
            table["x"] = places + 0.06 * (table.group.map([lead, *agents].index) - len(agents) / 2)
            panel.set_xticks(range(len(names)), names)
        for index, name in enumerate(agents):
            curve = table[table.group == name]
            style, marker = ("-", ".") if index < len(AGENT_COLOURS) else ("--", "x")
            look = {"color": AGENT_COLOURS[index % len(AGENT_COLOURS)], "marker": marker, "linewidth": line}
            panel.plot(curve[across], 100 * curve.accuracy, style, label=name, **look)
        people = table[table.group == lead]
        errors = [100 * (people.accuracy - people.low), 100 * (people.high - people.accuracy)]
        panel.errorbar(
            people[across],
            100 * people.accuracy,
            errors,
            fmt="o-" if line else "o",
            color="black",
            label=lead,
        )
        panel.set(title=regime, xlabel=label, ylim=(-3, 103))
        panel.tick_params("x", rotation=30 if level == "condition" else 0)
        tables.append(table.drop(columns="x", errors="ignore").assign(regime=regime))
    axes[0].set_ylabel(f"{by.success_label} (%)")
    figure.set_figwidth(figure.get_figwidth() + 1.5)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    caption = (
        f"People in {protocol}, with 95% intervals, and each agent on the very episodes that they finished."
    )
    return Chart(f"beside-agents-{task_label(protocol)}", caption, figure, pd.concat(tables))


def errors_chart(episodes: pd.DataFrame, task: str) -> Chart:
    """Draw each player's share of each kind of error."""
    outcome = episodes.error_type.astype(object).where(episodes.success == 0, "none")
    shares = 100 * pd.crosstab(episodes.who, outcome, normalize="index").reindex(episodes.who.unique()[::-1])
    shares = shares.drop(columns="none", errors="ignore")
    figure, (panel,) = new_figure()
    left = np.zeros(len(shares))
    for kind, share in shares.items():
        panel.barh(shares.index, share, left=left, label=kind)
        left += share
    panel.set(xlabel="Episodes (%)", xlim=(0, 100))
    figure.set_figwidth(7)
    if len(shares.columns):
        figure.legend(loc="outside right center", frameon=False)
    return Chart(
        f"beside-agents-errors-{task}", "Kinds of error on the same episodes.", figure, shares.reset_index()
    )
