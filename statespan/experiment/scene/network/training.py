"""Training a network. One that is stopped and resumed ends with the same weights as one that is not."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from statespan.errors import StateSpanError
from statespan.experiment.scene.network.checkpoints import (
    MOMENTS,
    Checkpoint,
    read_checkpoint,
    write_checkpoint,
)
from statespan.experiment.scene.network.inputs import ABSENT
from statespan.experiment.scene.network.lessons import N_EPISODES, Lessons, make_lessons, training_episodes
from statespan.experiment.scene.network.model import Network
from statespan.experiment.scene.network.recipe import Recipe

BATCH = 64  # episodes
LEARNING_RATE, LEARNING_RATE_UNITS = 0.01, 96  # a larger network takes smaller steps, in proportion
WARM_UP = 20  # updates
CHECKPOINT_EVERY = 50  # updates
WEIGHTS, TEACHER, UPDATE = range(3)  # random streams


@dataclass(frozen=True)
class Progress:
    """How training stands at a checkpoint."""

    updates_done: int
    loss: float  # cross-entropy in nats, over the updates since the last checkpoint
    accuracy: float  # on the taught answers of those updates


def train(
    recipe: Recipe, path: Path | None = None, report: Callable[[Progress], None] = lambda progress: None
) -> Network:
    """Return the trained network. With a `path`, go on from that file if it exists, and save into it."""
    start = starting_point(recipe, path)
    network, total = start.network, recipe.settings.updates
    if start.finished:
        return network
    episodes = training_episodes(recipe, min(N_EPISODES, total * BATCH))
    lessons = make_lessons(recipe, episodes, _stream(recipe, TEACHER))
    optimiser, scores = _optimiser(start), []
    for done in range(start.updates_done + 1, total + 1):
        optimiser.param_groups[0]["lr"] = _learning_rate(recipe, done)
        scores.append(_update(network, optimiser, lessons, _stream(recipe, UPDATE, done)))
        if done % CHECKPOINT_EVERY == 0 or done == total:
            if path:
                write_checkpoint(path, Checkpoint(network, done, _moments(network, optimiser)))
            report(Progress(done, *np.mean(scores, axis=0).tolist()))
            scores.clear()
    return network


def starting_point(recipe: Recipe, path: Path | None) -> Checkpoint:
    """Return what the file holds of this very training, or an untrained network if there is no file."""
    if path is None or not path.exists():
        network = Network(recipe)
        network.draw_weights(_stream(recipe, WEIGHTS))
        return Checkpoint(network, 0)
    checkpoint = read_checkpoint(path)
    stored = checkpoint.network.recipe
    causes = [
        f"{name} = {value}" for name, value in stored.settings if value != getattr(recipe.settings, name)
    ]
    if stored.seed != recipe.seed:
        causes.append(f"seed {stored.seed}")
    if differences := stored.differences(recipe.protocol):
        causes.append(f"another protocol, which differs in {', '.join(differences)}")
    if causes:
        raise StateSpanError(
            f"{path} holds a network that was trained with {' and '.join(causes)}. "
            "To train another, move or delete that file."
        )
    return checkpoint


def _stream(recipe: Recipe, *key: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(recipe.seed, spawn_key=key))


def _learning_rate(recipe: Recipe, update: int) -> float:
    """Rise, hold, and fall to nothing over the second half."""
    settings = recipe.settings
    peak = LEARNING_RATE * min(1, LEARNING_RATE_UNITS / settings.units)
    return peak * min(update / WARM_UP, 1, 2 * (1 - (update - 1) / settings.updates))


def _update(
    network: Network, optimiser: torch.optim.Adam, lessons: Lessons, rng: np.random.Generator
) -> tuple[float, float]:
    batch = lessons.batch(rng, BATCH)
    start = torch.zeros(BATCH, network.recipe.settings.units)
    states = network(start, batch.steps, network.draw_noise(rng, *batch.targets.shape))
    taught = batch.targets != ABSENT
    logits, targets = network.readout(states)[taught], torch.from_numpy(batch.targets[taught])
    loss = torch.nn.functional.cross_entropy(logits, targets)
    optimiser.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
    optimiser.step()
    return loss.item(), (logits.argmax(dim=-1) == targets).float().mean().item()


def _optimiser(start: Checkpoint) -> torch.optim.Adam:
    optimiser = torch.optim.Adam(start.network.parameters(), betas=(0.9, 0.99), fused=True)
    if start.moments:
        for name, weights in start.network.named_parameters():
            moments = {moment: start.moments[f"{moment}.{name}"] for moment in MOMENTS}
            optimiser.state[weights] = {"step": torch.tensor(float(start.updates_done)), **moments}
    return optimiser


def _moments(network: Network, optimiser: torch.optim.Adam) -> dict[str, torch.Tensor]:
    return {
        f"{moment}.{name}": optimiser.state[weights][moment]
        for name, weights in network.named_parameters()
        for moment in MOMENTS
    }
