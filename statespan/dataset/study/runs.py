"""Reading a study's runs back from its BIDS files. This is all that an analysis sees."""

import json
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from statespan.dataset.study.copies import conflicted_copies
from statespan.dataset.study.events_table import CheckedTable, TableRecord, check_table, digest, to_frame
from statespan.dataset.study.folder import Study, Visit
from statespan.dataset.study.journal import Header, Record, read_journal
from statespan.dataset.study.states import SUFFIX, Shape, read_states
from statespan.dataset.study.unfinished import unfinished_change
from statespan.errors import StateSpanError

SIDECAR_KEY = "StateSpan"
RECORDING_SUFFIXES = {"eeg": "eeg.vhdr", "meg": "meg.fif"}


class AlignmentCounts(TypedDict, total=False):
    """How a journal's events were found in the recordings. With no recording, only the first four are there."""

    sent: int
    matched: int
    missing: int
    extra: int
    unrecorded: int
    missing_episodes: list[int]
    unrecorded_episodes: list[int]
    method: str
    drift_ppm: float | None
    jitter_ms: float | None
    max_residual_ms: float | None


class Provenance(BaseModel, frozen=True):
    """What a run's events sidecar says under `SIDECAR_KEY`."""

    header: Header
    run: int
    synthetic: bool  # the responder, the recording or both
    complete: bool  # the visit was played to its end
    alignment: Record | None = None  # this run's sent, matched, missing and extra, among others
    warnings: list[str] = []
    notes: list[Record] = []  # the journal's, in the visit's first run only
    sittings: list[Record] = []  # likewise
    first_sitting: str | None = None  # random, so it tells apart two people who were given one ID
    table: TableRecord | None = None
    states: Shape | None = Field(None, exclude_if=lambda shape: shape is None)  # the agent's, rows first


@dataclass(frozen=True)
class Run:
    """A run of a study, as its BIDS files have it."""

    events_path: Path
    provenance: Provenance
    journal_path: Path | None = None  # where the study would keep its journal

    @property
    def visit(self) -> Visit:
        """Return who played which protocol."""
        return Visit.of(self.provenance.header)

    @property
    def agent(self) -> str:
        """Return "human" or the agent's name."""
        return self.provenance.header.agent

    @property
    def datatype(self) -> str:
        """Return "beh", "eeg" or "meg"."""
        return self.events_path.parent.name

    @property
    def recording_path(self) -> Path | None:
        """Return the file of signals, which `open_source` opens."""
        if self.datatype not in RECORDING_SUFFIXES:
            return None
        stem = self.events_path.name.removesuffix("events.tsv")
        first_part = self.events_path.with_name(f"{stem}split-01_{RECORDING_SUFFIXES[self.datatype]}")
        return (
            first_part
            if first_part.exists()
            else first_part.with_name(stem + RECORDING_SUFFIXES[self.datatype])
        )

    @property
    def states_path(self) -> Path | None:
        """Return the file of the agent's states, if it exposed any."""
        return states_beside(self.events_path) if self.provenance.states else None

    def read_states(self) -> np.ndarray:
        """Return (rows, units) or (rows, layers, units): a state for each row of `read_events` that was played."""
        if self.provenance.states is None:
            raise StateSpanError(f"sub-{self.visit.participant} exposed no `state_vector` in this run.")
        return read_states(states_beside(self.events_path), self.provenance.states)

    def read_events(self) -> pd.DataFrame:
        """Return the events table in the order of play. Rows that the user added come last."""
        checked = self.checked_table()
        return to_frame(checked.text if checked else self.events_path)

    def checked_table(self) -> CheckedTable | None:
        """Check a table unless it is, byte for byte, what was written."""
        record = self.provenance.table
        if record and digest(self.events_path) == record.sha256:
            return None
        events = None
        if self.journal_path and self.journal_path.is_file():
            journal = read_journal(self.journal_path)
            events = [event for event in journal.events if event.attempt.run == self.provenance.run]
        return check_table(self.events_path, record, events, self.provenance.complete)


def states_beside(events_path: Path) -> Path:
    """Return where the states of this events table belong."""
    return events_path.with_name(events_path.name.removesuffix("_events.tsv") + SUFFIX)


def run_stem(visit: Visit, run: int) -> str:
    """Return how the names of a run's files begin."""
    return f"{visit.stem}_run-{run:02d}"


