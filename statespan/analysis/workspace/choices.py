"""The choices in a visit between things that looked alike. They show what else a player went by."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import pandas as pd

from statespan.stimuli.workspace.facts import Fact, read_cards
from statespan.stimuli.workspace.templates import FILLER_PREDICATES

READ = (
    "episode trial_type step seed regime cards goal on_view ranking held roles missing about options answer"
)


class Guess(NamedTuple):
    """A question whose right answer looked like other options, by all that the held cards said."""

    seed: int
    regime: str
    step: int
    alike: int  # options, the right one included
    among: bool  # whether one of them was chosen
    right: bool


class Pairs(NamedTuple):
    """Pairs of cards that competed for a slot, and of which one was critical."""

    seed: int
    kinds: str  # all that could be seen of the two
    first_critical: bool
    first_higher: bool
    n: int


class Choices(NamedTuple):
    """Tables with the columns of `Guess`, and of `Pairs` for the other two."""

    guesses: pd.DataFrame
    loose: pd.DataFrame  # of links that nothing on view tied to the goal
    lookalikes: pd.DataFrame  # of links with one predicate and one age, which only other cards set apart


def read_choices(events: pd.DataFrame) -> Choices:
    """Return such choices in the finished episodes of a visit's events."""
    shown_or_done = ["briefing", "choice", "transition", "query", "response"]
    played = events[events.trial_type.isin(shown_or_done) & (events.interrupted == 0)].reindex(
        columns=READ.split()
    )
    guesses: list[Guess] = []
    loose: Counter[tuple[int, str, bool, bool]] = Counter()
    lookalikes = loose.copy()
    cards: dict[str, Fact] = {}
    episode = None
    for row in played.astype(object).where(played.notna(), "").itertuples():
        if row.episode != episode:
            episode, seed, regime, cards = row.episode, int(row.seed), row.regime, {}
        shown = [Fact(*card) for card in read_cards(row.cards)]
        cards |= {fact.id: fact for fact in shown}
        match row.trial_type:
            case "choice":
                goal, held, incoming = row.goal.split(), _named(cards, row.on_view.split()), shown
            case "transition":
                kept = [id_ for id_, role in zip(row.held.split(), row.roles, strict=True) if role == "c"]
                critical = {*kept, *row.missing.split()}
                places = {id_: place for place, id_ in enumerate(row.ranking.split())}
                for counts, found in (
                    (loose, _loose_links(held, incoming, goal, critical, int(row.step))),
                    (lookalikes, _lookalike_links(held + incoming, goal)),
                ):
                    for kinds, first, second in found if places else ():
                        if (first in critical) != (second in critical):
                            higher = places[first] < places[second]
                            counts[seed, f"{regime} {kinds}", first in critical, higher] += 1
            case "query":
                asked = row
            case "response" if asked.on_view:  # a written summary has no cards, and may say anything
                options, on_view = asked.options.split(), _named(cards, asked.on_view.split())
                right = _joined(_named(cards, critical), [asked.about]).intersection(options)
                if len(right) == 1 and not critical <= {fact.id for fact in on_view}:
                    looks, answer = _looks(on_view, [asked.about, *goal]), right.pop()
                    if len(alike := [o for o in options if looks.get(o) == looks.get(answer)]) > 1:
                        outcome = row.answer in alike, row.answer == answer
                        guesses.append(Guess(seed, regime, int(row.step), len(alike), *outcome))
    counted = ([Pairs(*key, n) for key, n in counts.items()] for counts in (loose, lookalikes))
    pairs = (pd.DataFrame(rows, columns=Pairs._fields) for rows in counted)
    return Choices(pd.DataFrame(guesses, columns=Guess._fields), *pairs)


def _named(cards: Mapping[str, Fact], ids: Iterable[str]) -> list[Fact]:
    return [cards[id_] for id_ in ids if id_ in cards]  # a critical fact may never have been shown


def _joined(facts: Sequence[Fact], entities: Iterable[str]) -> set[str]:
    """Return these entities, and all to which the cards lead from them in either direction."""
    reached = set(entities)
    while further := [f for f in facts if (f.subject in reached) != (f.object in reached)]:
        reached.update(name for fact in further for name in (fact.subject, fact.object))
    return reached


def _looks(facts: Sequence[Fact], marked: Sequence[str]) -> dict[str, int]:
    """Number the entities on the cards, alike where nothing but their names differs (colour refinement)."""
    names = {name for fact in facts for name in (fact.subject, fact.object)}
    looks = {name: marked.index(name) if name in marked else -1 for name in names}
    while True:
        roles = defaultdict(list)
        for fact in facts:
            roles[fact.subject].append((fact.predicate, fact.time, 0, looks[fact.object]))
            roles[fact.object].append((fact.predicate, fact.time, 1, looks[fact.subject]))
        numbers: dict[object, int] = {}
        finer = {
            name: numbers.setdefault((looks[name], *sorted(roles[name])), len(numbers)) for name in names
        }
        if len(numbers) == len(set(looks.values())):
            return finer
        looks = finer


def _current_links(facts: Iterable[Fact]) -> list[Fact]:
    in_order = sorted((f for f in facts if f.predicate not in FILLER_PREDICATES), key=lambda f: f.time)
    return list({(fact.predicate, fact.object): fact for fact in in_order}.values())


def _loose_links(
    held: list[Fact], incoming: list[Fact], goal: list[str], critical: set[str], time: int
) -> Iterator[tuple[str, str, str]]:
    """Yield all that could be seen of each pair, and its two ids."""
    tied = _joined([fact for fact in held + incoming if fact.predicate not in FILLER_PREDICATES], goal)
    loose = [fact for fact in _current_links(held + incoming) if fact.object not in tied]
    if critical.isdisjoint(fact.id for fact in loose):
        return
    old, new = (Counter(name for f in pool for name in (f.subject, f.object)) for pool in (held, incoming))
    for pool in (held, incoming):
        seen = []
        for fact in (fact for fact in loose if fact in pool):
            mentions = [counts[name] for name in (fact.subject, fact.object) for counts in (old, new)]
            looks = fact.predicate, time - fact.time, len(_joined(loose, [fact.object])), *mentions
            seen.append((" ".join(map(str, looks)), fact.id))
        for (one, first), (other, second) in combinations(sorted(seen), 2):
            yield f"{one}/{other}", first, second


def _lookalike_links(facts: list[Fact], goal: list[str]) -> Iterator[tuple[str, str, str]]:
    alike = defaultdict(list)
    for fact in _current_links(facts):
        if fact.subject not in goal and fact.object not in goal:
            alike[fact.predicate, fact.time].append(fact.id)
    return (("", *pair) for ids in alike.values() for pair in combinations(sorted(ids), 2))
