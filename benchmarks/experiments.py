"""Each experiment, with an agent that has the capacity it tests and one that lacks it. All data are synthetic.

python benchmarks/experiments.py [--quick]

Effects are a value a seed, with a 95% t interval. They check the designs; `statespan analyze` gives verdicts.
"""

import argparse
from itertools import product

import pandas as pd
from scipy import stats

from statespan.analysis.workspace.hypotheses.comparisons import at_best_overlap
from statespan.analysis.workspace.hypotheses.joint_selection import by_cues_removed, model_losses
from statespan.cli.playing import agent_tables
from statespan.protocols.catalogue import read_protocol
from statespan.protocols.statistics import StatisticsSettings

QUICK_SEEDS = 6  # the fewest from which seeds are held out


def interval(by_seed):
    half = stats.t.ppf(0.975, len(by_seed) - 1) * by_seed.sem()
    return by_seed.mean(), by_seed.mean() - half, by_seed.mean() + half


def difference(table, measure, first, second, by="condition"):
    means = table.pivot_table(measure, "seed", by)
    return means[first] - means[second]


def relational_effects(episodes, steps):
    return {
        f"{measure}, {matching} matched": difference(own, measure, "preserved", "item-matched")
        for (matching, own), measure in product(episodes.groupby("matching"), ("correct", "proof_valid"))
    }


def ablation_effects(episodes, steps):
    return {m: difference(episodes, m, "noncritical", "critical") for m in ("correct", "proof_valid")}


def synergy_effects(episodes, steps):
    """Equation 13 on the full configurations, and whether removing cue A costs more when B is there."""
    hits = by_cues_removed(episodes.assign(player="", person=False))
    losses = model_losses(hits[hits.removed == "none"], StatisticsSettings())
    with_b, without_b = (
        difference(hits, "hit", *pair, by="removed") for pair in (("none", "a"), ("b", "ab"))
    )
    return {
        "nats gained": difference(losses, "loss", "additive", "joint"),
        "cue by context": with_b - without_b,
    }


CONTRASTS = {
    "H3": ("relational-core", relational_effects, "item-only"),
    "H5": ("ablation", ablation_effects, "guesser"),
    "H6": ("synergy", synergy_effects, "additive"),
}


def play(name, agent, quick):
    protocol = read_protocol(name)
    if quick:
        protocol = protocol.model_copy(
            update={"design": protocol.design.model_copy(update={"seeds": QUICK_SEEDS})}
        )
    return agent_tables(protocol, agent, 1, name)


def report(label, by_seed):
    print("  {:<48}{:6.2f} [{:5.2f}, {:5.2f}]".format(label, *interval(by_seed)))


def percent(episodes, rows, columns):
    return (100 * episodes.pivot_table("proof_valid_share", rows, columns)).round().to_string()


def report_controls(quick):
    costs = ["retrievals", "retrieved_tokens"]
    for name, measures in {
        "interruption": ["recovered", "recovery_latency", "reinstatement_similarity", *costs],
        "controls": ["carried_tokens", *costs],
    }.items():
        episodes = at_best_overlap(play(name, "reasoner", quick)[0])
        means = episodes.groupby("condition")[["correct", "proof_valid", *measures]].mean()
        print(f"\n{name}, reasoner\n{means.round(2).to_string()}")
    print("\nsummary-ablation, reasoner")
    for memory, own in play("summary-ablation", "reasoner", quick)[0].groupby("memory"):
        report(f"{memory}: correct", difference(own, "correct", "noncritical", "critical"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help=f"{QUICK_SEEDS} seeds")
    quick = parser.parse_args().quick
    for hypothesis, (name, effects, control) in CONTRASTS.items():
        for agent in ("reasoner", control):
            print(f"\n{hypothesis}, {name}, {agent}")
            for label, by_seed in effects(*play(name, agent, quick)).items():
                report(label, by_seed)
    for name in ("horizon-surface", "distractor"):
        episodes = pd.concat(play(name, agent, quick)[0] for agent in ("oracle", "reasoner", "random"))
        print(f"\n{name}: proof-valid (%)\n{percent(episodes, ['agent', 'regime'], 'overlap')}")
    report_controls(quick)


if __name__ == "__main__":
    main()
