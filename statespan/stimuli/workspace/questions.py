"""Questions that cannot be foreseen: a world is fit for each of them, and one is drawn when it is shown."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from numpy.random import Generator

from statespan.stimuli.draws import pick
from statespan.stimuli.workspace.facts import Fact
from statespan.stimuli.workspace.views import Step
from statespan.stimuli.workspace.world import Chain, Question, Turn, World


@dataclass(frozen=True)
class OpenTurn(Turn):
    """A turn under a hidden question. If it asks one, each of `possible` is as likely as the others."""

    possible: tuple[Question, ...] = ()


def open_turn(
    rng: Generator, time: int, block: tuple[Fact, ...], chains: Sequence[Chain], possible: Sequence[Question]
) -> OpenTurn:
    """Return a turn that asks one of the possible questions."""
    return OpenTurn(time, block, tuple(chains), pick(rng, possible), tuple(possible))


def asked_anew(world: World, rng: Generator) -> World:
    """Return the world with its questions drawn again, so that no earlier showing of it gives them away."""
    opened = (OpenTurn(**vars(turn)) for turn in world.turns)
    turns = tuple(replace(t, question=pick(rng, t.possible)) if t.possible else t for t in opened)
    return replace(world, turns=turns, aside=world.aside and asked_anew(world.aside, rng))


def provable_together(turn: OpenTurn, step: Step) -> set[Fact]:
    """Return the facts of as many of the possible proofs as are on view and fit the step's quota together."""
    held, incoming = set(step.held), set(step.incoming)
    keep, admit = (step.capacity,) * 2 if step.keep is None else (step.keep, step.capacity - step.keep)
    proofs = [set(question.proof) for question in turn.possible if set(question.proof) <= held | incoming]
    fitting = []
    for scarce in (held, incoming):
        taken: list[set[Fact]] = []
        for proof in sorted(proofs, key=lambda proof: len(proof & scarce)):
            facts = proof.union(*taken)
            if len(facts & held) <= keep and len(facts & incoming) <= admit and len(facts) <= step.capacity:
                taken.append(proof)
        fitting.append(taken)
    return set().union(*max(fitting, key=len))
