"""From a visit's recorded runs to a `Person`, naming everything that had to be left out."""

from collections import Counter
from collections.abc import Sequence

import mne
import numpy as np

from statespan.analysis.neural import meg
from statespan.analysis.neural.channels import with_positions
from statespan.analysis.neural.cleaning import WORKING_RATE, CleanRun, RecordedRun, clean_run
from statespan.analysis.neural.design import Design, check_events, read_design
from statespan.analysis.neural.epochs import LOCKS, Person, lock_events
from statespan.analysis.neural.rejection import keep_epochs
from statespan.analysis.neural.windows import window
from statespan.errors import StateSpanError
from statespan.protocols.neural import Preprocessing
from statespan.protocols.scene import SceneProtocol

MIN_SHARED_CHANNELS = 0.75  # a run with fewer of the visit's usual channels would cost the others too many
ICA_COMPONENTS, ICA_SAMPLES, ICA_EYE_CORRELATION = 30, 60_000, 0.5


def prepare_person(
    recorded: Sequence[RecordedRun], protocol: SceneProtocol, earlier_notes: Sequence[str] = ()
) -> Person:
    """Clean a visit's runs. Raises `StateSpanError` if fewer than two can be used."""
    settings = protocol.analysis.preprocessing
    notes = [*earlier_notes, *_missing_runs(recorded, protocol), *_unknown_names(recorded, settings)]
    with mne.use_log_level("error"):
        runs = _share_channels(_clean_runs(recorded, protocol, notes), notes)
        _refuse_too_few(len(runs), notes)
        _rereference(runs, settings)
        if settings.ica:
            notes.append(_remove_eye_components(runs))
        design = read_design([run.events for run in runs], protocol.design.n_items)
        kept = {
            lock: keep_epochs(runs, *lock_events(design, lock), window(protocol, lock), settings)
            for lock in LOCKS
        }
    notes += _drop_poor_runs(runs, design, kept, settings.max_rejected)
    _refuse_too_few(len(set(design.runs[kept["delay"]])), notes)
    return Person(protocol, design, runs, with_positions(runs[0].info), kept, notes)


def _refuse_too_few(n_runs: int, notes: list[str]) -> None:
    if n_runs < 2:
        cause = (
            "the tests leave one run out, so they need 2 usable runs, and there "
            f"{'is 1' if n_runs else 'are none'}"
        )
        raise StateSpanError("; ".join([cause, *notes]))


def _listed(numbers: Sequence[int]) -> str:
    return f"run{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers))}"


def _missing_runs(recorded: Sequence[RecordedRun], protocol: SceneProtocol) -> list[str]:
    missing = sorted(set(range(1, protocol.design.runs + 1)) - {run.number for run in recorded})
    return [f"{_listed(missing)} of {protocol.design.runs}: missing"] if missing else []


def _unknown_names(recorded: Sequence[RecordedRun], settings: Preprocessing) -> list[str]:
    known = {name for run in recorded for name in run.raw.ch_names}
    unknown = [name for name in (*settings.bad_channels, *settings.eye_channels) if name not in known]
    return [f"the settings name channels that were not recorded: {', '.join(unknown)}"] if unknown else []


def _clean_runs(recorded: Sequence[RecordedRun], protocol: SceneProtocol, notes: list[str]) -> list[CleanRun]:
    head = meg.central_position([run.raw.info for run in recorded])
    runs = []
    remarks: dict[str, list[int]] = {}
    for run in recorded:
        try:
            if not check_events(run.events, protocol.design.n_items):
                continue
            runs.append(clean_run(run, protocol.analysis.preprocessing, head))
            found = runs[-1].notes
        except (StateSpanError, OSError, ValueError, RuntimeError) as error:
            found = [
                f"left out, because {error}" if isinstance(error, StateSpanError) else f"left out ({error})"
            ]
        for remark in found:
            remarks.setdefault(remark, []).append(run.number)
    notes += [f"{_listed(numbers)}: {remark}" for remark, numbers in remarks.items()]
    if len(rates := sorted({round(run.recorded_rate, 1) for run in runs})) > 1:
        listed = " and ".join(f"{rate:g}" for rate in rates)
        notes.append(f"runs have different sampling rates ({listed} Hz), and were put on one time grid")
    return runs


