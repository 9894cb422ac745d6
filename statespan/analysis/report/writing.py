"""Writing derivatives/statespan: one page that needs no network, and the numbers behind it."""

import base64
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from statespan import __version__
from statespan.analysis.data import StudyData
from statespan.analysis.report.files import json_text, svg_text, tsv_text, whole_numbers
from statespan.analysis.report.parts import Chapter, Chart, Section, Table
from statespan.analysis.report.style import stamp_synthetic

RESULTS_FORMAT = 1
MOST_ROWS_UNFOLDED = 15


def write_report(data: StudyData, chapter: Chapter) -> list[Path]:
    """Write every file, once all are rendered, and return their paths with the report's first."""
    files: dict[str, str] = {}
    sections = [_render(section, files) for section in chapter.sections]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    page = templates.get_template("report.html").render(
        name=data.study.root.name,
        version=__version__,
        chapter=chapter,
        sections=sections,
        some_synthetic=any(run.provenance.synthetic for run in data.runs),
        all_synthetic=all(run.provenance.synthetic for run in data.runs),
    )
    start = {"format": RESULTS_FORMAT, "version": __version__, "neural": {}, "hypotheses": {}}
    description = {
        "Name": f"StateSpan results of {data.study.root.name}",
        "BIDSVersion": "1.10.0",
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": "StateSpan", "Version": __version__}],
    }
    files = {
        "report.html": page,
        "results.json": json_text(start | chapter.results | {"warnings": chapter.warnings}),
        "episodes.tsv": tsv_text(data.episodes),
        "steps.tsv": tsv_text(data.steps),
        "dataset_description.json": json_text(description),
    } | files
    return _save(data.study.derivatives, files)


def _render(section: Section, files: dict[str, str]) -> dict[str, Any]:
    blocks: list[dict[str, Any]] = []
    for part in section.content:
        if isinstance(part, Chart):
            if section.synthetic:
                stamp_synthetic(part.figure)
            stem = f"figures/{part.name}"
            if f"{stem}.svg" in files:
                raise ValueError(f"two charts are named {part.name}")
            labelled = (
                part.table
                if "synthetic" in part.table
                else part.table.assign(synthetic=int(section.synthetic))
            )
            files |= {f"{stem}.svg": svg_text(part.figure), f"{stem}.tsv": tsv_text(labelled)}
            image = base64.b64encode(files[f"{stem}.svg"].encode()).decode()
            blocks.append({"kind": "chart", "caption": part.caption, "stem": stem, "image": image})
        elif isinstance(part, Table):
            cells = whole_numbers(part.table).astype(object).where(part.table.notna(), "–")
            rows = [list(map(_cell, row)) for row in cells.to_numpy()]
            columns = [str(column).replace("_", " ") for column in cells]
            table = {"caption": part.caption, "columns": columns, "rows": rows}
            blocks.append({"kind": "table", "folded": len(rows) > MOST_ROWS_UNFOLDED} | table)
        else:
            blocks.append({"kind": "text", "text": part})
    return vars(section) | {"blocks": blocks}


def _cell(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return str(value)


def _save(folder: Path, files: dict[str, str]) -> list[Path]:
    (folder / "figures").mkdir(parents=True, exist_ok=True)
    paths = [folder / name for name in files]
    for path, text in zip(paths, files.values(), strict=True):
        partial = path.with_name(f".{path.name}.partial")
        partial.write_text(text, encoding="utf-8", newline="\n")
        partial.replace(path)
    return paths
