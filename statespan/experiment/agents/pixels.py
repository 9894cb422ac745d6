"""Showing the screens as pixels to an agent that asks for them, by having a method `see_pixels`."""

from collections.abc import Callable
from functools import lru_cache
from typing import Protocol, runtime_checkable

import numpy as np
from PIL.Image import Image

from statespan.errors import StateSpanError
from statespan.experiment.agents.naming import AgentChoice
from statespan.stimuli.wording import Wording, read_wording

Draw = Callable[..., Image]  # from a view
SCREENS_KEPT = 64


class _Drawing(Protocol):
    @property
    def picture(self) -> Draw: ...


@runtime_checkable
class Sighted(Protocol):
    """An agent that takes pixels."""

    def see_pixels(self, image: np.ndarray, /) -> None:
        """Take in a screen: (rows, columns, RGB), in bytes, from the top left."""


def drawing_for(
    agent: object, task: str, choice: AgentChoice, drawing: Callable[[Wording], _Drawing]
) -> Draw | None:
    """Return what draws the views in the study's words, or None for an agent that takes no pixels."""
    if not isinstance(agent, Sighted):
        return None
    if not callable(agent.see_pixels):
        raise StateSpanError(f"In {choice.name}, make it a method: `def see_pixels(self, image)`.")
    return lru_cache(SCREENS_KEPT)(drawing(read_wording(task, choice.instructions)).picture)


def show_pixels(agent: object, draw: Draw | None, view: object) -> None:
    """Hand the agent a picture of its own to keep or change."""
    if draw and isinstance(agent, Sighted):
        agent.see_pixels(np.array(draw(view)))
