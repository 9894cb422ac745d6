"""Do networks learn the scene task, does the analysis find their memory, and do lesions agree with it?

    python benchmarks/networks.py [--participants 8] [--keep FOLDER] [--figure FILE]

Each kind of network gets a study of `scene-places`, through the commands that a user gives. All play the same
schedules, as does the rule agent `item-only`. All data are synthetic.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from statespan.analysis.inference.effect_sizes import Estimate
from statespan.analysis.inference.sign_flips import sign_flip_p
from statespan.analysis.scene.lesions.output import lesion_figure
from statespan.dataset.study.folder import Study
from statespan.dataset.study.runs import find_runs

NETWORKS = {
    "default": "network",
    "queries": "network:targets=queries",
    "control": "network:control=item-only",
    "guesser": "network:control=guesser",
}


def statespan(*arguments):
    """Run a command, say how long it took, and return what it printed."""
    before, command = os.times(), [sys.executable, "-m", "statespan", *map(str, arguments)]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout
    *_, user, system, wall = (now - then for now, then in zip(os.times(), before, strict=True))
    print(f"{arguments[0]} took {wall:.0f} s, and {user + system:.0f} s of CPU time", flush=True)
    return printed


def simulated(folder, agent, participants):
    print(f"\n== {agent}", flush=True)
    if not folder.exists():
        statespan("init", folder, "--protocol", "scene-places")
    study = Study.open(folder)
    if len(study.journal_paths()) < participants:
        statespan("simulate", folder, "--agent", agent, "--participants", participants)
    return study


def accuracies(study):
    """Return each seed's share of right answers, to queries within an episode and at its end."""
    events = pd.concat(run.read_events().assign(seed=run.provenance.header.seed) for run in find_runs(study))
    answers = events[events.trial_type == "response"]
    kinds = {"Retained bindings": answers[answers.query_age > 0], "All queries": answers}
    scores = pd.DataFrame({kind: rows.groupby("seed").correct.mean() for kind, rows in kinds.items()})
    for kind, each in scores.items():
        print(f"{kind}: {percent(each)}; {each.min():.1%} to {each.max():.1%} over participants")
    return scores


def print_gains(scores, rule):
    for kind, gain in (scores - rule).items():
        print(f"{kind}, less the rule agent's: {percent(gain)}, p = {sign_flip_p(gain.to_numpy()):.3f}")


def percent(values):
    found = Estimate.of(values.to_numpy(float))
    return "{:.1%} [{:.1%}, {:.1%}]".format(found.estimate, *found.interval)


def print_verdicts(study, agent):
    statespan("analyze", study.root)
    verdicts = json.loads((study.derivatives / "results.json").read_text(encoding="utf-8"))["neural_by_agent"]
    for test in ("item", "relational"):
        found = verdicts[agent][test]
        print(f"{test}: {found['verdict']}, p = {found['p']:.3f}, dz = {found['dz']:.2f}")
    for way, found in verdicts[agent]["relational"]["ways"].items():
        print(f"  {way}: {found['estimate']:.2f} SD, dz = {found['dz']:.2f}")


def measure(folder, participants, figure):
    rule = accuracies(simulated(folder / "item-only", "item-only", participants))
    for name, agent in NETWORKS.items():
        study = simulated(folder / name, agent, participants)
        print_gains(accuracies(study), rule)
        print_verdicts(study, agent)
        print(statespan("lesion", study.root))
        if figure and name == "default":
            trials = pd.read_csv(study.derivatives / "lesions" / "lesions.tsv", sep="\t")
            lesion_figure(trials).savefig(figure, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--participants", type=int, default=8, help="at least 2")
    parser.add_argument("--keep", type=Path, help="a folder for the studies, from which a second run goes on")
    parser.add_argument("--figure", type=Path, help="where to draw the lesions of the default network")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        measure(given.keep or Path(scratch), given.participants, given.figure)
