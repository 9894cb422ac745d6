"""Cleaned epochs in MNE's format, for analyses of the user's own."""

from pathlib import Path

import mne
import numpy as np
import pandas as pd

from statespan import __version__
from statespan.analysis.scene.neural.cleaned_visit import CleanVisit
from statespan.analysis.scene.neural.effects import usable_locks
from statespan.analysis.scene.neural.epoched_visit import lock_events
from statespan.analysis.scene.neural.methods import describe_preprocessing
from statespan.analysis.scene.neural.windows import window
from statespan.analysis.signals.epoching import EpochGrid
from statespan.analysis.signals.runs import WORKING_RATE

SAVED_BEFORE = 0.2  # seconds


def save_epochs(visit: CleanVisit, stem: Path, synthetic: bool) -> None:
    """Save the kept delay and ping epochs, unsmoothed, at 100 Hz, with each one's scene as metadata.

    With places, the epochs of all flashes are saved too.
    """
    design, numbers = visit.design, np.array([run.number for run in visit.runs])
    scenes = design.scenes.drop(columns=["usable", "remembered"]).assign(
        run=numbers[design.runs], visible=_as_text(design.visible), hidden=_as_text(design.hidden)
    )
    for lock in usable_locks(visit):
        _save(visit, stem, synthetic, lock, *lock_events(design, lock), visit.kept[lock], scenes)
    if visit.protocol.has_places:
        flashes, rows = design.sequence, design.sequence["row"].to_numpy()
        onsets = np.where(flashes["usable"], flashes["onset"], np.nan)
        kept = visit.usable(design.runs[rows], onsets, window(visit.protocol, "flash"))
        table = (
            scenes.loc[rows, ["run", "episode", "scene"]]
            .reset_index(drop=True)
            .join(flashes.drop(columns=["row", "usable"]))
        )
        _save(visit, stem, synthetic, "flash", design.runs[rows], onsets, kept, table)


def _save(
    visit: CleanVisit,
    stem: Path,
    synthetic: bool,
    lock: str,
    runs: np.ndarray,
    onsets: np.ndarray,
    kept: np.ndarray,
    metadata: pd.DataFrame,
) -> None:
    start, stop = window(visit.protocol, lock)
    times = np.arange(round((start - SAVED_BEFORE) * WORKING_RATE), round(stop * WORKING_RATE)) / WORKING_RATE
    (data,) = visit.cut([EpochGrid(runs[kept], onsets[kept], times, 1 / WORKING_RATE)], "voltage")
    epochs = mne.EpochsArray(
        data, _info(visit, synthetic), tmin=times[0], event_id={lock: 1}, metadata=metadata[kept]
    )
    epochs.save(f"{stem}_desc-{lock}_epo.fif", overwrite=True)


def _info(visit: CleanVisit, synthetic: bool) -> mne.Info:
    """Return the sensors' description, with the filters and the reference that the data really have."""
    settings, types = visit.settings.preprocessing, visit.info.get_channel_types()
    info = mne.create_info(visit.info.ch_names, WORKING_RATE, types)
    for channel, source in zip(info["chs"], visit.info["chs"], strict=True):
        channel.update(loc=source["loc"], coil_type=source["coil_type"])
    info["dev_head_t"], info["line_freq"] = visit.info["dev_head_t"], visit.info["line_freq"]
    steps = describe_preprocessing(settings, set(types))
    label = f"StateSpan {__version__} epochs{', synthetic' * synthetic}"
    info["description"] = f"{label}. {steps} There is no baseline, and gaze is not removed."
    edges = [run.highpass for run in visit.runs] + [settings.highpass] * (settings.drift == "highpass")
    referenced = settings.reference != "recorded" and types.count("eeg") > 1
    stated = {
        "highpass": max(edges),
        "lowpass": min(WORKING_RATE / 2, *(run.info["lowpass"] for run in visit.runs)),
    }
    flag = mne.io.constants.FIFF.FIFFV_MNE_CUSTOM_REF_ON if referenced else visit.info["custom_ref_applied"]
    return mne.Info(dict(info) | stated | {"custom_ref_applied": flag})


def _as_text(table: np.ndarray) -> list[str]:
    return [" ".join(f"{carrier}:{key}" for carrier, key in np.argwhere(scene)) for scene in table]
