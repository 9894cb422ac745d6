"""Finding everything in a study that is one participant's, or that names them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from statespan.dataset.people.names import ANY_ID, Name
from statespan.dataset.people.rows import may_be_table, with_rows_changed
from statespan.dataset.study.folder import Study
from statespan.dataset.study.journal import read_header, read_journal
from statespan.dataset.study.runs import SIDECAR_KEY
from statespan.dataset.study.unfinished import NOTE
from statespan.errors import StateSpanError

LARGEST_SEARCHED = 100_000_000  # bytes
HISTORIES = (".git", ".datalad", ".svn", ".hg", ".stversions", ".dropbox.cache", ".Trash", "$RECYCLE.BIN")
PACKED = (
    ".zip",
    ".7z",
    ".rar",
    ".gz",
    ".tgz",
    ".bz2",
    ".xz",
    ".xlsx",
    ".ods",
    ".docx",
    ".odt",
    ".pptx",
    ".pdf",
)
SIGNALS = (".eeg", ".xdf", ".fif", ".npy", ".npz", ".safetensors", ".h5", ".gz", ".png")
FOLLOWED_LINKS = ("sourcedata", "derivatives")  # labs keep these on a larger disk
_SECOND_ID = re.compile(r"sub-[^\W_]+[-+_&, ]+(?:(?:to|and|vs)[-_ ])?([^\W_]+)")
_PARTIAL = re.compile(r"\..+\.partial")


@dataclass
class Traces:
    """Where a participant is in a study."""

    own: list[Path] = field(default_factory=list)  # files and folders that are named after them alone
    partial: list[Path] = field(default_factory=list)  # half-written, so it may hold anyone
    tables: list[Path] = field(default_factory=list)  # with rows of theirs
    mentions: list[Path] = field(default_factory=list)  # naming them, but not theirs alone
    unsearched: list[Path] = field(default_factory=list)  # packed, too large, or a link that leads elsewhere


def find_traces(study: Study, name: Name) -> Traces:
    """Search a study's names and contents. The outermost "sub-" in a path says whose it is."""
    search = _Search(study, name)
    search.folder(study.root, protected=False)
    return search.found


class _Search:
    def __init__(self, study: Study, name: Name) -> None:
        self.study, self.name, self.found = study, name, Traces()
        # A visit that was copied under another ID is known by its sittings, and an imported file by its hash.
        self.sittings = {sitting.encode() for sitting in _sittings(study, name.label) if len(sitting) >= 12}
        self.originals = {path.name for path in study.root.glob(f"sourcedata/sub-{name.label}/**/original-*")}

    def folder(self, folder: Path, protected: bool, anothers: bool = False) -> None:
        """Nothing in a `protected` folder is theirs to lose, whatever its name."""
        for path in sorted(folder.iterdir()):
            place = path.relative_to(self.study.root).as_posix()
            whose = {self.name.is_theirs(label) for label in ANY_ID.findall(path.name)}
            if whose == {True} and not protected and self._is_shared(path, place):
                self.found.mentions.append(path)
                if path.is_dir() and not path.is_symlink():
                    self.folder(path, protected=False)
            elif whose == {True} and not protected:
                self.found.own.append(path)
                self.found.unsearched += [
                    each.resolve() for each in [path, *path.rglob("*")] if each.is_symlink()
                ]
            elif True in whose or path.name in self.originals:
                self.found.mentions.append(path)
            elif path.name in HISTORIES or (path.is_symlink() and place not in FOLLOWED_LINKS):
                self.found.unsearched += [] if anothers or whose else [path]
            elif path.is_dir():
                closed = place != "code/exclusions" and (protected or bool(whose) or place == "code")
                if not (anothers and path.name.startswith("original-")):
                    self.folder(path, closed, anothers or bool(whose))
            elif path.is_file() and place != NOTE and path.suffix != ".lock":
                self.file(path, anothers or bool(whose))

    def _is_shared(self, path: Path, place: str) -> bool:
        """Tell a batch, such as sub-01-20, by its name or by what is in it. Originals may be named wrongly."""
        if place in (f"sub-{self.name.label}", f"sourcedata/sub-{self.name.label}"):
            return False  # `refuse_anothers_files` sees to these
        if self.name.others.intersection(_SECOND_ID.findall(path.name)):
            return True
        within = (each.relative_to(path) for each in path.rglob("*"))
        names = (each.name for each in within if not any(part.startswith("original-") for part in each.parts))
        return not all(self.name.is_theirs(label) for name in names for label in ANY_ID.findall(name))

    def file(self, path: Path, anothers: bool) -> None:
        if anothers and path.suffix.lower() in SIGNALS:
            return
        if _PARTIAL.fullmatch(path.name) and not anothers:
            self.found.partial.append(path)
        elif path.suffix.lower() in PACKED or path.stat().st_size > LARGEST_SEARCHED:
            self.found.unsearched += [] if anothers else [path]
        else:
            rest = with_rows_changed(path, self.name, None) if may_be_table(path) and not anothers else None
            if rest is not None:
                self.found.tables.append(path)
            if self._names_them(path.read_bytes() if rest is None else rest):
                self.found.mentions.append(path)

    def _names_them(self, content: bytes) -> bool:
        if content.startswith((b"\xff\xfe", b"\xfe\xff")):  # Excel's "Unicode text"
            content = content.decode("utf-16", "replace").encode()
        return self.name.occurs_in(content) or any(sitting in content for sitting in self.sittings)


def _sittings(study: Study, participant: str) -> Iterator[str]:
    for path in study.journal_paths(participant):
        with suppress(StateSpanError):
            yield from (str(sitting.get("id")) for sitting in read_journal(path).sittings)


def refuse_anothers_files(study: Study, name: Name) -> None:
    """Someone else's visit that was moved into this person's folders must not share their fate."""
    for folder in (study.root / f"sub-{name.label}", study.root / "sourcedata" / f"sub-{name.label}"):
        for path in sorted(folder.rglob("*")):
            if any(part.startswith("original-") for part in path.relative_to(folder).parts):
                continue  # these keep the names that the amplifier's operator gave them
            if other := next((label for label in _claimed_by(path) if not name.is_theirs(label)), None):
                raise StateSpanError(
                    f"{path} lies among the files of sub-{name.label}, but by its name or its header it is "
                    f"sub-{other}'s. Move it to where it belongs, or delete it. Nothing was changed."
                )


def _claimed_by(path: Path) -> Iterator[str]:
    yield from ANY_ID.findall(path.name)[:1]
    with suppress(StateSpanError, OSError, ValueError, KeyError, TypeError):
        if path.name.endswith("_journal.jsonl"):
            yield read_header(path).participant
        elif path.name.endswith("_events.json"):
            yield json.loads(path.read_text(encoding="utf-8-sig"))[SIDECAR_KEY]["header"]["participant"]
