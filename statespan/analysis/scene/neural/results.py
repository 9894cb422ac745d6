"""What the analysis of one visit finds: small arrays and tables that the cache can hold, and pooling them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

import numpy as np
import pandas as pd

from statespan.analysis.inference.courses import GroupCourse, TimeCourse, pool

Calibration = Literal["passed", "failed", "none"]
Courses = dict[str, TimeCourse]
Part = TypeVar("Part")


@dataclass(frozen=True)
class PlaceFigures:
    """What a visit with places shows beside its effects."""

    calibration: Calibration
    lean: dict[
        str, float
    ]  # by test, the degrees by which the eyes turn to a kept place; empty if uncalibrated
    ring: float  # degrees
    squared_d_prime: dict[str, float]  # between opposite places on screen, by signal
    retained_flashes: int
    retained_flashes_kept: int
    over_time: Courses  # reinstatement by signal


@dataclass(frozen=True)
class Description:
    """What the report describes and does not test."""

    similarity: pd.DataFrame  # test, measure, overlap, value
    continuity: pd.DataFrame  # test, condition, curve, lag, value, error
    cells: pd.DataFrame  # epochs played and kept in each overlap cell
    scene_seconds: float
    high_passed: bool
    sensor_types: list[str]
    n_sensors: int
    eye_channels: list[str]
    n_runs: int


@dataclass(frozen=True)
class Choice:
    """A memory test with another signal or source of patterns."""

    test: str
    signal: str
    patterns: str
    course: TimeCourse


@dataclass(frozen=True)
class Geometry:
    """The distances between bindings, as seen or as held."""

    factors: Courses  # the variance of carriers, keys and bindings
    distances: np.ndarray  # (pairs,)
    fits: pd.DataFrame  # model, value


@dataclass(frozen=True)
class Generalization:
    """Memory tests with the patterns of each time at every other."""

    trained: list[tuple[str, float]]  # a lock and a time for each row
    tested: list[tuple[str, float]]
    matrices: dict[str, np.ndarray]  # by test, (trained, tested)


@dataclass(frozen=True)
class Secondary:
    """The analyses that no verdict rests on. One that did not run is None."""

    rsa: dict[str, Geometry] | None = None
    generalization: Generalization | None = None
    searchlight: pd.DataFrame | None = None
    decoding: Courses | None = None
    states: pd.DataFrame | None = None
    skipped: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class VisitResult:
    """One visit's results. Courses are keyed by their claim, such as "item" or "context stable volatile"."""

    effects: Courses
    gaze: Courses = field(default_factory=dict)  # the same in the eye channels alone
    visible: Courses = field(default_factory=dict)  # the positive controls
    conditions: dict[str, Courses] = field(default_factory=dict)  # the parts that a contrast is made of
    places: PlaceFigures | None = None
    description: Description | None = None
    choices: list[Choice] = field(default_factory=list)
    maps: pd.DataFrame | None = None
    secondary: Secondary = field(default_factory=Secondary)
    notes: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    label: str = ""
    n_layers: int = 0  # of an agent's states, whose courses run over layers in place of time; 0 for sensors

    def with_courses(self, change: Callable[[str, TimeCourse], TimeCourse]) -> "VisitResult":
        """Return the result with each tested course changed. `change` also gets a name that no other course has."""
        each = {
            kind: {
                name: change(f"{kind} {name} {sorted(set(course.locks.tolist()))}", course)
                for name, course in getattr(self, kind).items()
            }
            for kind in ("effects", "gaze", "visible")
        }
        return replace(self, effects=each["effects"], gaze=each["gaze"], visible=each["visible"])


People = Mapping[str, Sequence[VisitResult]]  # participant -> a result a visit


def parts_of(people: People, pick: Callable[[VisitResult], Part | None]) -> dict[str, list[Part]]:
    """Return one part of every visit that has it, for the people who have any."""
    parts = {
        name: [part for visit in own if (part := pick(visit)) is not None] for name, own in people.items()
    }
    return {name: own for name, own in parts.items() if own}


def gather(
    people: People, name: str, kind: Literal["effects", "gaze", "visible"] = "effects"
) -> GroupCourse | None:
    """Return a named course of those who have it, or None if nobody has."""
    return pool(parts_of(people, lambda visit: getattr(visit, kind).get(name)))


def by_participant(tables: Mapping[str, Sequence[pd.DataFrame]], by: Sequence[str]) -> pd.DataFrame:
    """Return people's tables as one, averaged over each person's visits."""
    rows = [table.assign(participant_id=name) for name, own in tables.items() for table in own if len(table)]
    if not rows:
        return pd.DataFrame(columns=["participant_id", *by, "value"])
    return pd.concat(rows).groupby(["participant_id", *by], as_index=False).mean()
