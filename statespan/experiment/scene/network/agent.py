"""A trained network as an agent of the scene task."""

from typing import TYPE_CHECKING

import numpy as np

from statespan.experiment.agents.naming import agent_seed
from statespan.experiment.scene.network.inputs import Kind, Step, steps_of
from statespan.experiment.scene.network.recipe import refuse_training_seed
from statespan.protocols.network import NETWORK
from statespan.stimuli.scene import views

if TYPE_CHECKING:
    from statespan.experiment.scene.network.model import Network


class NetworkAgent:
    """Its answers come from `state_vector` alone. `seed` is the visit's, and sets the noise."""

    def __init__(self, network: "Network", seed: int) -> None:
        refuse_training_seed(seed)
        self.network = network
        self.state_vector = np.zeros(network.recipe.settings.units, np.float32)
        self._rng = np.random.default_rng(agent_seed(NETWORK, seed))
        self._just_cued = False
        self._carriers: list[int] = []  # of the scene on view, for `remembered`; the network is not told
        self._scene: list[int] = []

    def see(self, view: views.View) -> None:
        """Take in a screen. An episode begins at its cue, or else at its fixation, with a state of zeros."""
        if isinstance(view, views.Cue | views.Fixation):
            if isinstance(view, views.Cue) or not self._just_cued:
                self.state_vector, self._carriers = np.zeros_like(self.state_vector), []
            self._just_cued = isinstance(view, views.Cue)
        for step in steps_of(view):
            self.advance(step, self.network.draw_noise(self._rng))
            if step.kind in (Kind.NEW_FLASH, Kind.RETAINED_FLASH):
                self._carriers.append(step.carrier)
            elif step.kind == Kind.DELAY:
                self._scene, self._carriers = self._carriers, []

    def advance(self, step: Step, noise: np.ndarray) -> None:
        """Update the state by one step, with this noise (units,)."""
        self.state_vector = self.network.follow(
            self.state_vector[None], np.array([[step]]), noise[None, None]
        )[0, 0]

    def answer(self, question: views.Question) -> int:
        """Take in the question, and give the option whose output is highest."""
        self.see(question)
        outputs, n_items = self.network.outputs(self.state_vector), self.network.n_items
        return int(np.argmax(outputs[:n_items] if question.kind == "key" else outputs[n_items:]))

    @property
    def remembered(self) -> list[tuple[int | None, int]]:
        """What a copy of it would answer about each carrier of the last scene. A control has only keys."""
        if not self._scene:
            return []
        outputs = key_outputs(self.network, self.state_vector[None], self._scene)[0]
        if not self.network.recipe.settings.sees_carriers:
            return [(None, key) for key in np.argsort(-outputs[0])[: len(self._scene)].tolist()]
        return list(zip(self._scene, outputs.argmax(axis=-1).tolist(), strict=True))


def key_outputs(
    network: "Network", states: np.ndarray, carriers: list[int], noise: np.ndarray | None = None
) -> np.ndarray:
    """Ask each of the states (states, units) about each carrier, and return logits (states, carriers, keys).

    Each question is put to a copy of the state. `noise` is (carriers, units), and is the same for all states.
    """
    noise = np.zeros((len(carriers), states.shape[1]), np.float32) if noise is None else noise
    questions = np.array([[Step(Kind.KEY_QUERY, carrier) for carrier in carriers] * len(states)])
    asked = network.follow(
        states.repeat(len(carriers), axis=0), questions, np.tile(noise, (1, len(states), 1))
    )
    return network.outputs(asked)[0, :, : network.n_items].reshape(len(states), len(carriers), -1)
