"""Who earns H3 and H6, on the designs of 0.1.0 and on today's. All data are synthetic.

python benchmarks/relations.py [AGENT ...]
"""

import argparse
from collections import Counter

import numpy as np

from statespan.analysis.workspace.hypotheses.judging import judge
from statespan.cli.playing import agent_tables
from statespan.experiment.workspace.agents.rankers import Ranker
from statespan.protocols.catalogue import parse_protocol, read_protocol

# The settings with which 0.1.0 wrote these protocols.
CHAINS = {
    "relational-core": {
        "design": {"overlaps": [0.75], "seeds": 50, "first_seed": 14001},
        "world": {"transitions": 1},
        "relational_core": {},
    },
    "synergy": {
        "design": {"overlaps": [0.875], "seeds": 10, "first_seed": 17001},
        "world": {"depth": 4, "transitions": 1, "block": 2, "options": 2},
        "synergy": {},
    },
}
PROTOCOLS = {"H3": "relational-core", "H6": "synergy"}


class RouteCounter(Ranker):
    """Admits the fact with the most routes of two cards to one entity. The kinds of card around it break a tie."""

    def __init__(self, rng):
        super().__init__(rng, 0.0)

    def scores(self, step):
        def worth(fact):
            first = [card for card in step.held if card.subject == fact.object]
            ends = Counter(b.subject for a in first for b in step.held if b.object == a.object and b != a)
            return max(ends.values(), default=0) + 0.1 * len({card.predicate for card in first})

        return np.array([0.0] * len(step.held) + [worth(fact) for fact in step.incoming])


class LoopCounter(RouteCounter):
    """Also counts the paths that go out by one branch and back by the other, wherever they end."""

    def scores(self, step):
        def count(fork):
            ends = [fork]
            for predicate in (step.brief.chain[n] for n in (1, 2, 4, 3)):
                cards = [{f.subject, f.object} for f in step.held if f.predicate == predicate]
                ends = [name for end in ends for names in cards if end in names for name in names - {end}]
            return len(ends)

        paths = [count(fact.object) if step.brief.converges else 0 for fact in step.incoming]
        return super().scores(step) + np.array([0] * len(step.held) + paths)


COUNTERS = [f"{__name__}:{agent.__name__}" for agent in (RouteCounter, LoopCounter)]
AGENTS = {
    "H3": ["reasoner", "spreader", "word-matcher", "role-blind", "nearest", "two-way-spreader", "item-only"],
    "H6": ["reasoner", "spreader", "two-way-spreader", "nearest", "additive", *COUNTERS],
}


def on_chains(name, **design):
    """Return the protocol as 0.1.0 had it, in which every proof is a chain."""
    tables = CHAINS[name] | {"design": CHAINS[name]["design"] | design}
    return parse_protocol({"format": 1, "task": "workspace", **tables}, name)


def accuracies(episodes):
    """Return the share of right answers (H3), or of right updates with all cues (H6), by condition."""
    if "target" in episodes:
        episodes = episodes[episodes.removed == "none"].assign(correct=lambda t: t.chosen == t.target)
    return episodes.groupby("condition").correct.mean().astype(float)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agents", nargs="*", metavar="AGENT", help="Play these in place of the usual ones.")
    agents = parser.parse_args().agents
    for hypothesis, name in PROTOCOLS.items():
        for design, protocol in {"0.1.0": on_chains(name), "built in": read_protocol(name)}.items():
            print(f"\n{hypothesis}, {name}, {design}")
            for agent in agents or AGENTS[hypothesis]:
                episodes, steps = agent_tables(protocol, agent, 1)
                found = judge(hypothesis, episodes, steps, protocol.analysis)
                shares = "  ".join(f"{key} {share:4.0%}" for key, share in accuracies(episodes).items())
                effect = (
                    ""
                    if found.estimate is None
                    else "{:+.2f} [{:+.2f}, {:+.2f}]".format(found.estimate, *found.interval)
                )
                print(f"  {agent.rpartition(':')[2]:<18}{shares}  {effect:<22}{found.verdict}")


if __name__ == "__main__":
    main()
