import json
import secrets

import numpy as np
import pytest

from statespan.hardware.lsl import open_inlet
from tests.driver import Run

LAG, RATE = 0.014, 2000
RIG = """
format = 1
keys.backend = "event"
recording.streams = [{{ name = "{name}" }}]
amplifier.photodiode_channel = "Photo"
display = {{ fullscreen = false, width_cm = 53, distance_cm = 60, photodiode = "top-left" }}
"""


def test_a_planted_lag_is_recovered_from_a_simulated_photodiode_over_lsl(display, lsl, tmp_path, cli):
    name, rig, recording = secrets.token_hex(4), tmp_path / "rig.toml", tmp_path / "timing.xdf"
    rig.write_text(RIG.format(name=name), encoding="utf-8")
    info = lsl.StreamInfo(name, "EEG", 2, RATE, "float32", name)
    info.set_channel_labels(["Cz", "Photo"])
    info.set_channel_units("microvolts")
    rng, flips = np.random.default_rng(0), np.zeros(1)
    with Run(display, "flash", "--rig", rig, "--flashes", 15, "--out", recording) as run:
        markers, _ = open_inlet(
            lsl, lsl.resolve_bypred("starts-with(source_id, 'timing-')", timeout=100)[0], 20
        )
        outlet, start, sent = lsl.StreamOutlet(info), lsl.local_clock(), 0
        while run.process.poll() is None:
            flips = np.append(flips, markers.pull_chunk(0.02)[1])
            # Half a second behind, so that every marker is in before its light is due.
            times = start + np.arange(sent, int((lsl.local_clock() - start - 0.5) * RATE)) / RATE
            if len(times):
                since = times[:, None] - flips - LAG
                light = 1000 * ((since >= 0) & (since < 0.05)).any(axis=1)
                samples = rng.normal(0, 10, (len(times), 2)) + np.outer(light, [0, 1])
                outlet.push_chunk(samples.astype("float32"), times[-1])
                sent += len(times)
        assert run.finish() == 0, run.output
    assert json.loads(cli("timing", recording, "--rig", rig, "--json"))["lag"] == pytest.approx(
        LAG, abs=0.001
    )
