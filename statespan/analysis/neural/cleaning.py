"""From one run as it was recorded to continuous, drift-free data at about 100 Hz."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from scipy.signal import resample_poly

from statespan.analysis.neural import meg
from statespan.analysis.neural.channels import bridge, find_faults, sort_channels
from statespan.errors import StateSpanError
from statespan.protocols.neural import SAFE_HIGHPASS, Preprocessing

WORKING_RATE = 100  # Hz, at least; runs are decimated by a whole number, which keeps their timing exact


@dataclass(frozen=True)
class RecordedRun:
    """A run to analyse. `raw` need not be loaded, and is left as it is."""

    number: int
    raw: mne.io.BaseRaw
    events: pd.DataFrame  # onsets in seconds from the first sample
    site_files: Mapping[str, Path] = field(default_factory=dict)  # MEG "calibration" and "crosstalk"


@dataclass
class CleanRun:
    number: int
    events: pd.DataFrame
    sfreq: float
    recorded_rate: float
    info: mne.Info  # of `sensors`
    sensors: np.ndarray  # (channels, samples)
    eye_names: list[str]
    eyes: np.ndarray
    bad: np.ndarray  # a flag a sample
    bad_channels: dict[str, str]  # name -> why it is not in `sensors` or `eyes`
    notes: list[str]


def clean_run(run: RecordedRun, settings: Preprocessing, head: np.ndarray | None) -> CleanRun:
    """Return the run with its good channels only. `head` is the MEG head position to move it to."""
    raw, sfreq = run.raw, run.raw.info["sfreq"]
    sensors, eyes = sort_channels(raw.info, settings)
    bad_channels = {
        name: "marked bad" for name in sensors + eyes if name in (*raw.info["bads"], *settings.bad_channels)
    }
    sensors, eyes = ([name for name in names if name not in bad_channels] for names in (sensors, eyes))
    if not sensors:
        raise StateSpanError("it has no good EEG or MEG channel; check the types in its channels.tsv")
    step = max(int(sfreq // WORKING_RATE), 1)
    eye_data = _read_eyes(raw, eyes, bad_channels)
    info, data, lost, notes = _read_sensors(run, sensors, bad_channels, settings, head)
    data = np.vstack([_downsample(part, sfreq, step, settings) for part in (data, eye_data)])
    bad = np.logical_or.reduceat(lost | _annotated_bad(run), np.arange(0, raw.n_times, step))
    data = _remove_drift(data, sfreq / step, run.events, bad, settings).astype(np.float32)
    if lost.any():
        notes.append(f"{lost.sum() / sfreq:.1f} s are flat or NaN, and epochs there were dropped")
    if raw.info["highpass"] > SAFE_HIGHPASS * 1.001:
        notes.append(
            f"it was recorded with a {raw.info['highpass']:.2g} Hz high-pass, which weakens sustained signals"
        )
    n_sensors, eyes = len(info.ch_names), [name for name in eyes if name not in bad_channels]
    return CleanRun(
        run.number, run.events, sfreq / step, sfreq, info, data[:n_sensors], eyes, data[n_sensors:], bad,
        bad_channels, notes,
    )  # fmt: skip


def _read_eyes(raw: mne.io.BaseRaw, names: list[str], bad_channels: dict[str, str]) -> np.ndarray:
    good = []
    for name, channel in zip(names, raw.get_data(names) if names else [], strict=True):
        missing = ~np.isfinite(channel)  # an eye tracker has no data during blinks
        if missing.mean() > 0.5 or np.ptp(channel[~missing]) == 0:
            bad_channels[name] = "flat or NaN"
        else:
            bridge(channel, missing)
            good.append(channel)
    return np.reshape(good, (len(good), raw.n_times))


def _read_sensors(
    run: RecordedRun,
    names: list[str],
    bad_channels: dict[str, str],
    settings: Preprocessing,
    head: np.ndarray | None,
) -> tuple[mne.Info, np.ndarray, np.ndarray, list[str]]:
    raw = run.raw
    maxwell = meg.has_meg(raw.info) and meg.wants_maxwell(raw.info, settings)
    if raw.info["comps"]:
        raw = raw.copy().load_data()
        meg.compensate(raw, settings.ctf_grade)
    data = raw.get_data(names)
    faults = find_faults(data, np.array(raw.get_channel_types(names)), raw.info["sfreq"])
    if len(faults.channels) > len(names) / 2 or faults.samples.all():
        raise StateSpanError("most of its data are flat or NaN")
    bad_channels |= {names[index]: fault for index, fault in faults.channels.items()}
    notes = _movement_notes(raw.info, settings, head)
    if maxwell:
        del data
        raw = _maxwell(raw, list(bad_channels), faults.samples, settings, head, run.site_files)
        names = [name for name in names if name not in bad_channels]
        data = raw.get_data(names)
    elif faults.channels:
        data = np.delete(data, list(faults.channels), axis=0)
        names = [name for name in names if name not in bad_channels]
    bridge(data, faults.samples)
    info = mne.pick_info(raw.info, [raw.ch_names.index(name) for name in names])
    position = meg.head_position(info)
    if settings.realign and head is not None and position is not None:  # noqa: SIM102
        if meg.movement(position, head) > meg.NEGLIGIBLE_MOVEMENT:
            picks = mne.pick_types(info, meg=True)
            data[picks] = meg.realignment(mne.pick_info(info, picks), head) @ data[picks]
    return info, data, faults.samples, notes


def _maxwell(
    raw: mne.io.BaseRaw,
    bads: list[str],
    lost: np.ndarray,
    settings: Preprocessing,
    head: np.ndarray | None,
    site_files: Mapping[str, Path],
) -> mne.io.BaseRaw:
    def mended(channel: np.ndarray) -> np.ndarray:
        bridge(channel, lost)
        return np.nan_to_num(channel, posinf=0, neginf=0)

    raw = raw.copy().load_data().apply_function(mended, picks="meg")
    raw.info["bads"] = bads
    return meg.maxwell_filter(raw, settings, head, site_files)


def _movement_notes(info: mne.Info, settings: Preprocessing, head: np.ndarray | None) -> list[str]:
    if head is None or not meg.has_meg(info):
        return []
    position = meg.head_position(info)
    if position is None:
        return ["it has no head position, so it was not realigned"]
    distance = 1000 * meg.movement(position, head)
    if distance <= settings.max_movement:
        return []
    action = "was realigned, which adds noise" if settings.realign else "was not realigned"
    return [f"the head moved {distance:.0f} mm from its usual position, and {action}"]


def _annotated_bad(run: RecordedRun) -> np.ndarray:
    marks = run.raw.annotations
    spans = list(zip(marks.onset - run.raw.first_time, marks.duration, marks.description, strict=True))
    rows = run.events[run.events["trial_type"].str.upper().str.startswith("BAD", na=False)]
    spans += rows.reindex(columns=["onset", "duration", "trial_type"]).fillna(0).to_numpy().tolist()
    bad = np.zeros(run.raw.n_times, bool)
    for onset, duration, label in spans:
        if label.upper().removeprefix("COMMENT/").startswith("BAD"):
            start, stop = (max(round(time * run.raw.info["sfreq"]), 0) for time in (onset, onset + duration))
            bad[start : stop + 1] = True
    return bad


def _downsample(data: np.ndarray, sfreq: float, step: int, settings: Preprocessing) -> np.ndarray:
    if not len(data):
        return data[:, ::step]
    data -= data.mean(axis=1, keepdims=True)
    if lines := [frequency for frequency in settings.line_noise if frequency < sfreq / 2 - 1]:
        data = mne.filter.notch_filter(data, sfreq, lines, copy=False)
    return resample_poly(data, 1, step, axis=1, padtype="line") if step > 1 else data


def _remove_drift(
    data: np.ndarray, sfreq: float, events: pd.DataFrame, bad: np.ndarray, settings: Preprocessing
) -> np.ndarray:
    if settings.drift == "highpass":
        return mne.filter.filter_data(data, sfreq, settings.highpass, None, copy=False)
    if settings.drift == "detrend":
        times = np.arange(data.shape[1]) / sfreq
        return masked_detrend(data, times, ~bad & ~_in_episodes(events, times), settings.detrend_spacing)
    return data


def _in_episodes(events: pd.DataFrame, times: np.ndarray) -> np.ndarray:
    """Flag the time from an episode's first flash to its query, when something is held."""
    onsets = events.dropna(subset="onset").sort_values("onset", kind="stable")
    holding = onsets["trial_type"].isin(["flash", "lure", "delay", "ping"]).to_numpy()
    return np.append(False, holding)[np.searchsorted(onsets["onset"], times, side="right")]


def masked_detrend(data: np.ndarray, times: np.ndarray, fitted: np.ndarray, spacing: float) -> np.ndarray:
    """Subtract a piecewise-linear trend that is fitted to the samples flagged in `fitted` alone."""
    knots = np.linspace(0, times[-1], max(round(times[-1] / spacing), 1) + 1)
    basis = np.maximum(1 - np.abs(times[:, None] - knots) / knots[1], 0)
    # A slight stiffness carries the trend straight through knots that have no data.
    bends = np.diff(np.eye(len(knots)), 2, axis=0)
    gram = basis[fitted].T @ basis[fitted] + bends.T @ bends
    heights = np.linalg.lstsq(gram, (data[:, fitted] @ basis[fitted]).T)[0]
    return data - (basis @ heights).T
