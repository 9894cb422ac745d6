"""The neural figures, each with the table of what it draws."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from statespan.analysis.inference.effect_sizes import mean_interval
from statespan.analysis.inference.verdicts import GroupTest
from statespan.analysis.report.parts import Chart
from statespan.analysis.report.style import COLOURS, new_figure

UNIT = "evidence (noise SD)"
TITLES = {"item": "Items", "relational": "Relations"}
GREY = COLOURS[-1]


def mean_table(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Return the mean of `value` over participants, with its 95% interval."""
    wide = table.pivot(index="participant_id", columns=by, values="value").sort_index(axis=1)
    mean, low, high = mean_interval(wide.to_numpy(float))
    return wide.columns.to_frame(index=False).assign(mean=mean, low=low, high=high, n=wide.count().to_numpy())


def draw_points(panel: Axes, table: pd.DataFrame, x: str, label: str, color: str | None = None) -> None:
    """Draw the rows of a `mean_table` against its column `x`, as a line with error bars."""
    reach = np.nan_to_num((table["high"] - table["mean"]).to_numpy())
    panel.errorbar(
        table[x],
        table["mean"],
        reach,
        marker="o",
        markersize=4,
        linewidth=1.3,
        elinewidth=0.8,
        color=color,
        label=label,
    )


def similarity_chart(similarity: pd.DataFrame, kept: pd.DataFrame) -> Chart:
    """Draw decoded similarity against overlap, above what the study's agents really kept."""
    decoded = mean_table(similarity, ["test", "measure", "overlap"])
    agents = mean_table(kept, ["test", "measure", "overlap"]) if len(kept) else decoded[:0]
    figure, axes = new_figure(1 + bool(len(agents)), 2)
    styles = {
        "decoded": {"color": GREY, "label": "as decoded"},
        "memory": {"color": COLOURS[0], "label": "screen's share removed"},
    }
    for column, (test, title) in enumerate(TITLES.items()):
        for measure, curve in decoded[decoded["test"] == test].groupby("measure"):
            draw_points(axes[column], curve, "overlap", **styles[measure])
        axes[column].set(title=f"{title}: decoded", ylabel=UNIT)
        for index, (agent, curve) in enumerate(agents[agents["test"] == test].groupby("measure")):
            draw_points(
                axes[2 + column], curve, "overlap", label=agent, color=COLOURS[(index + 1) % len(COLOURS)]
            )
            axes[2 + column].set(
                title=f"{title}: really kept by agents", ylabel="share kept", ylim=(-0.05, 1.05)
            )
        for panel in axes[column::2]:
            panel.set(
                xlabel=f"enforced {test} overlap",
                xticks=decoded.loc[decoded["test"] == test, "overlap"].unique().round(2),
            )
    for panel in axes[::2]:
        panel.legend(frameon=False, fontsize="small")
    caption = (
        "Evidence, after a transition, for the keys and the bindings of the scene before it, with 95% "
        "intervals over participants. As decoded, it can rise with overlap without any memory, because the "
        "screen differs between cells; the blue curve has that share removed. The figure is descriptive: "
        "verdicts rest on the tests."
    )
    if len(agents):
        caption += (
            " Below is what this study's agents, which are synthetic, held after the same kinds of "
            "transition."
        )
    table = pd.concat([decoded, agents.assign(measure="kept by " + agents["measure"])], ignore_index=True)
    return Chart("neural-similarity", caption, figure, table)


def course_chart(
    name: str, caption: str, rows: Mapping[str, Mapping[str, GroupTest]], by_layer: bool = False
) -> Chart:
    """Draw a row of panels for each title, with a panel a lock and a line a label."""
    tests = [tested for lines in rows.values() for tested in lines.values()]
    locks = list(dict.fromkeys(lock for tested in tests for lock in tested.course.locks))
    figure, axes = new_figure(len(rows), len(locks), sharey="row")
    tables = []
    for panels, (title, lines) in zip(axes.reshape(len(rows), -1), rows.items(), strict=True):
        for index, (label, tested) in enumerate(lines.items()):
            tables.append(table := _course_table(title, label, tested))
            colour = GREY if label.startswith("eye") else COLOURS[index % len(COLOURS)]
            for panel, lock in zip(panels, locks, strict=True):
                _line(panel, table[table["lock"] == lock], label, colour, index, shaded=len(lines) < 4)
        for panel, lock in zip(panels, locks, strict=True):
            panel.axhline(0, color="black", linewidth=0.6)
            panel.margins(y=0.08 + 0.03 * len(lines))
            panel.set(title=title, xlabel=f"time from {lock} (s)")
            if by_layer:
                _, is_way, source = lock.partition(" ")
                panel.set_xlabel(
                    f"layer, with patterns from {source} places" if is_way else f"layer, at the {lock}"
                )
                panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        panels[0].set_ylabel(UNIT)
    legend = max((panel.get_legend_handles_labels() for panel in axes), key=lambda entries: len(entries[1]))
    if len(legend[1]) > 1:
        figure.legend(*legend, loc="outside lower center", ncols=4, frameon=False, fontsize="small")
    table = pd.concat(tables, ignore_index=True)
    return Chart(name, caption, figure, table.rename(columns={"time": "layer"}) if by_layer else table)


