"""The workspace task's prompts."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from statespan.protocols.workspace.schema import WorkspaceProtocol
from statespan.stimuli.prompts.labels import Labels
from statespan.stimuli.prompts.pictures import HERE, Picture
from statespan.stimuli.prompts.prompt import Paraphrase, Prompt, Schema, list_of, one_of, quoted, record
from statespan.stimuli.wording import read_wording
from statespan.stimuli.workspace.board import make_board
from statespan.stimuli.workspace.facts import Atom, Fact, Rule
from statespan.stimuli.workspace.marks import PICTURE_SIZE, picture_at_onset
from statespan.stimuli.workspace.summaries import SummaryLabels
from statespan.stimuli.workspace.views import Brief, Commit, Notes, Query, Search, Step

View = Step | Commit | Notes | Search | Query
MOST_DERIVED = 2
NO_SEARCH = "no look-up"


class WorkspacePrompts:
    """Words each view for a language model."""

    def __init__(self, protocol: WorkspaceProtocol, seed: int, instructions: Path | None = None) -> None:
        settings = protocol.llm
        self._rule_words = Paraphrase("workspace-rules", settings, seed)
        self._rules = _state_rules(protocol, self._rule_words)
        self._words, self._labels = Paraphrase("workspace", settings, seed), Labels(settings, seed)
        self.summaries = SummaryLabels(self._labels)
        self._on_screen = read_wording(protocol.task, instructions) if settings.images else None

    def prompt(self, view: View) -> Prompt:
        """Return the prompt that shows this view and nothing else."""
        prompt = self._in_words(view)
        if self._on_screen is None:
            return prompt
        board = make_board(view, self._on_screen)
        cards = [str(item.fact) for group in board.groups for item in group.items if item.fact]
        summary = getattr(board.view, "summary", None)
        shows = (*cards, *([json.dumps(summary, ensure_ascii=False)] if summary else []))
        picture = Picture(partial(picture_at_onset, view, self._on_screen), PICTURE_SIZE, shows)
        user = f"{self._rule_words.block('pictured', [HERE])}\n\n{prompt.user}"
        return replace(prompt, user=user, pictures=(picture,))

    def _in_words(self, view: View) -> Prompt:
        match view:
            case Step():
                return self._rank(view)
            case Commit():
                return self._commit(view)
            case Notes():
                parts = [self._summary(view.summary), self._facts("incoming", view.incoming, time=view.time)]
                if view.quota:
                    parts.append(self._words.say("summary_quota", keep=view.quota[0], admit=view.quota[1]))
                parts.append(self._words.say("summarise", budget=view.budget))
                return self._prompt("summarise", view.brief, parts, record(summary={"type": "string"}))
            case Search():
                options = [*self.entities(view.options), NO_SEARCH]
                parts = [self._facts("held", view.held), self._question(view)]
                if view.returning:
                    parts.append(self._words.say("search_on_return"))
                parts.append(self._words.say("search", left=view.left, options=quoted(options)))
                return self._prompt("search", view.brief, parts, record(look_up=one_of(options)))
            case Query():
                return self._answer(view)

    def opening(self) -> Prompt:
        """Return how every prompt begins."""
        return Prompt("", self._words.say("system"), "", record(), self._rules)

    def entities(self, names: Sequence[str]) -> dict[str, str]:
        """Return the task's names by what the model calls them."""
        return {self._labels.entity(name): name for name in names}

    def derivable(self, step: Step) -> tuple[dict[str, str], dict[str, str]]:
        """Return the predicates and the entities of which a derived proposition may be made, likewise."""
        heads = {
            self._labels.predicate(rule.head.predicate): rule.head.predicate for rule in step.brief.rules
        }
        facts = (*step.held, *step.incoming)
        return heads, self.entities([name for fact in facts for name in (fact.subject, fact.object)])

    def _rank(self, step: Step) -> Prompt:
        words, ids = self._words, [fact.id for fact in (*step.held, *step.incoming)]
        parts = [self._facts("held", step.held), self._facts("incoming", step.incoming, time=step.time)]
        if step.keep is None:
            parts.append(words.say("free", capacity=step.capacity))
        else:
            parts.append(words.say("quota", keep=step.keep, admit=step.capacity - step.keep))
        parts.append(words.say("rank", count=len(ids), most=MOST_DERIVED))
        own_ids = derived_ids(MOST_DERIVED) if step.may_derive else []
        if own_ids:
            parts.append(words.say("rank_derived"))
        predicates, entities = self.derivable(step)
        triple = record(predicate=one_of(predicates), subject=one_of(entities), object=one_of(entities))
        schema = record(
            derived=list_of(triple, MOST_DERIVED if predicates and entities else 0),
            ranking=list_of(one_of(ids + own_ids), len(ids + own_ids), least=len(ids)),
        )
        return self._prompt("rank", step.brief, parts, schema)

    def _commit(self, view: Commit) -> Prompt:
        notices = [name for name in (view.cue, None if view.binding else "overridable") if name]
        ask = self._words.say("commit", capacity=view.capacity, options=quoted(view.options))
        parts = [self._facts("held", view.held), *map(self._words.say, notices), ask]
        prompt = self._prompt("commit", view.brief, parts, record(keep=one_of(map(int, view.options))))
        return replace(prompt, rules=f"{prompt.rules}\n{self._rule_words.say('now', time=view.time)}")

    def _answer(self, query: Query) -> Prompt:
        options, depth = self.entities(query.options), len(query.brief.chain)
        memory = self._facts("held", query.held) if query.summary is None else self._summary(query.summary)
        ask = self._words.say(
            "answer" if query.held else "answer_uncited", options=quoted(options), depth=depth
        )
        cited = {"cited": list_of(one_of(fact.id for fact in query.held), depth)} if query.held else {}
        schema = record(**cited, answer=one_of(options))
        return self._prompt("answer", query.brief, [memory, self._question(query), ask], schema)

    def _prompt(self, kind: str, brief: Brief, parts: list[str], schema: Schema) -> Prompt:
        words = self._words
        goals = [self._relation(brief.asks, "?X", entity) for entity in brief.goal]
        opening = [
            words.block("rules", map(self._rule, brief.rules)),
            words.block("goal", goals) if goals else words.say("no_goal"),
        ]
        return Prompt(kind, words.say("system"), "\n\n".join(opening + parts), schema, self._rules)

    def _question(self, view: Search | Query) -> str:
        return self._words.say("question", relation=self._relation(view.brief.asks, "?X", view.about))

    def _summary(self, text: str) -> str:
        shown = self.summaries.for_model(text)
        return self._words.block("summary", [json.dumps(shown, ensure_ascii=False)] if shown else [])

    def _facts(self, heading: str, facts: Sequence[Fact], **values: object) -> str:
        lines = (self._words.say("fact", id=f.id, relation=self._atom(f), time=f.time) for f in facts)
        return self._words.block(heading, lines, **values)

    def _rule(self, rule: Rule) -> str:
        return self._words.say(
            "rule", head=self._atom(rule.head), body=" and ".join(map(self._atom, rule.body))
        )

    def _atom(self, atom: Atom | Fact) -> str:
        return self._relation(atom.predicate, atom.subject, atom.object)

    def _relation(self, predicate: str, *terms: str) -> str:
        subject, object_ = (term if term.startswith("?") else self._labels.entity(term) for term in terms)
        named = self._labels.predicate(predicate)
        return self._words.say("relation", predicate=named, subject=subject, object=object_)


def _state_rules(protocol: WorkspaceProtocol, words: Paraphrase) -> str:
    """Return the rules of this protocol's worlds. They are the same in all its conditions."""
    topics = ["world", "derived_kept" if protocol.harness.derived_slots else "derived_dropped"]
    topics += [protocol.experiment] * (protocol.experiment in words)
    return "\n".join(map(words.say, topics))


def derived_ids(count: int) -> list[str]:
    """Return the ids by which a ranking names its derived propositions."""
    return [f"d{number + 1}" for number in range(count)]
