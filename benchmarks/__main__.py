"""Print the speed benchmarks, ours beside the peers', with versions and hardware.

Usage: python -m benchmarks [--quick]
"""

import subprocess
import sys
from pathlib import Path

SPEED = (
    "kernel_speed",
    "carryover",
    "scale",
    "trajectories",
    "confirmatory",
    "importing",
    "neural_hour",
    "quality",
)

if __name__ == "__main__":
    for name in SPEED:
        print(f"\n== {name}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(f"{name}.py"), *sys.argv[1:]], check=True)
