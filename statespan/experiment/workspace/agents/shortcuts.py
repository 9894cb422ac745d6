"""Agents that lack what a hypothesis claims, and try to earn its effect all the same.

They are without noise, so that each shows the most that its shortcut can do.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from numpy.random import Generator

from statespan.errors import StateSpanError
from statespan.experiment.workspace.agents.rankers import Ranker, Reasoner, Scores, beliefs, follow
from statespan.stimuli.draws import pick
from statespan.stimuli.workspace.facts import Fact
from statespan.stimuli.workspace.views import Answer, Commit, Query, Step

Route = tuple[tuple[Fact, ...], str]  # cards, and the entity at which they end


class CardSorter(Ranker):
    """Judges each card by itself, so nothing that it holds guides what it admits. It answers soundly."""

    def __init__(self, rng: Generator) -> None:
        super().__init__(rng, 0.0)

    def scores(self, step: Step) -> Scores:
        """Prefer the predicates of the rule, and among those the cards that name the goal."""
        chain, goal = step.brief.chain, step.brief.goal
        facts = step.held + step.incoming
        return np.array([(f.predicate in chain) * (1.0 + (f.object in goal)) for f in facts])


class WordMatcher(Ranker):
    """Takes one card for each predicate of the rule, the oldest, and never joins two cards."""

    def __init__(self, rng: Generator) -> None:
        super().__init__(rng, 0.0)

    def _matches(self, facts: Sequence[Fact], predicates: Sequence[str]) -> list[Fact]:
        youngest_first = np.lexsort((self.rng.random(len(facts)), -np.array([f.time for f in facts])))
        oldest = {facts[index].predicate: facts[index] for index in youngest_first}
        return [oldest[predicate] for predicate in predicates if predicate in oldest]

    def scores(self, step: Step) -> Scores:
        """Return 1 for each match, and 0 for the other cards."""
        facts = step.held + step.incoming
        matches = self._matches(facts, step.brief.chain)
        return np.array([fact in matches for fact in facts], float)

    def answer(self, query: Query) -> Answer:
        """Cite the matches, and choose an option that one of them names."""
        matches = self._matches(query.held, query.brief.chain)
        named = [name for fact in matches for name in (fact.subject, fact.object) if name in query.options]
        return Answer(pick(self.rng, named or query.options), [fact.id for fact in matches])


class _Walker(Ranker):
    """Walks from the goal over cards that share a name. A subclass says which steps count, and for how much."""

    def __init__(self, rng: Generator) -> None:
        super().__init__(rng, 0.0)

    def _may_cross(self, fact: Fact, entity: str, predicate: str) -> bool:
        """Tell whether a card leads on from an entity, at the place where the rule has `predicate`."""
        return entity in (fact.subject, fact.object)

    def _worth(self, lengths: Sequence[int]) -> float:
        """Return the worth of a card or an option, from the lengths of the routes that end there."""
        return max((1 / length for length in lengths), default=0.0)

    def _routes(self, facts: Iterable[Fact], goal: Iterable[str], chain: Sequence[str]) -> Iterator[Route]:
        current = list(beliefs(facts).values())
        front: list[Route] = [((), entity) for entity in goal]
        for predicate in chain:
            front = [
                ((*cards, fact), fact.subject if fact.object == end else fact.object)
                for cards, end in front
                for fact in current
                if self._may_cross(fact, end, predicate) and fact not in cards
            ]
            yield from front

    def scores(self, step: Step) -> Scores:
        """Return the worth of the routes that end with each card."""
        facts = step.held + step.incoming
        lengths: dict[str, list[int]] = {fact.id: [] for fact in facts}
        for cards, _ in self._routes(facts, step.brief.goal, step.brief.chain):
            lengths[cards[-1].id].append(len(cards))
        return np.array([self._worth(lengths[fact.id]) for fact in facts])

    def answer(self, query: Query) -> Answer:
        """Choose the option of most worth, and cite a shortest route to it."""
        routes = list(self._routes(query.held, [query.about], query.brief.chain))
        leading = {option: [cards for cards, end in routes if end == option] for option in query.options}
        worth = {option: self._worth(list(map(len, own))) for option, own in leading.items()}
        choice = pick(self.rng, [option for option in query.options if worth[option] == max(worth.values())])
        return Answer(choice, [fact.id for cards in leading[choice][:1] for fact in cards])


class Nearest(_Walker):
    """Goes by the one shortest path from the goal, whatever its predicates and roles."""


class RoleBlind(_Walker):
    """Joins cards by their names and the rule's predicates, but cannot tell subject from object."""

    def _may_cross(self, fact: Fact, entity: str, predicate: str) -> bool:
        return fact.predicate == predicate and entity in (fact.subject, fact.object)


class _PathSum(_Walker):
    def _worth(self, lengths: Sequence[int]) -> float:
        return sum(0.5**length for length in lengths)


class Spreader(_PathSum):
    """Sums activation over all paths from object to subject, so two cues never act together."""

    def _may_cross(self, fact: Fact, entity: str, predicate: str) -> bool:
        return fact.object == entity


class TwoWaySpreader(_PathSum):
    """Sums activation over all paths, in either direction of a card."""


