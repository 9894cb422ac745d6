"""The power that `statespan power` predicts, beside the detection rate of independent simulations.

    python benchmarks/power.py [--quick] [--only neural|agent|people] [--keep FOLDER]

A prediction comes from a pilot. The independent studies share no person or seed with it, and nothing with the
model that `power` fits: they are continuous EEG through the neural pipeline, or agents playing the task, judged
by the real verdicts. Pilots are large, so that the model is measured and not a pilot's luck. Sizes are those
whose predicted power is nearest to 35, 60 and 90%. The exit status is 1 if a gap is over 10 points.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from scipy import stats
from synthetic_visits import recorded_runs

from statespan.analysis.cache import code_hash
from statespan.analysis.planning.power.courses import course_estimate
from statespan.analysis.planning.power.curves import Curve
from statespan.analysis.planning.power.neural import neural_targets
from statespan.analysis.planning.power.search import Search, find_curves
from statespan.analysis.planning.power.targets import scenarios
from statespan.analysis.planning.power.workspace import Pilot, workspace_target
from statespan.analysis.planning.power.workspace_cells import resized
from statespan.analysis.scene.neural.in_memory import analyse_runs
from statespan.analysis.scene.neural.results import VisitResult, gather
from statespan.analysis.scene.neural.verdicts import reach_verdicts
from statespan.analysis.typed_cache import cached_result
from statespan.analysis.workspace.hypotheses.judging import judge
from statespan.analysis.workspace.tables import workspace_tables
from statespan.cli.playing import agent_episodes
from statespan.experiment.visit.offline import play_in_memory
from statespan.experiment.workspace.agents.rankers import Reasoner
from statespan.experiment.workspace.responder import AgentResponder
from statespan.protocols.catalogue import read_protocol
from statespan.protocols.scene.schema import SceneProtocol
from statespan.tasks.workspace import WorkspaceTask
from statespan.workers import Workers

MIDDLE = (0.35, 0.6, 0.9)
STUDIES = 1000  # for a predicted curve
AMPLITUDE, SIGMA = 0.48, 0.45  # weak enough that small studies are neither hopeless nor certain


def predicted(target, scale, trials=None, stated=None):
    """Return the curve that the command draws for the pilot's corrected effect, or for a stated one."""
    population, start = scenarios(target, stated)[0].population, Curve(target.fewest, 60, target.ceiling)
    search = Search(population, trials or target.trials[0], start, max(round(STUDIES * scale), 20), (0, 0))
    return find_curves([search], 0.9, Workers())[0]


def middle_sizes(curve):
    return sorted({int(curve.grid[abs(curve.band[0] - power).argmin()]) for power in MIDDLE})


def row(case, size, curve, detected, judged=True):
    power, found = 100 * curve.at(size)[0], 100 * np.mean(detected)
    print(
        f"{case:<44}{size:>5}{power:>11.0f}{found:>10.0f}{power - found:>+6.0f}{len(detected):>9}", flush=True
    )
    return [f"{case} at {size}"] * bool(judged and abs(power - found) > 10)


def scene_protocol(runs):
    content = read_protocol("scene-short").model_dump()
    content["design"] |= {"runs": runs, "repeats": 1}
    content["simulation"] |= {"amplitude": AMPLITUDE}
    return SceneProtocol.model_validate(content)


def recorded_person(protocol, seed):
    return analyse_runs(
        [(run.number, run.raw, run.events) for run in recorded_runs(protocol, "binding", seed)], protocol
    )


def recorded_people(protocol, first, count, folder):
    return {
        str(seed): [
            cached_result(
                folder, str(seed), code_hash(), VisitResult, lambda seed=seed: recorded_person(protocol, seed)
            )
        ]
        for seed in range(first, first + count)
    }


def neural_detections(pool, test, size, settings, count):
    """No study has a person twice. Studies share people, so the pool's size limits the rate's precision."""
    rng, names = np.random.default_rng(size), np.array(list(pool))
    own = {
        name: [replace(visit, effects={test: visit.effects[test]}, visible={})]
        for name, (visit,) in pool.items()
    }
    studies = ({name: own[name] for name in rng.choice(names, size, replace=False)} for _ in range(count))
    return [reach_verdicts(study, settings)[test].verdict == "detected" for study in studies]


