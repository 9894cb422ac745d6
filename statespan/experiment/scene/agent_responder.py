"""Seats an agent at the scene task."""

from dataclasses import dataclass
from numbers import Integral
from typing import Protocol, SupportsFloat

import numpy as np

from statespan.errors import StateSpanError
from statespan.experiment.agents.pixels import Draw, show_pixels
from statespan.experiment.scene.loop import Reply
from statespan.experiment.states import state_of
from statespan.stimuli.scene import views

NOMINAL_RESPONSE_TIME = 1.0


class SceneAgent(Protocol):
    """What plays the scene task. It may also list `remembered` (carrier, key) pairs, and have a `state_vector`."""

    def see(self, view: views.View) -> None:
        """Take in a screen."""

    def answer(self, question: views.Question) -> object:
        """Return one of the question's options."""


@dataclass(frozen=True)
class AgentResponder:
    """Lets an agent stand in for a person."""

    agent: SceneAgent
    draw: Draw | None = None  # for an agent that has `see_pixels`

    @property
    def state_vector(self) -> np.ndarray | None:
        """The agent's, if it has one."""
        return state_of(self.agent)

    def see(self, view: views.View) -> None:
        """Pass a screen on."""
        show_pixels(self.agent, self.draw, view)
        self.agent.see(view)

    def reply(self, question: views.Question, onset: float) -> Reply:
        """Ask the agent. An answer that is no option counts as invalid."""
        show_pixels(self.agent, self.draw, question)
        answer = self.agent.answer(question)
        if isinstance(answer, Integral) and answer in question.options:
            return Reply(int(answer), NOMINAL_RESPONSE_TIME)
        return Reply(None, NOMINAL_RESPONSE_TIME, failure="invalid")

    def state(self) -> str | None:
        """Return the `remembered` column, such as "0:3 ?:1", if the agent tells what it holds."""
        pairs = getattr(self.agent, "remembered", None)
        if pairs is None:
            return None
        try:
            listed = [
                f"{'?' if carrier is None else _index(carrier)}:{_index(key)}" for carrier, key in pairs
            ]
        except (TypeError, ValueError, OverflowError) as error:
            shown = f"an array of the shape {pairs.shape}" if hasattr(pairs, "shape") else f"{pairs!r:.60}"
            raise StateSpanError(
                f"The agent's `remembered` is {shown}. Make it (carrier, key) pairs of whole numbers from 0, "
                "with None for a lost carrier. To record a vector of activity, name it `state_vector`."
            ) from error
        return " ".join(sorted(listed)) or "-"


def _index(value: SupportsFloat) -> int:
    if np.ndim(value) or (number := float(value)) != int(number):  # type: ignore[arg-type]
        raise ValueError("not a whole number")
    return int(number)
