"""The network: one layer of gated recurrent units with noise, and a linear readout."""

import numpy as np
import torch

from statespan.experiment.scene.network.inputs import DIRECTIONS, encode, n_inputs
from statespan.experiment.scene.network.recipe import Recipe

# These three were chosen for the speed of learning. None tells one carrier, key or unit from another.
INPUT_GAIN = 8.0  # so that the weights of the few active inputs learn faster than the recurrent ones
INPUT_SPREAD = 1.5  # of what an input first adds to a gate
HOLDING_BIAS = 2.0  # so that a unit starts out keeping 88% of its value at a step


class Network(torch.nn.Module):
    """A new one is untrained. Its outputs are the keys, and then the two answers to a comparison."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        torch.set_num_threads(1)  # more are slower at this size, and would round sums differently
        self.recipe, self.n_items, units = recipe, recipe.protocol.design.n_items, recipe.settings.units
        self.cell = torch.nn.GRUCell(n_inputs(self.n_items), units)
        self.readout = torch.nn.Linear(units, self.n_items + DIRECTIONS)

    @torch.no_grad()
    def draw_weights(self, rng: np.random.Generator) -> None:
        """Set the weights that training starts from."""
        units = self.recipe.settings.units
        for weights in self.parameters():
            weights.copy_(torch.from_numpy(rng.uniform(-1, 1, weights.shape) / np.sqrt(units)))
        inputs = self.cell.weight_ih
        inputs.copy_(torch.from_numpy(rng.normal(0, INPUT_SPREAD / INPUT_GAIN, inputs.shape)))
        self.cell.bias_hh[units : 2 * units] += HOLDING_BIAS

    def is_same_as(self, other: "Network") -> bool:
        """Tell whether it has the other's settings and weights."""
        pairs = zip(self.parameters(), other.parameters(), strict=True)
        return self.recipe.settings == other.recipe.settings and all(torch.equal(*pair) for pair in pairs)

    def forward(self, start: torch.Tensor, steps: np.ndarray, noise: np.ndarray) -> torch.Tensor:
        """Return (steps, trials, units) from states (trials, units), and a step and its noise for each."""
        inputs = INPUT_GAIN * encode(steps, self.n_items, self.recipe.settings.sees_carriers)
        states = [start]
        for seen, added in zip(torch.from_numpy(inputs), torch.from_numpy(noise), strict=True):
            states.append(self.cell(seen, states[-1]) + added)
        return torch.stack(states[1:])

    def draw_noise(self, rng: np.random.Generator, *shape: int) -> np.ndarray:
        """Return (*shape, units)."""
        settings = self.recipe.settings
        return settings.noise * rng.standard_normal((*shape, settings.units), dtype=np.float32)

    @torch.no_grad()
    def follow(self, start: np.ndarray, steps: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """Do as `forward` does, with arrays, and without learning."""
        return self(torch.tensor(start, dtype=torch.float32), steps, noise).numpy()

    @torch.no_grad()
    def outputs(self, states: np.ndarray) -> np.ndarray:
        """Return the logits (..., outputs) of states (..., units)."""
        return self.readout(torch.from_numpy(states)).numpy()
