"""A continuous recording and the events in it, whichever format or simulator it came from."""

from dataclasses import dataclass, field
from pathlib import Path

import mne
import numpy as np

from statespan.errors import StateSpanError
from statespan.protocols.markers import Marker

GAP_LABEL = "BAD_gap"  # MNE makes no epoch across an annotation that starts with BAD


class EmptyRecording(StateSpanError):
    """A recording has no samples or no markers, as when the recorder was stopped at once."""


@dataclass(frozen=True)
class RecordedEvent:
    onset: float  # seconds from the first stored sample; times the rate, it is the sample's index
    label: str
    code: int | None = None  # the trigger value, where the event has one
    marker: Marker | None = None  # where StateSpan sent it as text
    source: str = ""  # the stream or channel that it came from
    covered: bool = True  # False: sent before the first sample, after the last, or during a gap


@dataclass(frozen=True)
class GazeStream:
    """An eye tracker's samples, on the clock of the recording that it accompanies."""

    columns: list[str]
    units: list[str]
    sfreq: float
    onsets: np.ndarray  # (samples,) as RecordedEvent.onset
    values: np.ndarray  # (samples, columns)


@dataclass(frozen=True)
class Recording:
    raw: mne.io.BaseRaw  # a file's samples are read on demand
    events: list[RecordedEvent]
    warnings: list[str] = field(default_factory=list)
    synthetic: bool = False
    path: Path | None = None
    gaps: tuple[int, ...] = ()  # the first sample after each break in time; annotated in `raw` as GAP_LABEL
    unit_known: bool = True
    gaze: tuple[GazeStream, ...] = ()

    @property
    def name(self) -> str:
        return self.path.name if self.path else "The recording"

    def require_unit(self) -> None:
        """Call this before amplitudes are used."""
        if not self.unit_known:
            raise StateSpanError(
                f"{self.name} does not give its unit. Name it with --unit, such as --unit uV, "
                "or as `unit` under [amplifier] in the rig."
            )
