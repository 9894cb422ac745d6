"""From a protocol and a participant's seed to the episodes in their order."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import NamedTuple, cast

import numpy as np

from statespan.errors import StateSpanError
from statespan.protocols.base import content_hash
from statespan.protocols.workspace.cells import DEVELOPMENT_SEEDS, Cell, Recipe, families, recipes
from statespan.protocols.workspace.schema import WorkspaceProtocol
from statespan.protocols.workspace.structures import practice_condition
from statespan.stimuli.draws import sample
from statespan.stimuli.workspace.builder import Builder
from statespan.stimuli.workspace.fresh import own_seed, world_seed
from statespan.stimuli.workspace.imposed import ablated_world, matched_world, synergy_world
from statespan.stimuli.workspace.names import Names
from statespan.stimuli.workspace.questions import asked_anew
from statespan.stimuli.workspace.revisions import revised_world
from statespan.stimuli.workspace.streams import interrupted_world, job_world, spell_world, standing_world
from statespan.stimuli.workspace.world import Rejected, World, verify

DRAFTS = 200
RING_TEMPLATE = "relay"  # its second link joins entities of one kind, so it can be reversed
PRACTICE_SEEDS = 2 * 10**9  # beyond any protocol's
PRACTICE_TRANSITIONS = 2


@dataclass(frozen=True)
class Episode:
    """One world in one condition."""

    phase: str
    run: int
    number: int
    world: World
    policy: str
    keep: int | None
    labels: dict[str, object]
    yoked_to: int | None = None  # the episode whose quotas this one gets

    @property
    def seed(self) -> int:
        """The world's seed."""
        return self.count("seed")

    def count(self, label: str) -> int:
        """Return a label that is a whole number."""
        return cast(int, self.labels[label])


@dataclass(frozen=True)
class Schedule:
    """A visit's episodes."""

    episodes: tuple[Episode, ...]
    rejected: Counter[str]  # drafts of worlds, by reason

    @cached_property
    def hash(self) -> str:
        """A hash of the worlds and their conditions, in order."""
        return content_hash([(e.run, e.world.hash, e.policy, e.keep, e.labels) for e in self.episodes])


class Plan(NamedTuple):
    """How to make a world from a builder."""

    make: Callable[..., World]
    arguments: tuple[object, ...] = ()


class Showing(NamedTuple):
    """One place in the schedule, before its world is made."""

    regime: str
    seed: int
    cell: Cell
    sample: int
    naming: int


@lru_cache(maxsize=4096)
def make_world(recipe: Recipe, seed: int, plan: Plan, naming: int = 0) -> tuple[World, tuple[str, ...]]:
    """Return a world that the rule engine accepts, and why each earlier draft was rejected."""
    reversal = plan.arguments[:1] == ("reversal",)
    template = RING_TEMPLATE if reversal else recipe.templates[seed % len(recipe.templates)]
    reasons: list[str] = []
    for draft in range(DRAFTS):
        rng, for_ids, for_names = (np.random.default_rng([seed, draft, n]) for n in (0, 1, 2 + naming))
        try:
            world = plan.make(
                Builder(recipe, template, rng, Names(for_names), Names(for_ids)), *plan.arguments
            )
            verify(world, recipe.depth)
            return world, tuple(reasons)
        except Rejected as reason:
            reasons.append(str(reason))
    raise StateSpanError(
        f"No world can be made from seed {seed}: in {DRAFTS} drafts, {Counter(reasons).most_common(1)[0][0]}. "
        "Choose a calmer regime, or fewer transitions."
    )


def plan_of(protocol: WorkspaceProtocol, regime: str, labels: dict[str, object]) -> Plan:
    """Return how to make the worlds of a regime, in the condition that has these labels."""
    if protocol.relational_core:
        return Plan(matched_world, (labels["condition"], labels["matching"]))
    if protocol.ablation:
        return Plan(ablated_world, (labels["condition"], labels["lag"]))
    if protocol.synergy:
        cues = (labels["cue_a"], labels["cue_b"], labels["cue_c"])
        return Plan(synergy_world, (labels["condition"], cues, labels["removed"]))
    if protocol.volatility:
        return Plan(revised_world)
    if protocol.interruption:
        return Plan(interrupted_world, (protocol.interruption.after, protocol.interruption.length))
    if (own := protocol.known_regimes.get(regime)) and own.spell:
        return Plan(spell_world, (own.spell, own.gradual))
    return Plan(job_world if protocol.horizon else standing_world)


