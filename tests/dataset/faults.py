"""Trigger records with random faults, and the truth to check their alignment against."""

import numpy as np

from statespan.dataset.alignment import Sent, align
from statespan.errors import StateSpanError
from tests.dataset.lab import resume, times_and_codes, trigger_recording

RATES = [128.0, 250.0, 256.0, 500.0, 512.0, 1000.0, 2048.0]


def faulty_case(events, rng, harsh=False):
    """Return events, a recording of them, and their true fractional samples.

    Up to 10% of the triggers are lost, up to 10% of strays are added, and the clock drifts by up to
    200 ppm from any offset. `harsh` adds echoes, strays beside lost triggers, late key triggers, a resumed
    sitting, a new offset for each run, and a recording that starts late and stops early.
    """
    if harsh and rng.random() < 0.4:
        events = resume(events, int(rng.integers(1, len(events))), origin=rng.uniform(0, 1e6))
    sent, sfreq = Sent.from_events(events), rng.choice(RATES)
    times, codes = times_and_codes(events)
    truth = times - times[0]
    if harsh:
        for start, _ in sent.blocks[1:]:
            truth[start:] += truth[start - 1] - truth[start] + rng.uniform(1, 100)
    truth = (truth * (1 + rng.uniform(-200e-6, 200e-6)) + rng.uniform(0.5, 1000)) * sfreq
    late = sent.pressed * rng.uniform(0, 0.017 * sfreq * harsh, len(times))
    lost = rng.permutation(len(times)) < rng.uniform(0, 0.1) * len(times)
    n_strays = int(rng.uniform(0, 0.1) * len(times))
    at = [(truth + late)[~lost], rng.uniform(truth[0], truth[-1], n_strays)]
    values = [
        codes[~lost],
        rng.choice(codes, n_strays) if rng.random() < 0.7 else rng.integers(1, 256, n_strays),
    ]
    first, stop = 0, int(truth[-1] + 5 * sfreq)
    if harsh:
        echoed = (rng.random(len(times)) < rng.uniform(0, 0.2)) & ~lost
        beside = lost & (rng.random(len(times)) < 0.3)
        at += [(truth + late)[echoed] + rng.uniform(1, 0.03 * sfreq, echoed.sum())]
        at += [truth[beside] + rng.uniform(-0.03, 0.03, beside.sum()) * sfreq]
        values += [codes[echoed], codes[beside]]
        if rng.random() < 0.5:
            first, stop = (int(truth[int(share * len(times))]) for share in rng.uniform((0, 0.6), (0.4, 1)))
    samples, values = np.rint(np.concatenate(at)).astype(int) - first, np.concatenate(values)
    inside = (samples >= 0) & (samples < stop - first)
    return events, trigger_recording(samples[inside], values[inside], sfreq, stop - first), truth - first


def judge(events, recording, truth):
    """Return the largest error in samples and the share of recorded events placed, or None if refused."""
    try:
        placement = align(events, recording).placement
    except StateSpanError:
        return None
    recorded = (truth >= 0) & (truth < recording.raw.n_times - 1)
    errors = np.abs(placement.samples - truth)[placement.covered]
    return errors.max(), placement.covered[recorded].mean()


def other_person(events, rng, spread=0.3):
    """Return the times of somebody who plays the same schedule, and answers at their own pace."""
    times, _ = times_and_codes(events)
    pressed = Sent.from_events(events).pressed
    return times + np.cumsum(
        pressed * np.abs(rng.normal(0, spread, len(times))) * rng.choice([-0.3, 1], len(times))
    )
