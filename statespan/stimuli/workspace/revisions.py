"""Worlds that differ in how fast their answers go out of date, and not in how long a proof must be held."""

from dataclasses import replace

from statespan.stimuli.draws import sample
from statespan.stimuli.workspace.builder import Builder
from statespan.stimuli.workspace.facts import Fact
from statespan.stimuli.workspace.questions import open_turn
from statespan.stimuli.workspace.world import Chain, Question, Turn, World


def revised_world(builder: Builder) -> World:
    """Return a world in which only last links are superseded, so that a stale chain still leads to an answer.

    All other links last from the first workspace to the question, which makes the horizon the episode's length.
    Every link of a block is such a revision, of a goal's chain or a decoy, so no card tells its worth by itself.
    """
    recipe = builder.recipe
    (revised,), first_times = recipe.replaced, [0] * recipe.depth
    chains = builder.chains = [builder.new_chain(first_times) for _ in range(recipe.chains)]
    decoys = [builder.new_chain(first_times) for _ in range(recipe.links - revised)]
    start = builder.filled([fact for chain in chains for fact in chain], recipe.capacity, 0)
    answers = [[chain[-1].subject] for chain in chains]  # of each chain, oldest first
    turns = []
    for time in range(1, recipe.transitions + 1):
        links = [_revise(builder, decoys, index, time) for index in range(len(decoys))]
        for index in sample(builder.rng, range(len(chains)), revised):
            links.append(_revise(builder, chains, index, time))
            answers[index].append(links[-1].subject)
        turns.append(Turn(time, builder.filled(links, recipe.block, time), tuple(chains)))
        builder.lures += [link.subject for link in sample(builder.rng, links)]
    last = turns[-1]
    possible = [
        _with_stale_options(builder, builder.question(last.time, [chain]), own)
        for chain, own in zip(chains, answers, strict=True)
    ]
    turns[-1] = open_turn(builder.rng, last.time, last.block, last.chains, possible)
    return builder.world(last.goal, start, 0, turns, labels={"horizon": recipe.transitions})


def _revise(builder: Builder, chains: list[Chain], index: int, time: int) -> Fact:
    """Give one of the chains a new last link, and return it."""
    *lasting, old = chains[index]
    new = builder.fact(old.predicate, builder.entity(old.subject_kind), old.object, time)
    chains[index] = (*lasting, new)
    return new


def _with_stale_options(builder: Builder, question: Question, answers: list[str]) -> Question:
    """Offer every answer that the chain has had, so that whoever holds a stale link can act on it."""
    options = list(dict.fromkeys([*answers[::-1], *question.options]))[: len(question.options)]
    return replace(question, options=tuple(sample(builder.rng, options)))
