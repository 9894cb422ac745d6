"""Agents for the workspace task. All but the oracle see only the views that a person sees."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from statespan.errors import StateSpanError
from statespan.stimuli.draws import pick
from statespan.stimuli.workspace.facts import Fact
from statespan.stimuli.workspace.questions import OpenTurn, provable_together
from statespan.stimuli.workspace.views import Answer, Brief, Commit, Query, Search, Step
from statespan.stimuli.workspace.world import Turn

Scores = NDArray[np.float64]
Beliefs = dict[tuple[str, str], Fact]


def beliefs(facts: Iterable[Fact], oldest_wins: bool = False) -> Beliefs:
    """Return the fact that is believed for each predicate and object."""
    in_order = sorted(facts, key=lambda fact: fact.time, reverse=oldest_wins)
    return {(fact.predicate, fact.object): fact for fact in in_order}


def follow(believed: Beliefs, chain: Sequence[str], entity: str) -> list[Fact]:
    """Return the links from an entity outwards, as far as they are known."""
    path = []
    for predicate in chain:
        if (fact := believed.get((predicate, entity))) is None:
            break
        path.append(fact)
        entity = fact.subject
    return path


def proofs_so_far(believed: Beliefs, brief: Brief, entity: str) -> list[list[Fact]]:
    """Return the beginnings of a proof about an entity that get furthest. A chain has just one."""
    if not brief.converges:
        return [follow(believed, brief.chain, entity)]
    (rule,) = brief.rules
    attempts: list[tuple[list[Fact], dict[str, str]]] = [([], {rule.head.object: entity})]
    for premise in rule.body:
        further = [
            ([*facts, fact], bound | {premise.subject: fact.subject, premise.object: fact.object})
            for facts, bound in attempts
            for fact in believed.values()
            if fact.predicate == premise.predicate
            and bound.get(premise.subject, fact.subject) == fact.subject
            and bound.get(premise.object, fact.object) == fact.object
        ]
        if not further:
            break
        attempts = further
    return [facts for facts, _ in attempts]


class Ranker:
    """Ranks by `scores` plus Gaussian noise, and answers by following the chain through the workspace."""

    oldest_wins = False

    def __init__(self, rng: Generator, sigma: float = 0.25) -> None:
        if not 0 <= sigma <= 1000:
            raise StateSpanError("An agent's sigma must be 0 to 1000.")
        self.rng, self.sigma = rng, sigma

    def scores(self, step: Step) -> Scores:
        """Return a noise-free score for each of `step.held + step.incoming`."""
        return np.zeros(len(step.held) + len(step.incoming))

    def rank(self, step: Step) -> list[str]:
        """Return the ids of the facts on view, best first."""
        facts = step.held + step.incoming
        noise = self.rng.standard_normal(len(facts))
        return [facts[index].id for index in np.lexsort((noise, -self.scores(step) - self.sigma * noise))]

    def answer(self, query: Query) -> Answer:
        """Follow the chain through the held facts, and guess where it breaks."""
        path = proofs_so_far(beliefs(query.held, self.oldest_wins), query.brief, query.about)[0]
        known = len(path) == len(query.brief.chain) and path[-1].subject in query.options
        return Answer(path[-1].subject if known else pick(self.rng, query.options), [f.id for f in path])

    def search(self, view: Search) -> str | None:
        """Return the entity at which the known chain ends, or None if it is complete."""
        path = follow(beliefs(view.held, self.oldest_wins), view.brief.chain, view.about)
        loose_end = path[-1].subject if path else view.about
        return loose_end if len(path) < len(view.brief.chain) and loose_end in view.options else None


class Random(Ranker):
    """Keeps facts at random, and reasons soundly from whatever it then holds."""

    def __init__(self, rng: Generator) -> None:
        super().__init__(rng, 1.0)


class Recency(Ranker):
    """Prefers the newest facts."""

    def scores(self, step: Step) -> Scores:
        """Return minus each fact's age, in transitions."""
        return np.array([fact.time - step.time for fact in step.held + step.incoming], float)


