"""Worlds that unfold: a standing goal whose chains change, a stream of jobs, and an interrupted problem."""

import math
from collections.abc import Sequence
from dataclasses import replace

from statespan.protocols.workspace.cells import Recipe
from statespan.stimuli.draws import pick
from statespan.stimuli.workspace.builder import Builder
from statespan.stimuli.workspace.facts import Fact
from statespan.stimuli.workspace.questions import open_turn
from statespan.stimuli.workspace.spells import spell_changes
from statespan.stimuli.workspace.world import Chain, Turn, World


def standing_world(
    builder: Builder,
    start_time: int = 0,
    times: Sequence[int] = (),
    proof_before: int | None = None,
    changes: Sequence[int] = (),
) -> World:
    """Return a world whose goal stays the same while its facts change, by `changes` or else by the recipe."""
    recipe = builder.recipe
    times = times or range(start_time + 1, start_time + recipe.transitions + 1)
    builder.begin(start_time)
    goal = [chain[0].object for chain in builder.chains]
    start = builder.filled([fact for chain in builder.chains for fact in chain], recipe.capacity, start_time)
    first_period = int(builder.rng.integers(len(recipe.replaced)))
    every = recipe.query_every or len(times)
    asked = {times[-1], *times[every - 1 :: every]}
    # Under a hidden question every chain must need memory, so none may be replaced whole at these times.
    guarded = {t for t in times if recipe.hidden_question and (t in asked or t >= (proof_before or math.inf))}
    early = _brought_forward(recipe) if len(times) > 1 and guarded == {times[-1]} else 0
    turns: list[Turn] = []
    for index, time in enumerate(times):
        if early and time == times[-1]:
            block = _crossing_block(builder, time)
        else:
            extra = early if early and time == times[-2] else 0
            total = _total(builder, index, first_period, changes) + extra
            block = builder.block(time, _replacements(builder, total, recipe.depth - (time in guarded)))
        if time in asked:
            turns.append(_asking(builder, time, block, proof_before or time, builder.chains))
        else:
            turns.append(Turn(time, block, tuple(builder.chains)))
    return builder.world(goal, start, start_time, turns)


def spell_world(builder: Builder, spell: int, gradual: bool) -> World:
    """Return a standing world whose calm and hectic spells end by chance."""
    recipe = builder.recipe
    changes = spell_changes(builder.rng, recipe.replaced, spell, gradual, recipe.transitions)
    return standing_world(builder, changes=changes)


def _asking(
    builder: Builder, time: int, block: tuple[Fact, ...], before: int, among: Sequence[Chain]
) -> Turn:
    """Return a turn that asks about one of these chains. A hidden question rejects the draft if any is unfit."""
    if not builder.recipe.hidden_question:
        return Turn(time, block, tuple(builder.chains), builder.question(before, among))
    possible = [builder.question(before, [chain]) for chain in among]
    return open_turn(builder.rng, time, block, builder.chains, possible)


def _total(builder: Builder, index: int, first_period: int, changes: Sequence[int]) -> int:
    """Return how many critical facts a transition replaces, where the regime counts them."""
    recipe = builder.recipe
    if changes:
        return changes[index]
    if recipe.period:
        return recipe.replaced[(first_period + index // recipe.period) % len(recipe.replaced)]
    return pick(builder.rng, recipe.replaced) if recipe.invalidation is None else 0


def _replacements(builder: Builder, total: int, exposed: int) -> list[int]:
    """Return how many links of each chain go, of the `exposed` at its far end."""
    recipe = builder.recipe
    if recipe.invalidation is not None:
        return [_invalidated(builder, exposed) for _ in builder.chains]
    safe = recipe.depth - exposed
    counts = builder.split(min(total, exposed * recipe.chains) + safe * recipe.chains, [safe] * recipe.chains)
    return [count - safe for count in counts]


def _brought_forward(recipe: Recipe) -> int:
    """Return how many of the last transition's replacements must come one earlier, to spare a link a chain.

    A regime that switches gets none, as they would foretell its next block.
    """
    if recipe.invalidation is not None or len(recipe.replaced) > 1:
        return 0
    (total,), critical = recipe.replaced, recipe.chains * recipe.depth
    return max(0, min(total - (critical - recipe.chains), min(critical, recipe.block) - total))


def _crossing_block(builder: Builder, time: int) -> tuple[Fact, ...]:
    """Return a block that leaves each chain one old link, at a place that nobody could foresee.

    If it were always the first link, the others would not be worth a slot one transition earlier. A later
    link is taken over from the next chain, since a new way to a chain's own second link would repeat its first.
    """
    old, place = list(builder.chains), int(builder.rng.integers(builder.recipe.depth))
    crossed = []
    for own, other in zip(old, old[1:] + old[:1], strict=True):
        kept = (other if place else own)[place]
        links, anchor = [], own[0].object
        for index, former in enumerate(own):
            if index == place:
                links.append(kept)
            else:
                subject = kept.object if index + 1 == place else builder.entity(former.subject_kind)
                links.append(builder.fact(former.predicate, subject, anchor, time))
            anchor = links[-1].subject
        crossed.append(tuple(links))
    new = tuple(fact for chain in crossed for fact in chain if fact.time == time)
    block = builder.block(time, [0] * len(old), new)
    builder.chains = crossed
    return block


def _invalidated(builder: Builder, exposed: int) -> int:
    """Return how many links go: one that is superseded takes all beyond it along."""
    hit = builder.rng.random(exposed) < (builder.recipe.invalidation or 0)
    return exposed - int(hit.argmax()) if hit.any() else 0


def job_world(builder: Builder) -> World:
    """A job arrives at every transition, and is asked about `horizon` transitions later.

    Under a hidden question it stays open for that long, and each question is about any of the open jobs.
    """
    recipe = builder.recipe
    builder.begin(0)
    first = builder.chains[0]
    start = builder.filled(first, recipe.capacity, 0)
    turns: list[Turn] = []
    for time in range(1, recipe.transitions + 1):
        # A job's first link stays, so that its horizon is what it is said to be.
        counts = [_invalidated(builder, recipe.depth - 1) for _ in builder.chains]
        too_late = recipe.hidden_question and time == recipe.transitions  # ever to be asked about
        block = builder.block(time, counts, () if too_late else builder.new_chain([time] * recipe.depth))
        due = time - builder.chains[0][0].time == recipe.horizon
        # The first job was given and not admitted, so it is only load: keeping everything would win it.
        if due and time != recipe.horizon:
            waiting = [job for job in builder.chains if job[0].time < time]
            turns.append(
                _asking(builder, time, block, time, waiting if recipe.hidden_question else waiting[:1])
            )
        else:
            turns.append(Turn(time, block, tuple(builder.chains)))
        if due:
            del builder.chains[0]
    return builder.world([first[0].object], start, 0, turns)


def interrupted_world(builder: Builder, after: int, length: int) -> World:
    """The return takes one transition, and the final proof reaches back before the interruption."""
    recipe = builder.recipe
    times = [t if t <= after else t + length + 1 for t in range(1, recipe.transitions + 1)]
    world = standing_world(builder, 0, times, proof_before=after + 1)
    shorter = replace(recipe, transitions=length)
    aside = standing_world(Builder(shorter, builder.template, builder.rng, builder.names, builder.ids), after)
    return replace(world, aside=aside)
