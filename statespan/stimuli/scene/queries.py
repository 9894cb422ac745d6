"""The question that ends an episode, and how an answer to it is coded."""

from collections.abc import Sequence

from numpy.random import Generator

from statespan.stimuli.scene.episodes import Episode, Query
from statespan.stimuli.scene.run_plan import Age
from statespan.stimuli.scene.transitions import Binding, Bindings, ages, pick, sample
from statespan.stimuli.scene.views import Question, clockwise_steps

COMPARABLE_STEPS = (1, 2)  # 30° or 60° with six keys; at 90° neither key is clockwise of the other


def choose_target(rng: Generator, scenes: Sequence[Bindings], among: Sequence[Binding], age: Age) -> Binding:
    age_of = ages(scenes)
    oldest = max(age_of[binding] for binding in among)
    wanted = {"new": [0], "oldest": [oldest], "retained": range(1, oldest + 1)}[age]
    return pick(rng, [binding for binding in among if age_of[binding] in wanted] or among)


def make_query(
    rng: Generator, scenes: Sequence[Bindings], target: Binding, n_items: int, compare: bool = False
) -> Query:
    age = ages(scenes)[target]
    partners = [b for b in scenes[-1] if abs(clockwise_steps(target.key, b.key, n_items)) in COMPARABLE_STEPS]
    if compare and partners:
        other = pick(rng, partners)
        question = Question("clockwise", target.carrier, tuple(sample(rng, (0, 1))), other.carrier)
        return Query(question, int(clockwise_steps(target.key, other.key, n_items) > 0), age)
    return Query(Question("key", target.carrier, tuple(sample(rng, range(n_items)))), target.key, age)


def error_type(episode: Episode, answer: int) -> str | None:
    """Code an answer. A key that is both an earlier one of this carrier and another's now counts as stale."""
    question = episode.query.question
    if answer == episode.query.answer:
        return None
    if question.kind == "clockwise":
        return "reversed"
    if any(Binding(question.carrier, answer) in scene.bindings for scene in episode.scenes):
        return "stale"
    return "swap" if any(binding.key == answer for binding in episode.scenes[-1].bindings) else "outside"