def _share_channels(runs: list[CleanRun], notes: list[str]) -> list[CleanRun]:
    """Keep the channels that are good in every run, in one order."""
    counts = Counter(name for run in runs for name in run.info.ch_names)
    usual = {name for name, count in counts.items() if count > len(runs) / 2}
    odd = [
        run.number
        for run in runs
        if len(usual & set(run.info.ch_names)) < max(MIN_SHARED_CHANNELS * len(usual), 1)
    ]
    if odd:
        notes.append(
            f"{_listed(odd)}: left out, for lack of good channels that the other runs have (another montage?)"
        )
    runs = [run for run in runs if run.number not in odd]
    if not runs:
        return runs
    sensors = [name for name in runs[0].info.ch_names if all(name in run.info.ch_names for run in runs)]
    eyes = [name for name in runs[0].eye_names if all(name in run.eye_names for run in runs)]
    dropped = {
        name: "not in every run's montage" for run in runs for name in (*run.info.ch_names, *run.eye_names)
    }
    dropped |= {name: fault for run in runs for name, fault in run.bad_channels.items()}
    if listed := [f"{name} ({fault})" for name, fault in dropped.items() if name not in (*sensors, *eyes)]:
        notes.append(f"channels left out of all runs: {', '.join(listed)}")
    if not sensors:
        return []
    for run in runs:
        if run.info.ch_names != sensors:
            picks = [run.info.ch_names.index(name) for name in sensors]
            run.sensors, run.info = run.sensors[picks], mne.pick_info(run.info, picks)
        run.eyes, run.eye_names = run.eyes[[run.eye_names.index(name) for name in eyes]], eyes
    return runs


def _rereference(runs: list[CleanRun], settings: Preprocessing) -> None:
    names = runs[0].info.ch_names
    eeg = mne.pick_types(runs[0].info, eeg=True)
    if settings.reference == "recorded" or len(eeg) < 2:
        return
    reference = eeg
    if settings.reference != "average":
        if lacking := [name for name in settings.reference if name not in [names[index] for index in eeg]]:
            raise StateSpanError(
                f"the reference {', '.join(lacking)} is not a good EEG channel in every run; "
                "change analysis.preprocessing.reference"
            )
        reference = [names.index(name) for name in settings.reference]
    for run in runs:
        run.sensors[eeg] -= run.sensors[reference].mean(axis=0)


def _remove_eye_components(runs: list[CleanRun]) -> str:
    if not runs[0].eye_names:
        return "ICA was skipped, because there is no eye channel to find its components by"
    n_sensors = len(runs[0].sensors)
    stride = max(sum(len(run.bad) for run in runs) // ICA_SAMPLES, 1)
    # ICA is unreliable on drifting data, so it is fitted above 1 Hz and applied to everything.
    parts = []
    for run in runs:
        fast = mne.filter.filter_data(np.vstack([run.sensors, run.eyes], dtype=float), run.sfreq, 1.0, None)
        parts.append(fast[:, ~run.bad][:, ::stride])
    sensors, eyes = np.split(np.hstack(parts), [n_sensors])
    info = mne.create_info(runs[0].info.ch_names, WORKING_RATE, runs[0].info.get_channel_types())
    training = mne.io.RawArray(sensors, info)
    spread = sensors.std(axis=1)
    rank = np.linalg.matrix_rank(np.corrcoef(sensors[spread > 0]), tol=1e-6, hermitian=True)
    if rank < 2:
        return "ICA was skipped, because there are too few channels"
    ica = mne.preprocessing.ICA(int(min(rank, ICA_COMPONENTS)), max_iter=200, rng=0).fit(training)
    correlations = np.corrcoef(ica.get_sources(training).get_data(), eyes)[: -len(eyes), -len(eyes) :]
    ica.exclude = np.flatnonzero(np.abs(correlations).max(axis=1) > ICA_EYE_CORRELATION).tolist()
    for run in runs:
        run.sensors = ica.apply(mne.io.RawArray(run.sensors, info)).get_data().astype(np.float32)
    return f"ICA removed {len(ica.exclude)} of {ica.n_components_} components"


def _drop_poor_runs(
    runs: list[CleanRun], design: Design, kept: dict[str, np.ndarray], limit: float
) -> list[str]:
    notes = []
    for index in np.unique(design.runs):
        played = (design.runs == index) & design.scenes["usable"].to_numpy()
        n_lost = (played & ~kept["delay"]).sum()
        if n_lost > limit * played.sum():
            notes.append(
                f"run {runs[index].number}: left out, because {n_lost} of its {played.sum()} epochs were "
                "rejected"
            )
            for lock in ("flash", "delay", "ping"):
                kept[lock] &= lock_events(design, lock)[0] != index
    return notes