def make_schedule(protocol: WorkspaceProtocol, seed: int) -> Schedule:
    """The protocol's seeds make the worlds. The participant's seed only orders and counterbalances them.

    With `adaptive.fresh_worlds`, both seeds and the condition make each world.
    """
    regimes, showings = recipes(protocol), showings_of(protocol, seed)
    episodes: list[Episode] = []
    rejections, commits = {}, {}
    for number, showing in enumerate(showings):
        recipe, cell = regimes[showing.regime], showing.cell
        plan, drawn_from, named = plan_of(protocol, showing.regime, cell.labels), showing.seed, showing.seed
        if protocol.adaptive and protocol.adaptive.fresh_worlds:
            drawn_from = world_seed(protocol, seed, showing.seed, showing.regime, cell, showing.sample)
            named = own_seed(protocol, seed, showing.seed)
        world, rejections[recipe, drawn_from, plan] = make_world(recipe, drawn_from, plan, showing.naming)
        if recipe.hidden_question and not protocol.ablation:  # whose branches are cut to fit one question
            place = content_hash([drawn_from, showing.regime, vars(cell), showing.sample])
            world = asked_anew(world, np.random.default_rng(int(place, 16)))
        keep = None if cell.overlap is None else protocol.slots(cell.overlap)
        labels = _labels(protocol, showing.regime, recipe, showing.seed, world, keep)
        labels |= {"seed": named, "sample": showing.sample, **cell.labels, **world.labels}
        pair = (showing.regime, showing.seed, showing.sample)
        if cell.policy == "commit":
            commits[pair] = number
        yoked_to = commits[pair] if cell.policy == "yoked" else None
        run = 1 + number * protocol.design.runs // len(showings)
        episodes.append(Episode("main", run, number, world, cell.policy, keep, labels, yoked_to))
    return Schedule(tuple(episodes), Counter(reason for own in rejections.values() for reason in own))


def showings_of(protocol: WorkspaceProtocol, seed: int) -> list[Showing]:
    """Twins come in different passes over the worlds, in an order that rotates with world and participant."""
    design, rng = protocol.design, np.random.default_rng(seed)
    groups = list(enumerate(product(recipes(protocol), families(protocol))))
    size = len(groups[0][1][1])
    showings: list[Showing] = []
    for repeat, turn in product(range(design.samples), range(size if design.twins == "all" else 1)):
        one_pass = []
        for (group, (regime, family)), index in product(groups, range(design.seeds)):
            # With one twin each, a stride keeps a few seeds from meeting only neighbouring conditions.
            which = (turn + index * _stride(size, design.twins) + group + seed) % size
            naming = 1 + (repeat * len(groups) + group) * size + which if design.relabel else 0
            one_pass.append(Showing(regime, design.first_seed + index, family[which], repeat, naming))
        showings += sample(rng, one_pass)
    return _commit_before_yoked(showings)


def _stride(size: int, twins: str) -> int:
    if twins == "all" or size <= 8:
        return 1
    return next(step for step in range(size // 7, size) if np.gcd(step, size) == 1)


def _commit_before_yoked(showings: list[Showing]) -> list[Showing]:
    places = {(s.regime, s.seed, s.sample, s.cell.policy): place for place, s in enumerate(showings)}
    for (*pair, policy), yoked in places.items():
        if policy == "yoked" and (commit := places[(*pair, "commit")]) > yoked:  # type: ignore[index]
            showings[yoked], showings[commit] = showings[commit], showings[yoked]
    return showings


def _labels(
    protocol: WorkspaceProtocol, regime: str, recipe: Recipe, seed: int, world: World, keep: int | None
) -> dict[str, object]:
    return {
        "seed": seed,
        "development": int(seed in DEVELOPMENT_SEEDS),
        "template": world.template,
        "experiment": protocol.experiment,
        "regime": regime,
        "overlap": None if keep is None else round(keep / recipe.capacity, 4),
        "capacity": recipe.capacity,
        "depth": recipe.depth,
        "chains": recipe.chains,
        "n_options": recipe.n_options,
        "volatility": recipe.volatility,
        "horizon": recipe.horizon,
    }


def practice_episode(protocol: WorkspaceProtocol, level: int, number: int) -> Episode:
    """Return a short episode that can be won, in which `level` critical facts change at each transition."""
    first = next(iter(recipes(protocol).values()))
    recipe = replace(
        first,
        transitions=PRACTICE_TRANSITIONS,
        block=max(first.block, first.depth + 1),
        replaced=(level,),
        period=None,
        invalidation=None,
        horizon=None,
        query_every=None,
    )
    keep = recipe.capacity - min(level + 1, recipe.capacity - recipe.chains * recipe.depth + level)
    plan = Plan(standing_world)
    if condition := practice_condition(protocol, number):  # a proof of another shape is practised as it comes
        recipe, plan = first, plan_of(protocol, "practice", condition)
        keep = min(max(protocol.slots(max(protocol.design.overlaps)), first.depth), first.capacity - 1)
    world, _ = make_world(recipe, PRACTICE_SEEDS + number, plan)
    labels = _labels(protocol, "practice", recipe, PRACTICE_SEEDS + number, world, keep)
    return Episode("practice", 0, number, world, "fixed", keep, labels)
