"""What `decode` leaves behind: a figure, a table, the JSON document and a summary."""

from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from statespan.analysis.report.files import json_text, tsv_text
from statespan.analysis.report.style import COLOURS, new_figure, stamp_synthetic

MAX_NAMED_PAIRS = 6
TIME_LABEL = "Time from event (s)"


def write_results(result: dict[str, Any], folder: Path) -> Path:
    """Write under a name that no earlier result has, and return the figure's path."""
    folder.mkdir(parents=True, exist_ok=True)
    names = (f"decode-{number}" if number > 1 else "decode" for number in count(1))
    stem = folder / next(name for name in names if not any(folder.glob(f"{name}.*")))
    columns = {"time": result["times"], "auc": result["auc"], "p_corrected": result.get("p_values")}
    table = pd.DataFrame(columns).dropna(axis=1).assign(synthetic=str(result["synthetic"]).lower())
    stem.with_suffix(".json").write_text(json_text(result), encoding="utf-8")
    stem.with_suffix(".tsv").write_text(tsv_text(table), encoding="utf-8")
    draw(result).savefig(stem.with_suffix(".png"), dpi=200)
    return stem.with_suffix(".png")


def summary(result: dict[str, Any]) -> str:
    counts = ", ".join(f"{count} {name}" for name, count in result["n_trials"].items())
    lines = [
        *(["These data are synthetic."] if result["synthetic"] else []),
        f"Trials: {counts}",
        *(f"Dropped: {count} {reason}" for reason, count in result["dropped"].items()),
        f"Channels: {len(result['channels'])}. Folds: {result['folds']['count']} {result['folds']['kind']}.",
        f"Peak AUC {result['peak_auc']:.3f} at {1000 * result['peak_time']:.0f} ms (chance is 0.5)",
    ]
    if "peak_p" in result:
        lines.append(
            f"p = {result['peak_p']:.3g}, corrected over time, from {result['permutations']} permutations"
        )
    else:
        lines.append(f"That is the best of {len(result['times'])} times. Test it with --permutations 1000.")
    return "\n".join(lines)


def draw(result: dict[str, Any]) -> Figure:
    extras = {"generalization": _draw_generalization, "crossnobis": _draw_distances}
    painters = [_draw_auc, *(painter for name, painter in extras.items() if name in result)]
    figure, axes = new_figure(1, len(painters))
    figure.set_size_inches(2 + 4 * len(painters), 3.8)
    for painter, panel in zip(painters, axes, strict=True):
        painter(panel, result)
    if result["synthetic"]:
        stamp_synthetic(figure)
    return figure


def _plain(text: str) -> str:
    return text.replace("$", r"\$")  # a class's name is no formula


def _draw_auc(panel: Any, result: dict[str, Any]) -> None:
    times, auc = result["times"], result["auc"]
    panel.plot(times, auc, label=f"{len(result['channels'])} sensors", zorder=3)
    for control in result["eye_controls"]:
        panel.plot(times, control["auc"], linewidth=0.8, label=f"{control['name']} alone")
    if (significant := np.asarray(result.get("p_values", 1.0)) <= 0.05).any():
        height = np.full(significant.sum(), panel.get_ylim()[0])
        panel.plot(
            times[significant], height, "s", color=COLOURS[0], markersize=2, label="p ≤ .05, corrected"
        )
    _mark_origin(panel, times, 0.5)
    names = " vs ".join(result["n_trials"])
    title = names if len(names) <= 45 else f"{len(result['n_trials'])} classes"
    panel.set(title=_plain(title), xlabel=TIME_LABEL, ylabel="AUC in held-out data")
    panel.legend(frameon=False, fontsize="small", ncols=2, loc="upper center", bbox_to_anchor=(0.5, -0.2))


def _draw_generalization(panel: Any, result: dict[str, Any]) -> None:
    times, scores = result["times"], result["generalization"]
    reach = max(np.abs(scores - 0.5).max(), 0.01)
    mesh = panel.pcolormesh(times, times, scores, cmap="RdBu_r", vmin=0.5 - reach, vmax=0.5 + reach)
    panel.set(title="Generalisation", xlabel="Tested at (s)", ylabel="Trained at (s)")
    panel.figure.colorbar(mesh, label="AUC")


def _draw_distances(panel: Any, result: dict[str, Any]) -> None:
    times, pairs, distances = (
        result["times"],
        result["crossnobis"]["pairs"],
        result["crossnobis"]["distances"],
    )
    if len(pairs) <= MAX_NAMED_PAIRS:
        lines = panel.plot(times, distances, linewidth=1)
        names = [_plain(" vs ".join(pair)) for pair in pairs]
    else:
        lines, names = panel.plot(times, distances.mean(axis=1)), [f"mean of {len(pairs)} pairs"]
    _mark_origin(panel, times, 0)
    panel.set(title="Distance between classes", xlabel=TIME_LABEL, ylabel="Crossnobis distance")
    panel.legend(lines, names, frameon=False, fontsize="small")


def _mark_origin(panel: Any, times: np.ndarray, chance: float) -> None:
    panel.axhline(chance, color="grey", linewidth=0.6)
    if times[0] < 0 < times[-1]:
        panel.axvline(0, color="grey", linewidth=0.6)
