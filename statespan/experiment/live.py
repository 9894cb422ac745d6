"""A visit in real time: from the checks to the BIDS files."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from typing import Any

from filelock import FileLock, Timeout

from statespan.dataset.journal import Header, JournalWriter, read_journal, start_journal
from statespan.dataset.study import Study, Visit
from statespan.errors import StateSpanError
from statespan.experiment.admission import Applicant, admit_again, admit_new
from statespan.experiment.agents.naming import agent_seed
from statespan.experiment.host import Host, Stopped
from statespan.experiment.sitting import Sitting
from statespan.experiment.station import Station, WindowStage, open_station
from statespan.experiment.task import AgentChoice, Task
from statespan.experiment.visit import VisitLoop
from statespan.hardware.acquisition import Acquisition
from statespan.hardware.amplifier import AmplifierJob
from statespan.hardware.checks import refuse_full_disk, versions
from statespan.hardware.window import NO_VSYNC
from statespan.protocols.amplifier import AmplifierSettings
from statespan.protocols.rig import RecordingSettings, Rig, Stream
from statespan.protocols.simulation import SimulationSettings, Truth
from statespan.stimuli.wording import read_wording


@dataclass(frozen=True)
class LiveVisit:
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

    @property
    def simulates_amplifier(self) -> bool:
        return self.rig.recording is None and not self.behaviour_only

    def run(self, resume: bool) -> bool:
        """Play, and return whether the visit is complete. Everything so far is then in the journal."""
        synthetic = self.rehearse or self.agent is not None
        simulation = (
            {"truth": self.truth, "modality": "eeg", "live": True} if self.simulates_amplifier else None
        )
        applicant = Applicant(self.visit, self.agent or "human", synthetic, self.seed, simulation)
        task, header = (admit_again if resume else admit_new)(self.study, applicant)
        if self.simulates_amplifier and not synthetic:
            raise StateSpanError(
                "Nothing would record this person. Give a --rig with a [recording] table, or add "
                "--behaviour-only, or --rehearse for the simulated amplifier."
            )
        path = self.study.journal_path(self.visit)
        if resume and read_journal(path).complete:
            return True
        refuse_full_disk(self.study.root)
        try:
            with FileLock(self.study.root / "sourcedata" / f".{self.visit.stem}.lock", timeout=0):
                self._sit(task, header, resume)
        except Timeout as error:
            raise StateSpanError(
                f"sub-{self.visit.participant} is being run right now. Close that window first."
            ) from error
        except (Stopped, KeyboardInterrupt):
            pass
        return path.exists() and read_journal(path).complete

    def store(self) -> dict[str, Any] | None:
        """Bring the visit into BIDS, and return how its markers aligned. None: nothing has been played."""
        from statespan.dataset.importing import store_visit
        from statespan.dataset.readers import RecordingFiles

        path = self.study.journal_path(self.visit)
        if not path.exists() or not (journal := read_journal(path)).events:
            return None
        amplifier = AmplifierSettings() if self.simulates_amplifier else self.rig.amplifier
        recordings = RecordingFiles(self.study.recording_paths(self.visit), amplifier.for_own_codes())
        return store_visit(self.study, journal, recordings, amplifier, self.rig.display.delay, figure=True)

    def _sit(self, task: Task, header: Header, resume: bool) -> None:
        wording = read_wording(task.protocol.task, self.study.instructions)
        choice = self.agent and AgentChoice(self.agent, self.endpoint, self.study.call_log_path(self.visit))
        agent = task.agent(choice) if choice else None
        if choice and (cost := task.cost(choice, 1)):
            self.report(cost)
        sitting_id, path = secrets.token_hex(6), self.study.journal_path(self.visit)
        with open_station(self.rig, sitting_id) as station:
            screens = task.screens(station.window, wording)
            responder = agent or screens.person(station.keyboard)
            host = Host(station.window, station.keyboard, screens, wording, agent is None, self.report)
            if station.window.timer.period is None:
                self.report(f"WARNING: {NO_VSYNC}")
            path.parent.mkdir(parents=True, exist_ok=True)
            self._start_acquisition(station, task, host)
            if not resume:
                start_journal(path, header)
            with JournalWriter(path) as log:
                log.write("sitting", self._describe(sitting_id, station))
                stage = WindowStage(station.window, screens)
                sitting = Sitting(sitting_id, stage, log, station.markers.prepare, [station.probe])
                VisitLoop(task, responder, sitting, host, station, log).conduct()

    def _start_acquisition(self, station: Station, task: Task, host: Host) -> None:
        if self.behaviour_only:
            return
        settings, amplifier = self.rig.recording, None
        if settings is None:
            head = getattr(task.protocol, "simulation", SimulationSettings())
            seed = agent_seed(self.agent or "human", task.seed)
            amplifier = AmplifierJob(self.rig.network, head, self.truth, seed, station.markers.source)
            settings = RecordingSettings(streams=(Stream(name=amplifier.stream_name),))
        next_path = partial(self.study.next_recording_path, self.visit)
        synthetic = self.rehearse or self.agent is not None
        station.acquisition = Acquisition(
            settings, self.rig.network, station.markers, next_path, amplifier, synthetic
        )
        if settings.recorder == "external":
            host.tell("start_recording")
        self.report("Waiting for the recorder.")
        host.display("problem")
        station.acquisition.start()

    def _describe(self, sitting_id: str, station: Station) -> dict[str, Any]:
        return {
            "id": sitting_id,
            "clock": "lsl",
            "started": datetime.now(UTC).isoformat(timespec="seconds"),
            **station.window.describe(),
            "keyboard": self.rig.keys.backend,
            "rig": self.rig.model_dump(mode="json"),
            "versions": versions(),
            "processes": station.process_ids(),
        }
