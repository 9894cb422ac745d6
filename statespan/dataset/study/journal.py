"""The append-only record of a visit: one JSON object a line."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field

from statespan import __version__
from statespan.errors import StateSpanError
from statespan.protocols.markers import Marker

FORMAT = 1
Record = dict[str, Any]  # a JSON object whose keys depend on the task and on the version that wrote it


class EarlierSessions(BaseModel, frozen=True):
    """What a person's earlier sessions of a protocol settle for this one."""

    passed: tuple[int, ...] = ()  # levels of practice, which are not practised again
    load_fixed: bool = False  # so failing practice no longer leads to the easier task
    eased: bool = False  # the visit is of the easier task from its start


class Header(BaseModel, frozen=True):
    """A journal's first line: who played what."""

    format: int = FORMAT
    version: str = __version__
    participant: str
    session: str | None = None
    agent: str  # "human" or the agent's name
    synthetic: bool
    protocol: str
    settings: Record  # the whole protocol as it was played
    seed: int
    schedule_hash: str
    simulation: Record | None = None  # how a synthetic recording was made; no analysis reads it
    earlier: EarlierSessions = Field(EarlierSessions(), exclude_if=lambda value: value == EarlierSessions())


@dataclass(frozen=True)
class Attempt:
    """An episode that was begun."""

    phase: str  # "main", "localiser" or "practice"
    run: int  # 0 for everything before the main task
    episode: int


@dataclass(frozen=True)
class Event:
    """A marker that was sent, with its time."""

    marker: Marker
    time: float  # seconds on the clock that stamped the marker; origins differ between sittings
    duration: float
    attempt: Attempt


@dataclass
class Journal:
    """All that happened in a visit."""

    header: Header
    events: list[Event] = field(default_factory=list)
    finished: dict[Attempt, bool] = field(default_factory=dict)  # False: begun and interrupted
    sittings: list[Record] = field(default_factory=list)
    notes: list[Record] = field(default_factory=list)  # each has a "kind"
    complete: bool = False
    damaged_lines: list[int] = field(default_factory=list)


class MemoryJournal:
    """A journal that is being written, and can be read meanwhile."""

    durable = False  # whether it must outlast a power cut

    def __init__(self, header: Header) -> None:
        self.journal = Journal(header)
        self._attempt: Attempt | None = None

    def write(self, record: str, content: Record) -> None:
        """Add a record of this kind."""
        self._attempt = _apply(self.journal, {"record": record, **content}, self._attempt)

    def sync(self) -> None:
        """Do nothing, since there is no disk to wait for."""


class JournalWriter(MemoryJournal):
    """Appends to a journal file. Each record reaches the operating system at once, so a kill loses none."""

    def __init__(self, path: Path, durable: bool = True) -> None:
        """Continue the journal at `path`. A simulation can be repeated, so it need not be `durable`."""
        self.journal, self._attempt, self.durable = read_journal(path), None, durable
        torn = not path.read_bytes().endswith(b"\n")
        self._file = path.open("ab")
        if torn:
            self._file.write(b"\n")

    def write(self, record: str, content: Record) -> None:
        """Append a record of this kind."""
        self._file.write(_line(record, content))
        if self.durable:
            self._file.flush()
        super().write(record, content)

    def sync(self) -> None:
        """Wait for the disk, so that a power cut loses nothing either. Too slow for a timed frame."""
        if self.durable:
            os.fsync(self._file.fileno())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()


def start_journal(path: Path, header: Header) -> None:
    """Make a journal that holds its header. It appears whole or not at all."""
    if path.exists():
        raise StateSpanError(f"{path} already exists, and a journal is never overwritten.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".new")
    with partial.open("wb") as file:
        file.write(_line("header", header.model_dump()))
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _line(record: str, content: Record) -> bytes:
    return json.dumps({"record": record, **content}, separators=(",", ":")).encode() + b"\n"


def read_journal(path: Path) -> Journal:
    """Read a journal. A line torn by a crash or a full disk is skipped and listed in `damaged_lines`."""
    with path.open("rb") as lines:
        journal = Journal(_parse_header(lines.readline(), path))
        attempt = None
        for number, line in enumerate(lines, start=2):
            try:
                attempt = _apply(journal, json.loads(line), attempt)
            except (ValueError, KeyError, TypeError):
                journal.damaged_lines.append(number)
    return journal


def read_header(path: Path) -> Header:
    """Return the header as it was when the visit began."""
    with path.open("rb") as lines:
        return _parse_header(lines.readline(), path)


def _parse_header(line: bytes, path: Path) -> Header:
    try:
        record = json.loads(line)
        if record["format"] > FORMAT:
            raise StateSpanError(f"{path} was written by a later StateSpan. Upgrade StateSpan to read it.")
        return Header.model_validate(record)
    except (ValueError, KeyError, TypeError) as error:
        raise StateSpanError(f"{path} does not start as a journal does. Restore it from a backup.") from error


def _apply(journal: Journal, record: Record, attempt: Attempt | None) -> Attempt | None:
    match record.pop("record"):
        case "sitting":
            journal.sittings.append(record)
            return None
        case "begin":
            attempt = Attempt(record["phase"], record["run"], record["episode"])
            journal.finished[attempt] = False
        case "event" if attempt:
            event = Event(Marker.from_record(record), record["time"], record["duration"], attempt)
            journal.events.append(event)
        case "finish" if attempt:
            journal.finished[attempt] = True
            return None
        case "note":
            journal.notes.append(record)
        case "amend":  # the easier task, after practice
            journal.header = journal.header.model_copy(update=record)
        case "end":
            journal.complete = True
        case _:
            raise ValueError("a record out of place")
    return attempt