class Memoriser(Reasoner):
    """Senses no volatility. It knows a world again by its predicates, under any names, and recalls what comes next."""

    def __init__(self, rng: Generator) -> None:
        super().__init__(rng, 0.0)
        self._links_to_come: dict[int, int] = {}  # by the story so far
        self._story = 0

    def for_episode(self, number: int, seed: int) -> Self:
        """Begin a new story."""
        self._story = 0
        return self

    def scores(self, step: Step) -> Scores:
        """Score as the reasoner, and note how many links of the goal this block brought."""
        scores = super().scores(step)
        # A showing in which a chain was broken sees too few.
        links = int((scores[len(step.held) :] == 1).sum())
        self._links_to_come[self._story] = max(links, self._links_to_come.get(self._story, 0))
        self._story = hash((self._story, *sorted(fact.predicate for fact in step.incoming)))
        return scores

    def commit(self, view: Commit) -> int:
        """Make room for the links that came next last time. In a strange world, keep just under half."""
        if not self._story or self._story not in self._links_to_come:
            return min(view.options, key=lambda keep: abs(keep + 1 - view.capacity / 2))
        wanted = view.capacity - self._links_to_come[self._story]
        return min(view.options, key=lambda keep: abs(keep - wanted))


class Coaster(Reasoner):
    """Times nothing. It takes its quota by chance, and ranks with care only under a quota of its own."""

    CARELESS = 1.0

    def __init__(self, rng: Generator) -> None:
        super().__init__(rng, 0.0)
        self._chosen: int | None = None

    def commit(self, view: Commit) -> int:
        """Return one of the two quotas nearest to just under half."""
        nearest = sorted(view.options, key=lambda keep: abs(keep + 0.5 - view.capacity / 2))
        self._chosen = pick(self.rng, nearest[:2])
        return self._chosen

    def rank(self, step: Step) -> list[str]:
        """Rank as the reasoner, with much noise unless the quota is the one that it chose."""
        self.sigma, self._chosen = self.CARELESS * (step.keep != self._chosen), None
        return super().rank(step)


class QueryReader(Reasoner):
    """Bets that the question will need an old card, and gives up a chain that has just come whole."""

    def __init__(self, rng: Generator) -> None:
        super().__init__(rng, 0.0)

    def scores(self, step: Step) -> Scores:
        """Score as the reasoner, but put the chains with a held link first, and the links near the goal."""
        facts, brief = step.held + step.incoming, step.brief
        believed = beliefs(facts)
        chains = [follow(believed, brief.chain, entity) for entity in brief.goal]
        likely = {fact for chain in chains if not set(chain).isdisjoint(step.held) for fact in chain}
        lasting = {fact: 1 / (2 + place) for chain in chains for place, fact in enumerate(chain)}
        return super().scores(step) + np.array([(fact in likely) + lasting.get(fact, 0) for fact in facts])


class Hoarder(Reasoner):
    """Keeps a copy of every card of the episode.

    It answers from them with the chance `answers`, and ranks by them with the chance `ranks`. With `cites` = 0
    it cites nothing.
    """

    def __init__(self, rng: Generator, answers: float = 1, ranks: float = 0, cites: float = 1) -> None:
        if not all(0 <= chance <= 1 for chance in (answers, ranks, cites)):
            raise StateSpanError("The hoarder's answers, ranks and cites must be 0 to 1.")
        super().__init__(rng, 0.0)
        self.answers, self.ranks, self.cites = answers, ranks, cites
        self._seen: dict[str, Fact] = {}

    def for_episode(self, number: int, seed: int) -> Self:
        """Forget the last episode's cards."""
        self._seen = {}
        return self

    def _dropped(self, on_view: Sequence[Fact]) -> tuple[Fact, ...]:
        self._seen |= {fact.id: fact for fact in on_view}
        return tuple(fact for fact in self._seen.values() if fact not in on_view)

    def scores(self, step: Step) -> Scores:
        """Score as the reasoner would, with or without the dropped cards on view."""
        dropped = self._dropped(step.held + step.incoming)
        if self.rng.random() >= self.ranks:
            return super().scores(step)
        return super().scores(replace(step, held=dropped + step.held))[len(dropped) :]

    def answer(self, query: Query) -> Answer:
        """Answer as the reasoner would, with or without the dropped cards, and cite only held ones."""
        dropped = self._dropped(query.held) if self.rng.random() < self.answers else ()
        choice, cited = super().answer(replace(query, held=dropped + query.held))
        held = {fact.id for fact in query.held} if self.rng.random() < self.cites else set()
        return Answer(choice, [id_ for id_ in cited if id_ in held])


class Eliminator(Reasoner):
    """Takes no shortcut, but guesses as well as the held cards allow. No check may mistake it for a hoarder."""

    def answer(self, query: Query) -> Answer:
        """Where the chain breaks, rule out other chains' ends, and prefer the oldest loose last link."""
        choice, cited = super().answer(query)
        chain, believed = query.brief.chain, beliefs(query.held)
        if len(cited) == len(chain):
            return Answer(choice, cited)
        merit: Counter[str] = Counter()
        for fact in query.held:
            if fact.predicate == chain[-1]:
                current = believed[fact.predicate, fact.object] is fact
                merit[fact.subject] = 1 + query.time - fact.time if current else -1
        for rival in set(query.brief.goal) - {query.about}:
            for fact in follow(believed, chain, rival):
                merit[fact.subject] = -1
        return Answer(max(query.options, key=lambda option: merit[option]), cited)


SHORTCUTS: dict[str, Callable[..., Ranker]] = {
    "card-sorter": CardSorter,
    "word-matcher": WordMatcher,
    "role-blind": RoleBlind,
    "nearest": Nearest,
    "spreader": Spreader,
    "two-way-spreader": TwoWaySpreader,
    "memoriser": Memoriser,
    "coaster": Coaster,
    "query-reader": QueryReader,
    "hoarder": Hoarder,
    "eliminator": Eliminator,
}
