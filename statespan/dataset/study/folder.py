"""The study folder: where everything lives, and the protocols that it holds."""

import json
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from statespan import __version__
from statespan.dataset.study.copies import conflicted_copies, is_idle_copy
from statespan.dataset.study.journal import Header
from statespan.dataset.study.unfinished import unfinished_change
from statespan.errors import StateSpanError, suggest
from statespan.protocols.base import Protocol
from statespan.protocols.catalogue import find_protocol, read_protocol, task_label

BIDS_VERSION = "1.11.1"
README = """\
A StateSpan study of working-memory overlap, stored as a BIDS data set.

code/ holds the protocols, sourcedata/ the journals and recordings as they were made, and
derivatives/statespan/ the results of `statespan analyze`. Participants marked `synthetic` in
participants.tsv are simulations or rehearsals, and say nothing about people.
"""


@dataclass(frozen=True)
class Visit:
    """One participant playing one protocol once."""

    participant: str  # the BIDS label, without "sub-"
    protocol: str
    session: str | None = None

    @classmethod
    def of(cls, header: Header) -> "Visit":
        """Return the visit that a journal or a run belongs to."""
        return cls(header.participant, header.protocol, header.session)

    @property
    def folder(self) -> Path:
        """Return the participant's, or the session's, folder within a study."""
        return Path(f"sub-{self.participant}", f"ses-{self.session}" if self.session else "")

    @property
    def stem(self) -> str:
        """Return how the names of the visit's files begin."""
        return "_".join([*self.folder.parts, f"task-{task_label(self.protocol)}"])


def bids_label(text: str, entity: str = "sub") -> str:
    """Return an ID as typed, less any "sub-" or "ses-" in front."""
    label = text.strip().removeprefix(f"{entity}-")
    if not re.fullmatch(r"[A-Za-z0-9]{1,40}", label):
        raise StateSpanError(f"'{text}' cannot be an ID. Use 1 to 40 letters and digits, such as 007 or P12.")
    return label


def alike(one: str, other: str) -> bool:
    """Windows takes P7 and p7 for one folder, and 7 is how 007 gets typed after a crash."""
    return len({re.sub(r"(?<!\d)0+(?=\d)", "", label.lower()) for label in (one, other)}) == 1


def is_own_study(folder: Path) -> bool:
    """Tell a study of StateSpan's from any other path, such as another program's BIDS data set."""
    description = folder / "dataset_description.json"
    return (folder / "code").is_dir() and description.is_file() and b'"StateSpan"' in description.read_bytes()


