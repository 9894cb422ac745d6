"""What an analysis hands to the report. All text is plain; the report escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Finding:
    question: str
    verdict: str
    reason: str


@dataclass(frozen=True)
class Chart:
    name: str  # unique file stem of its SVG and its table
    caption: str
    figure: Figure  # the report stamps it where the data are synthetic
    table: pd.DataFrame  # the numbers that are drawn


@dataclass(frozen=True)
class Table:
    caption: str
    table: pd.DataFrame


@dataclass(frozen=True)
class Section:
    title: str
    place: Literal["headline", "quality", "detail"]
    content: Sequence[str | Chart | Table]
    synthetic: bool


@dataclass
class Chapter:
    results: dict[str, Any] = field(default_factory=dict)  # merged, key by key, into results.json
    findings: list[Finding] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)  # sentences made from the settings that ran
    warnings: list[str] = field(default_factory=list)

    def extend(self, other: "Chapter") -> None:
        self.results = _merged(self.results, other.results)
        self.findings += other.findings
        self.sections += other.sections
        self.methods += other.methods
        self.warnings += other.warnings


def _merged(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    nested = [key for key in first if isinstance(first[key], dict) and isinstance(second.get(key), dict)]
    return first | second | {key: _merged(first[key], second[key]) for key in nested}
