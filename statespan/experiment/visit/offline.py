"""Playing a schedule with no window, on a virtual clock."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np

from statespan.dataset.study.journal import Event, Header, MemoryJournal
from statespan.errors import StateSpanError
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.states import StateRecorder, StatesInMemory, StateStore
from statespan.experiment.task import E, Episode, P, PlayableTask, R, make_task
from statespan.experiment.timeline import BETWEEN_EPISODES, Timeline
from statespan.experiment.visit.loop import play_schedule
from statespan.protocols.base import Protocol, content_hash
from statespan.protocols.columns import Codebook

if TYPE_CHECKING:
    from pandas import DataFrame

BETWEEN_RUNS = 30.0


class VirtualClock:
    """Takes the place of the window and of the breaks. Nothing is drawn, and time passes at once."""

    def __init__(self) -> None:
        self.now = 0.0

    def show(self, view: object, duration: float, on_onset: Callable[[float], None] | None) -> None:
        """Let a view's time pass."""
        if on_onset:
            on_onset(self.now)
        self.wait_until(self.now + duration)

    def wait_until(self, time: float) -> None:
        """Move on to this time, in seconds, unless it has passed."""
        self.now = round(max(self.now, time), 6)

    def before(self, episode: Episode, previous: Episode | None) -> None:
        """Let the blank between episodes pass, or the break between runs."""
        same_run = previous is not None and episode.run == previous.run
        self.wait_until(self.now + (BETWEEN_EPISODES if same_run else BETWEEN_RUNS))

    def after(self, episode: Episode, correct: bool | None) -> None:
        """Nobody is watching."""


def make_header(task: PlayableTask, **who: object) -> Header:
    """Return the first line of a visit's journal. `who` gives the fields that the task does not know."""
    played = {"settings": task.protocol.model_dump(mode="json"), "schedule_hash": task.schedule_hash}
    return Header.model_validate({**played, "seed": task.seed, **who})


def virtual_sitting(header: Header) -> str:
    """Return the ID of a simulated visit's one sitting, which is the same each time that it is played."""
    return content_hash(header.model_dump())[:12]


def play_virtually(
    task: PlayableTask[P, E, R],
    responder: R,
    log: MemoryJournal,
    episodes: Iterable[E] | None = None,
    states: StateStore | None = None,
) -> None:
    """Play the whole schedule, or only these episodes, into a journal. An agent's states go to `states`."""
    clock, recorder = VirtualClock(), None if states is None else StateRecorder(states)
    timeline = Timeline(virtual_sitting(log.journal.header), task.codebook, clock, log, states=recorder)
    log.write("sitting", {"id": timeline.id, "clock": "virtual"})
    play_schedule(task, task.episodes if episodes is None else episodes, responder, timeline, clock)
    log.write("end", {})


def unrecorded_timeline(codebook: Codebook) -> Timeline:
    """Return a timeline that keeps nothing, to learn what a responder is shown in an episode."""
    return Timeline("", codebook, VirtualClock(), None)


def play_offline(protocol: Protocol, agent: str, seed: int) -> list[Event]:
    """Return the events of a whole visit by a built-in or user's agent, without touching the disk."""
    task = make_task(protocol, seed)
    return _events(task, task.agent(AgentChoice(agent)), None, agent)


def play_in_memory(
    task: PlayableTask[P, E, R], responder: R, episodes: Iterable[E] | None = None
) -> "DataFrame":
    """Return the events table of a visit, or of some of its episodes, with a `run` column and no times."""
    return _table(_events(task, responder, episodes))


def play_with_states(
    task: PlayableTask[P, E, R], responder: R, episodes: Iterable[E] | None = None
) -> tuple["DataFrame", np.ndarray]:
    """Return `play_in_memory`'s table with onsets, and the agent's state at each of its rows."""
    states = StatesInMemory()
    events = _events(task, responder, episodes, states=states)
    if not states:
        raise StateSpanError("The agent has no `state_vector`. Give it one, or choose another agent.")
    by_row = [event for event in events for _ in event.marker.rows()]
    table = _table(events).assign(onset=[event.time for event in by_row])
    return table, np.array([states[event.marker.index] for event in by_row])


def _table(events: Iterable[Event]) -> "DataFrame":
    import pandas as pd  # here, so that a live visit starts without it

    return pd.DataFrame(
        row | {"run": event.attempt.run, "interrupted": 0} for event in events for row in event.marker.rows()
    )


def visit_minutes(task: PlayableTask, agent: str) -> float:
    """Return how long the schedule takes this agent, without instructions or practice."""
    events = _events(task, task.agent(AgentChoice(agent)), None)
    return round((events[-1].time - events[0].time) / 60, 1)


def virtual_seconds(task: PlayableTask[P, E, R], agent: str, episodes: Iterable[E]) -> float:
    """Return how long these episodes take an agent, with the break before them."""
    clock = VirtualClock()
    play_schedule(
        task, episodes, task.agent(AgentChoice(agent)), Timeline("", task.codebook, clock, None), clock
    )
    return clock.now


def _events(
    task: PlayableTask[P, E, R],
    responder: R,
    episodes: Iterable[E] | None,
    agent: str = "",
    states: StateStore | None = None,
) -> list[Event]:
    log = MemoryJournal(make_header(task, participant="0", agent=agent, synthetic=True, protocol=""))
    play_virtually(task, responder, log, episodes, states)
    return log.journal.events
