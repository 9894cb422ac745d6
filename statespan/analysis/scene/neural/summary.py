"""Everything that the neural analysis says of a group, as typed results. The report only draws them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from statespan.analysis.inference.courses import GroupCourse, pool
from statespan.analysis.inference.effect_sizes import EffectSize, Estimate
from statespan.analysis.inference.verdicts import (
    Conclusion,
    GroupFigures,
    GroupTest,
    Outcome,
    Verdict,
    flip_course,
)
from statespan.analysis.report.results import INLINE, OPTIONAL, UNWRITTEN
from statespan.analysis.scene.neural.contrasts import TESTS
from statespan.analysis.scene.neural.half_life import (
    FILTERED,
    NOT_ESTIMABLE,
    HalfLife,
    curve_name,
    group_half_life,
    person_decays,
    person_half_lives,
)
from statespan.analysis.scene.neural.results import (
    Description,
    People,
    PlaceFigures,
    by_participant,
    gather,
    parts_of,
)
from statespan.analysis.scene.neural.similarity import slopes_by_person
from statespan.analysis.scene.neural.verdicts import (
    TRAINED_ON_ITSELF,
    Verdicts,
    flip_settings,
    mean_lean,
    reads_reinstatement,
)
from statespan.protocols.scene.neural import NeuralSettings

CURVE = ["test", "condition", "curve"]


@dataclass(frozen=True)
class Way:
    """One way in which reinstatement can show."""

    estimate: float
    dz: float | None
    significant: bool

    @classmethod
    def of(cls, tested: GroupTest, way: str) -> "Way":
        """Return a way's figures. Those of states are the mean over layers, and significant if any layer is."""
        points = tested.course.locks == way
        people = tested.course.people[:, points].mean(axis=1)
        return cls(float(people.mean()), EffectSize.of(people).dz, bool(tested.significant[points].any()))


@dataclass(frozen=True)
class VerdictFigures:
    """A verdict as results.json holds it."""

    verdict: Outcome
    reason: str
    tested: GroupFigures | None = field(metadata=INLINE)
    gaze_p: float | None
    cohort: str
    synthetic: bool
    conclusion: Conclusion
    size: EffectSize = field(metadata=INLINE)
    participants: list[dict[str, str | float]]
    ways: dict[str, Way] | None = field(default=None, metadata=OPTIONAL)

    @classmethod
    def of(cls, verdict: Verdict, cohort: str, synthetic: bool) -> "VerdictFigures":
        """Return the figures of a verdict on this cohort."""
        tested, ways = verdict.tested, None
        effects = zip(tested.course.participants, tested.course.means.tolist(), strict=True) if tested else []
        if tested and reads_reinstatement(tested):
            ways = {way: Way.of(tested, way) for way in dict.fromkeys(tested.course.locks.tolist())}
        return cls(
            verdict.verdict,
            verdict.reason,
            tested.summary() if tested else None,
            verdict.gaze.p if verdict.gaze else None,
            cohort,
            synthetic,
            verdict.conclusion,
            verdict.size,
            [{"id": name, "effect": effect} for name, effect in effects],
            ways,
        )


@dataclass(frozen=True)
class PositiveControl:
    """Whether what was on screen decodes."""

    passed: bool
    keys: GroupFigures = field(metadata=INLINE)
    bindings_p: float | None = field(metadata=OPTIONAL)
    tests: dict[str, GroupTest] = field(metadata=UNWRITTEN)


@dataclass(frozen=True)
class CurveHalfLife:
    """The half-life of one continuity curve."""

    test: str
    condition: str
    curve: str
    found: HalfLife = field(metadata=INLINE)
    includes_passive_trace: bool
    seconds: float | None = field(metadata=OPTIONAL)


@dataclass(frozen=True)
class OtherChoice:
    """A memory test with another signal or source of patterns."""

    test: str
    signal: str
    patterns: str
    estimate: float
    p: float
    tested: GroupTest = field(metadata=UNWRITTEN)


