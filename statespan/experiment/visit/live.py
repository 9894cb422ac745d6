"""A visit in real time: from the checks to the BIDS files."""

import math
import secrets
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from statespan.dataset.importing.summary import ImportSummary
from statespan.dataset.study.calls import AGENT_PREFIX
from statespan.dataset.study.folder import Study, Visit
from statespan.dataset.study.journal import Header, JournalWriter, read_journal, start_journal
from statespan.dataset.study.rig_used import rig_used
from statespan.dataset.study.runs import find_runs
from statespan.dataset.study.states import SittingStates, read_sitting_states
from statespan.errors import StateSpanError
from statespan.experiment.agents.naming import agent_seed
from statespan.experiment.states import StateRecorder
from statespan.experiment.task import PlayableTask
from statespan.experiment.timeline import Timeline
from statespan.experiment.visit.admission import VisitRequest, admit_again, admit_new
from statespan.experiment.visit.cohort import agent_choice
from statespan.experiment.visit.computer import StimulusComputer, WindowPresenter, open_devices
from statespan.experiment.visit.course import VisitCourse
from statespan.experiment.visit.messages import MessageScreens, Stopped
from statespan.experiment.visit.readiness import require_ready
from statespan.experiment.visit.watch.experimenter import Experimenter, accepted_in
from statespan.experiment.visit.watch.letters import WatchJob
from statespan.hardware.checks import versions
from statespan.hardware.display.window import NO_VSYNC
from statespan.hardware.recording.acquisition import Acquisition
from statespan.hardware.simulated.amplifier import AmplifierJob
from statespan.hardware.simulated.faults import InjectedFault
from statespan.protocols.amplifier import AmplifierSettings
from statespan.protocols.rig import RecordingSettings, Rig
from statespan.protocols.simulation import ItemColumns, Truth, settings_of
from statespan.stimuli.wording import read_wording


