"""An agent's state vectors on disk, as NumPy's .npy files of float32, which hold no pickle.

A sitting's states lie beside the journal, a row an event. A run's lie beside its events table, a row for each
of the table's rows.
"""

import math
import os
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np
from numpy.lib import format as npy

from statespan.errors import StateSpanError

SUFFIX = "_states.npy"
DTYPE = np.dtype("<f4")
BIDS_IGNORE = ".bidsignore"  # BIDS has no name for such files, and this is how it lets a data set add its own
Shape = tuple[int, ...]  # (units,) or (layers, units)


class SittingStates:
    """Writes a sitting's states as they come. The file appears with the first."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: BinaryIO | None = None
        self._shape: Shape = ()
        self._start = 0

    def put(self, index: int, state: np.ndarray) -> None:
        """Write the state of the event with this index. It reaches the operating system at once."""
        if self._file is None:
            self._file, self._shape = self._path.open("wb"), state.shape
            self._write_header(self._file, 0)
        self._file.seek(self._start + index * state.size * DTYPE.itemsize)
        self._file.write(state.astype(DTYPE, copy=False).tobytes())
        self._write_header(self._file, index + 1)

    def _write_header(self, file: BinaryIO, n_rows: int) -> None:
        """NumPy pads a header so that its first axis can grow in place."""
        file.seek(0)
        npy.write_array_header_1_0(file, _header((n_rows, *self._shape)))
        self._start = file.tell()
        file.flush()

    def sync(self) -> None:
        """Wait for the disk."""
        if self._file:
            os.fsync(self._file.fileno())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()


def _header(shape: Shape) -> dict[str, object]:
    return {"descr": DTYPE.str, "fortran_order": False, "shape": shape}


def read_sitting_states(path: Path) -> np.ndarray | None:
    """Return the whole rows of a sitting's file, which a power cut may have left short or without a header."""
    try:
        with path.open("rb") as file:
            npy.read_magic(file)
            (n_rows, *shape), _, dtype = npy.read_array_header_1_0(file)
            start = file.tell()
    except (FileNotFoundError, ValueError):
        return None
    n_rows = min(n_rows, (path.stat().st_size - start) // (math.prod(shape) * DTYPE.itemsize))
    return np.memmap(path, DTYPE, "r", start, (n_rows, *shape)) if n_rows and dtype == DTYPE else None


def write_states(path: Path, rows: list[np.ndarray | None], shape: Shape) -> None:
    """Write a run's states, a row at a time. One that is unknown is NaN."""
    with path.open("wb") as file:
        npy.write_array_header_1_0(file, _header((len(rows), *shape)))
        for row in rows:
            file.write((np.full(shape, np.nan, DTYPE) if row is None else row).tobytes())


def read_states(path: Path, shape: Shape) -> np.ndarray:
    """Return a run's states, mapped from the disk. `shape` is what its sidecar says, with the rows first."""
    cure = "Restore it, or write it again with `statespan import`."
    try:
        states = npy.open_memmap(path, mode="r")
    except FileNotFoundError as error:
        raise StateSpanError(f"{path.name} is missing. {cure}") from error
    except (ValueError, EOFError) as error:
        raise StateSpanError(f"{path.name} is cut short, or is no .npy file of numbers. {cure}") from error
    if states.shape != shape or states.dtype.kind != "f":
        raise StateSpanError(
            f"{path.name} holds {states.dtype.name} of the shape {states.shape}, but the run had floats of the "
            f"shape {shape}. {cure}"
        )
    return states


def ignoring_states(root: Path) -> bytes:
    """Return the content of a study's .bidsignore, with a line for the states added if it has none."""
    path, line = root / BIDS_IGNORE, f"*{SUFFIX}".encode()
    content = path.read_bytes() if path.is_file() else b""
    if line in content.splitlines():
        return content
    return content + b"\n" * (not content.endswith(b"\n") and bool(content)) + line + b"\n"
