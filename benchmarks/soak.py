"""Record 306 channels at 2 kHz for an hour, and count what is lost. The file takes 9 GB.

Usage: python benchmarks/soak.py [--minutes 60] [--quick]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import pyxdf

from statespan.hardware.acquisition import Acquisition
from statespan.hardware.child import Child
from statespan.hardware.lsl import open_lsl
from statespan.hardware.markers import MarkerOutputs
from statespan.protocols.markers import Marker
from statespan.protocols.rig import DESK, RecordingSettings, Stream

CHANNELS, RATE, WRAP = 306, 2000, 2**24  # a float32 counts exactly up to WRAP
MARKER_INTERVAL = 0.25


def count_aloud(link, name):
    """Stream each sample's own number on every channel."""
    lsl = open_lsl(DESK.network)
    outlet = lsl.StreamOutlet(lsl.StreamInfo(name, "MEG", CHANNELS, RATE, "float32", name), max_buffered=30)
    start, sent = lsl.local_clock(), 0
    link.ready()
    while not link.stopping(0.02):
        due = int((lsl.local_clock() - start) * RATE)
        numbers = (np.arange(sent, due) % WRAP).astype(np.float32)
        outlet.push_chunk(np.repeat(numbers[:, None], CHANNELS, axis=1), start + (due - 1) / RATE)
        sent = due


def soak(seconds, folder):
    path, name = folder / "soak.xdf", f"counter {time.time_ns()}"
    source = Child("source", count_aloud, name)
    source.wait_until_ready()
    markers = MarkerOutputs(DESK, f"markers of {name}")
    acquisition = Acquisition(
        RecordingSettings(streams=(Stream(name=name),)), DESK.network, markers, lambda: path
    )
    acquisition.start()
    recorder = psutil.Process(acquisition.process_ids()["recorder"])
    memory, times = [], []
    while not times or times[-1] - times[0] < seconds:
        times.append(markers.clock())
        markers.prepare(Marker("soak", len(times) - 1, "flash", 64))(times[-1])
        memory.append(recorder.memory_info().rss / 1e6)
        time.sleep(MARKER_INTERVAL)
    time.sleep(1)
    cpu = sum(recorder.cpu_times()[:2])
    acquisition.stop()
    source.stop()
    fifths = [float(np.median(part)) for part in np.array_split(memory, 5)]
    return verify(path, times) | {
        "recorder MB by fifth": np.round(fifths, 1).tolist(),
        "recorder CPU": cpu / seconds,
    }


def verify(path, marker_times):
    def first_and_spread(values, stamps, header, stream_id):
        if isinstance(values, np.ndarray):
            values = np.vstack([values[:, 0], np.ptp(values, axis=1)]).T
        return values, stamps, header

    (signal, markers), _ = pyxdf.load_xdf(path, on_chunk=first_and_spread, dejitter_timestamps=False)
    numbers, spread = signal["time_series"].T
    indices = [Marker.decode(text).index for (text,) in markers["time_series"]]
    stamps = signal["time_stamps"]
    return {
        "samples": len(numbers),
        "samples lost or doubled": int(np.count_nonzero(np.diff(numbers) % WRAP != 1)),
        "samples corrupted": int(np.count_nonzero(spread)),
        "covers every marker": bool(stamps[0] < marker_times[0] + 0.05 and stamps[-1] > marker_times[-1]),
        "markers": len(marker_times),
        "markers all there, in order": indices == list(range(len(marker_times))),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for label, figure in soak(5 if options.quick else 60 * options.minutes, Path(scratch)).items():
            print(f"{label}: {figure}")
