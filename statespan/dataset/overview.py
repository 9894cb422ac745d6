"""The facts about a recording that `inspect` prints."""

from collections import Counter
from typing import Any

import mne
import numpy as np

from statespan.dataset.recording import Recording

PLAUSIBLE_MICROVOLTS = (0.05, 20_000.0)  # a unit that is wrong is wrong by a factor of 1,000 or more
MAX_NUMBERS = 8_000_000  # read to judge the amplitude


def describe_recording(recording: Recording) -> dict[str, Any]:
    raw = recording.raw
    events = [
        {"onset": e.onset, "label": e.label, "code": e.code, "source": e.source, "covered": e.covered}
        for e in recording.events
    ]
    amplitude = eeg_amplitude(recording)
    return {
        "sfreq": float(raw.info["sfreq"]),
        "n_channels": len(raw.ch_names),
        "n_samples": int(raw.n_times),
        "channels": raw.ch_names,
        "channel_types": dict(Counter(raw.get_channel_types())),
        "median_eeg_sd_uV": amplitude,
        "gaps": list(recording.gaps),
        "synthetic": recording.synthetic,
        "events": events,
        "warnings": recording.warnings + amplitude_warnings(amplitude),
    }


def eeg_amplitude(recording: Recording) -> float | None:
    """Return the EEG channels' median standard deviation in microvolts, from the recording's start."""
    raw = recording.raw
    picks = mne.pick_types(raw.info, eeg=True, exclude=())
    if not len(picks) or not recording.unit_known:
        return None
    with mne.use_log_level("error"):
        spreads = raw[picks, : MAX_NUMBERS // len(raw.ch_names)][0].std(axis=1)
    return float(np.median(spreads[np.isfinite(spreads)]) * 1e6) if np.isfinite(spreads).any() else None


def amplitude_warnings(microvolts: float | None) -> list[str]:
    if microvolts is None or PLAUSIBLE_MICROVOLTS[0] <= microvolts <= PLAUSIBLE_MICROVOLTS[1]:
        return []
    return [f"The EEG varies by {microvolts:.3g} uV, which is not plausible. Check the unit."]
