"""What a network learns from: episodes as the task's own loop shows them, with the answers that it is taught."""

from dataclasses import dataclass
from itertools import count

import numpy as np
from numpy.random import Generator

from statespan.experiment.scene.agent_responder import AgentResponder
from statespan.experiment.scene.agents import Oracle
from statespan.experiment.scene.loop import EpisodeLoop
from statespan.experiment.scene.network.inputs import ABSENT, Kind, Step, steps_of
from statespan.experiment.scene.network.recipe import TRAINING_SEEDS, Recipe
from statespan.experiment.visit.offline import unrecorded_timeline
from statespan.protocols.scene.columns import COLUMNS
from statespan.stimuli.draws import pick
from statespan.stimuli.scene import views
from statespan.stimuli.scene.episodes import Episode
from statespan.stimuli.scene.schedule import make_schedule

N_EPISODES = 1000


@dataclass(frozen=True)
class Lessons:
    """Episodes, padded at their ends with `ABSENT`."""

    steps: np.ndarray  # (steps, episodes, the fields of a `Step`)
    targets: np.ndarray  # (steps, episodes): the output that is taught, or `ABSENT`
    n_items: int

    def batch(self, rng: Generator, size: int) -> "Lessons":
        """Draw episodes, each with its carriers renamed and its keys turned round the ring by lot.

        Schedules treat all carriers and keys alike, so this gives new episodes far faster than drawing them.
        """
        chosen = rng.integers(self.steps.shape[1], size=size)
        length = (self.steps[:, chosen, 0] != ABSENT).sum(axis=0).max()
        kinds, carriers, others, keys = np.moveaxis(self.steps[:length, chosen], -1, 0)
        names = rng.permuted(np.tile(np.arange(self.n_items), (size, 1)), axis=1)
        turns = rng.integers(self.n_items, size=size)

        def renamed(values: np.ndarray) -> np.ndarray:
            return np.where(values == ABSENT, ABSENT, names[np.arange(size), values])

        def turned(values: np.ndarray) -> np.ndarray:
            return np.where(
                (values != ABSENT) & (values < self.n_items), (values + turns) % self.n_items, values
            )

        steps = np.stack([kinds, renamed(carriers), renamed(others), turned(keys)], axis=-1)
        return Lessons(steps, turned(self.targets[:length, chosen]), self.n_items)


def training_episodes(recipe: Recipe, n_episodes: int = N_EPISODES) -> list[Episode]:
    """Return main episodes from schedules that no visit can have, and that no other seed's network has."""
    episodes: list[Episode] = []
    seeds = count((recipe.seed + 1) * TRAINING_SEEDS)
    while len(episodes) < n_episodes:
        episodes += [
            each for each in make_schedule(recipe.protocol, next(seeds)).episodes if each.phase == "main"
        ]
    return episodes[:n_episodes]


def make_lessons(recipe: Recipe, episodes: list[Episode], rng: Generator) -> Lessons:
    """Show the episodes to a teacher who forgets nothing, and keep what it saw and would answer."""
    timeline, teachers = unrecorded_timeline(COLUMNS), [_Teacher(rng, recipe) for _ in episodes]
    for episode, teacher in zip(episodes, teachers, strict=True):
        EpisodeLoop(recipe.protocol, episode, AgentResponder(teacher), timeline).play()
    table = np.full((max(len(each.rows) for each in teachers), len(episodes), len(Step._fields) + 1), ABSENT)
    for index, teacher in enumerate(teachers):
        table[: len(teacher.rows), index] = teacher.rows
    return Lessons(table[..., :-1], table[..., -1], recipe.protocol.design.n_items)


class _Teacher(Oracle):
    def __init__(self, rng: Generator, recipe: Recipe) -> None:
        super().__init__(rng)
        self.settings, self.n_items = recipe.settings, recipe.protocol.design.n_items
        self.rows: list[tuple[int, ...]] = []

    def see(self, view: views.View) -> None:
        super().see(view)
        for step in steps_of(view):
            taught = step.kind == Kind.RETAINED_FLASH and self.settings.targets == "flashes"
            self.rows.append((*step, self._key(step.carrier) if taught else ABSENT))

    def answer(self, question: views.Question) -> int:
        (step,), right = steps_of(question), super().answer(question)
        self.rows.append((*step, self._key(step.carrier) if question.kind == "key" else self.n_items + right))
        return right

    def _key(self, carrier: int) -> int:
        if self.settings.control == "item-only":
            return pick(self.rng, list(self.held.values()))
        return self.held[carrier]