@dataclass(frozen=True)
class Places:
    """What a study with places shows beside its verdicts."""

    d_prime_on_screen: dict[str, float]  # between opposite places, by signal
    gaze_lean: dict[str, Estimate]  # degrees, by test
    by_participant: pd.DataFrame
    over_time: dict[str, GroupTest] = field(metadata=UNWRITTEN)


@dataclass(frozen=True)
class NeuralDetails:
    """`neural_details` of results.json, and the tables behind its figures."""

    similarity_slope: dict[str, dict[str, Estimate]] | None = field(metadata=OPTIONAL)
    positive_control: PositiveControl | None = field(metadata=OPTIONAL)
    kept_epochs: pd.DataFrame
    conditions: dict[str, dict[str, Estimate]] | None = field(metadata=OPTIONAL)
    half_life: list[CurveHalfLife]
    reliable_decay_by_participant: dict[str, dict[str, bool]]
    half_life_by_participant: dict[str, dict[str, float | str]]
    other_choices: list[OtherChoice]
    places: Places | None = field(metadata=OPTIONAL)
    similarity: pd.DataFrame = field(metadata=UNWRITTEN)
    continuity: pd.DataFrame = field(metadata=UNWRITTEN)
    maps: pd.DataFrame = field(metadata=UNWRITTEN)
    visits: pd.DataFrame = field(metadata=UNWRITTEN)


def summarise(people: People, verdicts: Verdicts, settings: NeuralSettings) -> NeuralDetails:
    """Pool what the visits describe. There must be at least one."""
    described = parts_of(people, lambda visit: visit.description)
    similarity = by_participant(
        {n: [each.similarity for each in own] for n, own in described.items()}, ["test", "measure", "overlap"]
    )
    curves = by_participant(
        {n: [each.continuity for each in own] for n, own in described.items()}, [*CURVE, "lag"]
    )
    slopes: dict[str, dict[str, Estimate]] = {}
    for (test, measure), own in similarity.groupby(["test", "measure"]):
        if len(each := slopes_by_person(own)):
            slopes.setdefault(test, {})[measure] = Estimate.of(each)
    half_lives, by_person, decays = _half_lives(curves, [each for own in described.values() for each in own])
    cells = [each.cells.assign(participant_id=name) for name, own in described.items() for each in own]
    maps = by_participant(parts_of(people, lambda visit: visit.maps), ["type", "channel"])
    return NeuralDetails(
        similarity_slope=slopes or None,
        positive_control=_positive_control(people, verdicts, settings),
        kept_epochs=pd.concat(cells, ignore_index=True),
        conditions=_conditions(people) or None,
        half_life=half_lives,
        reliable_decay_by_participant=(decays.eq(True) & np.isfinite(by_person)).to_dict("index"),
        half_life_by_participant=by_person.astype(object)
        .mask(np.isinf(by_person), "no decay")
        .mask(by_person.isna(), NOT_ESTIMABLE)
        .to_dict("index"),
        other_choices=_other_choices(people, settings),
        places=_places(people, settings),
        similarity=similarity,
        continuity=curves,
        maps=maps.drop(columns="participant_id").groupby(["type", "channel"], as_index=False).mean(),
        visits=_visits(people),
    )


def effects_table(verdicts: Mapping[str, Verdict]) -> pd.DataFrame:
    """Return a row for each participant and test: the mean effect over its window, in sensors and eyes."""
    rows = []
    for name, verdict in verdicts.items():
        if verdict.tested:
            gaze = _means(verdict.gaze.course) if verdict.gaze else {}
            rows += [
                [who, name, effect, gaze.get(who, np.nan)]
                for who, effect in _means(verdict.tested.course).items()
            ]
    return pd.DataFrame(rows, columns=["participant_id", "test", "effect", "gaze_effect"])


def _means(course: GroupCourse) -> dict[str, float]:
    return dict(zip(course.participants, course.means.tolist(), strict=True))


def _positive_control(people: People, verdicts: Verdicts, settings: NeuralSettings) -> PositiveControl | None:
    if (keys := verdicts.control) is None:
        return None
    tests = {"Visible keys": keys}
    if bindings := gather(
        parts_of(people, lambda visit: None if visit.places else visit), "relational", "visible"
    ):
        tests["Visible bindings"] = flip_course(
            bindings, flip_settings(settings), None, TRAINED_ON_ITSELF, by_episode=True
        )
    return PositiveControl(
        keys.fired, keys.summary(), tests["Visible bindings"].p if bindings else None, tests
    )


