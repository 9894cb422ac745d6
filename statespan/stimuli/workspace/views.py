"""All that a person or an agent is shown in the workspace task, and what they give back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from statespan.stimuli.workspace.facts import Fact, Rule

Forecast = Literal["calm", "hectic"]  # few or many of the critical facts are about to be replaced


@dataclass(frozen=True)
class Brief:
    """The goal and the rules, which are always in view."""

    goal: tuple[str, ...]  # the entities that may be asked about
    asks: str  # the predicate of the question: asks(?, goal entity)
    chain: tuple[str, ...]  # the predicates of a proof, from the goal outwards
    kinds: tuple[str, ...]  # the kinds of entity along it, one more than there are predicates
    rules: tuple[Rule, ...]
    converges: bool = False  # the one rule has two branches that meet, and `chain` lists its premises


@dataclass(frozen=True)
class View:
    """What every view has."""

    brief: Brief
    time: int  # in transitions


@dataclass(frozen=True)
class Reading(View):
    """Facts that need no choice. An agent meets them in its next view."""

    held: tuple[Fact, ...]
    incoming: tuple[Fact, ...] = ()


@dataclass(frozen=True)
class Step(View):
    """Rank the facts. The best `keep` of `held` stay, and the best of `incoming` fill the other slots."""

    held: tuple[Fact, ...]
    incoming: tuple[Fact, ...]
    capacity: int
    keep: int | None  # None: the best of all stay
    may_derive: bool = False
    plain: bool = False  # what is held is a summary's sentences, not cards


@dataclass(frozen=True)
class Commit(View):
    """Choose how many facts to keep, before the next block is seen."""

    held: tuple[Fact, ...]
    capacity: int
    options: tuple[int, ...]
    cue: Forecast | None = None  # None where the regime must be sensed
    binding: bool = True  # False: some episodes impose another quota, and this may be one of them


@dataclass(frozen=True)
class Notes(View):
    """Rewrite the summary, in at most `budget` words. Nothing else is carried on."""

    summary: str
    incoming: tuple[Fact, ...]
    budget: int
    quota: tuple[int, int] | None = None  # the most old and new facts that it may state


@dataclass(frozen=True)
class Search(View):
    """Name an entity to get every past fact with that object, or stop."""

    about: str
    held: tuple[Fact, ...]
    options: tuple[str, ...]
    left: int
    returning: bool = False  # from an interruption: `about` is one of the goal's entities, not yet a question


@dataclass(frozen=True)
class Query(View):
    """Choose the answer among `options`, and cite the held facts that prove it."""

    about: str
    held: tuple[Fact, ...]
    options: tuple[str, ...]
    summary: str | None = None
    plain: bool = False


@dataclass(frozen=True)
class Outcome(View):
    """The new workspace, shown for a moment."""

    held: tuple[Fact, ...]
    plain: bool = False


@dataclass(frozen=True)
class Feedback(View):
    """The right answer and its proof, shown in practice and where the protocol asks for it."""

    query: Query
    answer: str
    proof: tuple[str, ...]  # ids of its held cards
    verdict: str  # "right", "unproven" or "wrong"


class Ranking(NamedTuple):
    """The reply to a Step."""

    order: Sequence[str]  # ids, best first; "d1" is the first derived proposition
    derived: Sequence[tuple[str, str, str]] = ()  # predicate, subject, object


class Answer(NamedTuple):
    """The reply to a Query: an option, and the ids of its proof."""

    choice: str
    cited: Sequence[str] = ()


class Failure(Exception):
    """An agent has no reply. The message is recorded as the reason, and the episode goes on."""
