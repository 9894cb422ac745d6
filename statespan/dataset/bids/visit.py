"""The files of one visit: those being staged, and those already in the study."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from statespan.dataset.bids.events import EventsWriter, journal_onsets, write_json
from statespan.dataset.bids.staging import StagingFolder
from statespan.dataset.bids.states import StatesWriter
from statespan.dataset.study.folder import Study, Visit
from statespan.dataset.study.journal import Event, Journal, Record
from statespan.dataset.study.participants import participant_files, table_lock
from statespan.dataset.study.runs import (
    RECORDING_SUFFIXES,
    SIDECAR_KEY,
    Provenance,
    labelled_synthetic,
    run_stem,
    states_beside,
)
from statespan.dataset.study.states import BIDS_IGNORE, SUFFIX, ignoring_states
from statespan.errors import StateSpanError

NOT_IMPORTED = (
    "Runs that were to be recorded have no recording. If the amplifier's own software made one, add it with "
    "`statespan import`."
)


class VisitFiles:
    """Stages a visit's runs, and moves them into the study together."""

    def __init__(self, study: Study, journal: Journal, stage: StagingFolder, display_delay: float) -> None:
        header = journal.header
        self.study, self.journal, self.stage = study, journal, stage
        self.visit = Visit.of(header)
        self.synthetic = header.synthetic
        self.runs: dict[int, list[Event]] = defaultdict(list)
        for event in journal.events:
            self.runs[event.attempt.run].append(event)
        self.staged: dict[int, str] = {}  # the datatype of each run that is written anew
        self.kept: list[int] = []  # runs that keep the recording of an earlier import
        self._writer = EventsWriter(journal, display_delay)
        self._states = StatesWriter(study, journal)
        damaged = ", ".join(map(str, journal.damaged_lines[:10]))
        self.warnings = [f"The journal has damaged lines, which were skipped: {damaged}."] if damaged else []
        if any(sitting.get("vsync") is False for sitting in journal.sittings):
            self.warnings.append("The screen had no vertical sync, so stimuli were not timed by its refresh.")

    def run_stem(self, run: int) -> str:
        """Return how the names of a run's files begin."""
        return run_stem(self.visit, run)

    def provenance(self, run: int, alignment: Mapping[str, object] | None, warnings: list[str]) -> Provenance:
        """Return what a run's sidecar says of its origin."""
        first = run == min(self.runs)
        return Provenance(
            header=self.journal.header,
            run=run,
            synthetic=self.synthetic,
            complete=self.journal.complete,
            alignment=None if alignment is None else dict(alignment),
            warnings=self.warnings + warnings,
            notes=self.journal.notes if first else [],
            sittings=list(map(_shareable, self.journal.sittings)) if first else [],
            first_sitting=next((event.marker.sitting for event in self.journal.events), None),
        )

    def write_events(
        self,
        run: int,
        datatype: str,
        onsets: Sequence[float],
        provenance: Provenance,
        recorded: list[bool] | None,
        screen: Mapping[str, object] | None = None,
    ) -> None:
        """Stage a run's events, and any states of its agent, under "beh", "eeg" or "meg"."""
        path = self.stage.folder / self.visit.folder / datatype / f"{self.run_stem(run)}_events.tsv"
        path.parent.mkdir(parents=True, exist_ok=True)
        if shape := self._states.write(states_beside(path), self.runs[run]):
            provenance = provenance.model_copy(update={"states": shape})
        self._writer.write(path, self.runs[run], onsets, provenance, recorded, screen)
        self.staged[run] = datatype

    def stage_unrecorded(self, run: int, alignment: Mapping[str, object] | None) -> list[str]:
        """Write a run as behaviour alone, unless an earlier import gave it a recording. Return warnings."""
        notes = []
        for name in self._existing(run, list(RECORDING_SUFFIXES)):
            if name.name.endswith("_events.json"):
                if self._keep_recorded(run, name):
                    return []
                notes.append(
                    f"Run {run} has grown since its recording was imported. Import all its files again."
                )
        recording = {sitting["id"] for sitting in self.journal.sittings if sitting.get("recorder")}
        if any(e.marker.sitting in recording and e.attempt.phase != "practice" for e in self.runs[run]):
            notes.append(NOT_IMPORTED)
        provenance = self.provenance(run, alignment, notes)
        self.write_events(run, "beh", journal_onsets(self.runs[run]), provenance, None)
        return notes

    def _keep_recorded(self, run: int, name: Path) -> bool:
        try:
            sidecar = json.loads((self.study.root / name).read_text(encoding="utf-8-sig"))
            if sidecar[SIDECAR_KEY]["alignment"]["sent"] != len(self.runs[run]):
                return False
        except (ValueError, KeyError, TypeError) as error:
            raise StateSpanError(f"{name} is damaged. Import that run's recording again.") from error
        sidecar[SIDECAR_KEY] |= self.provenance(run, None, []).model_dump(
            mode="json", include={"complete", "notes", "sittings"}
        )
        (self.stage.folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_json(self.stage.folder / name, sidecar)
        self.kept.append(run)
        return True

    def _existing(self, run: int, datatypes: Sequence[str]) -> list[Path]:
        folders = [self.study.root / self.visit.folder / datatype for datatype in datatypes]
        paths = [path for folder in folders for path in folder.glob(f"{self.run_stem(run)}_*")]
        return sorted(path.relative_to(self.study.root) for path in paths)

    def commit(self, replace: bool) -> bool:
        """Move the staged files into the study, and tell whether that changed anything."""
        staged = set(self.stage.files())
        changed = {name for name in staged if not self.stage.is_unchanged(name)}
        existing = {name for run in self.staged for name in self._existing(run, ["beh", *RECORDING_SUFFIXES])}
        if not replace:
            self._refuse_another_person(
                existing | {name for name in staged if (self.study.root / name).exists()}
            )
        # Files that users added beside ours stay.
        obsolete = {name for name in existing - staged if _is_ours(name)}
        lost = [name for name in sorted(obsolete | (existing & changed)) if name.parent.name != "beh"]
        if not replace and (lost := [name for name in lost if not name.name.endswith("_events.json")]):
            raise StateSpanError(
                f"sub-{self.visit.participant} already has a recording, and this import would change "
                f"{lost[0].name}. Nothing was changed. If that run is split over several files, give them all "
                "together. Add --replace if the change is meant."
            )
        header = self.journal.header
        # Asked of the files and not of the old row: a rehearsal under this ID may have been deleted since.
        sidecars = self.study.root.glob(f"sub-{header.participant}/**/*_events.json")
        others = (path for path in sidecars if path.relative_to(self.study.root) not in existing)
        synthetic = self.synthetic or any(map(labelled_synthetic, others))
        with table_lock(self.study):
            listing = participant_files(self.study, header.participant, header.agent, synthetic)
            if any(name.name.endswith(SUFFIX) for name in changed):
                listing = {**listing, BIDS_IGNORE: ignoring_states(self.study.root)}
            for name, content in listing.items():
                (self.stage.folder / name).write_bytes(content)
                changed.add(Path(name))
            self.stage.commit(sorted(changed), sorted(obsolete))
        return bool(changed or obsolete)

    def _refuse_another_person(self, existing: set[Path]) -> None:
        """A merge of two computers' folders may have put another person's journal in this one's place."""
        for name in sorted(name for name in existing if name.name.endswith("_events.json")):
            with suppress(ValueError, KeyError, TypeError):  # a damaged sidecar is what an import mends
                stored = json.loads((self.study.root / name).read_text(encoding="utf-8-sig"))[SIDECAR_KEY]
                if stored["first_sitting"] not in (None, self.journal.events[0].marker.sitting):
                    raise StateSpanError(
                        f"{name} is of another visit than the journal is, so two people may have been given the ID "
                        f"sub-{self.visit.participant}. Nothing was changed. Add --replace if the journal is right."
                    )


def _is_ours(name: Path) -> bool:
    suffix = name.name.rpartition("_")[2].partition(".")[0]
    return suffix in ("events", "channels", "states", *RECORDING_SUFFIXES) or bool(
        re.search(r"_recording-(gaze|eye)\d+_physio\.", name.name)
    )


def _shareable(sitting: Record) -> Record:
    """The date of a visit can identify a person, and a rig names the lab's machines."""
    return {key: value for key, value in sitting.items() if key not in ("started", "rig", "processes")}
