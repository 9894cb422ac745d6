"""What a schedule of the workspace task really holds, counted from its worlds."""

from collections import defaultdict
from statistics import mean
from typing import TypedDict

from statespan.experiment.task import Audit
from statespan.protocols.workspace.cells import DEVELOPMENT_SEEDS, PRINCIPAL_REGIMES
from statespan.protocols.workspace.schema import WorkspaceProtocol
from statespan.stimuli.workspace.facts import WORD, write_cards
from statespan.stimuli.workspace.schedule import Episode, Schedule
from statespan.stimuli.workspace.world import World

MATCHED = ("length", "entities", "propositions", "vocabulary", "depth", "distractor_density", "tokens")
LARGEST_MISMATCH = 0.1
# A guess at a person's pace, so that nobody is sat down to a protocol meant for agents.
SECONDS_PER_CHOICE, LONG_VISIT_MINUTES = 15, 120


class Facts(TypedDict):
    """What `check --json` says of a workspace protocol."""

    experiment: str
    runs: int
    episodes: int
    transitions: int
    seeds: list[int]  # the first and the last
    templates: list[str]
    worlds: int
    rejected: int
    rejections: dict[str, int]
    matching: dict[str, dict[str, float]]  # by regime, the mean of each property of a world
    minutes: int


def describe_world(world: World) -> dict[str, float]:
    """Return the properties in which the regimes' worlds should match."""
    facts = list(world.shown(world.turns[-1].time))
    incoming = [fact for turn in world.turns for fact in turn.block]
    question = world.turns[-1].question
    assert question
    text = write_cards(facts)
    return {
        "length": len(world.turns),
        "entities": len({entity for fact in facts for entity in (fact.subject, fact.object)}),
        "propositions": len(facts),
        "vocabulary": len({fact.predicate for fact in facts}),
        "depth": len(question.proof),
        "distractor_density": 1 - len(set(question.proof) & set(facts)) / len(facts),
        "tokens": len(WORD.findall(text)),
        "characters": len(text),
        "link_share": mean(fact.predicate in world.brief.chain for fact in incoming),
        "supersessions": sum(time > world.start_time for time in world.superseded_at.values()),
        "critical_per_block": mean(
            sum(fact.time == turn.time for chain in turn.chains for fact in chain) for turn in world.turns
        ),
    }


def audit_workspace(protocol: WorkspaceProtocol, schedule: Schedule) -> Audit:
    """Count a schedule's worlds, and warn where its regimes differ."""
    by_regime: dict[str, dict[str, World]] = defaultdict(dict)
    for episode in schedule.episodes:
        by_regime[str(episode.labels["regime"])][episode.world.hash] = episode.world
    matching = {}
    for regime in sorted(by_regime, key=lambda name: (name not in PRINCIPAL_REGIMES, name != "stable", name)):
        rows = [describe_world(world) for world in by_regime[regime].values()]
        matching[regime] = {name: round(mean(row[name] for row in rows), 2) for name in rows[0]}
    turns = [turn for episode in schedule.episodes for turn in episode.world.turns]
    choices = len(schedule.episodes) + len(turns) + sum(turn.question is not None for turn in turns)
    always_asked = protocol.adaptive and protocol.adaptive.always_ask
    choices += sum(len(e.world.turns) for e in schedule.episodes if always_asked or e.policy == "commit")
    design = protocol.design
    choices += sum(map(_detours, schedule.episodes))
    facts: Facts = {
        "experiment": protocol.experiment,
        "runs": design.runs,
        "episodes": len(schedule.episodes),
        "transitions": len(turns),
        "seeds": [design.first_seed, design.first_seed + design.seeds - 1],
        "templates": sorted({episode.world.template for episode in schedule.episodes}),
        "worlds": sum(map(len, by_regime.values())),
        "rejected": schedule.rejected.total(),
        "rejections": dict(sorted(schedule.rejected.items())),
        "matching": matching,
        "minutes": round(choices * SECONDS_PER_CHOICE / 60),
    }
    return Audit(dict(facts), _lines(facts), _warnings(facts))


def _detours(episode: Episode) -> int:
    """Return the screens of an interrupting task and of the return, and the most look-ups that a proof needs."""
    world = episode.world
    screens = len(world.aside.turns) + 3 if world.aside else 0  # with its briefing, its query and the return
    if episode.labels.get("condition") == "retrieval":
        screens += (episode.count("depth") + 1) * (len(world.brief.goal) if world.aside else 1)
    return screens


def _lines(facts: Facts) -> list[str]:
    matching = facts["matching"]
    width = 2 + max(7, *map(len, matching))
    table = ["Mean of a world".ljust(20) + "".join(regime.rjust(width) for regime in matching)]
    for name in next(iter(matching.values())):
        table.append(
            name.replace("_", " ").ljust(20) + "".join(f"{m[name]:>{width}g}" for m in matching.values())
        )
    reasons = "".join(f"; {count} because {reason}" for reason, count in facts["rejections"].items())
    too_long = ", so this one is for agents" if facts["minutes"] > LONG_VISIT_MINUTES else ""
    return [
        "{episodes} episodes and {transitions} transitions in {runs} run(s)".format(**facts),
        "Seeds {} to {}; templates: {}".format(*facts["seeds"], ", ".join(facts["templates"])),
        f"The rule engine accepted {facts['worlds']} worlds and rejected {facts['rejected']} drafts{reasons}",
        *table,
        f"Length for a person: {facts['minutes']} minutes at {SECONDS_PER_CHOICE} s a screen{too_long}",
    ]


def _warnings(facts: Facts) -> list[str]:
    principal = [row for regime, row in facts["matching"].items() if regime in PRINCIPAL_REGIMES]
    warnings = []
    for name in MATCHED if principal else ():
        values = [row[name] for row in principal]
        if max(values) - min(values) > LARGEST_MISMATCH * max(values):
            warnings.append(
                f"The regimes differ in {name.replace('_', ' ')}: {min(values):g} to {max(values):g}."
            )
    if facts["seeds"][0] in DEVELOPMENT_SEEDS:
        warnings.append("Seeds below 1000 are for development. Keep them out of a confirmatory study.")
    return warnings
