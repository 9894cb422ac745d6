"""Count the verdicts on the states of small agents with and without memory. All of it is synthetic.

    python benchmarks/agent_states.py [--protocol scene-places] [--participants 120]

Run it from the repository's root, with that on PYTHONPATH: the agents are those of tests/state_agents.py.
"""

import argparse
from dataclasses import replace

import numpy as np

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


def crowd_results(protocol, seed):
    """Return the primary results of each of the crowd's agents on one schedule, as if it had played alone."""
    task = make_task(protocol, seed)
    events, states = play_with_states(task, task.agent(AgentChoice("tests.state_agents:Crowd")))
    whole = state_tests(StateVisit.of(events, states, protocol))[1]

    def alone(layer):
        def part(_, course):
            own = course.times == layer
            return TimeCourse(course.shares[:, own], np.zeros(own.sum()), course.locks[own])

        return replace(whole.with_courses(part), n_layers=1)

    return {kind.__name__: alone(layer) for layer, kind in enumerate(Crowd.kinds)}


def main():
    """Print, for each agent and test, the groups that are `detected`, and the whole pool's dz at each point."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--protocol", default="scene-places")
    parser.add_argument("--participants", type=int, default=120)
    options = parser.parse_args()
    protocol = read_protocol(find_protocol(options.protocol))
    pool = [crowd_results(protocol, seed) for seed in range(options.participants)]
    for name in pool[0]:
        groups = [
            reach_verdicts({str(i): [pool[i][name]] for i in range(start, start + GROUP)}, protocol.analysis)
            for start in range(0, len(pool) - GROUP + 1, GROUP)
        ]
        for test in ("item", "relational"):
            effects = np.array([each[name].effects[test].effect for each in pool])
            dz = effects.mean(axis=0) / effects.std(axis=0, ddof=1).clip(1e-12)
            count = sum(group[test].verdict == "detected" for group in groups)
            print(
                f"{name:12} {test:10} {count}/{len(groups)}  mean {effects.mean(axis=0).round(3)}  dz {dz.round(2)}"
            )


if __name__ == "__main__":
    main()
