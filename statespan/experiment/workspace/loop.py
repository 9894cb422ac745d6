"""The workspace task's loop. It never asks who is responding."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar, cast

import numpy as np

from statespan.experiment.workspace import harness
from statespan.experiment.workspace.evaluator import Evaluator, jaccard
from statespan.experiment.workspace.interruption import Suspension
from statespan.experiment.workspace.responder import Recorder, Responder, middle
from statespan.experiment.workspace.retrieval import Archive
from statespan.protocols.columns import Fields
from statespan.protocols.workspace.schema import WorkspaceProtocol
from statespan.stimuli.workspace import views
from statespan.stimuli.workspace.facts import TOKENS_PER_CARD, WORD, Fact, ids, write_cards
from statespan.stimuli.workspace.schedule import Episode
from statespan.stimuli.workspace.spells import change_of, forecast_of
from statespan.stimuli.workspace.world import Question, Turn, World

WORDS_PER_SENTENCE = 3
LONGEST_LOGGED = 400
Shown = TypeVar("Shown", bound=views.View)
Checked = TypeVar("Checked")


class EpisodeLoop:
    """Plays one episode, and keeps its workspace."""

    def __init__(
        self,
        protocol: WorkspaceProtocol,
        episode: Episode,
        responder: Responder,
        recorder: Recorder,
        yoked: Sequence[int] = (),
    ) -> None:
        self.protocol, self.episode, self.responder, self.recorder = protocol, episode, responder, recorder
        self.evaluator, self.brief = Evaluator(episode.world), episode.world.brief
        self.held: tuple[Fact, ...] = ()
        self.summary: str | None = None  # only where the responder writes one
        self.quotas: list[int] = []  # those that were chosen
        self._yoked, self._won = iter(yoked), False
        self._budget = protocol.harness.capacity * TOKENS_PER_CARD
        self._plain = episode.policy == "summary"
        self._tally: Counter[str] = Counter(calls=0, failed_calls=0, failed_steps=0)
        self._common: dict[str, object] = {}  # columns of every event
        self._findings: dict[str, object] = {}  # columns of the coming answers

    def play(self) -> bool:
        """Return whether the last answer was right and proven."""
        world = self.episode.world
        self._begin(world, self.episode.labels)
        if self._plain and self.responder.writes_summaries:
            self.summary = harness.sentences(sorted(world.start, key=lambda fact: fact.time))
        if world.aside:
            self._play_interrupted(world, world.aside)
        else:
            for turn in world.turns:
                self._turn(turn)
        return self._won

    def _begin(self, world: World, labels: Fields) -> None:
        self.held, self.brief, self._common["step"] = world.start, world.brief, world.start_time
        self.evaluator.note_held(self.held)
        fields = {**labels, "goal": " ".join(self.brief.goal), "cards": write_cards(self.held)}
        self._ask(views.Reading(self.brief, world.start_time, self.held), "briefing", fields)

    def _play_interrupted(self, world: World, aside: World) -> None:
        before = [turn for turn in world.turns if turn.time <= aside.start_time]
        coverage = [cast(float, self._turn(turn)["coverage"]) for turn in before][-1]
        suspension = Suspension(str(self.episode.labels["condition"]), world, before[-1], self.held, coverage)
        self._common["aside"] = 1
        self._begin(aside, {})
        for turn in aside.turns:
            self._turn(turn)
        del self._common["aside"]
        offered, time = suspension.offered(), aside.turns[-1].time + 1
        if suspension.condition == "retrieval" and self.protocol.interruption:
            self._common["step"] = time
            offered = self._retrieve(
                Archive(world, time, self.protocol.interruption.searches), world.brief.goal
            )
        if suspension.condition == "workspace":
            self.held = ()
        back = Turn(time, offered, before[-1].chains)
        for turn in (back, *world.turns[len(before) :]):
            measures = self._transition(turn, suspension.shows_goal, returning=turn is back)
            self._findings |= suspension.follow(self.held, cast(float, measures["coverage"]))
            if turn.question:
                self._query(turn.question, turn.time)

    def _turn(self, turn: Turn) -> dict[str, object]:
        measures = self._transition(turn)
        if turn.question:
            self._query(turn.question, turn.time)
        return measures

    def _transition(self, turn: Turn, shows_goal: bool = True, returning: bool = False) -> dict[str, object]:
        self._common["step"], before, old_goal = turn.time, self.held, self.brief.goal
        self.responder.confide(turn)
        keep, asked = (None, {}) if returning else self._quota(turn)
        if (goal := turn.goal if shows_goal else ()) != old_goal:
            self.brief = replace(self.brief, goal=goal)
        shown: dict[str, object] = {
            "goal": " ".join(goal),
            "on_view": ids(before),
            "cards": write_cards(turn.block),
        }
        shown["restored"] = ids(turn.block) if returning else ""
        chosen = self._rank(turn, keep, shown) if self.summary is None else self._summarise(turn, keep, shown)
        self._tally["failed_steps"] += bool(chosen.get("failure"))
        measures = self.evaluator.transition(before, turn, self.held) | chosen | asked
        measures |= {"goal_overlap": jaccard(old_goal, goal), "failed": int(bool(chosen.get("failure")))}
        measures |= {"held": ids(self.held), "carried_tokens": self._carried_tokens()}
        outcome = views.Outcome(self.brief, turn.time, self.held if self.summary is None else (), self._plain)
        self.recorder.show(outcome, self.protocol.timing.transition, "transition", self._common | measures)
        return measures

    def _carried_tokens(self) -> int:
        if self.summary is not None:
            return len(WORD.findall(self.summary))
        return len(self.held) * (WORDS_PER_SENTENCE if self._plain else TOKENS_PER_CARD)

    def _quota(self, turn: Turn) -> tuple[int | None, dict[str, object]]:
        """Return the quota that holds, and the columns on any that was asked for."""
        policy, adaptive = self.episode.policy, self.protocol.adaptive
        imposed = next(self._yoked) if policy == "yoked" else self.episode.keep
        always = bool(adaptive and adaptive.always_ask)
        if policy != "commit" and not (always and self.episode.phase == "main"):
            return imposed, {}
        options = tuple(sorted(map(self.protocol.slots, self.protocol.design.overlaps)))
        regime = self.protocol.known_regimes[str(self.episode.labels["regime"])]
        cue = forecast_of(change_of(turn), regime.replaced) if regime.cue else None
        view = views.Commit(
            self.brief, turn.time, self.held, self.protocol.harness.capacity, options, cue, binding=not always
        )
        chosen, _ = self._ask(
            view, "commit", {"cue": cue}, harness.checked_quota, lambda quota: {"quota": quota}
        )
        asked: dict[str, object] = {"cue": cue, "chosen_quota": chosen}
        if policy != "commit":
            return imposed, asked
        self.quotas.append(middle(options) if chosen is None else chosen)
        return self.quotas[-1], asked

    def _rank(self, turn: Turn, keep: int | None, shown: dict[str, object]) -> dict[str, object]:
        on_view, settings = self.held + turn.block, self.protocol.harness
        capacity = self._budget // WORDS_PER_SENTENCE if self._plain and keep is None else settings.capacity
        if self.episode.policy == "full-history" or (keep is None and len(on_view) <= capacity):
            _, outcome = self._ask(
                views.Reading(self.brief, turn.time, self.held, turn.block), "choice", shown
            )
            self.held = on_view
            return outcome
        step = views.Step(
            self.brief, turn.time, self.held, turn.block, capacity, keep, settings.derived_slots, self._plain
        )
        ranking, outcome = self._ask(step, "choice", shown | {"quota": keep}, harness.checked_ranking)
        if ranking is None:
            blind = np.random.default_rng([self.episode.seed, turn.time]).permutation(len(on_view))
            self.held = harness.next_workspace(step, [on_view[index].id for index in blind], {})
            return outcome
        derived = self.evaluator.derive(step, ranking.derived)
        self.held = harness.next_workspace(step, ranking.order, derived)
        if candidates := self.episode.world.candidates:
            self._findings["chosen"] = next(
                (i for i, id_ in enumerate(candidates) if id_ in ids(self.held).split()), None
            )
        proposed = " ".join("{}({},{})".format(*triple) for triple in ranking.derived)[:LONGEST_LOGGED]
        outcome |= {"ranking": " ".join(ranking.order), "n_derived": len(ranking.derived)}
        outcome |= {"n_derived_valid": len(derived), "derived": proposed or None}
        return outcome | {"cards": write_cards(derived.values()) or None}

    def _summarise(self, turn: Turn, keep: int | None, shown: dict[str, object]) -> dict[str, object]:
        quota = None if keep is None else (keep, self.protocol.harness.capacity - keep)
        view = views.Notes(self.brief, turn.time, self.summary or "", turn.block, self._budget, quota)
        text, outcome = self._ask(
            view,
            "choice",
            shown | {"quota": keep},
            lambda reply, _: harness.within_budget(reply, view.budget),
        )
        self.summary = view.summary if text is None else text
        if quota:
            old = list(self.episode.world.shown(turn.time - 1))
            self.summary = harness.within_quota(self.summary, old, turn.block, *quota)
        self.held = harness.stated_in(self.summary, self.episode.world.shown(turn.time))
        return outcome | {"summary": self.summary}

    def _retrieve(self, archive: Archive, entities: Sequence[str]) -> tuple[Fact, ...]:
        """Offer look-ups for each of the entities in turn, and return the facts that were found."""
        for about in entities:
            while archive.left:
                view = archive.view(about)
                entity, _ = self._ask(
                    view, "search", {"about": about}, harness.checked_search, archive.look_up
                )
                if entity is None:
                    break
        self._findings |= archive.cost
        return archive.found

    def _query(self, question: Question, time: int) -> None:
        if self.episode.policy == "retrieval" and self.protocol.controls:
            archive = Archive(self.episode.world, time, self.protocol.controls.searches, self.held)
            self.held += self._retrieve(archive, [question.about])
        cites = self.summary is None
        on_view = self.held if cites else ()
        query = views.Query(
            self.brief, time, question.about, on_view, question.options, self.summary, self._plain
        )
        scores: dict[str, object] = {}

        def score(answer: views.Answer | None) -> dict[str, object]:
            scores.update(self.evaluator.answer(question, time, self.held, answer, cites))
            if answer:
                scores.update(answer=answer.choice, answer_index=question.options.index(answer.choice))
                scores["cited"] = " ".join(answer.cited)[:LONGEST_LOGGED] or None
            return scores | self._findings | self._tally

        asked = {
            "about": question.about,
            "options": " ".join(question.options),
            "on_view": ids(on_view) or None,
        }
        self._ask(query, "query", asked, harness.checked_answer, score)
        self._won = bool(scores["proof_valid"])
        if self.episode.phase == "practice" or self.protocol.feedback.after_answers:
            verdict = "right" if self._won else "unproven" if scores["correct"] else "wrong"
            proof = tuple(fact.id for fact in question.proof if fact in self.held)
            feedback = views.Feedback(self.brief, time, query, question.answer, proof, verdict)
            self.recorder.show(feedback, self.protocol.timing.feedback, "feedback", self._common)

    def _ask(
        self,
        view: Shown,
        trial_type: str,
        fields: Fields,
        check: Callable[[object, Shown], Checked] | None = None,
        describe: Callable[[Checked | None], Fields] = lambda value: {},
    ) -> tuple[Checked | None, dict[str, object]]:
        """Show a view and record the reply. Return it checked, or None if it failed, and how that went."""
        self.recorder.show(view, 0, trial_type, self._common | {k: v for k, v in fields.items() if v != ""})
        onset = self.recorder.onset
        reply = self.responder.respond(view, onset, self._pressed)
        value, failure = None, reply.failure
        if check and not failure:
            try:
                value = check(reply.value, view)
            except views.Failure as reason:
                failure = str(reason)
        self._tally.update(calls=int(check is not None), failed_calls=int(failure is not None))
        outcome: dict[str, object] = {"response_time": round(reply.time, 4), "failure": failure}
        name = "response" if trial_type == "query" else f"{trial_type}_response"
        self.recorder.mark(name, onset + reply.time, self._common | outcome | dict(describe(value)))
        return value, outcome

    def _pressed(self, time: float, fields: Fields) -> None:
        self.recorder.mark("toggle", time, self._common | dict(fields))
