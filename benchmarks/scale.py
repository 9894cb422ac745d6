"""How time and memory grow with the size of a study, and how quick the repeated commands are.

Usage: python benchmarks/scale.py [--quick]

Each command runs in a process of its own on one core. Times are CPU seconds, start-up included. Needs Linux.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

SCENE = """
format = 1
task = "scene"
[design]
runs = {runs}
repeats = {repeats}
[simulation]
eeg_channels = 32
sampling_rate = 100
"""


def cost(*arguments):
    """Return the CPU seconds and the peak megabytes of a command."""
    command = [sys.executable, "-m", "statespan", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def study_costs(folder, people, runs, repeats, *signals):
    folder.mkdir()
    (folder / "p.toml").write_text(SCENE.format(runs=runs, repeats=repeats), encoding="utf-8")
    cost("init", folder / "study", "--protocol", folder / "p.toml")
    simulate = cost("simulate", folder / "study", "--agent", "reasoner", "--participants", people, *signals)
    return {"simulate": simulate, "analyze": cost("analyze", folder / "study")}


def compare(label, small, large):
    for command in small:
        (time, memory), (more_time, more_memory) = small[command], large[command]
        print(
            f"{label}, {command}: {time:.1f} s -> {more_time:.1f} s ({more_time / time:.1f}x); "
            f"{memory:.0f} MB -> {more_memory:.0f} MB",
            flush=True,
        )


def main(folder, factor):
    print(f"--help: {min(cost('--help')[0] for _ in range(5)):.2f} s", flush=True)
    eeg = ("--eeg", "binding")
    small = study_costs(folder / "small", 2, 4, 2, *eeg)
    many = study_costs(folder / "people", 2 * factor, 4, 2, *eeg)
    compare(f"{factor}x the people (from 2), EEG", small, many)
    again = cost("analyze", folder / "people" / "study")[0]
    print(
        f"Repeated analyze of {2 * factor} people: {again:.1f} s, {again / many['analyze'][0]:.1%} of the first"
    )
    cost("simulate", folder / "people" / "study", "--agent", "reasoner", "--seed", 2, *eeg)
    print(f"Analyze after adding one person: {cost('analyze', folder / 'people' / 'study')[0]:.1f} s")
    compare(
        f"{factor}x the trials (from 88), EEG", small, study_costs(folder / "trials", 2, 4, 2 * factor, *eeg)
    )
    few, lots = (study_costs(folder / f"episodes{n}", 2, 10, 5 * n) for n in (1, factor))
    compare(f"{factor}x the episodes (from 360), behaviour", few, lots)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), 2 if parser.parse_args().quick else 10)
