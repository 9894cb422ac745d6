"""One visit's effects, from its cleaned runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from statespan.analysis.inference.courses import TimeCourse
from statespan.analysis.scene.neural import flash_design
from statespan.analysis.scene.neural.cleaned_visit import CleanVisit
from statespan.analysis.scene.neural.conditions import condition_weights
from statespan.analysis.scene.neural.continuity import LAST_LAG, continuity_curves
from statespan.analysis.scene.neural.contrasts import TESTS, by_episode, memory_weights, visible_weights
from statespan.analysis.scene.neural.design import place_directions
from statespan.analysis.scene.neural.epoched_visit import EpochedVisit
from statespan.analysis.scene.neural.evidence import (
    Evidence,
    evidence_for,
    flash_model,
    pattern_strength,
    scene_model,
)
from statespan.analysis.scene.neural.reinstatement import (
    Reinstatement,
    find_reinstatement,
    reinstatement_by_age,
    relational_similarity,
)
from statespan.analysis.scene.neural.results import Choice, Courses, Description, PlaceFigures, VisitResult
from statespan.analysis.scene.neural.similarity import decoded_similarity, mean_over_time
from statespan.analysis.signals.positions import flat_positions
from statespan.errors import StateSpanError

Weights = Mapping[str, np.ndarray]
Visit = TypeVar("Visit", bound=EpochedVisit)


@dataclass(frozen=True)
class VisitEvidence(Generic[Visit]):
    """The evidence that a visit's primary tests read."""

    visit: Visit
    reinstatement: Reinstatement | None  # where the keys are places

    @staticmethod
    def of(visit: CleanVisit, over_time: bool = False) -> "VisitEvidence[CleanVisit]":
        """Return a recording's evidence. `over_time` adds the time course of any reinstatement."""
        return VisitEvidence(
            visit, find_reinstatement(visit, over_time) if visit.protocol.has_places else None
        )

    @property
    def tests(self) -> tuple[str, ...]:
        """The tests that read the delay and the ping."""
        return TESTS[:1] if self.reinstatement else TESTS

    @cached_property
    def by_lock(self) -> dict[str, Evidence]:
        """The evidence after the delay and after the ping, with the protocol's signal and patterns."""
        visit, settings = self.visit, self.visit.settings
        if settings.patterns == "localiser" and not has_localiser(visit):
            raise StateSpanError(
                'analysis.patterns is "localiser", and there is no usable one; choose "visible"'
            )
        locks = [lock for lock in usable_locks(visit) if lock in settings.locks]
        if not locks:
            raise StateSpanError(f"there are too few {settings.locks[0]} epochs; change analysis.locks")
        return {lock: self.read(lock, settings.signal, settings.patterns) for lock in locks}

    @property
    def gaze_fields(self) -> tuple[np.ndarray, ...]:
        """The (2, sensors) fields that are removed from the voltage; none without a calibration."""
        return self.reinstatement.fields.sensors if self.reinstatement and self.reinstatement.fields else ()

    def read(self, lock: str, signal: str, patterns: str) -> Evidence:
        """Return the evidence with any signal and patterns, less calibrated gaze."""
        return evidence_for(self.visit, lock, signal, patterns, self.gaze_fields)


def usable_locks(visit: EpochedVisit) -> list[str]:
    """Return those of "delay" and "ping" that two or more runs have epochs of."""
    return [lock for lock in ("delay", "ping") if len(set(visit.design.runs[visit.kept[lock]])) > 1]


def has_localiser(visit: EpochedVisit) -> bool:
    """Tell whether the localiser has a usable flash of every key."""
    return bool(visit.design.localiser_visible[visit.kept["localiser"]].any(axis=(0, 1)).all())


