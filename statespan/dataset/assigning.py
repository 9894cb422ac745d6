"""Deciding which of a participant's visits each file belongs to."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from statespan.dataset.alignment import Mismatch, align
from statespan.dataset.journal import Journal, read_journal
from statespan.dataset.readers import read_recording
from statespan.dataset.readers.native import main_file
from statespan.dataset.study import Study, Visit
from statespan.errors import StateSpanError, suggest
from statespan.protocols.amplifier import AmplifierSettings

Assignment = list[tuple[Journal, list[Path]]]


def visit_of(journal: Journal) -> Visit:
    return Visit(journal.header.participant, journal.header.protocol, journal.header.session)


def find_journals(study: Study, participant: str, protocol: str | None, session: str | None) -> list[Journal]:
    journals = [read_journal(path) for path in study.journal_paths(participant)]
    if not journals:
        known = {path.name.split("_")[0].removeprefix("sub-") for path in study.journal_paths()}
        hint = (
            suggest(participant, sorted(known)[:50]) if known else "Play a visit first, with `statespan run`."
        )
        raise StateSpanError(f"The study has no journal of participant '{participant}'. {hint}")
    chosen = [
        j for j in journals if protocol in (None, j.header.protocol) and session in (None, j.header.session)
    ]
    if not chosen:
        visits = ", ".join(
            j.header.protocol + (f" (session {j.header.session})" if j.header.session else "")
            for j in journals
        )
        raise StateSpanError(f"Participant {participant} has only: {visits}. Check --protocol and --session.")
    return chosen


def assign_live(study: Study, journals: Sequence[Journal]) -> Assignment:
    """Give each visit the files that `run` recorded for it, if any."""
    return [(journal, study.recording_paths(visit_of(journal))) for journal in journals]


def assign_files(
    journals: Sequence[Journal], paths: Sequence[Path], amplifier: AmplifierSettings
) -> Assignment:
    """Give each file to the visits that it matches. One recording may run through several protocols."""
    paths = _distinct(paths)
    if len(journals) == 1:
        return [(journals[0], paths)]
    assigned: Assignment = [(journal, []) for journal in journals]
    for path in paths:
        recording = read_recording(path, amplifier)
        taken, refusals = np.array([], dtype=int), []
        for journal, own in assigned:
            try:
                tracks = align(journal.events, recording).tracks
            except Mismatch as refusal:
                refusals.append(refusal)
                continue
            found = np.concatenate([taken[:0], *(track.found for track in tracks)])
            if np.isin(found, taken).any():
                raise StateSpanError(
                    f"The match is ambiguous: {path.name} fits more than one of the participant's visits. "
                    "Name the right one with --protocol or --session."
                )
            taken = np.concatenate([taken, found])
            own.append(path)
        if len(refusals) == len(journals):
            raise refusals[0]
    return [(journal, own) for journal, own in assigned if own]


def _distinct(paths: Sequence[Path]) -> list[Path]:
    """Drop repeats, and the companions that a pattern such as `visit.*` brings along."""
    return list(dict.fromkeys(main_file(path).resolve() for path in paths))
