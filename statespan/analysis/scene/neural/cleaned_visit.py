"""One visit's runs after cleaning, and the epochs that the scene task's tests cut from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import mne
import numpy as np

from statespan.analysis.estimators.forward import centre_within
from statespan.analysis.estimators.scaling import whitened
from statespan.analysis.scene.neural.design import PlayedScenes, check_events, read_design
from statespan.analysis.scene.neural.epoched_visit import EpochedVisit, LockedEpochs, lock_events
from statespan.analysis.scene.neural.windows import time_grid, window
from statespan.analysis.signals.channels import listed
from statespan.analysis.signals.cleaning import clean_runs
from statespan.analysis.signals.epoching import EpochGrid, cut_epochs
from statespan.analysis.signals.positions import with_positions
from statespan.analysis.signals.reading import RecordedRun
from statespan.analysis.signals.rejection import why_dropped
from statespan.analysis.signals.runs import WORKING_RATE, Cleaning, CleanRun
from statespan.errors import StateSpanError
from statespan.protocols.preprocessing import Preprocessing
from statespan.protocols.scene.schema import SceneProtocol

LOCKS = ("flash", "delay", "ping", "localiser")
HOLDING = ("flash", "lure", "delay", "ping", "blink_pause")  # from these events on, something is in memory
NOTABLE_LOSS = 0.2  # of a run's epochs


@dataclass(frozen=True)
class CleanVisit(EpochedVisit):
    """One visit after preprocessing."""

    runs: list[CleanRun]
    info: mne.Info
    delays: np.ndarray  # flags the scenes whose delay is kept
    poor_runs: list[int]  # indices of the runs that lost too many
    _cut: dict[str, dict[str, LockedEpochs]] = field(default_factory=dict, repr=False)

    @property
    def channel_types(self) -> list[str]:
        """The type of each sensor."""
        return list(self.info.get_channel_types())

    @property
    def eye_names(self) -> list[str]:
        """The eye channels."""
        return self.runs[0].eye_names

    @property
    def high_passed(self) -> bool:
        """Whether the primary signal went through a high-pass filter, the amplifier's included."""
        filtered = self.settings.preprocessing.drift == "highpass" or any(
            run.highpass > 0 for run in self.runs
        )
        return filtered and self.settings.signal == "voltage"

    def scaled_for_distances(self, data: np.ndarray) -> np.ndarray:
        """Return (epochs, sensors, times) whitened."""
        return whitened(data, np.array(self.channel_types))

    @cached_property
    def kept(self) -> dict[str, np.ndarray]:
        """By lock, a flag for each of its events."""
        return {
            lock: self.delays
            if lock == "delay"
            else self.usable(*lock_events(self.design, lock), window(self.protocol, lock))
            for lock in LOCKS
        }

    def usable(self, runs: np.ndarray, onsets: np.ndarray, span: tuple[float, float]) -> np.ndarray:
        """Flag the (events,) that lie in a good run, and have no gap or artefact in this span of seconds."""
        clean = _clean_epochs(self.runs, runs, onsets, span, self.settings.preprocessing)
        return clean & (np.isin(runs, self.poor_runs, invert=True) | ~np.isin(runs, self.design.runs))

    def cut(self, grids: Sequence[EpochGrid], signal: str) -> list[np.ndarray]:
        """Return (events, channels, times) of "voltage", "alpha" (log power) or "eyes", for each grid."""
        return cut_epochs(
            self.runs, grids, signal == "eyes", self.settings.alpha_band if signal == "alpha" else None
        )

    def epochs(self, lock: str, signal: str = "voltage") -> LockedEpochs:
        """Return the kept epochs after one of `LOCKS`."""
        if signal not in self._cut:
            grids = {each: self._grid(each) for each in LOCKS}
            self._cut[signal] = {
                each: LockedEpochs(
                    centre_within(data.transpose(0, 2, 1), grid.runs).transpose(0, 2, 1),
                    grid.times,
                    np.flatnonzero(self.kept[each]),
                    grid.runs,
                )
                for (each, grid), data in zip(
                    grids.items(), self.cut(list(grids.values()), signal), strict=True
                )
            }
        return self._cut[signal][lock]

    def _grid(self, lock: str) -> EpochGrid:
        runs, onsets = (values[self.kept[lock]] for values in lock_events(self.design, lock))
        return EpochGrid(runs, onsets, *time_grid(self.protocol, lock))


