"""The reinstatement test: at a retained flash, does the recording show this carrier's own place?

Holding the places without their carriers cannot do that. The test needs only a code for place, in voltage or
in alpha power, learnt in other runs from places that were shown or from places that were recalled.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from statespan.analysis.estimators.forward import NOT_ESTIMABLE, channels_last, project, unique_part
from statespan.analysis.estimators.items import ItemDesign
from statespan.analysis.inference.courses import TimeCourse
from statespan.analysis.scene.neural.cleaned_visit import CleanVisit
from statespan.analysis.scene.neural.contrasts import by_episode
from statespan.analysis.scene.neural.design import place_directions
from statespan.analysis.scene.neural.epoched_visit import EpochedVisit
from statespan.analysis.scene.neural.flash_design import FlashDesign
from statespan.analysis.scene.neural.results import Calibration
from statespan.analysis.signals.epoching import EpochGrid
from statespan.analysis.signals.gaze import GazeFields, GazeTargets, calibrate_gaze
from statespan.errors import StateSpanError

SIGNALS, SOURCES = ("voltage", "alpha"), ("shown", "recalled")
WAYS = [f"{signal} {source}" for signal in SIGNALS for source in SOURCES]
QUERY_MARGIN = 0.1  # seconds; a flash whose query comes sooner than this after the window is left out
COURSE_STEP, COURSE_WIDTH = 0.05, 0.1  # seconds


@dataclass(frozen=True)
class Reinstatement:
    """A visit's evidence for place at each flash, as (flashes, 2, ways), in standard deviations of the noise."""

    visit: EpochedVisit
    design: FlashDesign
    sensors: np.ndarray  # in the four `WAYS`
    eyes: np.ndarray | None  # with shown and with recalled patterns
    fields: GazeFields | None
    degrees: np.ndarray | None  # (flashes, 2): where the eyes pointed
    squared_d_prime: dict[
        str, float
    ]  # between opposite places on screen, by signal; noise can make it negative
    over_time: dict[str, TimeCourse]  # by signal, with the window's shown patterns

    @property
    def calibration(self) -> Calibration:
        """Whether gaze was calibrated."""
        return "passed" if self.fields else "failed" if self.visit.protocol.gaze_calibration else "none"

    @property
    def weights(self) -> np.ndarray:
        """The test's (flashes, 2) weights."""
        return self.design.recalled_design.weights[0]

    @property
    def ways(self) -> tuple[np.ndarray, np.ndarray]:
        """The time and the name of each way."""
        return np.full(len(WAYS), np.mean(self.visit.settings.reinstatement_window)), np.array(WAYS)

    def course(self, weights: np.ndarray, evidence: np.ndarray, chosen: slice = slice(None)) -> TimeCourse:
        """Return a weighted sum of evidence as a course whose points are the `chosen` ways, and not times."""
        scenes, (times, names) = (
            self.design.scenes,
            (each[: evidence.shape[-1]][chosen] for each in self.ways),
        )
        shares = by_episode(
            weights, evidence[..., chosen], scenes.episodes[self.design.rows], scenes.n_episodes
        )
        return TimeCourse(shares, times, names)

    def positive_control(self) -> TimeCourse:
        """Return how well the places on screen are read, in voltage and in alpha."""
        return self.course(self.design.shown_design.weights[0], self.sensors, slice(0, None, 2))


def find_reinstatement(visit: CleanVisit, over_time: bool = False) -> Reinstatement:
    """Read the place at every usable flash. Remarks on the gaze calibration are added to the visit's notes."""
    start, stop = visit.settings.reinstatement_window
    every = visit.design.sequence
    runs, clear = visit.design.runs[every["row"]], ~(every["queried"] < every["onset"] + stop + QUERY_MARGIN)
    kept = visit.usable(runs, np.where(every["usable"] & clear, every["onset"], np.nan), (start, stop))
    design = FlashDesign(visit.design, kept)
    if len(set(design.runs[design.hidden[:, 0] > 0])) < 2:
        raise StateSpanError("fewer than two runs have a usable retained flash")
    onsets, slot = design.flashes["onset"].to_numpy(), visit.protocol.timing.flash + visit.protocol.timing.gap
    grids = [EpochGrid(design.runs, onsets, np.array([(start + stop) / 2]), stop - start)]
    grids += [
        EpochGrid(design.runs, onsets, np.arange(0, slot - COURSE_WIDTH / 2, COURSE_STEP), COURSE_WIDTH)
    ] * over_time
    data = {
        signal: [design.within_scene(channels_last(each)) for each in visit.cut(grids, signal)]
        for signal in (*SIGNALS, "eyes")
    }
    fields = _calibrate(visit, design, {signal: each[0] for signal, each in data.items()})
    evidence, strengths, courses = [], {}, {}
    for signal in SIGNALS:
        ignored = fields.sensors if fields and signal == "voltage" else ()
        shown, sizes = place_evidence(data[signal], design.shown_design, ignored)
        evidence += [shown[0], place_evidence(data[signal][:1], design.recalled_design, ignored)[0][0]]
        strengths[signal] = 4 * float(
            np.sum(design.shown_design.weights[0] * shown[0][..., 0] * sizes[:, None])
        )
        if over_time:
            courses[signal] = TimeCourse.of(
                np.tensordot(design.recalled_design.weights[0], shown[1], 2), grids[1].times, "flash"
            )
    eyes, sources = data["eyes"][:1], (design.shown_design, design.recalled_design)
    watched = np.dstack([place_evidence(eyes, each, ())[0][0] for each in sources]) if eyes[0].size else None
    degrees = fields.degrees(data["voltage"][0][:, 0], eyes[0][:, 0]) if fields else None
    return Reinstatement(visit, design, np.dstack(evidence), watched, fields, degrees, strengths, courses)


