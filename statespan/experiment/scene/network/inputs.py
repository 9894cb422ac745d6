"""What a network is given of each screen: a unit for each carrier, each key and each kind of screen."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from statespan.stimuli.scene import views

ABSENT = -1
DIRECTIONS = 2  # outputs after those for the keys: not clockwise, and clockwise


class Kind(IntEnum):
    CUE = 0
    FIXATION = 1
    NEW_FLASH = 2
    RETAINED_FLASH = 3
    LURE = 4
    DELAY = 5
    KEY_QUERY = 6
    COMPARISON = 7


class Step(NamedTuple):
    """What one update of the state takes in."""

    kind: int
    carrier: int = ABSENT
    other_carrier: int = ABSENT
    key: int = ABSENT


def steps_of(view: views.View) -> list[Step]:
    """Return a screen's steps. One that says nothing of the scene has none, and the state rests through it."""
    match view:
        case views.Cue():
            return [Step(Kind.CUE, carrier) for carrier in view.carriers]
        case views.Fixation():
            return [Step(Kind.FIXATION)]
        case views.Flash(carrier, None):
            return [Step(Kind.RETAINED_FLASH, carrier)]
        case views.Flash(carrier, int(key)):
            return [Step(Kind.NEW_FLASH, carrier, key=key)]
        case views.WholeScene():
            return [step for flash in view.flashes for step in steps_of(flash)]
        case views.LureFlash(carrier, key):
            return [Step(Kind.LURE, carrier, key=ABSENT if key is None else key)]
        case views.Delay():
            return [Step(Kind.DELAY)]
        case views.Question(carrier=carrier, other_carrier=None):
            return [Step(Kind.KEY_QUERY, carrier)]
        case views.Question(carrier=carrier, other_carrier=int(other)):
            return [Step(Kind.COMPARISON, carrier, other)]
    return []


def n_inputs(n_items: int) -> int:
    """Return the number of input units."""
    return len(Kind) + 3 * n_items


def encode(steps: np.ndarray, n_items: int, sees_carriers: bool) -> np.ndarray:
    """Return (..., inputs) for (..., 4) steps. No unit stands for a pair of carrier and key."""
    sizes = (len(Kind), n_items, n_items, n_items)
    kind, carrier, other, key = (steps[..., [field]] == np.arange(size) for field, size in enumerate(sizes))
    return np.concatenate([kind, carrier & sees_carriers, other & sees_carriers, key], -1, dtype=np.float32)
