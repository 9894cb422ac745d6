"""A smooth power curve through simulated studies of many sizes, with its Monte Carlo uncertainty.

power(n) = ceiling × Φ(steepness × (√(n / halfway) − 1)) is exact for a z test. A test on signs spends its first
few units on reaching its level at all, so its power starts abruptly and ends slowly. Further candidates therefore
have ½ log((n − spent) / halfway) in the bracket. The ceiling is for what more people cannot mend: too few shared
seeds, or a control that fires by chance. The parameters have a posterior on a grid, which also says at which
sizes further studies teach most.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr

STEEPNESSES = np.geomspace(1, 16, 15)
USUAL_STEEPNESS = 2.3  # a z test's is its critical value; tests on ranks, signs or clusters are steeper
CEILINGS = np.array([0.98, 0.95, 0.92, 0.88, 0.8, 0.7, 0.6, 0.45, 0.3, 0.15, 0.05, 0.01])
FOR_NO_CEILING, FOR_KNOWN_CEILING = 12, 1000  # prior odds against each other ceiling
N_HALFWAYS = 210  # steps of 3%, since one more unit can add 15 points to a small study
LEARNING_POWERS = (0.25, 0.5, 0.75)
N_DRAWN = 2000  # curves that stand for the posterior


@dataclass(frozen=True)
class Curve:
    """Simulated studies of sizes from `fewest` to `largest`, and the curve that they support."""

    fewest: int
    largest: int
    ceiling: float | None = None  # where the test's design says what it is
    sizes: np.ndarray = field(default_factory=lambda: np.zeros(0, int))  # of each simulated study
    detected: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))

    def extended(self, sizes: np.ndarray, detected: np.ndarray) -> "Curve":
        """Return the curve with further studies and their outcomes."""
        return replace(self, sizes=np.append(self.sizes, sizes), detected=np.append(self.detected, detected))

    @cached_property
    def grid(self) -> np.ndarray:
        """Return every size up to about 50, and steps of 2% from there."""
        n_steps = int(np.log(self.largest / self.fewest) / 0.02) + 2
        return np.unique(np.geomspace(self.fewest, self.largest, n_steps).round().astype(int))

    @cached_property
    def _candidates(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each candidate's ceiling, spent, steepness and halfway, (4, candidates), and its log prior."""
        ceilings, odds = np.append(self.ceiling or 1, CEILINGS), np.ones(len(CEILINGS) + 1)
        odds[0] = FOR_KNOWN_CEILING if self.ceiling else FOR_NO_CEILING
        spent = np.array([0, self.fewest - 2, self.fewest - 1])
        halfways = np.geomspace(self.fewest / 8, self.largest * 8, N_HALFWAYS)
        candidates = np.reshape(np.meshgrid(ceilings, spent, STEEPNESSES, halfways, indexing="ij"), (4, -1))
        log = np.repeat(np.log(odds), candidates.shape[1] // len(odds))
        log -= 0.5 * (np.log(candidates[2] / USUAL_STEEPNESS) / 0.6) ** 2
        # Where power comes only with many more units than the fewest, a test on signs is like a z test.
        possible = (candidates[1] == 0) | (candidates[3] <= self.fewest)
        return candidates[:, possible], log[possible]

    def _plausible(self, quantiles: np.ndarray) -> np.ndarray:
        """Return the curves at these places of the posterior, (quantiles, sizes of the grid)."""
        candidates, log = self._candidates
        for size in np.unique(self.sizes):
            power, found = _power(candidates, size), self.detected[self.sizes == size]
            log = log + found.sum() * np.log(power) + (~found).sum() * np.log1p(-power)
        weights = np.exp(log - log.max()).cumsum()
        return _power(candidates[:, np.searchsorted(weights, quantiles * weights[-1]), None], self.grid)

    def next_sizes(self, count: int, goal: float, rng: np.random.Generator) -> np.ndarray:
        """Return sizes at which plausible curves reach the goal (half of them) or lie on their slope."""
        drawn = self._plausible(rng.random(count))
        wanted = np.where(rng.random(count) < 0.5, goal, rng.choice(LEARNING_POWERS, count) * drawn[:, -1])
        return self.grid[(drawn < wanted[:, None]).sum(axis=1).clip(max=len(self.grid) - 1)]

    @cached_property
    def band(self) -> np.ndarray:
        """Return the power at each size of the grid, and the lower and upper end of its 95% interval."""
        drawn = self._plausible((np.arange(N_DRAWN) + 0.5) / N_DRAWN)
        power, (low, high) = drawn.mean(axis=0), np.quantile(drawn, [0.025, 0.975], axis=0)
        return np.array([power, np.minimum(low, power), np.maximum(high, power)])

    def at(self, size: int) -> tuple[float, float, float]:
        """Return the power at a size, and the ends of its 95% interval."""
        power, low, high = (float(np.interp(size, self.grid, row, left=0)) for row in self.band)
        return power, low, high

    def size_for(self, goal: float) -> tuple[int | None, int | None, int | None]:
        """Return the least size that reaches the goal, and its interval; None for one beyond the range."""
        size, most, least = (int(self.grid[row >= goal][0]) if row[-1] >= goal else None for row in self.band)
        return size, least, most


def _power(candidates: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    ceiling, spent, steepness, halfway = candidates
    root = np.sqrt((sizes - spent) / halfway)
    rise = ndtr(steepness * np.where(spent > 0, np.log(root), root - 1))
    return np.asarray((ceiling * rise).clip(1e-4, 1 - 1e-4))
