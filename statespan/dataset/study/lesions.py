"""What a network did with and without lesions, as the experiment hands it to the analysis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

# What is taken from the state: nothing, a binding that is then retained, one that is then dropped, or no binding.
LESIONS = ("intact", "retained", "matched", "random")


@dataclass(frozen=True)
class LesionedVisit:
    """A trial is a retained binding. Its transition is played once for each of `LESIONS`, with the same noise."""

    events: pd.DataFrame  # of the intact visit
    states: np.ndarray  # (rows of `events`, units)
    flash_rows: np.ndarray  # (trials, set size): the rows of the next scene's flashes
    order: np.ndarray  # (trials,): which of those flashes is the binding's own
    sizes: np.ndarray  # (trials,): how far each of the three lesions moved the state
    flash_states: np.ndarray  # (trials, lesions, set size, units)
    next_states: np.ndarray  # (trials, lesions, units), at the next delay
    answers: np.ndarray  # (trials, lesions, set size, keys): probabilities, if then asked about each carrier
