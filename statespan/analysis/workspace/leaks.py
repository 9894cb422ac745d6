"""The workspace task's audit: which propositions of the visit does a prompt name, by id or in words?"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations

from statespan.analysis.leaks import Problem, leak, not_found, request_lines
from statespan.analysis.workspace.prompt_views import Card, EpisodeTracker, cards_of
from statespan.dataset.study.calls import Call, Place
from statespan.dataset.study.journal import Event
from statespan.protocols.workspace.schema import WorkspaceProtocol
from statespan.stimuli.prompts.labels import Labels
from statespan.stimuli.workspace.facts import TOKENS_PER_CARD, WORD

Triple = tuple[str, str, str]  # predicate, subject and object, as the model reads them
CLAUSE_END = re.compile(r"[.;] ")


class WorkspaceAudit:
    """Checks the prompts of one visit to the workspace task."""

    def __init__(self, protocol: WorkspaceProtocol, seed: int, events: Sequence[Event]) -> None:
        self._labels = Labels(protocol.llm, seed)
        searching = protocol.controls or protocol.interruption
        self._searches = searching.searches if searching else 0
        self._budget = protocol.harness.capacity * TOKENS_PER_CARD
        # Those of every episode, so that what is carried over from another one is found too.
        cards = {card for event in events for card in cards_of(dict(event.marker.fields))}
        self._ids = {card.id for card in cards}
        self._relations: dict[tuple[str, str], set[str]] = defaultdict(set)
        for predicate, subject, object_ in map(self._triple, cards):
            self._relations[subject, object_].add(predicate)
        self._entities = {entity for pair in self._relations for entity in pair}

    def episode(
        self, events: Sequence[Event], calls: Mapping[Place, Call]
    ) -> Iterator[tuple[Place, list[Problem]]]:
        """Yield each place at which the journal has a call, and what is wrong with the logged one."""
        written: str | None = None
        for allowed in EpisodeTracker(events, self._searches).allowed_content():
            if (call := calls.get(allowed.place)) is None:
                yield allowed.place, []
                continue
            lines, optional = request_lines(call), allowed.first_summary or frozenset()
            if written is not None:
                lines, optional = [line for line in lines if not self._quotes(line, written)], frozenset()
            yield allowed.place, list(self._check(call, lines, allowed.cards, optional))
            if call.kind == "summarise" and not call.failure:
                written = " ".join(WORD.findall((call.reply_object() or {}).get("summary", "")))

    def _quotes(self, line: str, written: str) -> bool:
        """Tell whether a line is the model's own last summary, within the budget.

        The quota may take clauses out, and the budget may split the last word.
        """
        with suppress(ValueError):
            if line.startswith('"'):
                *clauses, last = map(WORD.findall, re.split("[.;]", json.loads(line)))
                within = sum(map(len, [*clauses, last])) <= self._budget
                return within and all(" ".join(words) in written for words in [*clauses, last[:-1]])
        return False

    def _check(
        self, call: Call, lines: list[str], cards: frozenset[Card], optional: frozenset[Card]
    ) -> Iterator[Problem]:
        ids, triples = {card.id for card in cards}, set(map(self._triple, cards | optional))
        found: set[Triple] = set()
        for clause in (clause for line in lines for clause in CLAUSE_END.split(line)):
            words = list(dict.fromkeys(WORD.findall(clause)))
            stated = set(self._stated(words))
            found |= stated
            strangers = ["{}({}, {})".format(*triple) for triple in sorted(stated - triples)]
            for what in strangers or [word for word in words if word in self._ids and word not in ids]:
                yield leak(call, f"{what}, which is not in the workspace, is", clause)
        for triple in sorted(set(map(self._triple, cards)) - found):
            yield not_found(call, "{}({}, {})".format(*triple))

    def _stated(self, words: list[str]) -> Iterator[Triple]:
        """Yield the propositions whose three words are all here. Of two converses, the order picks one."""
        for first, second in combinations([word for word in words if word in self._entities], 2):
            forward = self._relations.get((first, second), set()).intersection(words)
            backward = self._relations.get((second, first), set()).intersection(words) - forward
            yield from ((predicate, first, second) for predicate in forward)
            yield from ((predicate, second, first) for predicate in backward)

    def _triple(self, card: Card) -> Triple:
        labels = self._labels
        return labels.predicate(card.predicate), labels.entity(card.subject), labels.entity(card.object)