def _conditions(people: People) -> dict[str, dict[str, Estimate]]:
    names = {
        (contrast, part)
        for own in people.values()
        for visit in own
        for contrast, parts in visit.conditions.items()
        for part in parts
    }
    found: dict[str, dict[str, Estimate]] = {}
    for contrast, part in sorted(names):
        courses = {
            name: [v.conditions[contrast][part] for v in own if part in v.conditions.get(contrast, {})]
            for name, own in people.items()
        }
        if course := pool(courses):
            found.setdefault(contrast, {})[part] = Estimate.of(course.means)
    return found


def _half_lives(
    curves: pd.DataFrame, visits: list[Description]
) -> tuple[list[CurveHalfLife], pd.DataFrame, pd.DataFrame]:
    seconds, filtered = (
        float(np.median([each.scene_seconds for each in visits])),
        any(each.high_passed for each in visits),
    )
    groups, by_person, decays = [], {}, {}
    for (test, condition, curve), own in curves.groupby(CURVE):
        distorted, name = filtered and curve != "memory", curve_name(test, condition, curve)
        found = HalfLife(NOT_ESTIMABLE, FILTERED) if distorted else group_half_life(own)
        groups.append(
            CurveHalfLife(
                test,
                condition,
                curve,
                found,
                curve != "memory",
                found.transitions and found.transitions * seconds,
            )
        )
        by_person[name], decays[name] = (
            person_half_lives(own) * (np.nan if distorted else 1),
            person_decays(own),
        )
    return groups, pd.DataFrame(by_person, dtype=float), pd.DataFrame(decays)


def _other_choices(people: People, settings: NeuralSettings) -> list[OtherChoice]:
    found = []
    for key in (
        (test, signal, patterns)
        for test in TESTS
        for signal in ("voltage", "alpha")
        for patterns in ("visible", "hidden", "localiser")
    ):
        courses = {
            name: [c.course for visit in own for c in visit.choices if (c.test, c.signal, c.patterns) == key]
            for name, own in people.items()
        }
        if course := pool(courses):
            tested = flip_course(course, flip_settings(settings))
            found.append(OtherChoice(*key, float(course.people.mean()), tested.p, tested))
    return found


def _places(people: People, settings: NeuralSettings) -> Places | None:
    visits: dict[str, list[PlaceFigures]] = parts_of(people, lambda visit: visit.places)
    if not visits:
        return None
    squares = pd.DataFrame([each.squared_d_prime for own in visits.values() for each in own])
    table = pd.DataFrame(
        {
            "participant_id": name,
            "gaze_calibration": each.calibration,
            "gaze_lean": each.lean.get("relational", np.nan),
            "retained_flashes": each.retained_flashes,
            "retained_flashes_kept": each.retained_flashes_kept,
        }
        for name, own in visits.items()
        for each in own
    ).join(np.sqrt(squares.clip(0)).add_prefix("d_prime_"))
    courses = {
        signal: pool(
            {name: [each.over_time[signal] for each in own if each.over_time] for name, own in visits.items()}
        )
        for signal in squares
    }
    return Places(
        np.sqrt(squares.mean().clip(0)).to_dict(),
        {test: lean for test in TESTS if (lean := mean_lean(people, test))},
        table,
        {
            signal: flip_course(course, flip_settings(settings))
            for signal, course in courses.items()
            if course and np.isfinite(course.people).all()
        },
    )


def _visits(people: People) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "participant_id": name,
            "visit": visit.label,
            "runs": each.n_runs,
            "sensors": f"{each.n_sensors} {'+'.join(each.sensor_types)}",
            "eye channels": ", ".join(each.eye_channels) or "none",
            "transitions": each.cells["played"].sum(),
            "kept": each.cells["delays_kept"].sum(),
        }
        for name, own in people.items()
        for visit in own
        if (each := visit.description)
    )
