"""Seats an agent at the scene task."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

from statespan.experiment.scene.loop import Reply
from statespan.stimuli.scene import views

NOMINAL_RESPONSE_TIME = 1.0


@dataclass(frozen=True)
class AgentResponder:
    """The agent has `see(view)` and `answer(question)`, and may list `remembered` (carrier, key) pairs."""

    agent: Any

    def see(self, view: views.View) -> None:
        self.agent.see(view)

    def reply(self, question: views.Question, onset: float) -> Reply:
        answer = self.agent.answer(question)
        if isinstance(answer, Integral) and answer in question.options:
            return Reply(int(answer), NOMINAL_RESPONSE_TIME)
        return Reply(None, NOMINAL_RESPONSE_TIME, failure="invalid")

    def state(self) -> str | None:
        pairs = getattr(self.agent, "remembered", None)
        if pairs is None:
            return None
        return (
            " ".join(sorted(f"{'?' if carrier is None else carrier}:{key}" for carrier, key in pairs)) or "-"
        )
