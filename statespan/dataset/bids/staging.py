"""Changing several files of a study, all or none."""

import filecmp
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

ABANDONED_AFTER = 24 * 3600  # seconds


class Stage:
    """New files are made under `folder`, at the paths that they will have under `root`."""

    def __init__(self, root: Path, scratch: Path) -> None:
        self.root, self.scratch, self.folder = root, scratch, scratch / "new"
        self.folder.mkdir()

    def files(self) -> list[Path]:
        return sorted(path.relative_to(self.folder) for path in self.folder.rglob("*") if path.is_file())

    def is_unchanged(self, name: Path) -> bool:
        old, new = self.root / name, self.folder / name
        return old.is_file() and new.is_file() and filecmp.cmp(old, new, shallow=False)

    def commit(self, changed: Iterable[Path], obsolete: Iterable[Path]) -> None:
        """Move the changed files into place and take the obsolete away. Any failure undoes every move."""
        changed, obsolete = list(changed), list(obsolete)
        old = [name for name in [*obsolete, *changed] if (self.root / name).exists()]
        # An events table makes its run visible, so it is the first to go and the last to come.
        moves = [(self.root / name, self.scratch / "old" / name) for name in sorted(old, key=_is_table)[::-1]]
        moves += [(self.folder / name, self.root / name) for name in sorted(changed, key=_is_table)]
        done = []
        try:
            for source, target in moves:
                target.parent.mkdir(parents=True, exist_ok=True)
                source.replace(target)
                done.append((source, target))
        except BaseException:
            for source, target in reversed(done):
                target.replace(source)
            raise
        finally:
            for folder in {(self.root / name).parent for name in [*obsolete, *changed]}:
                with suppress(OSError):  # only an empty one goes
                    folder.rmdir()


def _is_table(name: Path) -> bool:
    return name.name.endswith("_events.tsv")


@contextmanager
def staging(root: Path) -> Iterator[Stage]:
    for left in root.glob(".import-*"):  # by an import that was killed
        with suppress(OSError):
            if time.time() - left.stat().st_mtime > ABANDONED_AFTER:
                shutil.rmtree(left)
    # Inside the study, so that moving is renaming; hidden, so that BIDS tools pass over it.
    scratch = Path(tempfile.mkdtemp(prefix=".import-", dir=root))
    try:
        yield Stage(root, scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