def place_evidence(
    data: list[np.ndarray], design: ItemDesign, ignored: tuple[np.ndarray, ...]
) -> tuple[list[np.ndarray], np.ndarray]:
    """Learn from the first of these (flashes, times, channels), and return (flashes, 2, times) for each.

    Also return, for each flash, the size of the patterns that it was read with.
    """
    evidence, sizes = [np.empty((len(each), 2, each.shape[1])) for each in data], np.empty(len(data[0]))
    for fold, fit in design.model.fit_without_each(data[0], design.folds, None):
        (patterns,) = design.families(fit)
        sizes[fold] = fit.size(fit.without(patterns, ignored)).item()
        for out, each in zip(evidence, data, strict=True):
            out[fold] = project(each[fold], fit.filters(patterns, ignored))
    return evidence, sizes


def _calibrate(visit: CleanVisit, design: FlashDesign, data: Mapping[str, np.ndarray]) -> GazeFields | None:
    settings, table = visit.protocol.gaze_calibration, visit.design.gaze_targets
    if settings is None:
        return None
    # The centre is the last row, and stands for every target that has no place.
    ring = np.vstack([visit.protocol.sizes.ring * place_directions(visit.protocol.design.n_items), [0, 0]])
    duration = float(table["duration"].median()) if table["duration"].notna().any() else settings.duration
    targets = GazeTargets(
        table["run"].to_numpy(int), table["onset"].to_numpy(float), ring[table["key"].to_numpy(int)], duration
    )
    sensors, eyes = (
        design.shown_design.model.fit(data[signal], None).precision if data[signal].size else np.empty((0, 0))
        for signal in ("voltage", "eyes")
    )
    return calibrate_gaze(
        visit.runs, np.unique(visit.design.runs).tolist(), targets, (sensors, eyes), visit.notes
    )


def relational_similarity(found: Reinstatement) -> pd.DataFrame:
    """Return, by overlap, the mean evidence at a scene's flashes for the places that their carriers had before.

    "decoded" is that evidence as it is, over the four ways. "memory" has the fitted share of the controls removed.
    """
    design, decoded = found.design, found.sensors.mean(axis=-1)
    recalled = design.recalled_design.roles[0]
    # In a short visit the controls may explain one axis of place in full, and leave only rounding to divide by.
    slopes = np.linalg.lstsq(unique_part(recalled, design.controls), decoded, rcond=NOT_ESTIMABLE**0.5)[0]
    own_share = recalled @ slopes
    memory = own_share + unique_part(decoded - own_share, design.controls)
    table = pd.DataFrame(
        {
            measure: (values * design.within_scene(design.previous)).sum(axis=1)
            for measure, values in (("decoded", decoded), ("memory", memory))
        }
    ).assign(overlap=design.scenes.scenes["relational_overlap"].to_numpy()[design.rows])
    means = table.groupby("overlap", as_index=False).mean()
    return means.melt("overlap", var_name="measure").assign(test="relational")


def reinstatement_by_age(found: Reinstatement, last_age: int) -> pd.DataFrame:
    """Return the `memory` curve of continuity: reinstatement by the scenes since a place was shown."""
    ages, evidence = np.arange(1, last_age + 1), found.sensors.mean(axis=-1)
    weights = np.array(found.design.weights([found.design.ages == age for age in ages], same_ages=False))
    values, errors = np.tensordot(weights, evidence, 2), evidence.std() * np.linalg.norm(weights, axis=(1, 2))
    return pd.DataFrame(
        {
            "test": "relational",
            "condition": "all",
            "curve": "memory",
            "lag": ages,
            "value": values,
            "error": errors,
        }
    ).dropna()
