"""EDF and BDF. MNE opens damaged ones without complaint, so the header is checked against the file first."""

import re
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np

from statespan.dataset.readers.channels import type_from_name
from statespan.errors import StateSpanError
from statespan.protocols.amplifier import AmplifierSettings, volts_per_unit

_MNE_UNITS = {1.0: "V", 1e-3: "mV", 1e-6: "uV"}


@dataclass(frozen=True)
class _Header:
    size: int
    n_records: int
    record_seconds: float
    discontinuous: bool
    sample_bytes: int
    labels: list[str]
    units: list[str]
    physical_max: list[float]
    unscaled: list[bool]
    samples: list[int]  # in a record, by signal

    @property
    def record_bytes(self) -> int:
        return sum(self.samples) * self.sample_bytes


def open_edf(path: Path, amplifier: AmplifierSettings) -> tuple[mne.io.BaseRaw, list[str], bool]:
    """Return the recording, warnings, and whether its unit is known."""
    try:
        header = _read_header(path)
    except ValueError as error:
        raise _damaged(path, "its header cannot be read") from error
    notes = _check_size(path, header)
    if header.discontinuous:
        _refuse_pauses(path, header)
    signals = {
        label: unit
        for label, unit in zip(header.labels, header.units, strict=True)
        if not label.endswith("Annotations") and type_from_name(label) != "stim"
    }
    unit_known = not signals or any(signals.values())
    unit = None
    if amplifier.unit and not unit_known:
        unit = _MNE_UNITS.get(volts_per_unit(amplifier.unit) or 0)
    # MNE takes a trigger channel's bits as they are stored, which is right for BioSemi. Exporters scale the
    # channel like any other, and MNE would cut 63.999 down to 63: such a channel is read as a signal.
    ranges = zip(header.labels, header.physical_max, header.unscaled, strict=True)
    status = [
        name for name, top, plain in ranges if type_from_name(name) == "stim" and (plain or top > 0x1FFFF)
    ]
    read = mne.io.read_raw_bdf if path.suffix.lower() == ".bdf" else mne.io.read_raw_edf
    options = {"stim_channel": status or None, "units": dict.fromkeys(signals, unit) if unit else None}
    try:
        raw = read(path, **options)
    except Exception as error:
        if not isinstance(error.__cause__, UnicodeDecodeError):
            raise
        raw = read(path, encoding="latin1", **options)  # safe now that the size is known to be right
    return raw, notes, unit_known or unit is not None


def _read_header(path: Path) -> _Header:
    with path.open("rb") as file:
        fixed = file.read(256).decode("latin-1")
        n_signals = int(fixed[252:256].strip("\0 "))
        table = file.read(256 * max(n_signals, 0)).decode("latin-1").replace("\0", " ")

    def column(offset: int, width: int) -> list[str]:
        starts = range(offset * n_signals, (offset + width) * n_signals, width)
        return [table[start : start + width].strip() for start in starts]

    limits = [
        [float(text.replace(",", ".")) for text in column(offset, 8)] for offset in (104, 112, 120, 128)
    ]
    header = _Header(
        size=256 * (n_signals + 1),
        n_records=int(fixed[236:244].strip("\0 ")),
        record_seconds=float(fixed[244:252].strip("\0 ")),
        discontinuous=fixed[195:197] == "+D",
        sample_bytes=3 if fixed[0] == "\xff" else 2,
        labels=column(0, 16),
        units=column(96, 8),
        physical_max=limits[1],
        unscaled=[signal[:2] == signal[2:] for signal in zip(*limits, strict=True)],
        samples=[int(text) for text in column(216, 8)],
    )
    if header.record_bytes <= 0:
        raise ValueError("no samples")
    return header


def _damaged(path: Path, cause: str) -> StateSpanError:
    return StateSpanError(f"{path} is damaged: {cause}. Copy it again from the original, in binary mode.")


def _check_size(path: Path, header: _Header) -> list[str]:
    stored = path.stat().st_size - header.size
    n_records, spare = divmod(stored, header.record_bytes)
    if n_records == header.n_records and not spare:
        return []
    sizes = (
        f"it has {stored:,} bytes of data, but its header promises {header.n_records * header.record_bytes:,}"
    )
    if _line_ends_converted(path):
        raise _damaged(path, f"its size contradicts its header, and every LF byte has become CR LF: {sizes}")
    if n_records < 1:
        raise _damaged(path, "it ends before its first record does")
    # A recorder that crashed leaves a count that is unset, too high, or at least a whole record too low.
    if spare and n_records == header.n_records:
        raise _damaged(path, f"its size contradicts its header: {sizes}")
    return [
        f"The header counts {header.n_records} records, but the file holds {n_records}: it was never "
        "closed, or was cut short. All whole records are read."
    ]


def _line_ends_converted(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(8_000_000)
    return start.count(b"\n") == start.count(b"\r\n") > 2


def _refuse_pauses(path: Path, header: _Header) -> None:
    """MNE joins the records of EDF+D but leaves the annotations' times, which would shift every label."""
    signal = next((i for i, label in enumerate(header.labels) if label.endswith("Annotations")), None)
    if signal is None:
        return
    first = header.size + sum(header.samples[:signal]) * header.sample_bytes
    starts = []
    with path.open("rb") as file:
        for position in range(first, path.stat().st_size, header.record_bytes):
            file.seek(position)
            if stamp := re.match(rb"[+-][\d.]+", file.read(32)):
                starts.append(float(stamp[0]))
    if not np.allclose(np.diff(starts), header.record_seconds, atol=1e-3):
        raise StateSpanError(
            f"{path} is a discontinuous EDF+ or BDF+ file with pauses, after which its events would be "
            "misplaced. Split it into continuous files, and give them all."
        )
