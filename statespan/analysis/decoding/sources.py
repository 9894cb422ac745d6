"""Opening what `decode` was given: recordings, MNE epochs files, and BIDS data sets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import mne
import pandas as pd
from mne_bids import get_entities_from_fname

from statespan.analysis.decoding.request import Request
from statespan.dataset.readers import read_recording
from statespan.dataset.readers.channels import describe_channels
from statespan.dataset.recording import RecordedEvent, Recording
from statespan.errors import StateSpanError, suggest

FOLDER_FORMATS = (".ds", ".mff", ".mefd")
BIDS_FORMATS = (".vhdr", ".edf", ".bdf", ".set", ".fif", ".ds", ".con", ".sqd", ".mefd")
BIDS_TYPES = {"EOG": "eog", "HEOG": "eog", "VEOG": "eog", "EYEGAZE": "eog"} | dict.fromkeys(
    ("ECG", "EMG", "MISC", "TRIG", "GSR", "RESP", "TEMP", "PPG", "AUDIO", "PUPIL", "SYSCLOCK", "REF"), "misc"
)


@dataclass(frozen=True)
class EpochsFile:
    name: str
    epochs: mne.BaseEpochs
    events: list[RecordedEvent]  # one an epoch
    synthetic: bool
    warnings: Sequence[str]


Source = Recording | EpochsFile


def open_sources(paths: Sequence[Path], request: Request) -> list[Source]:
    files = [file for path in paths for file in _files(path)]
    return [_open_epochs(file, request) if _holds_epochs(file) else _open(file, request) for file in files]


def _files(path: Path) -> list[Path]:
    if not path.exists() and (matches := sorted(path.parent.glob(path.name))):
        return matches  # Windows' shells leave wildcards to the program
    if not path.is_dir() or path.suffix.lower() in FOLDER_FORMATS:
        return [path]
    tops = sorted(path.glob("sub-*")) if (path / "dataset_description.json").is_file() else [path]
    found = {
        file: get_entities_from_fname(file.name, on_error="ignore")
        for top in tops
        for file in sorted(top.rglob("sub-*"))
        if file.suffix in BIDS_FORMATS and file.stem.endswith(("_eeg", "_meg", "_ieeg"))
    }
    found = {
        f: e for f, e in found.items() if int(e["split"] or 1) == 1 and e["task"] and f.parent.suffix != ".ds"
    }
    if not found:
        raise StateSpanError(f"{path} is a folder with no BIDS recordings. Name the files in it.")
    if len(people := sorted({entities["subject"] for entities in found.values()})) > 1:
        raise StateSpanError(
            f"{path} holds {len(people)} participants, and decode takes one at a time. "
            f"Name a participant's folder, such as {path / ('sub-' + people[0])}"
        )
    if len(tasks := sorted({entities["task"] for entities in found.values()} - {"rest"})) > 1:
        raise StateSpanError(
            f"{path} holds the tasks {', '.join(tasks)}. Name the files of the one you mean."
        )
    return list(found)


def _holds_epochs(path: Path) -> bool:
    if not path.is_file() or not path.name.lower().endswith((".fif", ".fif.gz")):
        return False
    with mne.use_log_level("critical"):
        return bool(mne.what(path) == "epochs")


def _open_epochs(path: Path, request: Request) -> EpochsFile:
    epochs = mne.read_epochs(path, preload=False, verbose="error")
    names = {code: name for name, code in epochs.event_id.items()}
    onsets, codes = epochs.events[:, 0] / epochs.info["sfreq"], epochs.events[:, 2].tolist()
    if request.columns:
        labels = _joined(
            pd.DataFrame() if epochs.metadata is None else epochs.metadata, request.columns, path
        )
        events = [RecordedEvent(onset, label) for onset, label in zip(onsets, labels, strict=True)]
    else:
        events = [RecordedEvent(onset, names[code], code) for onset, code in zip(onsets, codes, strict=True)]
    notes = describe_channels(epochs, request.amplifier)
    return EpochsFile(path.name, epochs, events, _says_synthetic(epochs.info), notes)


def _open(path: Path, request: Request) -> Recording:
    recording = read_recording(path, request.amplifier)
    synthetic = recording.synthetic or _says_synthetic(recording.raw.info)
    if (sidecar := path.with_suffix(".json")).is_file() and path.name.startswith("sub-"):
        synthetic |= "(synthetic)" in sidecar.read_text(encoding="utf-8-sig", errors="replace")
    if channels := _sidecar(path, "channels"):
        _describe_channels(recording.raw, _read_table(channels), request)
    if table := _sidecar(path, "events"):
        recording = replace(recording, events=_table_events(table, request.columns))
    elif request.columns:
        raise StateSpanError(
            f"--column needs a BIDS events table or epochs with metadata; {path} has neither."
        )
    return replace(recording, synthetic=synthetic)


def _says_synthetic(info: mne.Info) -> bool:
    return "synthetic" in (info["description"] or "")


def _sidecar(path: Path, suffix: str) -> Path | None:
    parts = [part for part in path.name.split("_")[:-1] if not part.startswith("split-")]
    sidecar = path.with_name("_".join([*parts, f"{suffix}.tsv"]))
    return sidecar if path.name.startswith("sub-") and sidecar.is_file() else None


def _read_table(path: Path) -> pd.DataFrame:
    try:
        return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False, encoding="utf-8-sig")
    except ValueError as error:
        raise StateSpanError(
            f"{path} is not a UTF-8 table with tabs between columns. Save it as one."
        ) from error


def _describe_channels(raw: mne.io.BaseRaw, table: pd.DataFrame, request: Request) -> None:
    for row in table.to_dict("records"):
        if (name := row.get("name")) not in raw.ch_names:
            continue
        if row.get("status") == "bad" and name not in raw.info["bads"]:
            raw.info["bads"].append(name)
        if (
            kind := BIDS_TYPES.get(row.get("type", "").upper())
        ) and name not in request.amplifier.channel_types:
            raw.set_channel_types({name: kind}, on_unit_change="ignore")


def _table_events(path: Path, columns: Sequence[str]) -> list[RecordedEvent]:
    table = _read_table(path)
    if "onset" not in table:
        raise StateSpanError(f"{path} has no column `onset`. Check that tabs part its columns.")
    if "recorded" in table:
        table = table[table["recorded"] != "0"]
    table = table[table["onset"] != "n/a"]
    onsets = pd.to_numeric(table["onset"], errors="coerce")
    if onsets.isna().any():
        raise StateSpanError(
            f"{path} has the onset '{table['onset'][onsets.isna()].iloc[0]}'. Write seconds."
        )
    labels = _joined(table, columns or ["trial_type" if "trial_type" in table else "value"], path)
    return [RecordedEvent(onset, label) for onset, label in zip(onsets, labels, strict=True)]


def _joined(table: pd.DataFrame, columns: Sequence[str], path: Path) -> list[str]:
    """Return a label a row. Several columns give tags such as "key_visible=1/key=3"."""
    for column in columns:
        if column not in table:
            choices = suggest(column, map(str, table)) if len(table.columns) else "It has no metadata."
            raise StateSpanError(f"{path.name} has no column '{column}'. {choices}")
    rows = table[list(columns)].convert_dtypes().astype("string").fillna("n/a").to_numpy()
    if len(columns) == 1:
        return list(rows[:, 0])
    return ["/".join(map("=".join, zip(columns, row, strict=True))) for row in rows]
