"""What each call of a workspace episode may show, worked out from the journal.

The harness's own account of what was held is not taken on trust: a proposition that has left the workspace
stays out, unless the episode's condition brings it back by design.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from statespan.dataset.study.calls import Place
from statespan.dataset.study.journal import Event
from statespan.stimuli.workspace.facts import read_cards

Row = dict[str, Any]  # of the events table
REINSTATING = ("transcript", "summary", "workspace", "reconstructed")  # the interruption's conditions


class Card(NamedTuple):
    """A fact as the journal records it."""

    id: str
    predicate: str
    subject: str
    object: str


@dataclass(frozen=True)
class AllowedContent:
    """What the prompt of one call may show."""

    place: Place
    cards: frozenset[Card]  # must be in the prompt, and nothing else may be
    # In the summary control, these may be there too, until the model has written a summary of its own.
    first_summary: frozenset[Card] | None


def cards_of(row: Row) -> set[Card]:
    """Return the facts that an event showed."""
    return {Card(*card[:4]) for card in read_cards(row.get("cards", ""))}


class EpisodeTracker:
    """Works out what is held at each call of one episode."""

    def __init__(self, events: Sequence[Event], searches: int) -> None:
        self._attempt, self._searches = events[0].attempt, searches
        self._rows = [row for event in events for row in event.marker.rows()]
        self._condition = (self._rows[0].get("experiment"), self._rows[0].get("condition"))
        in_summary = self._condition == ("controls", "summary") or self._rows[0].get("memory") == "summary"
        self._first_summary = frozenset(cards_of(self._rows[0])) if in_summary else None
        self._found: set[Card] = set()  # by look-ups on the return from an interruption
        self._shown: set[Card] = set()
        self._held: set[Card] = set()
        self._block: set[Card] = set()
        self._may_reinstate = False

    def allowed_content(self) -> Iterator[AllowedContent]:
        """Yield what each call of the episode may show, in order."""
        for row in self._rows:
            match row["trial_type"]:
                case "briefing":
                    self._held = self._new(row)
                    self._may_reinstate = "aside" in row and self._condition[1] in REINSTATING
                case "choice":
                    self._block = self._reinstated(row) | self._new(row)
                    self._held = _among(self._held, row, "on_view") | self._block
                case "transition":
                    # A block that fits, as in the full-history control, is taken in without a call.
                    if row.keys() & {"ranking", "summary", "failure"}:
                        yield self._allow(row, "rank" if self._first_summary is None else "summarise")
                    self._held = _among(self._held | self._new(row), row, "held")
                case "commit_response":
                    yield self._allow(row, "commit")
                case "search_response" if self._condition == ("interruption", "retrieval"):
                    allowed = self._allow(row, "search", self._searches)
                    yield replace(allowed, cards=frozenset(self._found))
                    self._searches -= 1
                    self._found |= self._retrieved(row)
                case "search_response":
                    yield self._allow(row, "search", self._searches)
                    self._searches -= 1
                    self._held |= self._retrieved(row)
                case "response":
                    yield self._allow(row, "answer")

    def _new(self, row: Row) -> set[Card]:
        new = cards_of(row) - self._shown
        self._shown |= new
        return new

    def _reinstated(self, row: Row) -> set[Card]:
        if not self._may_reinstate or "aside" in row:
            found, self._found = self._found, set()
            return found
        self._may_reinstate = False
        return _among(self._shown, row, "restored")

    def _retrieved(self, row: Row) -> set[Card]:
        if self._condition[1] != "retrieval":
            return set()
        return {card for card in _among(self._shown, row, "restored") if card.object == row.get("searched")}

    def _allow(self, row: Row, kind: str, turn: int = 0) -> AllowedContent:
        place = Place(self._attempt.phase, self._attempt.episode, row["step"], kind, turn)
        cards = self._held
        if self._first_summary is not None:
            cards = self._block if kind == "summarise" else set()
        return AllowedContent(place, frozenset(cards), self._first_summary)


def _among(cards: set[Card], row: Row, column: str) -> set[Card]:
    ids = set(row.get(column, "").split())
    return {card for card in cards if card.id in ids}
