"""Agents as participants of a study, with or without a simulated head."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from filelock import FileLock, Timeout

from statespan.dataset.importing import store_visit
from statespan.dataset.study.calls import AGENT_PREFIX
from statespan.dataset.study.folder import Study, Visit
from statespan.dataset.study.journal import Event, Header, JournalWriter, start_journal
from statespan.dataset.study.states import SittingStates
from statespan.errors import StateSpanError
from statespan.experiment.agents.naming import AgentChoice, agent_seed
from statespan.experiment.task import PlayableTask, make_task
from statespan.experiment.visit.cohort import UNFINISHED, PlannedVisit, agent_choice
from statespan.experiment.visit.offline import make_header, play_virtually, virtual_sitting
from statespan.protocols.base import Protocol
from statespan.protocols.simulation import Truth, settings_of

if TYPE_CHECKING:
    from statespan.dataset.recording import Recording

LEAD_IN = 4.0  # seconds recorded before a run's first event


@dataclass(frozen=True)
class RecordingChoice:
    """What the simulated brain holds, and which sensors record it."""

    truth: Truth
    modality: Literal["eeg", "meg"]


@dataclass(frozen=True)
class Simulation:
    """What `statespan simulate` was asked to do. Workers call it with a visit."""

    study: Study
    protocols: dict[str, Protocol]
    agent: str
    brain: RecordingChoice | None = None
    endpoint: str | None = field(default=None, repr=False)

    def choice(self, visit: Visit) -> AgentChoice:
        """Return the agent, with the files for this visit's calls and weights, and the study's texts."""
        return agent_choice(self.agent, self.endpoint, self.study, visit)

    def __call__(self, plan: PlannedVisit) -> None:
        """Simulate a visit. Its journal gets its name last, so a visit that was cut short is done again."""
        if self.agent.startswith(AGENT_PREFIX):
            with self._paying_for(plan.visit):
                self._play(plan)
        else:
            self._play(plan)

    @contextmanager
    def _paying_for(self, visit: Visit) -> Iterator[None]:
        """Keep a second command from paying for the same calls, and leave no visit that never got a reply."""
        try:
            with FileLock(self.study.root / "sourcedata" / f".{visit.stem}.lock", timeout=0):
                try:
                    yield
                except StateSpanError:
                    if not self.study.call_log_path(visit).exists():
                        with suppress(OSError):
                            self.study.journal_path(visit).with_suffix(UNFINISHED).unlink()
                            self.study.source_folder(visit).rmdir()
                    raise
        except Timeout as error:
            raise StateSpanError(
                f"Another command is playing sub-{visit.participant} right now. Wait for it, or stop it."
            ) from error

    def _play(self, plan: PlannedVisit) -> None:
        visit, protocol = plan.visit, self.protocols[plan.visit.protocol]
        path = self.study.journal_path(visit)
        if path.exists():
            return
        task = make_task(protocol, plan.seed)
        responder = task.agent(self.choice(visit))
        brain = self.brain if task.simulated_items() else None
        header = make_header(
            task,
            participant=visit.participant,
            agent=self.agent,
            synthetic=True,
            protocol=visit.protocol,
            simulation=vars(brain) if brain else {},
        )
        unfinished = path.with_suffix(UNFINISHED)
        _start_afresh(unfinished, header)
        task.prepare(responder)
        for left in self.study.states_paths(visit):  # by a visit that was cut short
            left.unlink()
        with (
            JournalWriter(unfinished, durable=False) as log,
            SittingStates(self.study.states_path(visit, virtual_sitting(log.journal.header))) as states,
        ):
            play_virtually(task, responder, log, states=states)
        recordings: Sequence[Recording] = ()
        if brain:
            head_seed = agent_seed(self.agent, plan.seed)
            recordings = SimulatedRuns(log.journal.events, task, brain, head_seed)
        store_visit(self.study, log.journal, recordings)
        unfinished.replace(path)


def _start_afresh(unfinished: Path, header: Header) -> None:
    """Never be without the header: by it a repeated command finds this participant, and the logged calls."""
    fresh = unfinished.with_suffix(".fresh")
    fresh.unlink(missing_ok=True)
    start_journal(fresh, header)
    fresh.replace(unfinished)


class SimulatedRuns(Sequence["Recording"]):
    """A recording for each run, made when it is asked for: an hour at once would fill the memory."""

    def __init__(self, events: list[Event], task: PlayableTask, brain: RecordingChoice, seed: int) -> None:
        self._events, self._task, self._brain, self._seed = events, task, brain, seed
        self._runs = sorted({event.attempt.run for event in events})

    def __len__(self) -> int:
        return len(self._runs)

    def __getitem__(self, index: int) -> "Recording":  # type: ignore[override]
        from statespan.dataset.recording import GazeStream, RecordedEvent, Recording
        from statespan.hardware.simulated.head import GAZE_COLUMNS, simulate_with_gaze

        run = self._runs[index]
        events = [event for event in self._events if event.attempt.run == run]
        timed = [(event.time - events[0].time + LEAD_IN, event.marker) for event in events]
        rows = [(onset, row) for onset, marker in timed for row in marker.rows()]
        settings, keys, brain = settings_of(self._task.protocol), self._task.simulated_items(), self._brain
        raw, gaze = simulate_with_gaze(rows, settings, brain.truth, brain.modality, self._seed, run, keys)
        tracked = []
        if gaze is not None:
            tracked = [GazeStream(list(GAZE_COLUMNS), ["deg", "deg"], raw.info["sfreq"], raw.times, gaze.T)]
        markers = [RecordedEvent(onset, marker.trial_type, marker.value, marker) for onset, marker in timed]
        return Recording(raw, markers, synthetic=True, gaze=tuple(tracked))
