"""Taking one binding out of a network's state, and playing the next transition again."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from statespan.dataset.study.lesions import LESIONS, LesionedVisit
from statespan.experiment.agents.naming import agent_seed
from statespan.experiment.scene.agent_responder import AgentResponder
from statespan.experiment.scene.network.agent import NetworkAgent, key_outputs
from statespan.experiment.scene.network.inputs import Kind, Step
from statespan.experiment.scene.network.lessons import make_lessons, training_episodes
from statespan.experiment.scene.network.model import Network
from statespan.experiment.task import PlayableTask
from statespan.experiment.visit.offline import play_with_states
from statespan.stimuli.draws import pick
from statespan.stimuli.scene.transitions import Binding, Bindings

FLASHES = (Kind.NEW_FLASH, Kind.RETAINED_FLASH)


@dataclass(frozen=True)
class Directions:
    """Where in the state each binding is carried during a delay."""

    axes: np.ndarray  # (carriers, keys, units), of unit length
    baselines: np.ndarray  # (carriers, keys): the mean state along each axis, where that binding is not held

    def excess(self, state: np.ndarray, binding: Binding) -> float:
        """Return how far a state lies along a binding's axis, beyond the states that do not hold it."""
        return float(state @ self.axes[binding] - self.baselines[binding])


def find_directions(network: Network, rng: np.random.Generator) -> Directions:
    """Regress delay states on the bindings held, in episodes of the training schedules, which no visit has.

    Each carrier's and each key's mean pattern is subtracted, which leaves what belongs to the pair.
    """
    recipe, n_items, episodes = network.recipe, network.n_items, training_episodes(network.recipe)
    steps = make_lessons(recipe, episodes, rng).steps
    start = np.zeros((len(episodes), recipe.settings.units))
    states = network.follow(start, steps, network.draw_noise(rng, *steps.shape[:2]))
    delays = states.swapaxes(0, 1)[steps[..., 0].T == Kind.DELAY]
    held = np.zeros((len(delays), n_items * n_items))
    for row, scene in zip(held, (scene for episode in episodes for scene in episode.scenes), strict=True):
        row[[carrier * n_items + key for carrier, key in scene.bindings]] = 1
    patterns = np.linalg.lstsq(held, delays)[0].reshape(n_items, n_items, -1)
    patterns -= patterns.mean(axis=0, keepdims=True)
    patterns -= patterns.mean(axis=1, keepdims=True)
    axes = _unit(patterns)
    without = ((1 - held).T @ delays / (1 - held).sum(axis=0)[:, None]).reshape(axes.shape)
    return Directions(axes, (without * axes).sum(axis=-1))


def lesion_visit(network: Network, task: PlayableTask) -> LesionedVisit | None:
    """Play a visit, and lesion each retained binding of every transition that also drops one, if any does."""
    agent, rng = _Recorded(network, task.seed), np.random.default_rng(agent_seed("lesions", task.seed))
    events, states = play_with_states(task, AgentResponder(agent))
    transitions = [each for each in _transitions(task, agent) if each.retained and each.dropped]
    if not transitions:
        return None
    directions = find_directions(network, rng)
    trials = [_trial(network, directions, each, own, rng) for each in transitions for own in each.retained]
    flashes, *others = map(np.array, zip(*trials, strict=True))
    flash_rows = np.flatnonzero(events["trial_type"].str.endswith("flash"))
    return LesionedVisit(events, states, flash_rows[flashes], *others)


class _Recorded(NetworkAgent):
    def __init__(self, network: Network, seed: int) -> None:
        super().__init__(network, seed)
        self.history: list[tuple[Step, np.ndarray, np.ndarray]] = []

    def advance(self, step: Step, noise: np.ndarray) -> None:
        super().advance(step, noise)
        self.history.append((step, noise, self.state_vector))


@dataclass(frozen=True)
class _Transition:
    before: Bindings
    after: Bindings
    start: np.ndarray  # the state in the delay before
    steps: np.ndarray  # from there to the next delay
    noise: np.ndarray
    first_flash: int  # among the visit's

    @property
    def retained(self) -> list[Binding]:
        return [binding for binding in self.after if binding in self.before]

    @property
    def dropped(self) -> list[Binding]:
        return [binding for binding in self.before if binding not in self.after]


class _Trial(NamedTuple):
    flashes: np.ndarray
    order: int
    size: float
    flash_states: np.ndarray
    next_states: np.ndarray
    answers: np.ndarray


def _transitions(task: PlayableTask, agent: _Recorded) -> Iterator[_Transition]:
    steps, noise, states = map(np.array, zip(*agent.history, strict=True))
    delays = iter(np.flatnonzero(steps[:, 0] == Kind.DELAY))
    n_flashes = np.cumsum(np.isin(steps[:, 0], FLASHES))
    for episode in task.episodes:
        scenes = [(scene.bindings, next(delays)) for scene in episode.scenes]
        for (before, start), (after, end) in pairwise(scenes if episode.phase == "main" else []):
            span = slice(start + 1, end + 1)
            yield _Transition(before, after, states[start], steps[span], noise[span], n_flashes[start])


def _trial(
    network: Network, directions: Directions, transition: _Transition, own: Binding, rng: np.random.Generator
) -> _Trial:
    """All lesions move the state as far as it takes to remove the retained binding."""
    excess, units = directions.excess(transition.start, own), len(transition.start)
    moves = {
        "intact": np.zeros(units),
        "retained": excess * directions.axes[own],
        "matched": abs(excess) * directions.axes[pick(rng, transition.dropped)],
        "random": abs(excess) * _unit(rng.standard_normal(units)),
    }
    starts = transition.start - np.array([moves[lesion] for lesion in LESIONS])
    steps, noise = (
        each[:, None].repeat(len(LESIONS), axis=1) for each in (transition.steps, transition.noise)
    )
    states, carriers = network.follow(starts, steps, noise), [carrier for carrier, _ in transition.after]
    outputs = key_outputs(network, states[-1], carriers, network.draw_noise(rng, len(carriers)))
    return _Trial(
        transition.first_flash + np.arange(len(carriers)),
        transition.after.index(own),
        abs(excess),
        states[np.isin(transition.steps[:, 0], FLASHES)].swapaxes(0, 1),
        states[-1],
        softmax(outputs.astype(float), axis=-1),
    )


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
