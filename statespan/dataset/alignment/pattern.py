"""Matching 8-bit triggers by their codes and intervals.

Two successive triggers with a rare pair of codes and interval suggest a place in the journal. The
suggestion is tested on their neighbours, then grown over the run while its clock is fitted again.
Every place that the rarest pairs suggest is tried, so that a second good fit is noticed.
"""

from dataclasses import dataclass, replace

import numpy as np

from statespan.dataset.alignment.tracks import Clock, Found, Sent, Track, fit_clock, is_first_copy

TOLERANCE = 0.015  # seconds, and one sample more
PRESS_TOLERANCE = 0.06  # a key press is noticed up to a few frames late
WINDOW = 8  # events on either side of a seed; also the events that give one seed
MIN_MATCHES = 6
MIN_SHARE = 0.6
MAX_PLACES = 300  # a pair that occurs more often says too little
RIVAL_SEEDS = 4  # seeds of a block that are tried even where a track has been found
RIVAL_SHARE = 0.8
_STRIDE = 1e6  # seconds; sets the codes apart on one sorted axis


class _Triggers:
    """The triggers of one segment, sorted for look-up by code and time, and by pair."""

    def __init__(self, found: Found, usable: np.ndarray, segment: int) -> None:
        indices = np.flatnonzero(usable & (found.segments == segment))
        indices = indices[np.argsort(found.onsets[indices], kind="stable")]
        onsets, codes = found.onsets[indices], found.codes[indices]
        self.onsets, self.span = onsets, found.edges[segment : segment + 2] / found.sfreq
        keys = codes * _STRIDE + onsets
        order = np.argsort(keys, kind="stable")
        self._keys, self._indices, self._onsets = keys[order], indices[order], onsets[order]
        # A trigger's echo would part it from its successor.
        self._single = np.flatnonzero(is_first_copy(onsets, codes))
        pairs = _pair_keys(onsets[self._single], codes[self._single])
        self._pair_order = np.argsort(pairs, kind="stable")
        self.pairs = pairs[self._pair_order]

    def pair_onsets(self, first: int, stop: int) -> np.ndarray:
        return self.onsets[self._single[self._pair_order[first:stop]]]

    def nearest(self, onsets: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the index, onset and distance of the nearest trigger with each code."""
        keys = codes * _STRIDE + np.clip(onsets, -_STRIDE / 4, _STRIDE / 2)
        right = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        left = np.maximum(right - 1, 0)
        best = np.where(np.abs(self._keys[left] - keys) <= np.abs(self._keys[right] - keys), left, right)
        return self._indices[best], self._onsets[best], np.abs(self._keys[best] - keys)


def _pair_keys(times: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return (codes[:-1] * 256 + codes[1:]) * 1000.0 + np.clip(np.diff(times), 0, 900)


@dataclass(frozen=True)
class _Search:
    """The search for one block in one segment."""

    sent: Sent
    block: tuple[int, int]
    triggers: _Triggers
    segment: int
    period: float

    def tracks(self) -> list[Track]:
        start, stop = self.block
        keys = _pair_keys(self.sent.times[start:stop], self.sent.codes[start:stop])
        slack = TOLERANCE + self.period
        firsts, stops = (np.searchsorted(self.triggers.pairs, keys + side * slack) for side in (-1, 1))
        counts = stops - firsts
        usable = np.flatnonzero((counts > 0) & (counts <= MAX_PLACES))
        found: list[Track] = []
        explained = np.zeros(stop - start, dtype=bool)
        tries = np.zeros(len(keys) // WINDOW + 1, dtype=int)
        repeats = 0
        for seed in usable[np.argsort(counts[usable], kind="stable")].tolist():
            if tries[seed // WINDOW] >= 3 or (explained[seed] and repeats >= RIVAL_SEEDS):
                continue
            tries[seed // WINDOW] += 1
            repeats += explained[seed]
            time = self.sent.times[start + seed]
            for onset in self._plausible(start + seed, self.triggers.pair_onsets(firsts[seed], stops[seed])):
                if any(
                    _holds(track, start + seed, abs(track.clock(time) - onset) <= slack) for track in found
                ):
                    continue
                if track := self._grow(start + seed, Clock(time, onset - time)):
                    found.append(track)
                    # A lost trigger amid found ones is explained too.
                    explained[np.clip(track.sent[:, None] - start + [-1, 0, 1], 0, len(keys))] = True
        return [track for track in found if self._is_convincing(track)]

    def _around(self, seed: int, reach: int) -> np.ndarray:
        return np.arange(max(seed - reach, self.block[0]), min(seed + reach + 1, self.block[1]))

    def _tolerance(self, indices: np.ndarray) -> np.ndarray:
        return np.where(self.sent.pressed[indices], PRESS_TOLERANCE, TOLERANCE) + self.period

    def _inside(self, onsets: np.ndarray) -> np.ndarray:
        return (onsets >= self.triggers.span[0]) & (onsets < self.triggers.span[1])

    def _plausible(self, seed: int, onsets: np.ndarray) -> np.ndarray:
        """Return the onsets for the seed at which most of its neighbours have a trigger too."""
        near = self._around(seed, WINDOW)
        expected = onsets[:, None] + self.sent.times[near] - self.sent.times[seed]
        hits = (self.triggers.nearest(expected, self.sent.codes[near])[2] <= self._tolerance(near)).sum(
            axis=1
        )
        return onsets[hits >= np.maximum(MIN_SHARE * self._inside(expected).sum(axis=1), MIN_MATCHES - 1)]

    def _grow(self, seed: int, clock: Clock) -> Track | None:
        reach, n_events = WINDOW, self.block[1] - self.block[0]
        while True:
            near = self._around(seed, reach)
            times = self.sent.times[near]
            found, onsets, distances = self.triggers.nearest(clock(times), self.sent.codes[near])
            doubt = np.minimum(3 * clock.drift_error * np.abs(times - clock.centre), 0.1)
            hits = _in_company(distances <= self._tolerance(near) + doubt, self._inside(clock(times)))
            if hits.sum() < MIN_MATCHES - 1:
                return None
            flips = hits & ~self.sent.pressed[near]
            timed = flips if flips.sum() >= 3 else hits
            clock = fit_clock(times[timed], onsets[timed], self.period)
            if reach >= 2 * n_events:  # so the whole block was matched at least twice
                break
            reach = 2 * n_events if len(near) == n_events else reach * 3
        # Two events may be within reach of one trigger. The nearer has it.
        order = np.flatnonzero(hits)[np.argsort(distances[hits], kind="stable")]
        kept = np.sort(order[np.unique(found[order], return_index=True)[1]])
        return Track(self.block, self.segment, near[kept], found[kept], clock)

    def _is_convincing(self, track: Track) -> bool:
        """Within one episode, anybody with the same schedule fits. Response times tell people apart."""
        expected = self._inside(track.clock(self.sent.times[slice(*self.block)])).sum()
        personal = len(np.unique(self.sent.episodes[track.sent])) >= 3 and len(track.sent) >= 4 * WINDOW
        return len(track.sent) >= MIN_MATCHES and (personal or len(track.sent) >= MIN_SHARE * expected)


def _holds(track: Track, index: int, on_time: bool) -> bool:
    return on_time and track.sent[0] <= index <= track.sent[-1]


def _in_company(hits: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Drop hits among misses: they are chance."""
    window = np.ones(WINDOW + 1)
    centred = slice(WINDOW // 2, WINDOW // 2 + len(hits))
    return hits & (np.convolve(hits, window)[centred] >= 0.4 * np.convolve(inside, window)[centred])


def pattern_tracks(sent: Sent, found: Found, usable: np.ndarray) -> tuple[list[Track], int]:
    """Return tracks that share no event, and the number of events left out because they fit twice."""
    candidates = []
    for segment in np.unique(found.segments[usable]).tolist():
        triggers = _Triggers(found, usable, segment)
        for block in sent.blocks:
            candidates += _Search(sent, block, triggers, segment, 1 / found.sfreq).tracks()
    candidates.sort(key=lambda track: -len(track.sent))
    accepted: list[Track] = []
    doubtful: set[int] = set()
    sent_owner = np.full(len(sent.times), -1)
    found_owner = np.full(len(found.onsets), -1)
    for track in candidates:
        owners = np.maximum(sent_owner[track.sent], found_owner[track.found])
        free = owners < 0
        if free.mean() > 0.75 and free.sum() >= MIN_MATCHES:
            kept = replace(track, sent=track.sent[free], found=track.found[free])
            sent_owner[kept.sent] = found_owner[kept.found] = len(accepted)
            accepted.append(kept)
        elif not free.all():
            owner = int(np.bincount(owners[~free]).argmax())
            if len(track.sent) >= RIVAL_SHARE * len(accepted[owner].sent) and _contradict(
                track, accepted[owner]
            ):
                doubtful.add(owner)
    sure = [track for number, track in enumerate(accepted) if number not in doubtful]
    return sure, sum(len(accepted[number].sent) for number in doubtful)


def _contradict(one: Track, other: Track) -> bool:
    """Tell a rival from the same match found twice."""
    _, in_one, in_other = np.intersect1d(one.sent, other.sent, return_indices=True)
    shared = np.isin(one.sent, other.sent) | np.isin(one.found, other.found)
    return bool((one.found[in_one] == other.found[in_other]).sum() < shared.sum() / 2)
