"""What both ways of matching work with: the events sent, and stretches of them found on one clock."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from statespan.dataset.journal import Event
from statespan.protocols.columns import is_key_press

USUAL_DRIFT = 2e-4  # what a clock's rate is taken to be within, until the events say more


@dataclass(frozen=True)
class Sent:
    """A journal's events as arrays."""

    times: np.ndarray
    codes: np.ndarray
    pressed: np.ndarray  # stamped at a key press; a trigger can only follow once the press is noticed
    episodes: np.ndarray
    blocks: list[tuple[int, int]]  # start and stop of each run within a sitting; each gets its own clock

    @classmethod
    def from_events(cls, events: Sequence[Event]) -> "Sent":
        keys = [(event.marker.sitting, event.attempt.run) for event in events]
        starts = [index for index, key in enumerate(keys) if not index or key != keys[index - 1]]
        return cls(
            np.array([event.time for event in events], dtype=float),
            np.array([event.marker.value for event in events], dtype=int),
            np.array([is_key_press(event.marker.trial_type) for event in events], dtype=bool),
            np.array([event.attempt.episode for event in events], dtype=int),
            list(pairwise([*starts, len(events)])),
        )


@dataclass(frozen=True)
class Clock:
    """A line from the journal's time to the recording's."""

    centre: float
    offset: float
    drift: float = 0.0
    drift_error: float = USUAL_DRIFT

    def __call__(self, times: np.ndarray) -> np.ndarray:
        return times + self.offset + self.drift * (times - self.centre)


def fit_clock(times: np.ndarray, onsets: np.ndarray, period: float) -> Clock:
    """Fit a line that outliers do not move, and whose slope a few close events do not decide."""
    lags = onsets - times
    kept = np.ones(len(times), dtype=bool)
    for _ in range(3):
        centre, offset = times[kept].mean(), lags[kept].mean()
        spread = times[kept] - centre
        noise = 0.3 * period  # of rounding to a sample
        weight = spread @ spread + (noise / USUAL_DRIFT) ** 2
        clock = Clock(centre, offset, spread @ (lags[kept] - offset) / weight, noise / np.sqrt(weight))
        errors = np.abs(onsets - clock(times))
        close = errors <= max(period, 4 * np.median(errors))
        if np.array_equal(close, kept):
            break
        kept = close
    return clock


@dataclass(frozen=True)
class Track:
    """Events of one block that were found on one clock, in a stretch of the recording without a gap."""

    block: tuple[int, int]
    segment: int
    sent: np.ndarray  # indices of the journal's events, ascending
    found: np.ndarray  # indices of the recording's events
    clock: Clock
