"""Checking a reply, and building the next workspace from it. A reply may be anything at all."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from numbers import Integral
from typing import cast

from statespan.stimuli.workspace.facts import WORD, Fact
from statespan.stimuli.workspace.views import Answer, Commit, Failure, Query, Ranking, Search, Step

LONGEST_WORD = 12  # on average; so that a summary cannot hide its content in a few long words
_CLAUSE = re.compile(r"[^.;\n]+[.;\n]*")


def printable(text: str) -> str:
    """Return an agent's text without what a table cannot hold, such as NUL or half a surrogate pair."""
    if text.isprintable():
        return str(text)
    return "".join(sign if sign.isprintable() or sign == "\n" else " " for sign in text)


def _texts(value: object, most: int) -> list[str]:
    """Return an ordered collection of at most so many texts, as a list."""
    if isinstance(value, str | Mapping | set | frozenset):
        raise Failure("malformed")
    try:
        items = list(islice(cast(Iterable[str], value), most + 1))
    except TypeError as error:
        raise Failure("malformed") from error
    if not all(isinstance(item, str) for item in items):
        raise Failure("malformed")
    return list(map(printable, items))


def checked_ranking(reply: object, step: Step) -> Ranking:
    """Return the ranking, or raise Failure unless it names each fact on view once."""
    order, derived = reply if isinstance(reply, Ranking) else (reply, ())
    if not isinstance(derived, Sequence) or len(derived) > step.capacity:
        raise Failure("malformed")
    triples = [tuple(_texts(triple, 3)) for triple in derived]
    if any(len(triple) != 3 for triple in triples):
        raise Failure("malformed")
    shown = {fact.id for fact in step.held + step.incoming}
    aliases = {f"d{number + 1}" for number in range(len(triples) if step.may_derive else 0)}
    order = _texts(order, len(shown) + len(aliases))
    if set(order) - shown - aliases:
        raise Failure("invented")
    if len(set(order)) < len(order):
        raise Failure("repeated")
    if shown - set(order):
        raise Failure("omitted")
    return Ranking(order, triples)  # type: ignore[arg-type]


def next_workspace(step: Step, order: Sequence[str], derived: Mapping[str, Fact]) -> tuple[Fact, ...]:
    """Enforce the quota. Facts stay in the order in which they came, so a ranking carries nothing on."""
    held = {fact.id: fact for fact in step.held}
    new = {fact.id: fact for fact in step.incoming} | dict(derived)
    if step.keep is None:
        taken = [id_ for id_ in order if id_ in held or id_ in new][: step.capacity]
    else:
        taken = [id_ for id_ in order if id_ in held][: step.keep]
        taken += [id_ for id_ in order if id_ in new][: step.capacity - step.keep]
    return tuple(fact for id_, fact in (held | new).items() if id_ in taken)


def checked_quota(reply: object, view: Commit) -> int:
    """Return the quota, or raise Failure unless it is on offer."""
    if not isinstance(reply, Integral) or reply not in view.options:
        raise Failure("invalid")
    return int(reply)


def checked_search(reply: object, view: Search) -> str | None:
    """Return the entity to look up, or None to stop. Raise Failure unless it is on offer."""
    if reply is not None and not (isinstance(reply, str) and reply in view.options):
        raise Failure("invalid")
    return None if reply is None else str(reply)


def checked_answer(reply: object, query: Query) -> Answer:
    """A bare option is an answer that cites nothing."""
    if isinstance(reply, str):
        reply = Answer(reply)
    if not isinstance(reply, tuple | list) or len(reply) != 2:
        raise Failure("malformed")
    if not isinstance(reply[0], str) or reply[0] not in query.options:
        raise Failure("invalid")
    cited = reply[1]
    ordered = sorted(cited, key=str) if isinstance(cited, set | frozenset) else cited
    return Answer(str(reply[0]), _texts(ordered, len(query.held) + len(query.brief.chain)))


def within_budget(reply: object, budget: int) -> str:
    """Return a summary cut to so many words."""
    if not isinstance(reply, str):
        raise Failure("malformed")
    text = printable(reply[: LONGEST_WORD * budget])
    words = list(WORD.finditer(text))
    return text[: words[budget].start()].rstrip() if len(words) > budget else text


def within_quota(summary: str, old: Sequence[Fact], new: Sequence[Fact], keep: int, admit: int) -> str:
    """Return a summary without the clauses that would bring it over `keep` old facts or `admit` new ones.

    A clause is read by its entities alone, so facts about the same two count as one.
    """
    stated: set[frozenset[str]] = set()
    old_pairs, clauses = _pairs(old), []
    for clause in _CLAUSE.findall(summary):
        more = stated | _pairs(stated_in(clause, [*old, *new]))
        if len(more & old_pairs) <= keep and len(more - old_pairs) <= admit:
            stated = more
            clauses.append(clause)
    return "".join(clauses).strip()


def _pairs(facts: Iterable[Fact]) -> set[frozenset[str]]:
    return {frozenset((fact.subject, fact.object)) for fact in facts}


def sentences(facts: Iterable[Fact]) -> str:
    """Return facts as plain sentences."""
    return " ".join(f"{fact.subject} {fact.predicate} {fact.object}." for fact in facts)


def stated_in(summary: str, facts: Iterable[Fact]) -> tuple[Fact, ...]:
    """Return the facts whose two entities one clause of a summary names. Its wording is not judged."""
    clauses = [set(WORD.findall(clause)) for clause in _CLAUSE.findall(summary)]
    return tuple(f for f in facts if any(f.subject in words and f.object in words for words in clauses))
