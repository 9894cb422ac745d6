"""Choosing what of a study is shared, and putting the copy in place whole or not at all."""

import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from statespan.dataset.sharing.identifiers import Identifiers
from statespan.dataset.sharing.signals import copy_brainvision, copy_fif, copy_gzip
from statespan.dataset.sharing.tables import TableCopier
from statespan.dataset.study.calls import AGENT_PREFIX, printable
from statespan.dataset.study.exclusions import LONGEST_REASON, read_exclusions, write_exclusion
from statespan.dataset.study.files import delete, write_whole
from statespan.dataset.study.folder import README, Study
from statespan.dataset.study.runs import Run
from statespan.dataset.study.states import BIDS_IGNORE, ignoring_states
from statespan.errors import StateSpanError, suggest

SHARED_README = """\
A StateSpan study of working-memory overlap, exported as a BIDS data set.

code/ holds the protocols, and `statespan analyze` computes the results. Participants marked `synthetic` in
participants.tsv are simulations or rehearsals, and say nothing about people.
"""
_BIDS_FILE = re.compile(
    r"([a-z]+-[A-Za-z0-9]+_)+("
    r"(channels|electrodes)\.(tsv|json)|coordsystem\.json|eeg\.(vhdr|vmrk|eeg|json)|meg\.(fif|json|dat)"
    r"|physio(events)?\.(tsv\.gz|json)|headshape\.pos|states\.npy)"
)
_AUTHORS_OWN = re.compile(r"dataset_description\.json|(README|LICENSE)(\.md|\.rst|\.txt)?")


@dataclass(frozen=True)
class Exported:
    """What the user has to know of a finished copy."""

    left_out: list[Path]  # of the study's files, beyond originals, results and hidden ones
    warnings: list[str]


def export_study(
    study: Study, runs: Sequence[Run], folder: Path, columns: Collection[str], extra: Mapping[Path, bytes]
) -> Exported:
    """Write a copy of these runs, with `extra` files by their places in the study. Hold `quiet`."""
    identifiers = Identifiers.of(study)
    tables, before = TableCopier(identifiers, columns), _states(runs)
    with _appearing(study, folder) as copy:
        tables.participants(study, runs, copy)
        for run in runs:
            tables.events(run, _place(study, run.events_path, copy))
        for label, reason in read_exclusions(study).items():
            if any(run.visit.participant == label for run in runs):
                write_exclusion(Study(copy), label, identifiers.remove(reason)[:LONGEST_REASON])
        authored = _authored(study)
        for path in authored:
            shutil.copyfile(path, _place(study, path, copy))
        if not any(copy.glob("README*")) or _text_of(copy / "README").split() == README.split():
            (copy / "README").write_text(SHARED_README, encoding="utf-8")
        for path, content in extra.items():
            write_whole(_place(study, path, copy), content)
        if any(run.states_path for run in runs):
            write_whole(copy / BIDS_IGNORE, ignoring_states(copy))
        recordings = _recordings(study, runs)
        for path in (path for path in recordings if path.suffix == ".tsv"):
            tables.sensors(path, _place(study, path, copy))
        if unknown := sorted(set(columns) - tables.seen):
            raise StateSpanError(
                f"No table has the --column '{unknown[0]}'. {suggest(unknown[0], tables.seen)}"
            )
        for path in (path for path in recordings if path.suffix != ".tsv"):  # last, as they take longest
            _copy_recording(path, _place(study, path, copy), tables)
        if _states(runs) != before:
            raise StateSpanError("A visit was stored while it was being copied. Give the command again.")
        left_out = [path for path in _files(study) if not (copy / path.relative_to(study.root)).exists()]
    warnings = [
        f"These columns of {table} are left out: {printable(', '.join(sorted(names)))}. To share one, give --column."
        for table, names in sorted(tables.left_out.items())
    ]
    return Exported(
        left_out, [*warnings, *_not_in_copy(study, runs), *_to_check(study, runs, authored, identifiers)]
    )


