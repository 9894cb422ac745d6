"""Time and memory of `statespan analyze` for one person's hour: python benchmarks/neural_hour.py [--quick]

The hour is a localiser and 15 runs of the scene task at 64 channels and 1 kHz, with default settings.
It exits non-zero if a target is missed. Peak memory is read as Linux reports it.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAX_SECONDS, MAX_GIGABYTES = 180, 3
PROTOCOL = """
format = 1
task = "scene"
design.runs = {runs}
localiser.repeats = 8
simulation = {{ eeg_channels = 64, sampling_rate = 1000 }}
"""


def statespan(*arguments):
    """Run a command, and return its wall seconds, CPU seconds and peak gigabytes."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "statespan", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"statespan {arguments[0]} failed")
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="two runs in place of fifteen")
    quick = parser.parse_args().quick
    with tempfile.TemporaryDirectory() as scratch:
        protocol, study = Path(scratch, "hour.toml"), Path(scratch, "study")
        protocol.write_text(PROTOCOL.format(runs=2 if quick else 15), encoding="utf-8")
        statespan("init", study, "--protocol", protocol)
        statespan("simulate", study, "--agent", "reasoner", "--participants", 1, "--eeg", "binding")
        sidecars = [
            json.loads(path.read_text(encoding="utf-8")) for path in study.glob("sub-*/eeg/*_eeg.json")
        ]
        first, again = statespan("analyze", study), statespan("analyze", study)
        results = json.loads((study / "derivatives/statespan/results.json").read_text(encoding="utf-8"))
    print(f"{sum(sidecar['RecordingDuration'] for sidecar in sidecars) / 60:.0f} minutes of synthetic EEG")
    for name, (wall, cpu, gigabytes) in (("first", first), ("repeated", again)):
        print(f"{name:>8}: {wall:5.1f} s wall, {cpu:5.1f} s CPU, {gigabytes:.2f} GB")
    print({test: results["neural"][test]["verdict"] for test in ("item", "relational")})
    return bool(results["neural_details"]["excluded"]) or first[0] > MAX_SECONDS or first[2] > MAX_GIGABYTES


if __name__ == "__main__":
    sys.exit(main())
