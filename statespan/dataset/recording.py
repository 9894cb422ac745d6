"""A continuous recording and the events in it, whichever format or simulator it came from."""

from dataclasses import dataclass, field
from pathlib import Path

import mne

from statespan.protocols.markers import Marker


@dataclass(frozen=True)
class RecordedEvent:
    onset: float  # seconds from the first stored sample; times the rate, it is the sample's index
    label: str
    code: int | None = None  # the trigger value, where the event has one
    marker: Marker | None = None  # where StateSpan sent it as text


@dataclass(frozen=True)
class Recording:
    raw: mne.io.BaseRaw
    events: list[RecordedEvent]
    warnings: list[str] = field(default_factory=list)
    synthetic: bool = False
    path: Path | None = None