def _line(panel: Axes, table: pd.DataFrame, label: str, colour: str, index: int, shaded: bool) -> None:
    times = table["time"].to_numpy()
    panel.plot(
        times, table["mean"].to_numpy(), color=colour, label=label, marker="o" if len(times) == 1 else None
    )
    if shaded:
        panel.fill_between(
            times, table["low"].to_numpy(), table["high"].to_numpy(), color=colour, alpha=0.18, linewidth=0
        )
    bar = np.where(table["significant"], 0.02 + 0.025 * index, np.nan)
    panel.plot(
        times, bar, color=colour, linewidth=3, marker="s", markersize=2, transform=panel.get_xaxis_transform()
    )


def ways_chart(
    name: str, caption: str, title: str, lines: Mapping[str, GroupTest], over_time: Mapping[str, GroupTest]
) -> Chart:
    """Draw each person's effect in each way that reinstatement can show, and beside it any time courses."""
    figure, axes = new_figure(1, 1 + bool(over_time), width_ratios=[3, 2][: 1 + bool(over_time)])
    figure.set_figwidth(5.8 + 3.4 * bool(over_time))
    tables: list[pd.DataFrame] = []
    ticks: list[str] = []
    for label, tested in lines.items():
        tables.append(table := _course_table(title, label, tested))
        colour = GREY if label.startswith("eye") else COLOURS[0]
        for row, people in zip(table.itertuples(), tested.course.people.T, strict=True):
            place = len(ticks)
            signal, *source = row.lock.split()  # a window of a state has only its name
            ticks.append(",\n".join(["eyes" if label.startswith("eye") else signal, *source]))
            axes[0].plot(place + np.linspace(-0.25, 0.05, len(people)), people, ".", color=colour, alpha=0.45)
            axes[0].plot([place + 0.2] * 2, [row.low, row.high], place + 0.2, row.mean, "o", color=colour)
            axes[0].text(
                place,
                0.94,
                "*" * row.significant,
                ha="center",
                size="x-large",
                transform=axes[0].get_xaxis_transform(),
            )
    axes[0].set_xticks(range(len(ticks)), ticks, fontsize="small")
    ways = "signal, and the places that its patterns were learnt from"
    axes[0].set(title=title, xlabel=ways if "," in ticks[0] else "window", ylabel=UNIT)
    axes[0].margins(y=0.15)
    for index, (signal, tested) in enumerate(over_time.items()):
        tables.append(table := _course_table(title, signal, tested))
        _line(axes[1], table, signal, COLOURS[index], index, shaded=True)
        axes[1].set(title="Over time", xlabel="time from a retained flash (s)")
        axes[1].legend(frameon=False, fontsize="small")
    for panel in axes:
        panel.axhline(0, color="black", linewidth=0.6)
    return Chart(name, caption, figure, pd.concat(tables, ignore_index=True))


def _course_table(title: str, label: str, tested: GroupTest) -> pd.DataFrame:
    mean, low, high = mean_interval(tested.course.people)
    columns = {
        "lock": tested.course.locks,
        "time": tested.course.times,
        "mean": mean,
        "low": low,
        "high": high,
    }
    return pd.DataFrame(
        {"test": title, "line": label, **columns, "significant": tested.significant.astype(int)}
    )


def continuity_chart(curves: pd.DataFrame) -> Chart:
    """Draw each continuity curve against the transitions, for each test and condition."""
    table = mean_table(curves, ["test", "condition", "curve", "lag"])
    conditions = sorted(table["condition"].unique(), key=lambda name: name != "all")
    figure, axes = new_figure(len(conditions), 2, sharey="col")
    labels = {
        "retained": "retained, by age",
        "dropped": "dropped, by lag",
        "memory": "memory: retained − dropped, by age",
    }
    for panels, condition in zip(axes.reshape(-1, 2), conditions, strict=True):
        for panel, (test, title) in zip(panels, TITLES.items(), strict=True):
            own = table[(table["test"] == test) & (table["condition"] == condition)]
            for shift, (curve, label) in enumerate(labels.items(), start=-1):
                draw_points(
                    panel,
                    own[own["curve"] == curve].assign(x=own["lag"] + 0.04 * shift),
                    "x",
                    label,
                    COLOURS[shift + 1],
                )
            panel.axhline(0, color="black", linewidth=0.6)
            panel.set(
                title=title if condition == "all" else f"{title}: {condition}",
                xlabel="transitions",
                ylabel=UNIT,
            )
            panel.set(xticks=table["lag"].unique(), visible=bool(len(own)))
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    caption = (
        "Continuity: evidence for what is still held, by its age, and for what was dropped, by the "
        "transitions since. Both start from what is visible now and include its passive trace; their "
        "difference at equal age does not."
    )
    return Chart("neural-continuity", caption, figure, table)
