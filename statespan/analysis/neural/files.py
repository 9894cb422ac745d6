"""Reading a visit's BIDS recordings, and saving its epochs."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mne
import numpy as np
import pandas as pd

from statespan.analysis.neural.cleaning import WORKING_RATE, RecordedRun
from statespan.analysis.neural.epochs import Person, lock_events, running_integral, window_means
from statespan.analysis.neural.person import (
    descriptive_results,
    other_choices,
    primary_evidence,
    primary_results,
    sensor_maps,
    usable_locks,
)
from statespan.analysis.neural.preprocessing import prepare_person
from statespan.analysis.neural.windows import window
from statespan.dataset.runs import Run
from statespan.protocols.scene import SceneProtocol

BIDS_TYPES = {"EEG": "eeg", "EOG": "eog", "HEOG": "eog", "VEOG": "eog", "EYEGAZE": "eog"}
SITE_FILES = {"calibration": "*_acq-calibration_meg.dat", "crosstalk": "*_acq-crosstalk_meg.fif"}
SAVED_BEFORE = 0.2  # seconds


def analyse_files(runs: Sequence[Run], protocol: SceneProtocol, stem: Path) -> dict[str, Any]:
    """Return all results of a visit. Files that it writes start with `stem`, and are listed in "files"."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    for outdated in stem.parent.glob(f"{stem.name}_*"):
        outdated.unlink()
    with mne.use_log_level("error"):
        recorded, notes = [], []
        for run in runs:
            try:
                recorded.append(read_run(run))
            except Exception as error:  # readers raise errors of every kind on a damaged file
                notes.append(f"run {run.provenance.run}: left out, because it cannot be read ({error})")
        person = prepare_person(recorded, protocol, notes)
        evidence = primary_evidence(person)
        result = primary_results(person, evidence) | descriptive_results(person, evidence)
        result |= other_choices(person) | sensor_maps(person)
        if person.settings.save_epochs:
            save_epochs(person, stem, synthetic=runs[0].provenance.synthetic)
    files = sorted(path.name for path in stem.parent.glob(f"{stem.name}_*"))
    return result | {"notes": person.notes, "files": files}


def read_run(run: Run) -> RecordedRun:
    path = run.recording_path
    assert path is not None
    stem = run.events_path.name.removesuffix("events.tsv")
    if run.datatype == "meg":
        first_part = path.with_name(f"{stem}split-01_meg.fif")
        raw = mne.io.read_raw_fif(first_part if first_part.exists() else path, allow_maxshield="yes")
    else:
        raw = mne.io.read_raw_brainvision(path)
    if (channels := path.with_name(f"{stem}channels.tsv")).is_file():
        _describe_channels(raw, _read_table(channels), retype=run.datatype == "eeg")
    if run.datatype == "eeg":
        _place_electrodes(raw, path.parent)
    site_files = {kind: found for kind, pattern in SITE_FILES.items() for found in path.parent.glob(pattern)}
    return RecordedRun(run.provenance.run, raw, run.read_events(), site_files)


def _read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False, encoding="utf-8-sig").set_index(
        "name"
    )


def _describe_channels(raw: mne.io.BaseRaw, channels: pd.DataFrame, retype: bool) -> None:
    """Take types and bad marks from channels.tsv, which is where users edit them."""
    channels = channels[channels.index.isin(raw.ch_names)]
    types = {name: BIDS_TYPES.get(kind.strip().upper(), "misc") for name, kind in channels["type"].items()}
    with warnings.catch_warnings(action="ignore"):
        raw.set_channel_types(
            {name: kind for name, kind in types.items() if retype or kind == "eog"}, on_unit_change="ignore"
        )
    if "status" in channels:
        raw.info["bads"] = list(channels.index[channels["status"].str.strip().str.lower() == "bad"])
    if "low_cutoff" in channels:
        edges = pd.to_numeric(channels["low_cutoff"], errors="coerce")[channels["type"] == "EEG"]
        with raw.info._unlock():  # BrainVision files as BIDS writes them do not hold the amplifier's filter
            raw.info["highpass"] = max([raw.info["highpass"], *edges.dropna()])


def _place_electrodes(raw: mne.io.BaseRaw, folder: Path) -> None:
    for path in folder.glob("*_space-CapTrak_electrodes.tsv"):
        points = _read_table(path)[["x", "y", "z"]].apply(pd.to_numeric, errors="coerce").dropna()
        for channel in raw.info["chs"]:
            if channel["ch_name"] in points.index:
                channel["loc"][:3] = points.loc[channel["ch_name"]]


def save_epochs(person: Person, stem: Path, synthetic: bool) -> None:
    """Save the kept delay and ping epochs, unsmoothed, at 100 Hz, with each one's scene as metadata."""
    design = person.design
    info = mne.create_info(person.info.ch_names, WORKING_RATE, person.info.get_channel_types())
    for channel, source in zip(info["chs"], person.info["chs"], strict=True):
        channel.update(loc=source["loc"], coil_type=source["coil_type"])
    info["description"] = f"StateSpan epochs{', synthetic' * synthetic}"
    metadata = design.scenes.drop(columns=["usable", "remembered"]).assign(
        run=[person.runs[index].number for index in design.runs],
        visible=_as_text(design.visible),
        hidden=_as_text(design.hidden),
    )
    for lock in usable_locks(person):
        start, stop = window(person.protocol, lock)
        times = (
            np.arange(round((start - SAVED_BEFORE) * WORKING_RATE), round(stop * WORKING_RATE)) / WORKING_RATE
        )
        runs, onsets = lock_events(design, lock)
        parts = [
            window_means(
                running_integral(run.sensors),
                run.sfreq,
                onsets[person.kept[lock] & (runs == index), None] + times,
                1 / WORKING_RATE,
            )
            for index, run in enumerate(person.runs)
        ]
        data = np.concatenate(parts).transpose(0, 2, 1)
        epochs = mne.EpochsArray(
            data, info, tmin=times[0], event_id={lock: 1}, metadata=metadata[person.kept[lock]]
        )
        epochs.save(f"{stem}_desc-{lock}_epo.fif", overwrite=True)


def _as_text(table: np.ndarray) -> list[str]:
    return [" ".join(f"{carrier}:{key}" for carrier, key in np.argwhere(scene)) for scene in table]