def find_runs(study: Study, visit: Visit | None = None) -> list[Run]:
    """Return every run, or those of one visit, ordered by participant, session, protocol and run.

    What would be counted twice, pooled with another person or read with rows missing is refused. What is only
    doubtful is added to the run's `provenance.warnings`.
    """
    pattern = f"{visit.folder.as_posix()}/*/{visit.stem}_run-*" if visit else "sub-*/**/sub-*"
    paths = sorted(study.root.glob(f"{pattern}_events.tsv"))
    if not visit and (change := unfinished_change(study.root)):
        if change.new_id:  # without that person, results would be wrong
            raise StateSpanError(change.advice)
        paths = [path for path in paths if not path.is_relative_to(study.root / f"sub-{change.participant}")]
    runs = [_read_run(study, path) for path in paths]
    runs.sort(key=lambda run: (run.visit.stem, run.provenance.run))
    for run in runs:
        _refuse_misplaced(study, run)
    for one, other in pairwise(runs):
        if one.visit == other.visit:
            _refuse_merged(one, other)
    firsts: dict[tuple[str | None, int], Run] = {}
    return [
        _with_warnings(run, firsts.setdefault((run.provenance.first_sitting, run.provenance.run), run))
        for run in runs
    ]


def headers_without_journal(study: Study, participant: str = "*") -> list[Header]:
    """Return the header of each visit that has only its BIDS files, as in a study that was shared."""
    paths = study.root.glob(f"sub-{participant}/**/sub-*_events.tsv")
    tables = {path.name.partition("_run-")[0]: path for path in paths}
    journalled = {path.name.removesuffix("_journal.jsonl") for path in study.journal_paths(participant)}
    return [_read_run(study, tables[stem]).provenance.header for stem in sorted(tables.keys() - journalled)]


def _with_warnings(run: Run, first_alike: Run) -> Run:
    checked = run.checked_table()
    warnings = list(checked.warnings) if checked else []
    if run.provenance.first_sitting and first_alike.visit != run.visit:
        warnings.append(
            f"This visit and {first_alike.visit.stem} were played in the same sitting, so one is a copy and is "
            "counted twice. Move it out of the study."
        )
    channels = run.events_path.with_name(run.events_path.name.replace("_events.", "_channels."))
    for path in filter(None, (run.events_path, channels, run.journal_path)):
        warnings += [
            f"{copy.name} is a conflicted copy, and is not read." for copy in conflicted_copies(path)
        ]
    provenance = run.provenance.model_copy(update={"warnings": run.provenance.warnings + warnings})
    return replace(run, provenance=provenance) if warnings else run


def _refuse_merged(one: Run, other: Run) -> None:
    """Merging two computers' folders can bring a visit twice, or two people who were given one ID."""
    first, second = one.provenance, other.provenance
    # An agent and a seed are one simulated participant, with or without a simulated head.
    sittings = {each.first_sitting for each in (first, second) if each.header.simulation is None} - {None}
    if len(sittings) > 1 or (first.header.agent, first.header.seed) != (
        second.header.agent,
        second.header.seed,
    ):
        raise StateSpanError(
            f"sub-{one.visit.participant} has runs of two different people or visits: {one.events_path} and "
            f"{other.events_path}. Give one of them another ID, as the manual's troubleshooting page describes."
        )
    if first.run == second.run:
        raise StateSpanError(
            f"Run {first.run} of sub-{one.visit.participant} is stored twice, under {one.datatype} and under "
            f"{other.datatype}. Move the copy, {one.events_path.with_suffix('.*')}, out of the study."
        )


def labelled_synthetic(sidecar: Path) -> bool:
    """Tell whether this is the events sidecar of a synthetic run."""
    try:
        return json.loads(sidecar.read_text(encoding="utf-8-sig"))[SIDECAR_KEY]["synthetic"] is True
    except (OSError, ValueError, KeyError, TypeError):
        return False


def _refuse_misplaced(study: Study, run: Run) -> None:
    """A copy would be counted twice, and a renamed run would be pooled with the participant that it names."""
    folder, name = study.root / run.visit.folder, f"{run_stem(run.visit, run.provenance.run)}_events.tsv"
    if run.events_path not in [folder / datatype / name for datatype in ("beh", *RECORDING_SUFFIXES)]:
        raise StateSpanError(
            f"{run.events_path} is a copy of {name}, or was renamed. Move it out of the study. "
            "To change an ID, see the manual's troubleshooting page."
        )


def _read_run(study: Study, events_path: Path) -> Run:
    sidecar = events_path.with_suffix(".json")
    try:
        content = json.loads(sidecar.read_text(encoding="utf-8-sig"))[SIDECAR_KEY]
        provenance = Provenance.model_validate(content)
        return Run(events_path, provenance, study.journal_path(Visit.of(provenance.header)))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise StateSpanError(
            f"{sidecar} is missing or does not say who played this run. Import the participant again."
        ) from error