def primary_results(evidence: VisitEvidence) -> VisitResult:
    """Return all that the verdicts rest on: the memory tests, the positive controls and the gaze control."""
    visit, found = evidence.visit, evidence.reinstatement
    effects, gaze, lean = [], [], []
    conditions: dict[str, list[Courses]] = {}
    for lock, sensors in evidence.by_lock.items():
        weights = {
            test: memory_weights(visit.design, sensors.rows, test, visit.settings) for test in evidence.tests
        }
        contrasts, parts = (
            ({}, {}) if found else condition_weights(visit.design, sensors.rows, visit.protocol)
        )
        effects.append(_courses(visit, lock, weights | contrasts, sensors))
        for contrast, each in parts.items():
            conditions.setdefault(contrast, []).append(_courses(visit, lock, each, sensors, "relational"))
        if visit.eye_names:
            gaze.append(
                _courses(
                    visit, lock, weights | contrasts, evidence.read(lock, "eyes", visit.settings.patterns)
                )
            )
        if found and found.fields:
            levels = (visit.epochs(lock, signal).data.mean(axis=2) for signal in ("voltage", "eyes"))
            ring = place_directions(n_items := visit.protocol.design.n_items)
            lean.append(
                np.vdot(weights["item"], found.fields.degrees(*levels) @ ring.T) * (n_items - 1) / n_items
            )
    result = VisitResult(
        _joined(effects),
        _joined(gaze),
        positive_controls(evidence),
        {name: _joined(each) for name, each in conditions.items()},
        notes=visit.notes,
    )
    if not found:
        return result
    places = reinstatement_results(found)
    if places.places and lean:
        places.places.lean["item"] = float(np.mean(lean))
    return VisitResult(
        result.effects | places.effects,
        result.gaze | places.gaze,
        result.visible | places.visible,
        places.conditions,
        places.places,
        notes=visit.notes,
    )


def reinstatement_results(found: Reinstatement) -> VisitResult:
    """Return the relational test of a visit with places, with its contrasts and its controls."""
    contrasts, parts = flash_design.condition_weights(found.design, found.visit.protocol)

    def courses(weights: Weights, evidence: np.ndarray | None) -> Courses:
        return (
            {}
            if evidence is None
            else _joined([{name: found.course(each, evidence) for name, each in weights.items()}])
        )

    weights, every = {"relational": found.weights} | contrasts, found.visit.design.sequence
    figures = PlaceFigures(
        calibration=found.calibration,
        lean={} if found.degrees is None else {"relational": float(np.vdot(found.weights, found.degrees))},
        ring=found.visit.protocol.sizes.ring,
        squared_d_prime=found.squared_d_prime,
        retained_flashes=int((every["usable"] & (every["key_visible"] == 0)).sum()),
        retained_flashes_kept=int(found.design.hidden.sum()),
        over_time=found.over_time,
    )
    return VisitResult(
        courses(weights, found.sensors),
        courses(weights, found.eyes),
        _joined([{"relational": found.positive_control()}]),
        {name: courses(each, found.sensors) for name, each in parts.items()},
        figures,
        notes=found.visit.notes,
    )


def _courses(
    visit: EpochedVisit, lock: str, weights: Weights, evidence: Evidence, test: str | None = None
) -> Courses:
    design = visit.design
    episodes = (design.flashes["episode"].to_numpy() if lock == "flash" else design.episodes)[evidence.rows]
    return {
        name: TimeCourse.of(
            by_episode(part, evidence.of(test or name), episodes, design.n_episodes),
            visit.epochs(lock).times,
            lock,
        )
        for name, part in weights.items()
    }


def _joined(by_lock: list[Courses]) -> Courses:
    """Join each name's courses, leaving out those that the design cannot estimate."""
    known: dict[str, list[TimeCourse]] = {}
    for name, course in (item for each in by_lock for item in each.items()):
        if np.isfinite(course.shares).all():
            known.setdefault(name, []).append(course)
    return {name: TimeCourse.joined(parts) for name, parts in known.items()}


