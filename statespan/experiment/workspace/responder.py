"""Whoever plays the workspace task, as its loop sees them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from statespan.experiment.agents.pixels import Draw, show_pixels
from statespan.experiment.task import PlayableTask
from statespan.experiment.workspace.agents.rankers import Oracle
from statespan.experiment.workspace.harness import printable
from statespan.protocols.columns import Fields
from statespan.protocols.workspace.schema import WorkspaceProtocol
from statespan.stimuli.workspace import views
from statespan.stimuli.workspace.schedule import Episode
from statespan.stimuli.workspace.world import Turn

NOMINAL_RESPONSE_TIME = 1.0
LONGEST_REASON = 60
Pressed = Callable[[float, Fields], None]  # called with a press's time and what it did


@dataclass(frozen=True)
class Reply:
    """What a responder gave, and when."""

    value: object  # unchecked
    time: float  # seconds since the view appeared
    failure: str | None = None


class Responder(Protocol):
    """A person or an agent."""

    @property
    def writes_summaries(self) -> bool:
        """Whether it writes its own summary, or gets one made of sentences."""

    def respond(self, view: views.View, onset: float, pressed: Pressed) -> Reply:
        """Return the reply to a view that appeared at `onset`, and report each press on the way."""

    def confide(self, turn: Turn) -> None:
        """The oracle's door. Every other responder ignores it."""


PlayableWorkspace = PlayableTask[WorkspaceProtocol, Episode, Responder]


class Recorder(Protocol):
    """The part of a timeline that an episode needs."""

    onset: float

    def show(
        self,
        view: object,
        duration: float,
        trial_type: str | None = ...,
        fields: Fields | None = ...,
    ) -> None:
        """As `Timeline.show`."""

    def mark(self, trial_type: str, time: float, fields: Fields) -> None:
        """As `Timeline.mark`."""

    def observe(self, agent: object) -> None:
        """As `Timeline.observe`."""


class Agent(Protocol):
    """The least that an agent can do. Whatever it returns is checked."""

    def rank(self, step: views.Step, /) -> object:
        """Return the ids of the facts on view, best first."""

    def answer(self, query: views.Query, /) -> object:
        """Return one of the options, with the ids of its proof."""


def middle(options: Sequence[int]) -> int:
    """Return the median option, or the larger of the two in the middle."""
    return sorted(options)[len(options) // 2]


@dataclass(frozen=True)
class AgentResponder:
    """The agent has `rank` and `answer`, and may have `commit`, `search`, `summarise` and `for_episode`."""

    agent: Agent
    draw: Draw | None = None  # for an agent that has `see_pixels`

    @property
    def writes_summaries(self) -> bool:
        """Whether the agent has `summarise`."""
        return hasattr(self.agent, "summarise")

    def for_episode(self, number: int, seed: int) -> "AgentResponder":
        """Return the responder for one episode, where the agent makes a copy for each."""
        own = getattr(self.agent, "for_episode", None)
        return AgentResponder(own(number, seed), self.draw) if own else self

    def confide(self, turn: Turn) -> None:
        """Tell the built-in oracle, and no other agent, which facts are critical."""
        if type(self.agent) is Oracle:
            self.agent.confide(turn)

    def respond(self, view: views.View, onset: float, pressed: Pressed) -> Reply:
        """Ask the agent. Its `Failure` becomes a failed reply."""
        try:
            return Reply(self._ask(view), NOMINAL_RESPONSE_TIME)
        except views.Failure as failure:
            reason = printable(str(failure)[:LONGEST_REASON]).strip()
            return Reply(None, NOMINAL_RESPONSE_TIME, reason or "failed")

    def _ask(self, view: views.View) -> object:
        agent = self.agent
        show_pixels(agent, self.draw, view)
        match view:
            case views.Step():
                return agent.rank(view)
            case views.Query():
                return agent.answer(view)
            case views.Notes() if hasattr(agent, "summarise"):
                return agent.summarise(view)
            case views.Commit():
                return agent.commit(view) if hasattr(agent, "commit") else middle(view.options)
            case views.Search() if hasattr(agent, "search"):
                return agent.search(view)
        return None