@dataclass(frozen=True)
class LiveVisit:
    """What `statespan run` was asked to do."""

    study: Study
    visit: Visit
    rig: Rig
    report: Callable[[str], None]
    agent: str | None = None
    endpoint: str | None = None
    seed: int | None = None
    behaviour_only: bool = False
    rehearse: bool = False
    truth: Truth = "binding"
    faults: tuple[InjectedFault, ...] = ()
    on_screen: bool = False  # whether the experimenter's view takes over the terminal

    @property
    def simulates_amplifier(self) -> bool:
        """Whether a simulated head stands in for a real recording."""
        return self.rig.recording is None and not self.behaviour_only

    @property
    def synthetic(self) -> bool:
        """Whether the visit is stored as a rehearsal or an agent's."""
        return self.rehearse or self.agent is not None

    @property
    def recorder(self) -> str | None:
        """Which program records, or None for behaviour only."""
        if self.behaviour_only:
            return None
        return self.rig.recording.recorder if self.rig.recording else "built-in"

    @property
    def has_events(self) -> bool:
        """Whether anything of the visit has been played."""
        path = self.study.journal_path(self.visit)
        return path.exists() and bool(read_journal(path).events)

    def is_stored(self) -> bool:
        """Tell whether the whole visit is in BIDS, where it may have been imported or edited since."""
        path = self.study.journal_path(self.visit)
        if not path.exists() or not (journal := read_journal(path)).complete:
            return False
        stored = {run.provenance.run for run in find_runs(self.study, self.visit) if run.provenance.complete}
        return stored == {event.attempt.run for event in journal.events}

    def run(self, resume: bool) -> bool:
        """Play, and return whether the visit is complete. Hold the visit's lock."""
        if self.faults and not self.simulates_amplifier:
            raise StateSpanError(
                "Only the simulated amplifier can be given a --fault. Rehearse with no [recording] in the rig, "
                "and without --behaviour-only."
            )
        simulation = (
            {"truth": self.truth, "modality": "eeg", "live": True} if self.simulates_amplifier else None
        )
        request = VisitRequest(self.visit, self.agent or "human", self.synthetic, self.seed, simulation)
        task, header = (admit_again if resume else admit_new)(self.study, request)
        if self.simulates_amplifier and not self.synthetic:
            raise StateSpanError(
                "Nothing would record this person. Give a --rig with a [recording] table, or add "
                "--behaviour-only, or --rehearse for the simulated amplifier."
            )
        path = self.study.journal_path(self.visit)
        if resume and read_journal(path).complete:
            return True
        require_ready(self.study, self.rig, not self.behaviour_only, self.report)
        kind = "SYNTHETIC: a rehearsal or an agent" if self.synthetic else "a real person"
        self.report(f"{self.visit.stem} is stored as {kind}. Recorder: {self.recorder or 'NONE'}.")
        try:
            self._play(task, header, resume)
        except (Stopped, KeyboardInterrupt):
            pass
        except Exception:
            if path.exists():
                self.report(
                    "What was played is safe. Cure the error below, then give the same command with --resume."
                )
            raise
        return path.exists() and read_journal(path).complete

    def store(self) -> ImportSummary | None:
        """Bring the visit into BIDS, and return how its markers aligned. None: nothing has been played."""
        path = self.study.journal_path(self.visit)
        if not path.exists() or not (journal := read_journal(path)).events:
            return None
        self.report("Storing the visit.")
        amplifier, delay = (
            (self.rig.amplifier, self.rig.display.delay) if self.rig.recording else rig_used(journal)
        )
        try:
            from statespan.dataset.importing import store_visit
            from statespan.dataset.readers import RecordingFiles

            recordings = RecordingFiles(self.study.recording_paths(self.visit), amplifier.for_own_codes())
            return store_visit(self.study, journal, recordings, amplifier, delay, figure=True)
        except BaseException:
            self.report(
                f"The visit is not stored yet, but it is safe in {path.parent}. Cure any error below, "
                "then give the same command with --resume."
            )
            raise

    def _play(self, task: PlayableTask, header: Header, resume: bool) -> None:
        wording = read_wording(task.protocol.task, self.study.instructions, self.rig.keys)
        for warning in wording.warnings(task.topics()):
            self.report(f"WARNING: {warning}")
        most, keys = max((len(question.choices) for question in wording.debrief), default=0), self.rig.keys
        if self.agent is None and keys.cursor is None and len(keys.options) < most:
            raise StateSpanError(
                f"The debrief has {most} answers. List as many keys.options, or set keys.cursor."
            )
        choice = self.agent and agent_choice(self.agent, self.endpoint, self.study, self.visit)
        agent = task.agent(choice) if choice else None
        if choice and (cost := task.cost(choice, 1)):
            self.report(cost)
        if choice and not choice.name.startswith(
            AGENT_PREFIX
        ):  # a language model is called as the visit goes
            task.prepare(agent)
        sitting_id, path = secrets.token_hex(6), self.study.journal_path(self.visit)
        amplifier = self._amplifier(task, header, sitting_id)
        recording = None if self.behaviour_only else amplifier.recording if amplifier else self.rig.recording
        with open_devices(self.rig, sitting_id, task.steady_gaze) as computer, ExitStack() as sitting:
            computer.window.typeface = wording.typeface
            screens = task.screens(computer.window, wording)
            responder = screens.person(computer.keyboard) if agent is None else agent
            journal = sitting.enter_context(ExitStack())  # open until the view's last note is in
            experimenter = Experimenter(
                self._watch(recording, sitting_id, resume), computer.keyboard, self.report
            )
            sitting.callback(experimenter.close)
            experimenter.open()
            messages = MessageScreens(
                computer.window, computer.keyboard, screens, wording, agent is None, experimenter.announce
            )
            if computer.window.timer.period is None:
                experimenter.report(f"WARNING: {NO_VSYNC}")
            path.parent.mkdir(parents=True, exist_ok=True)
            if recording:
                self._start_acquisition(computer, recording, amplifier, messages, experimenter)
            experimenter.await_view()
            experimenter.show(recording=True)
            if not resume:
                start_journal(path, header)
            log = journal.enter_context(JournalWriter(path))
            log.write("sitting", self._describe(sitting_id, computer, experimenter))
            presenter = WindowPresenter(computer.window, screens)
            states = self._state_recorder(sitting_id, journal) if choice else None
            timeline = Timeline(
                sitting_id, task.codebook, presenter, log, computer.markers.prepare, [computer.probe], states
            )
            self._note_faults(timeline, computer.acquisition)
            VisitCourse(task, responder, timeline, messages, computer, log, experimenter).conduct()

    def _state_recorder(self, sitting_id: str, files: ExitStack) -> StateRecorder:
        """A resumed visit's states must have the size that they had before."""
        earlier = map(read_sitting_states, self.study.states_paths(self.visit))
        shape = next((states.shape[1:] for states in earlier if states is not None), None)
        store = files.enter_context(SittingStates(self.study.states_path(self.visit, sitting_id)))
        return StateRecorder(store, shape)

    def _amplifier(self, task: PlayableTask, header: Header, sitting_id: str) -> AmplifierJob | None:
        if not self.simulates_amplifier:
            return None
        truth = (header.simulation or {}).get("truth", self.truth)
        seed = agent_seed(self.agent or "human", task.seed)
        head, keys = settings_of(task.protocol), task.simulated_items() or ItemColumns()
        return AmplifierJob(self.rig.network, head, truth, seed, sitting_id, keys, self.faults)

    def _watch(self, recording: RecordingSettings | None, sitting_id: str, resume: bool) -> WatchJob:
        kind = "  |  SYNTHETIC: a rehearsal or an agent" * self.synthetic
        return WatchJob(
            f"{self.visit.stem}  |  recorder: {self.recorder or 'NONE'}{kind}",
            self.rig.network,
            recording,
            self.rig.amplifier if self.rig.recording else AmplifierSettings(),
            self.on_screen,
            sitting_id,
            self.rig.keys.pause.upper(),
            accepted_in(read_journal(self.study.journal_path(self.visit))) if resume else frozenset(),
        )

    def _start_acquisition(
        self,
        computer: StimulusComputer,
        recording: RecordingSettings,
        amplifier: AmplifierJob | None,
        messages: MessageScreens,
        experimenter: Experimenter,
    ) -> None:
        next_path = partial(self.study.next_recording_path, self.visit)
        computer.acquisition = Acquisition(
            recording,
            self.rig.network,
            computer.markers,
            next_path,
            amplifier,
            self.synthetic,
            experimenter.heard,
        )
        if recording.recorder == "external":
            messages.tell("start_recording")
        experimenter.announce("Waiting for the recorder.")
        messages.display("problem")
        computer.acquisition.start()

    def _note_faults(self, timeline: Timeline, acquisition: Acquisition | None) -> None:
        """Journal what was injected, so that nobody takes it for a fault of the program."""
        if acquisition and (origin := acquisition.amplifier_started) is not None:
            for fault in self.faults:
                until = origin + fault.end if math.isfinite(fault.end) else None
                timeline.note("injected_fault", fault=fault.kind, time=origin + fault.start, until=until)

    def _describe(
        self, sitting_id: str, computer: StimulusComputer, experimenter: Experimenter
    ) -> dict[str, object]:
        return {
            "id": sitting_id,
            "clock": "lsl",
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            **computer.window.describe(),
            "keyboard": self.rig.keys.backend,
            "recorder": self.recorder,
            "rig": self.rig.model_dump(mode="json"),
            "versions": versions(),
            "processes": computer.process_ids()
            | ({"view": view} if (view := experimenter.process_id) else {}),
        }
