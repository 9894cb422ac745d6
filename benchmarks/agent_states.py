"""Count the verdicts on the states of small agents with and without memory. All of it is synthetic.

    python -m benchmarks.agent_states [--protocol scene-places] [--groups 20]

Run it from the repository's root: the agents are those of tests/state_agents.py. No two groups share a schedule.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd

from statespan.analysis.inference.courses import TimeCourse
from statespan.analysis.scene.neural.agent_states.participant import state_tests
from statespan.analysis.scene.neural.agent_states.visit import StateVisit
from statespan.analysis.scene.neural.verdicts import reach_verdicts
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.task import make_task
from statespan.experiment.visit.offline import play_with_states
from statespan.protocols.catalogue import find_protocol, read_protocol
from tests.state_agents import Crowd

GROUP = 8
NAMES = [kind.__name__ for kind in Crowd.kinds]
# Agents whose layers are other agents, to try the correction over layers.
LAYERED = {
    "4 layers, no memory": ["Trace", "Reservoirs", "LastAnswer", "Noise"],
    "7 layers, no bindings": ["Items", "Guesser", "Cued", "Trace", "Reservoirs", "LastAnswer", "Noise"],
}


def crowd_results(protocol, seed):
    """Return the primary results of each of the crowd's agents on one schedule."""
    task = make_task(protocol, seed)
    events, states = play_with_states(task, task.agent(AgentChoice("tests.state_agents:Crowd")))
    whole = state_tests(StateVisit.of(events, states, protocol))[1]

    def only(names):
        layers = [NAMES.index(name) for name in names]

        def part(_, course):
            own = np.isin(course.times, layers)
            numbers = np.searchsorted(layers, course.times[own]).astype(float)
            return TimeCourse(course.shares[:, own], numbers, course.locks[own])

        return replace(whole.with_courses(part), n_layers=len(layers))

    return {name: only(names) for name, names in ({name: [name] for name in NAMES} | LAYERED).items()}


def main():
    """Print, for each agent and test, the groups that are `detected`, and the dz of all participants together."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--protocol", default="scene-places")
    parser.add_argument("--groups", type=int, default=20, help=f"of {GROUP} participants")
    options = parser.parse_args()
    protocol = read_protocol(find_protocol(options.protocol))
    pool = [crowd_results(protocol, seed) for seed in range(options.groups * GROUP)]
    table = {}
    for name in pool[0]:
        groups = [
            reach_verdicts({str(i): [pool[i][name]] for i in range(start, start + GROUP)}, protocol.analysis)
            for start in range(0, len(pool), GROUP)
        ]
        table[name] = {}
        for test in groups[0].claims:
            effects = [each[name].effects[test].effect.mean() for each in pool if test in each[name].effects]
            dz = np.mean(effects) / max(np.std(effects, ddof=1), 1e-12) if len(effects) > 1 else np.nan
            count = sum(group[test].verdict == "detected" for group in groups if test in group.claims)
            table[name][test] = f"{count}/{len(groups)}, dz {dz:5.2f}"
    print(f"{options.protocol}, synthetic\n{pd.DataFrame(table).T.to_string()}")


if __name__ == "__main__":
    main()
