"""What an analysis hands to the report. All text is plain; the report escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Finding:
    topic: str  # a question; the findings of several groups stand together under it
    verdict: str
    reason: str
    who: str = ""
    grounds: str = ""  # further figures, which the reader unfolds

    @property
    def question(self) -> str:
        return f"{self.topic} ({self.who})" if self.who else self.topic


@dataclass(frozen=True)
class Chart:
    name: str  # unique file stem of its SVG and its table
    caption: str
    figure: Figure  # the report stamps it where the data are synthetic
    table: pd.DataFrame  # the numbers that are drawn; a column `synthetic` overrides the section's


@dataclass(frozen=True)
class Table:
    caption: str
    table: pd.DataFrame
    folded: bool = False  # a long one always is


@dataclass(frozen=True)
class Section:
    title: str
    place: Literal["headline", "quality", "detail"]
    content: Sequence[str | Chart | Table]
    synthetic: bool  # whether any of it is
    folded: bool = False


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