@dataclass(frozen=True)
class Study:
    """A study's folder, which is a BIDS data set."""

    root: Path
    out: Path | None = None  # where results go, if not to derivatives/statespan

    @classmethod
    def open(cls, root: Path) -> "Study":
        """Return the study in this folder, or refuse one that is none."""
        if not (root / "dataset_description.json").is_file() or not (root / "code").is_dir():
            raise StateSpanError(
                f"{root} is not a study. Make one with: statespan init STUDY --protocol NAME"
            )
        return cls(root.resolve())

    @classmethod
    def create(cls, root: Path, protocols: Sequence[str | Path]) -> "Study":
        """Make a study in a new folder, with its own copy of each protocol."""
        if root.exists() and (not root.is_dir() or any(root.iterdir())):
            raise StateSpanError(
                f"{root} already exists and is not empty. Choose a new folder. "
                "To add a protocol to a study, copy its file into the study's code folder."
            )
        paths = list(dict.fromkeys(map(find_protocol, protocols)))
        _refuse_clashing_names(paths)
        stimuli = _stimulus_files(paths)
        (root / "code").mkdir(parents=True)
        for name, source in stimuli.items():
            (root / "code" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, root / "code" / name)
        for path in paths:
            shutil.copyfile(path, root / "code" / f"{path.stem}.toml")
        description = {
            "Name": root.resolve().name,
            "BIDSVersion": BIDS_VERSION,
            "HEDVersion": "8.3.0",
            "DatasetType": "raw",
            "GeneratedBy": [{"Name": "StateSpan", "Version": __version__}],
        }
        (root / "dataset_description.json").write_text(json.dumps(description, indent=2), encoding="utf-8")
        (root / "README").write_text(README, encoding="utf-8")
        return cls(root.resolve())

    @property
    def derivatives(self) -> Path:
        """Return the folder of results."""
        return self.out or self.root / "derivatives" / "statespan"

    @property
    def instructions(self) -> Path:
        """Return the folder of the study's own instruction texts."""
        return self.root / "code" / "instructions"

    def protocol_paths(self) -> dict[str, Path]:
        """Return the protocol files by name. A mere copy of one is passed over."""
        paths = sorted(path for path in (self.root / "code").glob("*.toml") if not path.name.startswith("."))
        paths = [path for path in paths if not any(is_idle_copy(path, other) for other in paths)]
        for path in paths:
            if rivals := [copy for copy in conflicted_copies(path) if copy in paths]:
                raise StateSpanError(
                    f"{rivals[0]} is a conflicted copy of {path.name}, and differs from it. Keep the right one "
                    f"as {path.name}, and delete the other."
                )
        if not paths:
            raise StateSpanError(f"{self.root / 'code'} holds no protocol. Copy a protocol file there.")
        _refuse_clashing_names(paths)
        return {path.stem: path for path in paths}

    def protocol_name(self, wanted: str | None) -> str:
        """Return the named protocol's name, or that of the only one."""
        names = list(self.protocol_paths())
        if wanted is None and len(names) > 1:
            raise StateSpanError(f"The study has {', '.join(names)}. Name one with --protocol.")
        if wanted is not None and wanted not in names:
            raise StateSpanError(f"The study has no protocol '{wanted}'. {suggest(wanted, names)}")
        return wanted or names[0]

    def protocol(self, name: str) -> Protocol:
        """Return a protocol's settings as they are now."""
        return read_protocol(self.protocol_paths()[self.protocol_name(name)])

    def source_folder(self, visit: Visit) -> Path:
        """Return the folder of a visit's journal and original recordings."""
        return self.root / "sourcedata" / visit.folder

    def journal_path(self, visit: Visit) -> Path:
        """Return where a visit's journal belongs."""
        return self.source_folder(visit) / f"{visit.stem}_journal.jsonl"

    def recording_paths(self, visit: Visit) -> list[Path]:
        """Return the XDF files that `run` made, oldest first. LabRecorder puts their names in lower case."""
        name = re.compile(rf"{visit.stem}_recording-\d+\.xdf", re.IGNORECASE)
        return sorted(path for path in self.source_folder(visit).glob("*") if name.fullmatch(path.name))

    def next_recording_path(self, visit: Visit) -> Path:
        """Return a name for a new recording that no earlier one has."""
        taken = {path.name.lower() for path in self.recording_paths(visit)}
        names = (f"{visit.stem}_recording-{number:02}.xdf" for number in count(1))
        return self.source_folder(visit) / next(name for name in names if name.lower() not in taken)

    def call_log_path(self, visit: Visit) -> Path:
        """Return where a language model's calls are logged."""
        return self.source_folder(visit) / f"{visit.stem}_calls.jsonl"

    def weights_path(self, visit: Visit) -> Path:
        """Return where the network that played a visit is kept."""
        return self.source_folder(visit) / f"{visit.stem}_network.safetensors"

    def states_path(self, visit: Visit, sitting: str) -> Path:
        """Return where an agent's states are kept as they come."""
        return self.source_folder(visit) / f"{visit.stem}_sitting-{sitting}_states.npy"

    def states_paths(self, visit: Visit) -> list[Path]:
        """Return the states of a visit's sittings so far."""
        return sorted(self.source_folder(visit).glob(self.states_path(visit, "*").name))

    def journal_paths(self, participant: str = "*") -> list[Path]:
        """Return the journals of everyone, or of one participant."""
        return sorted(self.root.glob(f"sourcedata/sub-{participant}/**/sub-*_journal.jsonl"))

    def refuse_misplaced(self, path: Path, header: Header) -> None:
        """A journal that was renamed or copied would be stored over the data of the visit that it names."""
        if path != (home := self.journal_path(Visit.of(header))):
            raise StateSpanError(
                f"By its first line, {path} is {home.relative_to(self.root)}. Move a copy out of the study. "
                "After renaming a visit, correct `participant` or `session` in that line too."
            )

    @contextmanager
    def lock(self, visit: Visit) -> Iterator[None]:
        """Keep other commands from this visit, and refuse one whose participant is being withdrawn or renamed."""
        with self.exclusive(f"sourcedata/.{visit.stem}", f"sub-{visit.participant} is being run or stored"):
            self._refuse_unfinished(visit.participant)
            yield

    @contextmanager
    def lock_participant(self, participant: str) -> Iterator[None]:
        """Keep a withdrawal or a rename away while something is noted of a participant. Visits may go on."""
        with self.lock_people():
            self._refuse_unfinished(participant)
            yield

    def lock_people(self) -> AbstractContextManager[None]:
        """Keep away the other commands that manage participants, and `export`."""
        return self.exclusive(".people", "Another command is changing or exporting the study's participants")

    def _refuse_unfinished(self, participant: str) -> None:
        if (change := unfinished_change(self.root)) and change.concerns(participant):
            raise StateSpanError(change.advice)

    @contextmanager
    def exclusive(self, name: str, what_goes_on: str, folder: Path | None = None) -> Iterator[None]:
        """Hold the file `name`.lock, or refuse if another command does. The lock ends with the process.

        It lies in the study's own folder, or in another that is given.
        """
        lock = FileLock((folder or self.root) / f"{name}.lock", timeout=0)
        try:
            lock.acquire()
        except Timeout as error:
            raise StateSpanError(f"{what_goes_on} right now. Wait for that command, or end it.") from error
        try:
            yield
        finally:
            lock.release()


def _stimulus_files(protocols: Sequence[Path]) -> dict[Path, Path]:
    """Check each protocol, and return the files that they name, by their paths below the study's `code`."""
    files, folders = {}, dict[Path, Path]()
    for protocol in protocols:
        for file in read_protocol(protocol).files():
            name, source = file.relative_to(protocol.parent), file.parent.resolve()
            if (other := folders.setdefault(name.parent, source)) != source:
                raise StateSpanError(f"{other} and {source} would be one folder in the study. Rename one.")
            files[name] = file
    return files


def _refuse_clashing_names(paths: Sequence[Path]) -> None:
    seen: dict[str, Path] = {}
    for path in paths:
        # Windows takes names that differ only in case for the same file.
        other = seen.setdefault(task_label(path.stem).lower(), path)
        if other != path:
            raise StateSpanError(f"{other} and {path} would get the same BIDS task label. Rename one.")
