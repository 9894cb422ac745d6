"""The regressions of the reinstatement test, for states that may have no noise."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statespan.analysis.estimators.forward import centre_within, coefficient_weights
from statespan.analysis.scene.neural.flash_design import FlashDesign


@dataclass(frozen=True)
class FlashesByLot(FlashDesign):
    """Compares a scene's retained flashes with one another alone.

    With no noise to hide in, whatever linear controls miss of a trace or a guess would be significant. But a
    scene's order is drawn by lot. So to a state without bindings, each of its retained places is as likely at
    one retained flash as at another, and this contrast averages 0 whatever that state computes.
    """

    @cached_property
    def compared(self) -> np.ndarray:
        """Flags the retained flashes up to their scene's first query, whose answer gives a place away."""
        every = self.scenes.sequence
        asked = every["queried"].notna()
        after_query = (asked.groupby(every["row"]).cumsum() > asked).to_numpy()[self.kept]
        return (self.hidden[:, 0] > 0) & ~after_query

    @cached_property
    def contrast(self) -> np.ndarray:
        """Each compared flash's own place, less the mean of its scene's, and 0 for the other flashes."""
        return self._among_compared(self.within_scene(self.recalled))

    def weights(self, conditions: list[np.ndarray], same_ages: bool = True) -> list[np.ndarray]:
        """Return the weights of reinstatement among each set of (flashes,) flags. NaN where there are none."""
        others = [~np.any(conditions, axis=0), *[self.ages == 2, self.ages > 2] * same_ages]
        # Centred before the flags apply, or a condition that stirs all held places would pass for recall.
        parts = [self._among_compared(self.contrast * flags[:, None]) for flags in (*conditions, *others)]
        # A condition may have few flashes, in which the carriers' own patterns would not average out.
        parts.append(self._among_compared(np.eye(self.scenes.held.shape[1])[self.flashes["carrier"]]))
        return [
            coefficient_weights([parts[index]], np.hstack([*parts[:index], *parts[index + 1 :]]))[0]
            for index in range(len(conditions))
        ]

    def _among_compared(self, values: np.ndarray) -> np.ndarray:
        centred = np.zeros_like(values)
        centred[self.compared] = centre_within(values[self.compared], self.rows[self.compared])
        return centred
