"""The lesions in words, as a figure and as files."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from statespan.analysis.inference.effect_sizes import Estimate
from statespan.analysis.inference.sign_flips import fewest_people
from statespan.analysis.report.files import json_text, save_files, svg_text, tsv_text
from statespan.analysis.report.style import COLOURS, new_figure, stamp_synthetic
from statespan.analysis.scene.lesions.summary import Contrast, LesionSummary, Prediction
from statespan.analysis.scene.lesions.trials import EVIDENCE
from statespan.dataset.study.calls import printable
from statespan.dataset.study.lesions import LESIONS

FORMAT = 1
HEADINGS = {
    "state_distance": "State distance",
    "inheritance": "Inheritance (bits)",
    "probability": "P(right key)",
    "correct": "Correct",
    "others_correct": "Others correct",
    "evidence": "Evidence, mean (SD)",
    "evidence_shown": "Evidence, shown patterns (SD)",
    "evidence_recalled": "Evidence, recalled patterns (SD)",
}
CAUTION = (
    "No p here is corrected for the others, and an AUC can leave its null in a network with no bindings. "
    "Rest a claim about bindings on retained - matched."
)
EVIDENCE_BINS = 8
TITLE_WIDTH = 45  # characters


def lesions_json(summaries: Sequence[LesionSummary]) -> str:
    """Return the results as one JSON document."""
    return json_text({"format": FORMAT, "synthetic": True, "groups": summaries})


def write_lesions(folder: Path, trials: pd.DataFrame, summaries: Sequence[LesionSummary]) -> None:
    """Write the results, the trials that they come from, and the figure."""
    files = {
        "lesions.json": lesions_json(summaries),
        "lesions.tsv": tsv_text(trials.assign(synthetic=1)),
        "lesions.svg": svg_text(lesion_figure(trials)),
    }
    save_files(folder, files)


def describe_lesions(summary: LesionSummary) -> str:
    """Return one agent's results for the terminal."""
    means = pd.DataFrame(
        {
            lesion: {HEADINGS[name]: mean.estimate for name, mean in row.items()}
            for lesion, row in summary.means.items()
        }
    )
    means["retained - matched [95%]"] = list(map(_contrast, summary.retained_minus_matched.values()))
    lines = [
        f"{printable(summary.agent)} on {printable(summary.protocol)} (synthetic): "
        f"{summary.n_participants} participant(s), {summary.n_trials:,} retained bindings",
        means.to_string(float_format="{:.3f}".format),
    ]
    if summary.prediction:
        lines.append("AUC for right against wrong answers. The null is what the lesion alone predicts.")
    else:
        lines.append("There is no evidence to read: the reinstatement test needs places, and two runs.")
    for name, scopes in summary.prediction.items():
        lines.append(f"  {HEADINGS[name]}")
        lines += [f"    {scope:9} {_prediction(scopes.get(scope))}" for scope in ("all", *LESIONS)]
    if summary.prediction:
        lines.append(CAUTION)
    if summary.one_network:
        lines.append("This is one network, so these figures say nothing of other networks.")
    elif summary.n_participants < (enough := fewest_people(0.05 / 2)):
        lines.append(f"With fewer than {enough} networks, no p can reach 0.05.")
    return "\n".join(lines)


def _prediction(found: Prediction | None) -> str:
    if found is None:
        return "not estimable, as no participant gave both right and wrong answers"
    return (
        f"{_estimate(found.auc)} against a null of {found.null:.3f}{_p(found.above_null)}; "
        f"{found.n_errors:,} errors by {found.n_participants} participant(s)"
    )


def _estimate(mean: Estimate) -> str:
    return f"{mean.estimate:.3f}" + (" [{:.3f}, {:.3f}]".format(*mean.interval) if mean.interval else "")


def _contrast(contrast: Contrast) -> str:
    return _estimate(contrast.mean) + _p(contrast)


def _p(contrast: Contrast) -> str:
    return "" if contrast.p is None else f", p = {contrast.p:.2g}"


def lesion_figure(trials: pd.DataFrame) -> Figure:
    """Draw two rows of panels for each agent and protocol: what lesions do, and what the evidence says of it."""
    groups = trials.groupby(["agent", "protocol"])
    figure, axes = new_figure(2 * len(groups), 2)
    for (names, rows), (change, answer, *sources) in zip(groups, axes.reshape(-1, 4), strict=True):
        _by_lesion(change, rows, "inheritance")
        _by_lesion(answer, rows, "correct")
        answer.set(ylim=(0, 1.05))
        title = fill(printable(" on ".join(map(str, names))), TITLE_WIDTH)
        change.set_title(title, loc="left", size="medium")
        for panel, evidence in zip(sources, EVIDENCE[1:], strict=True):
            _by_evidence(panel, rows.dropna(subset=evidence), evidence)
    stamp_synthetic(figure)
    return figure


def _by_lesion(panel: Axes, trials: pd.DataFrame, measure: str) -> None:
    means = trials.pivot_table(measure, "participant_id", "lesion")[list(LESIONS)]
    panel.bar(LESIONS, means.mean(), color=COLOURS[: len(LESIONS)])
    panel.plot(LESIONS, means.T.to_numpy(), "k.", alpha=0.5)
    panel.set(xlabel="Lesion (a dot is a participant)", ylabel=HEADINGS[measure])


def _by_evidence(panel: Axes, trials: pd.DataFrame, evidence: str) -> None:
    """The lines have the colours of the bars above them."""
    if trials.empty:
        panel.set_visible(False)
        return
    for lesion, colour in zip(LESIONS, COLOURS, strict=False):
        rows = trials[trials["lesion"] == lesion].sort_values(evidence)
        means = rows.groupby(np.arange(len(rows)) * EVIDENCE_BINS // len(rows))[[evidence, "correct"]].mean()
        panel.plot(means[evidence], means["correct"], ".-", color=colour)
    panel.set(xlabel=HEADINGS[evidence], ylabel="Correct, by eighth of the trials", ylim=(0, 1.05))
