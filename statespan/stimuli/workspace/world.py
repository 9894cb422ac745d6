"""A micro-world as the evaluator knows it, and the rule engine's check of one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from statespan.protocols.base import content_hash
from statespan.stimuli.workspace.engine import Knowledge
from statespan.stimuli.workspace.facts import Fact
from statespan.stimuli.workspace.views import Brief

Chain = tuple[Fact, ...]  # a minimal proof from the goal outwards, branch after branch


class Rejected(Exception):
    """A draft of a world is unfit. The message says why, and is counted."""


@dataclass(frozen=True)
class Question:
    """What is asked, with the right answer and its proof."""

    about: str
    options: tuple[str, ...]
    answer: str
    proof: Chain


@dataclass(frozen=True)
class Turn:
    """One transition of a world."""

    time: int
    block: tuple[Fact, ...]
    chains: tuple[Chain, ...]  # the critical facts once the block is known
    question: Question | None = None
    anchors: tuple[str, ...] = field(default=(), kw_only=True)  # each chain's goal, if not its first object

    @property
    def goal(self) -> tuple[str, ...]:
        """The entities that may be asked about."""
        return self.anchors or tuple(chain[0].object for chain in self.chains)


@dataclass(frozen=True)
class World:
    """All that an episode will show, and the truth about it."""

    template: str
    brief: Brief
    start: tuple[Fact, ...]  # the first workspace
    start_time: int
    turns: tuple[Turn, ...]
    unseen: tuple[Fact, ...]  # part of the authoritative state, and never shown
    superseded_at: Mapping[str, int]
    labels: Mapping[str, object] = field(default_factory=dict)  # columns that only the world can fill
    candidates: tuple[str, ...] = ()  # ids of a synergy item's possible updates
    aside: "World | None" = None  # the task that interrupts this one

    def shown(self, until: int) -> Iterator[Fact]:
        """Yield the facts that have appeared up to this time."""
        yield from self.start
        yield from (fact for turn in self.turns if turn.time <= until for fact in turn.block)

    @cached_property
    def hash(self) -> str:
        """A hash of all that is shown and asked."""
        turns = [(turn.block, turn.question and vars(turn.question)) for turn in self.turns]
        return content_hash([self.brief.goal, self.start, turns, self.aside and self.aside.hash])


def verify(world: World, depth: int) -> None:
    """Raise Rejected unless the rule engine agrees with all that the world says of itself."""
    if world.aside:
        verify(world.aside, depth)
    facts = [*world.unseen, *world.shown(world.turns[-1].time)]
    if len({fact.id for fact in facts}) < len(facts) or len({fact[1:4] for fact in facts}) < len(facts):
        raise Rejected("a fact appears twice")
    if len({(fact.predicate, fact.object, fact.time) for fact in facts}) < len(facts):
        raise Rejected("two facts of one time contradict each other")
    known = Knowledge(world.brief.rules, [*world.unseen, *world.start])
    if any(fact.id in known.superseded for fact in world.start):
        raise Rejected("a fact is false when it is shown")
    for turn in world.turns:
        known.learn(turn.block)
        if any(fact.id in known.superseded for fact in turn.block):
            raise Rejected("a fact is false when it is shown")
        if known.superseded != {id_ for id_, time in world.superseded_at.items() if time <= turn.time}:
            raise Rejected("the obsolete facts are mislabelled")
        for about, chain in zip(turn.goal, turn.chains, strict=True):
            _verify_chain(known, world.brief.asks, about, chain, depth)
        if turn.question:
            _verify_question(turn.question, turn)


def _verify_chain(known: Knowledge, asks: str, about: str, chain: Chain, depth: int) -> None:
    derivations = known.answers(asks, about)
    if len({answer for answer, _ in derivations}) != 1:
        raise Rejected("there is not exactly one answer")
    if len(derivations) > 1:
        raise Rejected("a second proof is a shortcut")
    answer, support = derivations[0]
    if len(set(support)) != depth:
        raise Rejected("the proof has the wrong depth")
    if set(support) != set(chain) or answer != chain[-1].subject:
        raise Rejected("the critical facts are mislabelled")


def _verify_question(question: Question, turn: Turn) -> None:
    proof = question.proof
    critical = dict(zip(turn.goal, turn.chains, strict=True))
    if critical.get(question.about) != proof or question.answer != proof[-1].subject:
        raise Rejected("the question is not about a critical chain")
    if len(set(question.options)) < len(question.options) or question.answer not in question.options:
        raise Rejected("the options do not hold the answer once")
    if set(proof) <= set(turn.block):
        raise Rejected("the last block is a shortcut: the answer needs no memory")
