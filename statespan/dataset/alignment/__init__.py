"""Finding a journal's events in a recording, or saying why that cannot be done."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from statespan.dataset.alignment.identity import identity_tracks, pair_markers
from statespan.dataset.alignment.pattern import Triggers, pattern_tracks
from statespan.dataset.alignment.placing import Placement, place_events
from statespan.dataset.alignment.tracks import Sent, Track
from statespan.dataset.journal import Event
from statespan.dataset.recording import Recording
from statespan.errors import StateSpanError

__all__ = ["Alignment", "Mismatch", "Sent", "align"]

MAX_UNEXPLAINED = 1 / 3  # of the matched events, in the journal and in the recording at once
MAX_AMBIGUOUS = 0.1
MAX_TRIGGERS = 2_000_000


class Mismatch(StateSpanError):
    """The recording is not one of this journal."""


@dataclass(frozen=True)
class Alignment:
    method: str  # "identity" or "pattern"
    matched: np.ndarray  # for each event of the journal, whether its marker or trigger was found
    placement: Placement
    extra: np.ndarray  # the samples of markers or triggers that stand for no event of the journal
    tracks: list[Track]
    warnings: list[str]


def align(events: Sequence[Event], recording: Recording, sent: Sent | None = None) -> Alignment:
    """Align by identity if the recording has StateSpan's text markers, and otherwise by pattern."""
    sent = sent or Sent.from_events(events)
    sfreq = recording.raw.info["sfreq"]
    edges = np.array([0, *recording.gaps, recording.raw.n_times])
    onsets = np.array([event.onset for event in recording.events], dtype=float)
    samples = np.rint(onsets * sfreq)
    inside = np.array([event.covered for event in recording.events], dtype=bool)
    inside &= (samples >= 0) & (samples < edges[-1])
    segments = np.where(inside, np.searchsorted(edges, samples, side="right") - 1, -1)
    matched = np.zeros(len(events), dtype=bool)
    notes = []
    exact = any(event.marker for event in recording.events)
    if exact:
        copies = pair_markers(events, recording.events)
        if not copies:
            raise Mismatch(
                f"{recording.name} is from another participant or visit: none of its markers is in this "
                "journal. Check the file and --participant."
            )
        tracks = identity_tracks(sent, copies, onsets, segments, 1 / sfreq)
        matched[list(copies)] = True
        sources = {recording.events[found[0]].source for found in copies.values()}
        spare = np.array([event.source in sources for event in recording.events])
        tracked = {index for track in tracks for index in track.sent.tolist()}
        spare[[found[0] for index, found in copies.items() if index not in tracked]] = False
    else:
        tracks, spare, notes = _match_pattern(sent, recording, onsets, segments, edges / sfreq)
    for track in tracks:
        matched[track.sent], spare[track.found] = True, False
    placement = place_events(sent, tracks, onsets, edges, sfreq, exact)
    if placement.jumps:
        notes.append(
            f"The triggers break off or jump in time near sample {placement.jumps[0]:,}, where the file marks "
            "no gap. Each side is aligned by itself, and the events between count as not recorded."
        )
    return Alignment("identity" if exact else "pattern", matched, placement, samples[spare], tracks, notes)


def _match_pattern(
    sent: Sent, recording: Recording, onsets: np.ndarray, segments: np.ndarray, edges: np.ndarray
) -> tuple[list[Track], np.ndarray, list[str]]:
    """Return the tracks in the source that fits best, a mask of that source's triggers, and warnings."""
    codes = np.array([(event.code or 0) & 0xFF for event in recording.events], dtype=int)
    sources = np.array([event.source for event in recording.events], dtype=str)
    ours = np.isin(codes, sent.codes) & (segments >= 0)
    _check_triggers(recording, codes, ours)
    results = []
    for source in np.unique(sources[ours]):
        triggers = {}
        for segment in np.unique(segments[ours & (sources == source)]).tolist():
            indices = np.flatnonzero(ours & (sources == source) & (segments == segment))
            indices = indices[np.argsort(onsets[indices], kind="stable")]
            triggers[segment] = Triggers(indices, onsets[indices], codes[indices], tuple(edges[segment:][:2]))
        results.append((*pattern_tracks(sent, triggers, 1 / recording.raw.info["sfreq"]), sources == source))
    tracks, ambiguous, in_source = max(results, key=lambda r: (sum(len(t.sent) for t in r[0]), r[1]))
    n_matched = sum(len(track.sent) for track in tracks)
    if ambiguous > MAX_AMBIGUOUS * n_matched:
        raise StateSpanError(
            f"The match is ambiguous: {ambiguous} triggers of {recording.name} fit the journal in more than "
            "one way. Give a file that holds the visit once, or a longer part of it."
        )
    n_triggers = _count_distinct(onsets[ours & in_source], codes[ours & in_source])
    if not n_matched or min(len(sent.times), n_triggers) - n_matched > MAX_UNEXPLAINED * n_matched:
        raise Mismatch(
            f"{recording.name} does not match the journal: {n_matched} of its {n_triggers} triggers fit in "
            "code and time. It may be another participant's or another visit's. Check the file, "
            "--participant and --trigger-mask; `statespan inspect` lists its triggers."
        )
    notes = (
        [f"{ambiguous} triggers fit the journal in more than one way, and were left out."]
        if ambiguous
        else []
    )
    return tracks, in_source & (codes > 0), notes


def _check_triggers(recording: Recording, codes: np.ndarray, ours: np.ndarray) -> None:
    if not codes.any():
        raise Mismatch(
            f"{recording.name} has no triggers or markers with a code, so it cannot be aligned. "
            "If they are on a channel, name it with --trigger-channel."
        )
    if not ours.any():
        seen = ", ".join(map(str, np.unique(codes[codes > 0])[:10]))
        raise Mismatch(
            f"{recording.name} does not match the journal: its trigger codes ({seen}) were never sent. "
            "Check the file and --trigger-mask."
        )
    if ours.sum() > MAX_TRIGGERS:
        raise StateSpanError(
            f"{recording.name} has more than the limit of {MAX_TRIGGERS:,} triggers. "
            "Check --trigger-channel and --trigger-mask."
        )


def _count_distinct(onsets: np.ndarray, codes: np.ndarray) -> int:
    """Count a trigger and its echo as one."""
    return 1 + int(((np.diff(codes) != 0) | (np.diff(onsets) > 0.1)).sum())
