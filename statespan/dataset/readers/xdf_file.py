"""Loading an XDF file through pyxdf, whole or cut off."""

import io
import logging
import struct
from dataclasses import dataclass, replace
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np
import pyxdf


@dataclass(frozen=True)
class Stream:
    name: str
    host: str
    kind: str  # the stream's type, in lower case
    sfreq: float  # as declared; 0 if irregular
    labels: list[str]
    units: list[str]
    types: list[str]
    stamps: np.ndarray
    values: Any  # (samples, channels): an array, or lists of text
    synthetic: bool
    closed: bool

    @property
    def is_text(self) -> bool:
        return isinstance(self.values, list)


def load_streams(path: Path) -> tuple[list[Stream], list[str]]:
    """Return the streams, with their stamps on the recorder's clock but not smoothed, and warnings."""
    errors = BufferingHandler(capacity=10**6)
    logger = logging.getLogger("pyxdf")
    logger.addHandler(errors)
    propagate, logger.propagate = logger.propagate, False
    try:
        if path.suffix.lower() == ".xdf":
            with _WholeChunks(path) as chunks, io.BufferedReader(chunks, 1 << 20) as file:
                loaded, cut = pyxdf.load_xdf(file, dejitter_timestamps=False)[0], chunks.cut
        else:
            loaded, cut = pyxdf.load_xdf(path, dejitter_timestamps=False)[0], False
    finally:
        logger.removeHandler(errors)
        logger.propagate = propagate
    streams = [_describe(stream) for stream in loaded]
    # LabRecorder also hears the next booth, whose amplifier has the same name.
    shared = {
        one.name for one in streams for other in streams if one.name == other.name and one.host != other.host
    }
    streams = [replace(s, name=f"{s.name} on {s.host}") if s.name in shared else s for s in streams]
    notes = []
    if cut or not any(stream.closed for stream in streams):
        notes.append(
            "The file is cut off (truncated), as after a crash. All that was saved whole is recovered."
        )
    elif unclosed := [stream.name for stream in streams if not stream.closed]:
        notes.append(f"No footer closes {', '.join(unclosed)}: the stream may have been cut off.")
    if any(record.levelno >= logging.ERROR for record in errors.buffer):
        notes.append("The file has damaged parts, which were skipped.")
    return streams, notes


class _WholeChunks(io.FileIO):
    """A file that ends with its last whole chunk. pyxdf would fail on a torn one, or invent its samples."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, "rb")
        size = path.stat().st_size
        self._end = self._last_whole(size)
        self.cut = self._end < size
        self.seek(0)

    def _last_whole(self, size: int) -> int:
        position = min(4, size)
        while position < size:
            self.seek(position)
            head = self.read(9)
            code = {1: "<B", 4: "<I", 8: "<Q"}.get(head[0])
            if code is None:  # damage in mid-file, which pyxdf steps over
                return size
            if len(head) <= head[0]:
                break
            end = position + 1 + head[0] + struct.unpack_from(code, head, 1)[0]
            if end > size:
                break
            position = end
        return position

    def readinto(self, buffer: Any) -> int:
        return super().readinto(memoryview(buffer)[: max(self._end - self.tell(), 0)]) or 0


def _child(element: Any, *tags: str) -> Any:
    for tag in tags:
        element = (element.get(tag) or [None])[0] if isinstance(element, dict) else None
    return element


def _text(element: Any, *tags: str) -> str:
    found = _child(element, *tags)
    return " ".join(found.split()) if isinstance(found, str) else ""


def _describe(stream: dict[str, Any]) -> Stream:
    info = stream["info"]
    n_channels = int(_text(info, "channel_count"))
    listed = _child(info, "desc", "channels")
    channels = listed.get("channel", []) if isinstance(listed, dict) else []
    channels = [*channels, *[None] * n_channels][:n_channels]
    return Stream(
        name=_text(info, "name"),
        host=_text(info, "hostname"),
        kind=_text(info, "type").lower(),
        sfreq=float(_text(info, "nominal_srate")),
        labels=[_text(channel, "label") or f"Ch{number}" for number, channel in enumerate(channels, start=1)],
        units=[_text(channel, "unit") for channel in channels],
        types=[_text(channel, "type").lower() for channel in channels],
        stamps=stream["time_stamps"],
        values=stream["time_series"],
        synthetic=_text(info, "desc", "synthetic").lower() == "true",
        closed="footer" in stream,
    )
