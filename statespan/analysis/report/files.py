"""Tables, figures and JSON as files that are the same bytes each time."""

import io
import json
import re
from collections.abc import Mapping
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.text import Text

from statespan.analysis.report.results import json_value
from statespan.dataset.tables import FORMULA_START

# A name that holds a path would leave a figure no room. The figure's table has it whole.
LONG_WORD = re.compile(r"(\S{14})\S{2,}(\S{25})")


def whole_numbers(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with columns that only a gap had turned into floats as integers again."""
    floats = table.select_dtypes("float")
    whole = [
        name
        for name in floats
        if (floats[name].dropna().abs() < 2**53).all() and (floats[name].dropna() % 1 == 0).all()
    ]
    return table.astype(dict.fromkeys(whole, "Int64"))


def tsv_text(table: pd.DataFrame) -> str:
    """Return a table as TSV. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    table = whole_numbers(table)
    text = table.select_dtypes(["object", "string"]).replace(FORMULA_START, "'", regex=True)
    safe = table.copy()
    safe[text.columns] = text
    return str(safe.to_csv(sep="\t", index=False, na_rep="n/a", float_format="%.6g", lineterminator="\n"))


def svg_text(figure: Figure) -> str:
    """Return a figure as SVG, with no date or random id in it."""
    _shorten_ticks(figure)
    for text in figure.findobj(Text):
        if "\\mathdefault" not in text.get_text() and text.get_text():  # a name with $ in it is no formula
            text.set_parse_math(False)
            text.set_text(_shortened(text.get_text()))
    buffer = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "statespan"}):
        figure.savefig(buffer, format="svg", metadata={"Date": None, "Creator": None})
    return buffer.getvalue()


def _shorten_ticks(figure: Figure) -> None:
    for axis in (axis for panel in figure.axes for axis in (panel.xaxis, panel.yaxis)):
        names = [label.get_text() for label in axis.get_ticklabels()]
        if any(map(LONG_WORD.search, names)):  # an axis writes its labels anew as it is drawn
            axis.set_ticks(axis.get_ticklocs(), list(map(_shortened, names)))


def _shortened(text: str) -> str:
    return LONG_WORD.sub(r"\1…\2", text)


def json_text(content: object) -> str:
    """Return a result as strict JSON, in which a number that is not finite is null."""
    return json.dumps(json_value(content), indent=1, allow_nan=False) + "\n"


def save_files(folder: Path, files: Mapping[str, str]) -> list[Path]:
    """Write each text under its name, whole or not at all."""
    paths = [folder / name for name in files]
    for path, text in zip(paths, files.values(), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        partial.write_text(text, encoding="utf-8", newline="\n")
        partial.replace(path)
    return paths