def clean_visit(
    recorded: Sequence[RecordedRun], protocol: SceneProtocol, unreadable: Mapping[int, str] | None = None
) -> CleanVisit:
    """Clean a visit's runs, naming all that is left out. Raises `StateSpanError` if under two can be used."""
    settings = protocol.analysis.preprocessing
    notes = _missing_runs(recorded, protocol, unreadable or {}) + _unknown_names(recorded, settings)
    runs = clean_runs(_with_scenes(recorded, protocol, notes), Cleaning(settings, holding=HOLDING), notes)
    _refuse_too_few(len(runs), notes)
    design = read_design([run.events for run in runs], protocol.design.n_items)
    delays = _clean_epochs(runs, *lock_events(design, "delay"), window(protocol, "delay"), settings)
    poor = _poor_runs(runs, design, delays, settings.max_rejected, notes)
    delays &= np.isin(design.runs, poor, invert=True)
    _refuse_too_few(len(set(design.runs[delays])), notes)
    return CleanVisit(protocol, design, notes, runs, with_positions(runs[0].info), delays, poor)


def _clean_epochs(
    runs: Sequence[CleanRun],
    run_of: np.ndarray,
    onsets: np.ndarray,
    span: tuple[float, float],
    settings: Preprocessing,
) -> np.ndarray:
    return why_dropped(runs, run_of, onsets, np.arange(*span, 1 / WORKING_RATE), settings) == ""


def _with_scenes(
    recorded: Sequence[RecordedRun], protocol: SceneProtocol, notes: list[str]
) -> list[RecordedRun]:
    usable: list[RecordedRun] = []
    faults: dict[str, list[str]] = {}
    for run in recorded:
        try:
            usable += [run] * check_events(run.events, protocol.design.n_items)
        except StateSpanError as error:
            faults.setdefault(str(error), []).append(run.label)
    notes += [f"{listed(labels)}: left out, because {fault}" for fault, labels in faults.items()]
    return usable


def _refuse_too_few(n_runs: int, notes: list[str]) -> None:
    if n_runs < 2:
        cause = f"the tests leave one run out, so they need 2 usable runs, and there {'is 1' if n_runs else 'are none'}"
        raise StateSpanError("; ".join([cause, *notes]))


def _missing_runs(
    recorded: Sequence[RecordedRun], protocol: SceneProtocol, unreadable: Mapping[int, str]
) -> list[str]:
    notes = [
        f"run {number}: left out, because it cannot be read ({why})" for number, why in unreadable.items()
    ]
    if missing := sorted(
        set(range(1, protocol.design.runs + 1)) - {run.number for run in recorded} - set(unreadable)
    ):
        notes.append(
            f"{listed([f'run {number}' for number in missing])} of {protocol.design.runs}: the recording is missing"
        )
    return notes


def _unknown_names(recorded: Sequence[RecordedRun], settings: Preprocessing) -> list[str]:
    known = {name for run in recorded for name in run.raw.ch_names}
    unknown = [name for name in (*settings.bad_channels, *settings.eye_channels) if name not in known]
    return [f"the settings name channels that were not recorded: {', '.join(unknown)}"] if unknown else []


def _poor_runs(
    runs: list[CleanRun], design: PlayedScenes, delays: np.ndarray, limit: float, notes: list[str]
) -> list[int]:
    poor = []
    for index in np.unique(design.runs).tolist():
        played = (design.runs == index) & design.scenes["usable"].to_numpy()
        n_lost = (played & ~delays).sum()
        loss = f"{n_lost} of its {played.sum()} epochs were rejected or not recorded"
        if n_lost > limit * played.sum():
            notes.append(f"{runs[index].label}: left out, because {loss}")
            poor.append(index)
        elif n_lost > NOTABLE_LOSS * played.sum():
            notes.append(f"{runs[index].label}: {loss}")
    return poor
