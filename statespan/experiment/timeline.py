"""Showing views and recording responses. Every event of every task passes through here, once."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from statespan.dataset.study.journal import Attempt, MemoryJournal
from statespan.errors import StateSpanError
from statespan.experiment.states import StateRecorder
from statespan.protocols.columns import Codebook, Fields, is_key_press
from statespan.protocols.markers import Marker

BETWEEN_EPISODES = 1.0  # seconds of blank screen, for blinking
RESERVED = {"onset", "duration", "trial_type", "value", "episode", "interrupted", "recorded"}


class Presenter(Protocol):
    """Where views appear and time passes."""

    def show(self, view: object, duration: float, on_onset: Callable[[float], None] | None) -> None:
        """Show a view for `duration`, or with 0 until the next. An event is called back with its time."""

    def wait_until(self, time: float) -> None:
        """Return when the clock has reached this time."""


@dataclass
class Timeline:
    """One unbroken stretch of a visit. A task uses `show`, `mark` and `onset`. Times are in seconds."""

    id: str  # stored as `sitting`; new each time a visit is started or resumed
    codebook: Codebook
    presenter: Presenter
    log: MemoryJournal | None
    # Given a marker ahead of its moment, returns what sends it, so that little is left to do on the flip.
    prepare_marker: Callable[[Marker], Callable[[float], None]] | None = None
    # Each adds columns to an event of the given trial type, such as frames dropped since the last one.
    probes: Sequence[Callable[[str], Fields]] = ()
    states: StateRecorder | None = None
    onset: float = field(default=0.0, init=False)  # of the latest event
    _index: int = field(default=0, init=False)
    _attempt: Attempt = field(default=Attempt("main", 0, 0), init=False)

    @contextmanager
    def episode(self, attempt: Attempt) -> Iterator[None]:
        """Journal an episode. If the block raises, the episode stays marked as interrupted."""
        self._attempt = attempt
        self._save("begin", vars(attempt))
        yield
        if self.states and self.log and self.log.durable:
            self.states.store.sync()
        self._save("finish", {})

    def observe(self, agent: object) -> None:
        """Keep this agent's `state_vector`, if it has one, with every event from now on."""
        if self.states:
            self.states.observed = agent

    def show(
        self,
        view: object,
        duration: float,
        trial_type: str | None = None,
        fields: Fields | None = None,
        parts: Sequence[Fields] = (),
    ) -> None:
        """Show a view for `duration`, or with 0 until the next one.

        With a `trial_type` its onset is an event: it sends a trigger, and is a row of the events table with
        `fields` as its cells. With `parts` it is a row for each part. A cell that is None stays empty.
        """
        on_onset = self._event(trial_type, fields or {}, parts, duration) if trial_type else None
        self.presenter.show(view, duration, on_onset)

    def mark(self, trial_type: str, time: float, fields: Fields) -> None:
        """Record what a responder did at `time`. An agent's moment is waited for; a person's has passed."""
        if not is_key_press(trial_type):  # BIDS would get its onset with the display's delay added
            raise StateSpanError(
                f"`mark` records key presses. Let the trial type '{trial_type}' end in 'response'."
            )
        self.presenter.wait_until(time)
        self._event(trial_type, fields, (), 0.0)(time)
        if self.log:
            self.log.sync()

    def note(self, kind: str, **content: object) -> None:
        """Journal something that is no event, such as a pause."""
        self._save("note", {"kind": kind, **content})

    def _save(self, record: str, content: dict[str, object]) -> None:
        if self.log:
            self.log.write(record, content)
            self.log.sync()

    def _event(
        self, trial_type: str, fields: Fields, parts: Sequence[Fields], duration: float
    ) -> Callable[[float], None]:
        if taken := RESERVED & set(fields).union(*parts):
            raise StateSpanError(
                f"StateSpan fills the column `{min(taken)}` itself. Give the task's another name."
            )
        if self._attempt.phase != "main":
            trial_type = f"{self._attempt.phase}_{trial_type}"
        columns = {"episode": self._attempt.episode, **fields}
        for probe in self.probes:
            columns |= probe(trial_type)
        code = self.codebook.code(trial_type, columns)
        marker = Marker(self.id, self._index, trial_type, code, _cells(columns), tuple(map(_cells, parts)))
        if self.states:
            self.states.record(self._index, f"the event '{trial_type}' of episode {self._attempt.episode}")
        send = self.prepare_marker(marker) if self.prepare_marker else None

        def happen(time: float) -> None:
            if send:
                send(time)
            if self.log:
                self.log.write("event", {**vars(marker), "time": time, "duration": duration})
            self.onset = time
            self._index += 1

        return happen


def _cells(fields: Fields) -> dict[str, object]:
    """Leave out what is empty, and turn NumPy's numbers into those that JSON can hold."""
    return {
        name: value.tolist() if isinstance(value, np.generic | np.ndarray) else value
        for name, value in fields.items()
        if value is not None
    }
