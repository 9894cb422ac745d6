"""Does a network that grew up in a volatile world hold bindings for less long than one from a stable world?

    python benchmarks/learned_half_life.py [--pairs 8] [--seed 0] [--keep FOLDER] [--figure FILE]

The two worlds have the overlap cells of the contexts `stable` and `volatile` of `scene-places-context`. The two
networks of a pair start from the same weights, and are tested on the same schedule of `scene-places`, so that only
their past differs. The planned measure is the share of the relational `memory` curve that is left after a
transition, which every network has, whether or not its curve falls enough for a half-life. The same share of what
a network would answer is given beside it, and needs no estimator. All data are synthetic.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from statespan.analysis.inference.effect_sizes import Estimate
from statespan.analysis.inference.sign_flips import sign_flip_p
from statespan.analysis.report.style import new_figure
from statespan.analysis.scene.neural.agent_states.participant import analyse_states
from statespan.analysis.scene.neural.charts import UNIT, draw_points, mean_table
from statespan.analysis.scene.neural.half_life import by_lag, fit_retention, group_half_life
from statespan.analysis.scene.side_by_side.players import declared, measured
from statespan.experiment.scene.agent_responder import AgentResponder
from statespan.experiment.scene.network.agent import NetworkAgent
from statespan.experiment.scene.network.recipe import Recipe
from statespan.experiment.scene.network.training import train
from statespan.experiment.task import make_task
from statespan.experiment.visit.offline import play_with_states
from statespan.protocols.catalogue import read_protocol

WORLDS = {"stable": "#0072B2", "volatile": "#D55E00"}
MEASURES = {"states": UNIT, "answers": "share that it would name"}


def world(name):
    """Return `scene-places` with the cells of one context, and the embedded ones that all contexts share."""
    places, contexts = read_protocol("scene-places"), read_protocol("scene-places-context")
    (context,) = (each for each in contexts.contexts if each.name == name)
    design = {"cells": contexts.design.cells + context.cells, "repeats": contexts.design.repeats}
    return places.model_copy(update={"design": places.design.model_copy(update=design)})


def memory_curves(name, seed, folder):
    """Train a network in one world, and return its memory by age on `scene-places`, by both measures."""
    network = train(Recipe.of(world(name), seed), folder and folder / f"{name}-{seed}.safetensors")
    task = make_task(read_protocol("scene-places"), seed)
    main = [episode for episode in task.episodes if episode.phase == "main"]
    events, states = play_with_states(task, AgentResponder(NetworkAgent(network, seed)), main)
    found = {
        "states": measured(events, analyse_states(events, states, task.protocol).result.description),
        "answers": declared(events, task.protocol.design.n_items),
    }
    print(f"{name} {seed}: {found['answers'].answers.success.mean():.0%} correct", flush=True)
    return pd.concat(
        each.memory.assign(measure=measure, world=name, participant_id=seed)
        for measure, each in found.items()
    )


def retentions(curves):
    values, errors = (table.to_numpy() for table in by_lag(curves))
    return np.array([fit_retention(*each)[0] for each in zip(values, errors, strict=True)])


def shown(values):
    found = Estimate.of(values)
    return "{:.3f} ({:.3f} to {:.3f})".format(found.estimate, *found.interval)


def report(curves):
    for measure, own in curves.groupby("measure", sort=False):
        print(f"\nIn the {measure} (synthetic): share left after a transition, and half-life in transitions")
        left = {name: retentions(each) for name, each in own.groupby("world")}
        for name, each in own.groupby("world"):
            by_age = each.groupby("lag").value.mean().round(2).tolist()
            print(f"  {name:9} {shown(left[name])}; {group_half_life(each)}; by age {by_age}")
        longer = left["stable"] - left["volatile"]
        print(
            f"  stable - volatile {shown(longer)}, above zero in {(longer > 0).sum()} of {len(longer)} pairs, "
            f"two-sided p = {sign_flip_p(longer):.3f}"
        )


def draw(curves, path):
    figure, axes = new_figure(1, len(MEASURES))
    for panel, (measure, unit) in zip(axes, MEASURES.items(), strict=True):
        for name, own in curves[curves.measure == measure].groupby("world"):
            draw_points(panel, mean_table(own, ["lag"]), "lag", f"trained in a {name} world", WORLDS[name])
        panel.set(title=f"In the {measure} (synthetic)", xlabel="transitions since shown", ylabel=unit)
        panel.set_xticks(curves.lag.unique())
        panel.set_ylim(bottom=0)
    axes[0].legend()
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pairs", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0, help="that of the first pair")
    parser.add_argument("--keep", type=Path, help="a folder for the weights, from which a second run goes on")
    parser.add_argument("--figure", type=Path, help="where to draw the curves")
    given = parser.parse_args()
    seeds = range(given.seed, given.seed + given.pairs)
    table = pd.concat(memory_curves(name, seed, given.keep) for seed in seeds for name in WORLDS)
    report(table)
    if given.figure:
        draw(table, given.figure)