class Reasoner(Ranker):
    """Chains back from the goal.

    A fact scores 1 if it is on a proof as far as that is known, `lookalike` if only its predicate is, `stale`
    if a fact on view supersedes it, and otherwise 0. `recency` is taken off for each transition of its age.
    """

    def __init__(
        self,
        rng: Generator,
        sigma: float = 0.25,
        lookalike: float = 0.3,
        stale: float = -0.5,
        recency: float = 0,
    ) -> None:
        if not all(map(math.isfinite, (lookalike, stale, recency))):
            raise StateSpanError("The reasoner's lookalike, stale and recency must be finite numbers.")
        super().__init__(rng, sigma)
        self.lookalike, self.stale, self.recency = lookalike, stale, recency

    def scores(self, step: Step) -> Scores:
        """Return each fact's worth to the goal's chains."""
        facts, chain = step.held + step.incoming, step.brief.chain
        believed = beliefs(facts, self.oldest_wins)
        proofs = (
            proof for entity in step.brief.goal for proof in proofs_so_far(believed, step.brief, entity)
        )
        reachable = {fact.id for proof in proofs for fact in proof}

        def worth(fact: Fact) -> float:
            if fact.id in reachable:
                return 1.0
            if believed[fact.predicate, fact.object] is not fact:
                return self.stale
            return self.lookalike if fact.predicate in chain else 0.0

        return np.array([worth(fact) - self.recency * (step.time - fact.time) for fact in facts])


class Perseverator(Reasoner):
    """Reasons as the reasoner does, but believes the oldest of rival facts."""

    oldest_wins = True


class Oracle(Ranker):
    """Is told which facts are critical, but neither the future nor which chain will be asked about."""

    def __init__(self, rng: Generator) -> None:
        super().__init__(rng, 0.0)
        self._worth: dict[str, float] = {}
        self._n_new = 0
        self._turn: Turn | None = None

    def confide(self, turn: Turn) -> None:
        """Learn which facts are critical at this transition."""
        # Where not all fit, links nearer the goal come first: they last longest.
        self._worth = {fact.id: 1 / (1 + n) for chain in turn.chains for n, fact in enumerate(chain)}
        if isinstance(turn, OpenTurn):
            # One chain that a last link would complete wins its share of the questions. Stumps of all win none.
            stems = [fact for chain in turn.chains for fact in chain[:-1]]
            in_order = stems + [chain[-1] for chain in turn.chains]
            self._worth = {fact.id: 1 / (1 + n) for n, fact in enumerate(in_order)}
        self._n_new = sum(fact.id in self._worth for fact in turn.block)
        self._turn = turn

    def scores(self, step: Step) -> Scores:
        """Return a positive score for each critical fact, and 0 for the others."""
        # With a question at hand, a whole chain is worth more than parts of several.
        whole = provable_together(self._turn, step) if isinstance(self._turn, OpenTurn) else set()
        facts = step.held + step.incoming
        return np.array([self._worth.get(fact.id, 0.0) + (fact in whole) for fact in facts])

    def commit(self, view: Commit) -> int:
        """Knowing the coming block, take the quota that loses the fewest critical facts."""
        n_old = sum(fact.id in self._worth for fact in view.held)
        return max(view.options, key=lambda keep: min(keep, n_old) + min(view.capacity - keep, self._n_new))


class ItemOnly(Ranker):
    """Sees which entities are held but not how they are related, so it has no proof to cite."""

    def scores(self, step: Step) -> Scores:
        """Prefer facts that mention the goal, and then those that mention a held entity."""
        worth = dict.fromkeys(_mentions(step.held), 0.3) | dict.fromkeys(step.brief.goal, 1.0)
        return np.array([worth.get(f.subject, 0) + worth.get(f.object, 0) for f in step.held + step.incoming])

    def answer(self, query: Query) -> Answer:
        """Guess among the options that a held fact mentions."""
        held = _mentions(query.held)
        return Answer(pick(self.rng, [option for option in query.options if option in held] or query.options))


class Additive(Ranker):
    """Sums what each cue says of a fact by itself: the goal, and each held fact that shares an entity."""

    def scores(self, step: Step) -> Scores:
        """Return half the number of cues that mention each fact's entities."""
        cues = _mentions(step.held) + Counter(step.brief.goal * 2)
        own = [2] * len(step.held) + [0] * len(step.incoming)  # a held fact is no cue to itself
        shared = [cues[fact.subject] + cues[fact.object] for fact in step.held + step.incoming]
        return 0.5 * (np.array(shared) - own)

    def answer(self, query: Query) -> Answer:
        """Choose the option that the held facts mention most."""
        cues = _mentions(query.held)
        most = max(cues[option] for option in query.options)
        return Answer(pick(self.rng, [option for option in query.options if cues[option] == most]))


class Guesser:
    """Ranks and answers without looking at what any fact says."""

    def __init__(self, rng: Generator) -> None:
        self.rng = rng

    def rank(self, step: Step) -> list[str]:
        """Return the ids in a random order."""
        facts = step.held + step.incoming
        return [facts[index].id for index in self.rng.permutation(len(facts))]

    def answer(self, query: Query) -> Answer:
        """Choose any option."""
        return Answer(pick(self.rng, query.options))


def _mentions(facts: Iterable[Fact]) -> Counter[str]:
    return Counter(entity for fact in facts for entity in (fact.subject, fact.object))