@contextmanager
def _appearing(study: Study, folder: Path) -> Iterator[Path]:
    """Give a hidden folder that takes this name when all is written. A repeat clears what a kill left."""
    if folder.is_relative_to(study.root):
        raise StateSpanError(
            f"{folder} lies in the study, where it would be read as data. Name a folder outside it."
        )
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise StateSpanError(f"{folder} already exists and is not empty. Name a new folder.")
    if os.path.ismount(folder) or folder == Path.cwd():
        raise StateSpanError(f"{folder} cannot be replaced by the copy. Name a new folder within it.")
    partial = folder.with_name(f".{folder.name}.statespan-export")
    delete(partial)
    partial.mkdir(parents=True)
    try:
        yield partial
        if folder.exists():
            folder.rmdir()
        partial.rename(folder)
    except BaseException:
        delete(partial)
        raise


def _place(study: Study, path: Path, copy: Path) -> Path:
    target = copy / path.relative_to(study.root)
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


def _authored(study: Study) -> list[Path]:
    """Return the files that the authors wrote. Schedules and hashes rest on some, so none is changed."""
    protocols = study.protocol_paths()
    return sorted(
        {
            *(path for path in study.root.iterdir() if _AUTHORS_OWN.fullmatch(path.name)),
            *protocols.values(),
            *(path for name in protocols for path in study.protocol(name).files()),
            *study.instructions.glob("[!.]*.toml"),
        }
    )


def _recordings(study: Study, runs: Sequence[Run]) -> list[Path]:
    """Return the BIDS files beside the runs, and the sidecars that they inherit."""
    folders = {
        folder for run in runs for folder in run.events_path.parents if folder.is_relative_to(study.root)
    }
    return sorted(path for folder in folders for path in folder.iterdir() if _BIDS_FILE.fullmatch(path.name))


def _copy_recording(source: Path, target: Path, tables: TableCopier) -> None:
    copiers = {
        ".json": tables.sidecar,
        ".vhdr": copy_brainvision,
        ".vmrk": copy_brainvision,
        ".fif": copy_fif,
        ".gz": copy_gzip,
    }
    if source.suffix in copiers:
        copiers[source.suffix](source, target)
    else:
        shutil.copyfile(source, target)


def _states(runs: Sequence[Run]) -> dict[Path, tuple[int, int]]:
    """Return the size and time of these runs' files, to notice a visit that is stored again meanwhile."""
    folders = {run.events_path.parent for run in runs}
    stems = tuple({run.visit.stem + "_" for run in runs})
    paths = [path for folder in folders for path in folder.glob("sub-*") if path.name.startswith(stems)]
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in paths}


def _files(study: Study) -> Iterator[Path]:
    for top in sorted(study.root.glob("[!.]*")):
        if top.name not in ("sourcedata", "derivatives"):
            yield from (path for path in [top, *sorted(top.rglob("[!.]*"))] if path.is_file())


def _not_in_copy(study: Study, runs: Sequence[Run]) -> Iterator[str]:
    stored = {study.journal_path(run.visit) for run in runs}
    for path in study.journal_paths():
        if path not in stored:
            yield f"{path.name} is not stored as BIDS, so the copy lacks that visit. `statespan import` stores it."
    if any(run.agent.startswith(AGENT_PREFIX) for run in runs):
        yield "The language models' call logs are in sourcedata/, so on the copy their leakage audit is withheld."


def _to_check(
    study: Study, runs: Sequence[Run], authored: Sequence[Path], identifiers: Identifiers
) -> Iterator[str]:
    """Name what looks private, but cannot be changed without changing the study."""
    texts = {path.relative_to(study.root).as_posix(): _text_of(path) for path in authored}
    texts |= {f"The name {run.visit.stem}": run.visit.stem for run in runs}
    texts |= {f"The agent's name {run.agent}": run.agent for run in runs}
    for place, text in texts.items():
        if found := identifiers.find(text):
            yield printable(
                f"{place} holds '{found}', and is copied as it is. Check it before you share the copy."
            )


def _text_of(path: Path) -> str:
    is_text = path.is_file() and path.suffix in ("", ".md", ".rst", ".txt", ".json", ".toml")
    return path.read_text(encoding="utf-8-sig", errors="replace") if is_text else ""
