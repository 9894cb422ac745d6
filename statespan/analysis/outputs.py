"""Where an analysis writes, and clearing away what an earlier one left there."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from statespan.analysis.receipt import read_receipt
from statespan.dataset.study.folder import Study
from statespan.errors import StateSpanError

if TYPE_CHECKING:
    from statespan.dataset.study.runs import Run

REPORT_FILES = (
    "report.html",
    "results.json",
    "episodes.tsv",
    "steps.tsv",
    "neural_effects.tsv",
    "state_evidence.tsv",
)
VISIT_FILES = [
    *(f"sub-*/**/sub-*_task-*_desc-{event}_epo*.fif" for event in ("delay", "ping", "flash")),
    *(f"sub-*/**/sub-*_task-*_desc-{kind}_rdms.h5" for kind in ("delay", "ping", "flash", "models")),
]
MARKER = "cache/statespan-results"  # by which even an analysis that was cut short is known again
BY_PARTICIPANT = (
    "cache/sub-*",
    "alignment/sub-*_alignment.png",
    "episodes/sub-*_episode-*.svg",
    "qc/sub-*_qc*.html",
)


def with_output(study: Study, folder: Path | None) -> Study:
    """Return the study with its results going to this folder, which must hold nothing but such results."""
    if folder is None or (folder := folder.resolve()) == study.derivatives:
        return study
    if folder.is_relative_to(study.root) and not folder.parent.is_relative_to(study.root / "derivatives"):
        raise StateSpanError(
            f"{folder} lies among the study's data. Choose a folder in its derivatives/, or outside it."
        )
    ours = (folder / MARKER).is_file()
    if (
        folder.exists()
        and not ours
        and (folder.is_file() or any(not each.name.startswith(".") for each in folder.iterdir()))
    ):
        raise StateSpanError(
            f"{folder} holds other files, which an analysis could overwrite. Choose a new folder."
        )
    (folder / MARKER).parent.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()
    return replace(study, out=folder)


def remove_report(study: Study) -> None:
    """Remove the last analysis's page, tables and figures."""
    folder, receipt = study.derivatives, read_receipt(study)
    if receipt:
        figures = [path for path in folder.glob("figures/*") if f"figures/{path.name}" in receipt.outputs]
    else:  # ours come with a table that says whether the data are synthetic
        drawn = [path for path in folder.glob("figures/*.svg") if is_figure_table(path.with_suffix(".tsv"))]
        figures = [*drawn, *(path.with_suffix(".tsv") for path in drawn)]
    for path in [*figures, *(folder / name for name in REPORT_FILES)]:
        path.unlink(missing_ok=True)


def remove_leftovers(study: Study, runs: Sequence["Run"], current: Sequence[Path]) -> list[str]:
    """Remove the epochs and matrices that are not `current`, and all else of people who have left the study.

    Return a warning for each such person of whom the folder holds files that StateSpan did not write.
    """
    folder, present = study.derivatives, {f"sub-{run.visit.participant}" for run in runs}
    present |= {path.name for path in study.root.glob("sourcedata/sub-*")}
    outdated = {path for pattern in VISIT_FILES for path in folder.glob(pattern)} - set(current)
    outdated |= {
        path for pattern in BY_PARTICIPANT for path in folder.glob(pattern) if _whose(path) not in present
    }
    for path in outdated:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for path in sorted(folder.glob("sub-*/**"), reverse=True):
        if path.is_dir() and not any(path.iterdir()):
            path.rmdir()
    gone = sorted({_whose(path) for path in folder.rglob("sub-*")} - present)
    return [
        f"{name} is no longer in the study, but its derivatives still hold files of theirs. Delete them."
        for name in gone
    ]


def is_figure_table(path: Path) -> bool:
    """Tell whether a table in figures/ is one that StateSpan wrote."""
    return path.is_file() and b"synthetic" in path.read_bytes().partition(b"\n")[0].split(b"\t")


def _whose(path: Path) -> str:
    return re.split(r"[_. ]", path.name)[0]
