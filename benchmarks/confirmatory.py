"""How long the paper's confirmatory design takes to analyse: python benchmarks/confirmatory.py [--quick]

Four agents play 1,200 trajectories each. None is the oracle or `random`, so both baselines have to be replayed,
and nothing is cached. It exits non-zero if, at full size, the analysis takes over two minutes of CPU time.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

AGENTS = ("reasoner", "reasoner:sigma=0.4", "reasoner:sigma=0.6", "recency")
LIMIT = 120  # seconds


def statespan(*arguments):
    """Return the wall and the CPU seconds of a command. Windows does not report a child's CPU time."""
    before, start = os.times(), time.perf_counter()
    subprocess.run([sys.executable, "-m", "statespan", *map(str, arguments)], check=True, capture_output=True)
    after, wall = os.times(), time.perf_counter() - start
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return wall, cpu or wall


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study")
        statespan("init", study, "--protocol", "workspace-smoke" if quick else "workspace-confirmatory")
        for agent in AGENTS:
            statespan("simulate", study, "--agent", agent)
        wall, cpu = statespan("analyze", study)
        results = json.loads((study / "derivatives/statespan/results.json").read_text(encoding="utf-8"))
    for agent, verdicts in results["hypotheses"].items():
        print(f"{agent} (synthetic), H2 {verdicts['H2']['verdict']}: {verdicts['H2']['reason']}")
    episodes = sum(visit["episodes"] for visit in results["visits"])
    print(
        f"{episodes:,} trajectories analysed in one process: {cpu:.0f} s of CPU time, {wall:.0f} s of wall time"
    )
    return not quick and cpu > LIMIT


if __name__ == "__main__":
    sys.exit(int(main()))
