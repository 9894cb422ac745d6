"""From tracks to a sample for every event, lost triggers included."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from statespan.dataset.alignment.tracks import Sent, Track

# How far a clock is trusted beyond the first and last trigger that it was fitted to.
MAX_EVENTS_BEYOND = 10
MAX_SECONDS_BEYOND = 30.0


@dataclass(frozen=True)
class Placement:
    """Arrays with a value for each event of the journal."""

    samples: np.ndarray  # NaN if unknown; may lie outside the recording
    covered: np.ndarray  # `samples` is a stored sample that can be relied on
    residuals: np.ndarray  # seconds from the fitted clock to the trigger; NaN without a trigger
    jumps: list[int]  # samples around which time jumps although the file marks no gap


def place_events(
    sent: Sent, tracks: list[Track], onsets: np.ndarray, edges: np.ndarray, sfreq: float, exact: bool
) -> Placement:
    """Place the events. `edges` bound the segments; `exact` says that recorded times need no second look."""
    samples, residuals = np.full((2, len(sent.times)), np.nan)
    covered = np.zeros(len(sent.times), dtype=bool)
    jumps = []
    tracks = sorted(tracks, key=lambda track: track.sent[0])
    for number, track in enumerate(tracks):
        before = tracks[number - 1] if number and tracks[number - 1].block == track.block else None
        after = next((other for other in tracks[number + 1 : number + 2] if other.block == track.block), None)
        indices = np.arange(
            before.sent[-1] + 1 if before else track.block[0], after.sent[0] if after else track.block[1]
        )
        indices = np.union1d(indices, track.sent)
        found = onsets[track.found]
        residuals[track.sent] = found - track.clock(sent.times[track.sent])
        own, sure = _track_samples(sent, track, indices, found * sfreq, sfreq, exact)
        sure &= _within_reach(sent, track, indices)
        if before and before.segment == track.segment:
            sure &= indices >= track.sent[0]
            jumps.append(round(found[0] * sfreq))
        if after and after.segment == track.segment:
            sure &= indices <= track.sent[-1]
            jumps.append(round(found[-1] * sfreq) + 1)
        sure &= (own >= edges[track.segment]) & (own < edges[track.segment + 1])
        outside = ((own < 0) & (track.segment == 0)) | (
            (own >= edges[-1]) & (track.segment == len(edges) - 2)
        )
        known = (sure | outside) & ~covered[indices]
        samples[indices[known]] = own[known]
        covered[indices[sure]] = True
    return Placement(samples, covered, residuals, jumps)


def _within_reach(sent: Sent, track: Track, indices: np.ndarray) -> np.ndarray:
    nearest = np.clip(indices, track.sent[0], track.sent[-1])
    close = np.abs(sent.times[indices] - sent.times[nearest]) <= MAX_SECONDS_BEYOND
    return close & (np.abs(indices - nearest) <= MAX_EVENTS_BEYOND)


def _track_samples(
    sent: Sent, track: Track, indices: np.ndarray, found: np.ndarray, sfreq: float, exact: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return each event's sample, and whether the clock is steady enough there to vouch for it."""
    times = sent.times[indices]
    expected = track.clock(times) * sfreq
    matched = np.searchsorted(indices, track.sent)
    flips = ~sent.pressed[track.sent]
    timed = flips if flips.sum() >= 3 and not exact else np.ones_like(flips)
    errors = (found - expected[matched])[timed]
    # Follow the triggers where they leave the line for a while, as after a few lost samples.
    local = median_filter(errors, size=9, mode="mirror")
    scatter = max(0.9, 2 * np.quantile(np.abs(errors - local), 0.9) - 0.6)
    steady = np.ones(len(indices), dtype=bool)
    if np.abs(local).max() > 0.75 * scatter:
        expected += np.interp(times, times[matched[timed]], local)
        after = np.searchsorted(matched[timed], np.arange(len(indices)))
        steady = (
            np.abs(local[np.minimum(after, len(local) - 1)] - local[np.maximum(after - 1, 0)]) <= 2 * scatter
        )
    # A trigger far from the clock is late, or is a stray beside a lost one. The journal knows better.
    trusted = exact | (np.abs(found - expected[matched]) <= scatter)
    expected[matched[trusted]] = found[trusted]
    steady[matched[trusted]] = True
    return np.rint(expected), steady
