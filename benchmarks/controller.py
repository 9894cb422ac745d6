"""Fit equation 11 with the paper's signs and with free ones, and find the best fixed overlap, on development seeds.

python benchmarks/controller.py [--quick]
"""

import argparse
import inspect

import numpy as np
from scipy.optimize import differential_evolution

from statespan.analysis.workspace.ceiling import deciding_regimes, find_ceiling, regimes_with_room, setting_of
from statespan.experiment.workspace.agents.adaptive import Adaptive, Controller
from statespan.experiment.workspace.harness import next_workspace
from statespan.protocols.catalogue import read_protocol
from statespan.stimuli.workspace.schedule import make_world
from statespan.stimuli.workspace.spells import change_of, forecast_of
from statespan.stimuli.workspace.views import Commit, Step

WEIGHTS = ("b0", "bh", "bv", "bq", "bg", "bu")
LARGEST_WEIGHT = 4
PROTOCOL = read_protocol("adaptive")
SETTINGS = {regime: setting_of(PROTOCOL, regime) for regime in PROTOCOL.design.regimes}


def accuracy(agent, regimes, seeds, keep=None):
    """Return the share of queries whose proof is held. These agents cite any proof that they hold."""
    scores, capacity = [], PROTOCOL.harness.capacity
    for recipe, plan, options, cued in map(SETTINGS.get, regimes):
        for world, _ in (make_world(recipe, seed, plan) for seed in seeds):
            held = world.start
            for turn in world.turns:
                cue = forecast_of(change_of(turn), recipe.replaced) if cued else None
                quota = keep or agent.commit(Commit(world.brief, turn.time, held, capacity, options, cue))
                step = Step(world.brief, turn.time, held, turn.block, capacity, quota)
                held = next_workspace(step, agent.rank(step), {})
                if turn.question:
                    scores.append(set(turn.question.proof) <= set(held))
    return float(np.mean(scores))


def controller(weights):
    return Controller(np.random.default_rng(0), **weights)


def fit(least, seeds, generations, population, start=None):
    """Return the best weights in the regimes with room. All but b0 are at least `least`."""
    regimes = regimes_with_room(PROTOCOL)

    def named(values):
        return dict(zip(WEIGHTS, values.round(2).tolist(), strict=True))

    bounds = [(-LARGEST_WEIGHT, LARGEST_WEIGHT)] + [(least, LARGEST_WEIGHT)] * (len(WEIGHTS) - 1)
    best = differential_evolution(
        lambda values: -accuracy(controller(named(values)), regimes, seeds),
        bounds,
        maxiter=generations,
        popsize=population,
        tol=0,
        polish=False,
        rng=0,
        x0=start and list(start.values()),
    )
    return named(best.x)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a token search, which reproduces nothing")
    quick = parser.parse_args().quick
    search, further = (
        ((range(1, 2), 1, 1), range(101, 103)) if quick else ((range(1, 51), 30, 5), range(101, 301))
    )
    signed = fit(0, *search)
    # The free search starts from there, so that it cannot do worse for want of searching.
    fits = {"the paper's signs": signed, "free signs": fit(-LARGEST_WEIGHT, *search, signed)}
    for name, weights in fits.items():
        reversed_ = [weight for weight in WEIGHTS[1:] if weights[weight] < 0]
        print(f"With {name}: {weights}. Reversed: {', '.join(reversed_) or 'none'}.")
    agents = {name: controller(weights) for name, weights in fits.items()}
    agents["0.1.0's weights"] = Adaptive(np.random.default_rng(0))
    print(f"Proof held on seeds {further[0]} to {further[-1]}, which no fit has seen:")
    fixed = {}
    for regime, setting in SETTINGS.items():
        fixed[regime] = {keep: accuracy(controller({}), [regime], further, keep) for keep in setting.options}
        scores = {name: accuracy(agent, [regime], further) for name, agent in agents.items()}
        scores |= {f"keep {keep}": share for keep, share in fixed[regime].items()}
        print(f"  {regime}:", ", ".join(f"{name} {share:.0%}" for name, share in scores.items()))
        print(f"    {find_ceiling(setting)}")
    deciding = deciding_regimes(PROTOCOL)
    best = max(fixed[deciding[0]], key=lambda keep: sum(fixed[regime][keep] for regime in deciding))
    shipped = {name: inspect.signature(Controller).parameters[name].default for name in WEIGHTS}
    same = (signed, best) == (shipped, PROTOCOL.slots(PROTOCOL.adaptive.best_fixed))
    print(f"Best fixed quota: {best}. The shipped values are {'the same' if same else 'different'}.")
    return int(not same and not quick)


if __name__ == "__main__":
    raise SystemExit(main())
