"""Worlds that unfold: a standing goal whose chains change, a stream of jobs, and an interrupted problem."""

from collections.abc import Sequence
from dataclasses import replace

from statespan.stimuli.draws import pick
from statespan.stimuli.workspace.builder import Builder
from statespan.stimuli.workspace.spells import spell_changes
from statespan.stimuli.workspace.world import Turn, World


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
    turns = []
    for index, time in enumerate(times):
        block = builder.block(time, _replacements(builder, index, first_period, changes))
        due = time == times[-1] or (recipe.query_every and (index + 1) % recipe.query_every == 0)
        question = builder.question(proof_before or time) if due else None
        turns.append(Turn(time, block, tuple(builder.chains), question))
    return builder.world(goal, start, start_time, turns)


def spell_world(builder: Builder, spell: int, gradual: bool) -> World:
    """Return a standing world whose calm and hectic spells end by chance."""
    recipe = builder.recipe
    changes = spell_changes(builder.rng, recipe.replaced, spell, gradual, recipe.transitions)
    return standing_world(builder, changes=changes)


def _replacements(builder: Builder, index: int, first_period: int, changes: Sequence[int]) -> list[int]:
    recipe = builder.recipe
    if recipe.invalidation is not None:
        return [_invalidated(builder, recipe.depth) for _ in builder.chains]
    if changes:
        total = changes[index]
    elif recipe.period:
        total = recipe.replaced[(first_period + index // recipe.period) % len(recipe.replaced)]
    else:
        total = pick(builder.rng, recipe.replaced)
    return builder.split(total, [0] * recipe.chains)


def _invalidated(builder: Builder, exposed: int) -> int:
    """Return how many links go: one that is superseded takes all beyond it along."""
    hit = builder.rng.random(exposed) < (builder.recipe.invalidation or 0)
    return exposed - int(hit.argmax()) if hit.any() else 0


def job_world(builder: Builder) -> World:
    """A job arrives at every transition, and is asked about `horizon` transitions later."""
    recipe = builder.recipe
    builder.begin(0)
    first = builder.chains[0]
    start = builder.filled(first, recipe.capacity, 0)
    turns = []
    for time in range(1, recipe.transitions + 1):
        # A job's first link stays, so that its horizon is what it is said to be.
        counts = [_invalidated(builder, recipe.depth - 1) for _ in builder.chains]
        block = builder.block(time, counts, builder.new_chain([time] * recipe.depth))
        due = time - builder.chains[0][0].time == recipe.horizon
        # The first job was given and not admitted, so it is only load: keeping everything would win it.
        asked = due and time != recipe.horizon
        question = builder.question(time, builder.chains[:1]) if asked else None
        turns.append(Turn(time, block, tuple(builder.chains), question))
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