def positive_controls(evidence: VisitEvidence) -> Courses:
    """Return how well what was on screen decodes: after its flash, and in the tested windows."""
    visit, design, settings = evidence.visit, evidence.visit.design, evidence.visit.settings
    seen = {}
    if len(set((flashes := visit.epochs("flash", settings.signal)).runs)) > 1:
        ignored = evidence.gaze_fields if settings.signal == "voltage" else ()
        seen["flash"] = flash_model(visit, flashes).evidence(flashes, settings.shrinkage, ignored)
    for lock, primary in evidence.by_lock.items():
        seen[lock] = (
            primary if settings.patterns == "visible" else evidence.read(lock, settings.signal, "visible")
        )
    courses = []
    for lock, each in seen.items():
        visible, table = (
            (design.flash_visible, design.flashes) if lock == "flash" else (design.visible, design.scenes)
        )
        weights = {
            test: visible_weights(visible, each.rows, table["run"].to_numpy(), test)
            for test in evidence.tests
        }
        courses.append(_courses(visit, lock, weights, each))
    return _joined(courses)


def describe(evidence: VisitEvidence) -> Description:
    """Return the similarity across transitions, the continuity curves, and what was kept in each cell."""
    visit, found = evidence.visit, evidence.reinstatement
    mean, design, settings, scenes = (
        mean_over_time(evidence.by_lock),
        visit.design,
        visit.settings,
        visit.design.scenes,
    )
    cells = pd.DataFrame(
        {
            "item_overlap": scenes["item_overlap"],
            "relational_overlap": scenes["relational_overlap"],
            "played": scenes["usable"],
            "delays_kept": visit.kept["delay"],
            "pings": scenes["usable"] & scenes["ping"].notna(),
            "pings_kept": visit.kept["ping"],
        }
    )
    similarity = [decoded_similarity(mean, design, test, settings) for test in evidence.tests]
    continuity = [continuity_curves(mean, design, test, settings) for test in evidence.tests]
    if found and np.isfinite(found.design.recalled_design.weights).all():
        similarity.append(relational_similarity(found))
        continuity.append(reinstatement_by_age(found, LAST_LAG))
    return Description(
        similarity=pd.concat(similarity, ignore_index=True),
        continuity=pd.concat(continuity, ignore_index=True),
        cells=cells.groupby(["item_overlap", "relational_overlap"], as_index=False).sum(),
        scene_seconds=float(scenes["start"].diff()[design.follows_transition].median()),
        high_passed=visit.high_passed,
        sensor_types=sorted(set(visit.channel_types)),
        n_sensors=len(visit.channel_types),
        eye_channels=visit.eye_names,
        n_runs=len(set(design.runs[visit.kept["delay"]])),
    )


def other_choices(evidence: VisitEvidence) -> list[Choice]:
    """Return the tests of the delay and the ping with every signal and source of patterns."""
    visit = evidence.visit
    weights = {
        lock: {
            test: memory_weights(visit.design, visit.epochs(lock).rows, test, visit.settings)
            for test in evidence.tests
        }
        for lock in usable_locks(visit)
    }
    return [
        Choice(test, signal, patterns, course.without_episodes())
        for signal in ("voltage", "alpha")
        for patterns in ("visible", "hidden", "localiser")[: 2 + has_localiser(visit)]
        for test, course in _joined(
            [
                _courses(visit, lock, each, evidence.read(lock, signal, patterns))
                for lock, each in weights.items()
            ]
        ).items()
    ]


def sensor_maps(visit: CleanVisit) -> pd.DataFrame:
    """Return a row a sensor: the size of the patterns of visible and hidden keys and bindings, in per cent."""
    x, y = flat_positions(visit.info).T
    table = pd.DataFrame(
        {"type": visit.info.get_channel_types(), "channel": visit.info.ch_names, "x": x, "y": y}
    )
    locks = [visit.epochs(lock, visit.settings.signal) for lock in usable_locks(visit)]
    for patterns in ("visible", "hidden"):
        strengths = np.mean(
            [pattern_strength(epochs, scene_model(visit, epochs, patterns)) for epochs in locks], axis=0
        )
        for family, strength in zip(("keys", "bindings"), strengths, strict=False):
            table[f"{patterns} {family}"] = 100 * strength
    return table
