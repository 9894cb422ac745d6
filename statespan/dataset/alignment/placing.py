"""From tracks to a sample for every event, lost triggers included."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter

from statespan.dataset.alignment.pattern import TOLERANCE
from statespan.dataset.alignment.tracks import Found, Sent, Track

# How far a clock is trusted beyond the first and last trigger that it was fitted to.
MAX_EVENTS_BEYOND = 10
MAX_SECONDS_BEYOND = 30.0
MAX_CLOCK_ERROR = 0.25  # samples; the standard error up to which the clock places a lost trigger
NEIGHBOURS = 5


@dataclass(frozen=True)
class Placement:
    """Arrays with a value for each event of the journal."""

    samples: np.ndarray  # NaN if unknown; may lie outside the recording
    covered: np.ndarray  # `samples` is a stored sample that can be relied on
    residuals: np.ndarray  # seconds from the fitted clock to the trigger; NaN without a trigger
    jumps: list[int]  # samples around which time jumps although the file marks no gap


def place_events(sent: Sent, found: Found, tracks: list[Track], spare: np.ndarray, exact: bool) -> Placement:
    """Place the events. `spare` masks the unmatched triggers; `exact` times need no second look."""
    samples, residuals = np.full((2, len(sent.times)), np.nan)
    covered = np.zeros(len(sent.times), dtype=bool)
    jumps = []
    tracks = sorted(tracks, key=lambda track: track.sent[0])
    strays = np.flatnonzero(spare)
    for number, track in enumerate(tracks):
        before = [other for other in tracks[max(number - 1, 0) : number] if other.block == track.block]
        after = [other for other in tracks[number + 1 : number + 2] if other.block == track.block]
        start = before[0].sent[-1] + 1 if before else track.block[0]
        indices = np.union1d(np.arange(start, after[0].sent[0] if after else track.block[1]), track.sent)
        residuals[track.sent] = found.onsets[track.found] - track.clock(sent.times[track.sent])
        own, sure = _track_samples(sent, found, track, indices, exact)
        inside = (own >= found.edges[track.segment]) & (own < found.edges[track.segment + 1])
        timed = track.sent[_timed(sent, track, exact)]
        for end, beyond, neighbour in ((0, indices < timed[0], before), (-1, indices > timed[-1], after)):
            lost = np.setdiff1d(indices[beyond & inside], track.sent)
            if neighbour and neighbour[0].segment == track.segment:
                jumps.append(int(own[indices == timed[end]][0]) - end)
                sure &= ~beyond
            elif not _reaches(sent, timed[end], lost) or (
                not exact and _came_shifted(sent, found, track, lost, strays)
            ):
                sure &= ~beyond
        sure &= inside
        outside = (own < 0) & (track.segment == 0)
        outside |= (own >= found.edges[-1]) & (track.segment == len(found.edges) - 2)
        known = (sure | outside) & ~covered[indices]
        samples[indices[known]] = own[known]
        covered[indices[sure]] = True
    return Placement(samples, covered, residuals, jumps)


def _timed(sent: Sent, track: Track, exact: bool) -> np.ndarray:
    """Return a mask of the track's events whose recorded time says where the clock stands."""
    flips = ~sent.pressed[track.sent]
    return flips if flips.sum() >= 3 and not exact else np.ones_like(flips)


def _reaches(sent: Sent, end: int, lost: np.ndarray) -> bool:
    seconds = np.abs(sent.times[lost] - sent.times[end]).max(initial=0)
    return len(lost) <= MAX_EVENTS_BEYOND and seconds <= MAX_SECONDS_BEYOND


def _came_shifted(sent: Sent, found: Found, track: Track, lost: np.ndarray, strays: np.ndarray) -> bool:
    """Tell whether the triggers missing at a track's end were recorded after all, beyond a jump in time."""
    if not len(lost):
        return False
    events, triggers = np.nonzero(sent.codes[lost, None] == found.codes[strays])
    shifts = found.onsets[strays[triggers]] - track.clock(sent.times[lost[events]])
    # One such trigger may be a stray. It is not if there are no others, or if a second agrees with it.
    if len(strays) <= len(lost):
        return bool(len(shifts))
    order = np.argsort(shifts)
    agreeing = (np.diff(shifts[order]) <= TOLERANCE + 1 / found.sfreq) & (np.diff(events[order]) != 0)
    return bool(agreeing.any())


def _track_samples(
    sent: Sent, found: Found, track: Track, indices: np.ndarray, exact: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return each event's sample, and whether the clock is steady enough there to vouch for it."""
    times, triggers = sent.times[indices], found.onsets[track.found] * found.sfreq
    expected = track.clock(times) * found.sfreq
    matched, timed = np.searchsorted(indices, track.sent), _timed(sent, track, exact)
    errors = (triggers - expected[matched])[timed]
    local = _running_median(errors)
    scatter = max(0.75, 2.5 * np.median(np.abs(errors - local)))
    steady = track.clock.drift_error * np.abs(times - track.clock.centre) * found.sfreq <= MAX_CLOCK_ERROR
    # Follow the triggers where they leave the line for a while, as after a few lost samples.
    if np.abs(local).max() > scatter:
        expected += np.interp(times, times[matched[timed]], local)
        after = np.searchsorted(matched[timed], np.arange(len(indices)))
        steady &= (
            np.abs(local[np.minimum(after, len(local) - 1)] - local[np.maximum(after - 1, 0)]) <= scatter
        )
    # At either end, too few triggers follow such a step for the running median to see it.
    astray = np.abs(errors - local) > scatter
    if (count := int(np.argmin(astray))) >= 2:
        steady[: matched[timed][count]] = False
    if (count := int(np.argmin(astray[::-1]))) >= 2:
        steady[matched[timed][-count - 1] + 1 :] = False
    # A trigger far from the clock is late, or is a stray beside a lost one. The journal knows better.
    trusted = exact | (np.abs(triggers - expected[matched]) <= scatter)
    expected[matched[trusted]] = triggers[trusted]
    steady[matched[trusted]] = True
    return np.rint(expected), steady


def _running_median(errors: np.ndarray) -> np.ndarray:
    if len(errors) <= 2 * NEIGHBOURS:
        return np.zeros_like(errors)
    # Near the ends, a mirrored stray would count twice.
    inner = median_filter(errors, size=2 * NEIGHBOURS + 1)[NEIGHBOURS:-NEIGHBOURS]
    return np.pad(inner, NEIGHBOURS, mode="edge")
