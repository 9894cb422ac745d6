"""Calm and hectic spells that end by chance, so that no count of days foretells a change."""

from collections.abc import Sequence
from itertools import cycle
from statistics import mean

import numpy as np
from numpy.random import Generator

from statespan.stimuli.workspace.views import Forecast
from statespan.stimuli.workspace.world import Turn


def spell_changes(rng: Generator, levels: Sequence[int], spell: int, gradual: bool, length: int) -> list[int]:
    """Return how many critical facts each transition replaces. A level holds for `spell` of them on average.

    A gradual world starts between the levels, and moves towards the next by one fact at a time.
    """
    first = int(rng.integers(len(levels)))
    targets = cycle([*levels[first:], *levels[:first]])
    target = next(targets)
    level, changes = round(mean(levels)) if gradual else target, []
    for _ in range(length):
        if level == target and rng.random() < 1 / spell:
            target = next(targets)
        level = level + int(np.sign(target - level)) if gradual else target
        changes.append(level)
    return changes


def change_of(turn: Turn) -> int:
    """Return how many critical facts came with this turn's block."""
    return sum(fact.time == turn.time for chain in turn.chains for fact in chain)


def forecast_of(change: int, levels: Sequence[int]) -> Forecast:
    """Return the cue for a block that replaces `change` facts, in a regime with these levels."""
    return "hectic" if change > mean(levels) else "calm"
