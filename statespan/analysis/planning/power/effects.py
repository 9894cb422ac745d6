"""What each behavioural effect looks like in the accuracies of a design's cells.

`chances` is (cells, outcomes). The first outcome is the tested one; a second is any right answer.
"""

from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np
import pandas as pd

from statespan.analysis.workspace.hypotheses.joint_selection import ADDITIVE_CEILINGS, ROUTE_CEILING
from statespan.analysis.workspace.models.optimum import centroid

ASSUMED_ACCURACY = 0.6
ASSUMED_FLOOR, ASSUMED_PEAK, ASSUMED_WIDTH = 0.1, 0.7, 0.2  # of a Gaussian curve over overlap


class Shape(Protocol):
    """How one test's effect shows in the cells' accuracies."""

    def parts(self, chances: np.ndarray) -> dict[str, float]:
        """Return the effect, then any other quantities that must be above 0 for the claim to hold."""

    def assumed(self) -> np.ndarray:
        """Return each cell's accuracy where there is no pilot."""

    def with_effect(self, accuracy: np.ndarray, effect: float) -> np.ndarray:
        """Return one outcome's accuracies, changed to have this effect."""


@dataclass(frozen=True)
class Paired:
    """One condition against another, within strata."""

    first: np.ndarray  # a cell a stratum
    second: np.ndarray
    weights: np.ndarray
    n_cells: int

    def parts(self, chances: np.ndarray) -> dict[str, float]:
        """Return the first condition's weighted lead in each outcome."""
        leads = self.weights @ (chances[self.first] - chances[self.second]) / self.weights.sum()
        return dict(zip(("the effect", "better answers"), map(float, leads), strict=False))

    def assumed(self) -> np.ndarray:
        """Return one accuracy for all cells."""
        return np.full(self.n_cells, ASSUMED_ACCURACY)

    def with_effect(self, accuracy: np.ndarray, effect: float) -> np.ndarray:
        """Move each stratum's two conditions apart, around their mean."""
        middle = ((accuracy[self.first] + accuracy[self.second]) / 2).clip(effect / 2, 1 - effect / 2)
        changed = accuracy.copy()
        changed[self.first], changed[self.second] = middle + effect / 2, middle - effect / 2
        return changed


@dataclass(frozen=True)
class Lead:
    """H4: committing ahead against the strongest of the fixed and yoked policies."""

    commit: np.ndarray  # a cell a regime
    rivals: np.ndarray  # (policies, regimes)
    n_cells: int

    def parts(self, chances: np.ndarray) -> dict[str, float]:
        """Return the lead over the rival with the best mean accuracy."""
        return {"the effect": float(chances[self.commit, 0].mean() - chances[self.rivals, 0].mean(1).max())}

    def assumed(self) -> np.ndarray:
        """Return one accuracy for all cells."""
        return np.full(self.n_cells, ASSUMED_ACCURACY)

    def with_effect(self, accuracy: np.ndarray, effect: float) -> np.ndarray:
        """Set committing above the best rival, and lower the rivals where that would pass 1."""
        strongest = accuracy[self.rivals[accuracy[self.rivals].mean(axis=1).argmax()]]
        changed = accuracy.copy()
        changed[self.commit] = (strongest + effect).clip(max=1)
        changed[self.rivals] -= (strongest + effect - 1).clip(0)
        return changed.clip(0, 1)


@dataclass(frozen=True)
class Shift:
    """H1 and H2: curves over overlap whose place follows a moderator."""

    cells: np.ndarray  # (regimes, overlaps)
    overlaps: np.ndarray  # rising
    levels: np.ndarray  # the moderator in each regime, signed so that the optimum should rise with it
    random: np.ndarray  # each cell's accuracy with random ranking

    def parts(self, chances: np.ndarray) -> dict[str, float]:
        """The effect is the shift of the whole curve, which unlike the plateau's moves smoothly with noise."""
        curves, places = chances[self.cells, 0], self._places
        shift = centroid(curves, self.overlaps, 0) @ places / (places @ places)
        above = (curves - self.random[self.cells]).mean(axis=1)
        ends = min(above[self.levels == end].mean() for end in (self.levels.min(), self.levels.max()))
        return {"the effect": float(shift), "a lead over random ranking": float(ends)}

    @property
    def _places(self) -> np.ndarray:
        return np.asarray((self.levels - self.levels.mean()) / np.ptp(self.levels))

    def assumed(self) -> np.ndarray:
        """Return the same bell curve in every regime."""
        bell = np.exp(-(((self.overlaps - self.overlaps.mean()) / ASSUMED_WIDTH) ** 2) / 2)
        accuracy = np.empty(self.cells.size)
        accuracy[self.cells] = ASSUMED_FLOOR + (ASSUMED_PEAK - ASSUMED_FLOOR) * bell
        return accuracy

    def with_effect(self, accuracy: np.ndarray, effect: float) -> np.ndarray:
        """Line the curves up, average them, and move that curve to each regime's place."""
        curves = accuracy[self.cells]
        offsets = centroid(curves, self.overlaps, 0)
        offsets -= offsets.mean()
        common = np.mean([self._moved(curve, -by) for curve, by in zip(curves, offsets, strict=True)], axis=0)
        changed = accuracy.copy()
        changed[self.cells] = [self._moved(common, effect * place) for place in self._places]
        return changed

    def _moved(self, curve: np.ndarray, by: float) -> np.ndarray:
        """Beyond the overlaps played, a curve is taken to fall to its lowest value within one step."""
        step = np.diff(self.overlaps).mean()
        known = [self.overlaps[0] - step, *self.overlaps, self.overlaps[-1] + step]
        return np.interp(self.overlaps - by, known, np.pad(curve, 1, constant_values=curve.min()))


@dataclass(frozen=True)
class Joint:
    """H6: right choices with all three cues, beyond what a sum of cues can reach."""

    DOUBLED: ClassVar = -1  # stands in `removed` for the items that counting routes gets wrong
    removed: np.ndarray  # the number of cues, in each cell
    candidates: int = 2

    def parts(self, chances: np.ndarray) -> dict[str, float]:
        """Return the accuracy above the additive ceiling, and any interaction of the cues."""
        means = pd.Series(chances[:, 0]).groupby(self.removed).mean()
        parts = {"the effect": float(means[0] - ADDITIVE_CEILINGS[self.candidates])}
        if {1, 2} <= set(means.index):
            parts["a cue-by-context interaction"] = float(means[0] - 2 * means[1] + means[2])
        if self.DOUBLED in means.index:
            parts["a lead over counting routes"] = float(means[self.DOUBLED] - ROUTE_CEILING)
        return parts

    def assumed(self) -> np.ndarray:
        """Return chance for all cells."""
        return np.full(len(self.removed), 1 / self.candidates)

    def with_effect(self, accuracy: np.ndarray, effect: float) -> np.ndarray:
        """Raise the cells with all cues above the additive ceiling, and doubled ones as far through their room."""
        ceiling = ADDITIVE_CEILINGS[self.candidates]
        doubled = ROUTE_CEILING + (1 - ROUTE_CEILING) * effect / (1 - ceiling)
        changed = np.select(
            [self.removed == 0, self.removed == self.DOUBLED], [ceiling + effect, doubled], accuracy
        )
        return changed.clip(max=1)