def neural(scale, folder):
    protocol, missed = scene_protocol(runs=3), []
    pilot = recorded_people(protocol, 10_000, max(round(300 * scale), 12), folder)
    pool = recorded_people(protocol, 20_000, max(round(280 * scale), 60), folder)
    episodes, count = len(gather(pilot, "item").episodes[0]), round(1000 * scale)
    small = neural_targets("", protocol, dict(list(pilot.items())[:12]), episodes)
    targets = list(neural_targets("", protocol, pilot, episodes))
    for target, of_twelve in zip(targets, small, strict=True):
        test = target.name
        d = course_estimate("", gather(pool, test), False).value
        curve, stated = predicted(target, 2 * scale), predicted(of_twelve, 2 * scale, stated=d)
        for size in middle_sizes(curve):
            detected = neural_detections(pool, test, size, protocol.analysis, count)
            missed += row(f"{test}, pilot of {len(pilot)}", size, curve, detected)
            missed += row(f"{test}, pilot of 12 with the true d stated", size, stated, detected)
    longer = recorded_people(scene_protocol(runs=6), 30_000, max(round(60 * scale), 12), folder)
    halved = neural_targets("", protocol, longer, 2 * episodes)
    for target, of_longer in zip(targets, halved, strict=True):
        detected = neural_detections(pool, target.name, 10, protocol.analysis, count)
        curve = predicted(of_longer, scale, trials=episodes)
        row(f"{target.name}, half the trials (not judged)", 10, curve, detected, judged=False)
        detected = neural_detections(longer, target.name, 6, protocol.analysis, count)
        curve = predicted(target, scale, trials=2 * episodes)
        row(f"{target.name}, twice the trials (not judged)", 6, curve, detected, judged=False)
    return missed


def played(protocol, seed, sigma, agent):
    task = WorkspaceTask(protocol, seed)
    player = Reasoner(np.random.default_rng([protocol.design.first_seed, seed]), sigma)
    episodes = workspace_tables(play_in_memory(task, AgentResponder(player)))[0]
    return episodes.assign(agent=agent, participant_id=f"sub-{seed}")


def h2_target(protocol, group, episodes):
    return workspace_target("H2", "", protocol, Pilot(group, episodes, pd.DataFrame()), 1, agent_episodes)


def supported(episodes, random, protocol):
    return judge("H2", episodes, pd.DataFrame(), protocol.analysis, {"random": random}).verdict == "supported"


def agent(scale, folder):
    protocol = resized(
        read_protocol("workspace"), twins="all", relabel=False, runs=1, regimes=("stable", "volatile")
    )
    n_pilot = n_pool = max(round(3000 * scale), 60)  # with 1,000, their luck alone moves a gap by 3 points
    pilot = played(resized(protocol, seeds=n_pilot, first_seed=110_000), 1, SIGMA, "noisy")
    curve = predicted(h2_target(protocol, "noisy", pilot), scale)
    others = resized(protocol, seeds=n_pool, first_seed=210_000)
    pool, random = played(others, 1, SIGMA, "noisy"), agent_episodes(others, "random", 1)
    missed, rng = [], np.random.default_rng(0)
    for size in middle_sizes(curve):
        draws = [rng.choice(pool.seed.unique(), size, replace=False) for _ in range(round(600 * scale))]
        detected = [supported(pool[pool.seed.isin(s)], random[random.seed.isin(s)], protocol) for s in draws]
        missed += row(f"H2, an agent's pilot of {n_pilot} seeds", size, curve, detected)
    return missed


def cohort(protocol, scores):
    """Reasoners who differ in their noise, by these z scores, stand in for people, in the protocol's Latin square."""
    sigmas = SIGMA * np.exp(0.25 * scores)
    return pd.concat(
        [played(protocol, n, sigma, "human") for n, sigma in enumerate(sigmas)], ignore_index=True
    )


def people(scale, folder):
    protocol = resized(read_protocol("workspace"), relabel=False)
    n_pilot = max(round(96 * scale), 9)
    # Even quantiles are the population in small. The luck of 48 people drawn by lot moved the power by 5 points.
    typical = stats.norm.ppf((np.arange(n_pilot) + 0.5) / n_pilot)
    pilot = cohort(resized(protocol, seeds=n_pilot, first_seed=300_000), typical)
    curve = predicted(h2_target(protocol, "human", pilot), scale)
    size, detected = int(curve.grid[abs(curve.band[0] - MIDDLE[1]).argmin()]), []
    for study in range(round(400 * scale)):
        own = resized(protocol, first_seed=400_000 + 100 * study)
        drawn = np.random.default_rng(own.design.first_seed).standard_normal(size)
        detected.append(
            supported(cohort(own, drawn), agent_episodes(resized(own, twins="all"), "random", 1), own)
        )
    return row(f"H2, a pilot of {n_pilot} people and seeds", size, curve, detected)


def main():
    cases = {case.__name__: case for case in (agent, neural, people)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--quick", action="store_true", help="tiny pilots and pools: shows that it runs")
    parser.add_argument("--only", choices=cases)
    parser.add_argument("--keep", type=Path, help="a folder for each recorded person's results")
    options = parser.parse_args()
    mne.set_log_level("ERROR")
    print(f"{'Synthetic studies':<44}{'size':>5}{'predicted':>11}{'detected':>10}{'gap':>6}{'studies':>9}")
    missed = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in [options.only] if options.only else cases:
            missed += cases[name](0.05 if options.quick else 1, options.keep or Path(scratch))
    print(f"{time.process_time() / 60:.1f} CPU-minutes. Over 10 points: {'; '.join(missed) or 'none'}.")
    return bool(missed) and not options.quick


if __name__ == "__main__":
    sys.exit(main())
