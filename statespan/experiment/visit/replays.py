"""A recorded visit's schedule, predicted and played again by agents."""

import pandas as pd

from statespan.dataset.study.journal import Header
from statespan.dataset.study.predictions import Predictions, Ranges
from statespan.errors import StateSpanError
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.task import make_task
from statespan.experiment.visit.offline import play_in_memory
from statespan.protocols.catalogue import parse_protocol


class Replays:
    """The task's own agents, on the schedule of the visit with this header."""

    def __init__(self, header: Header) -> None:
        self._task = make_task(parse_protocol(header.settings, "the stored protocol"), header.seed)
        if self._task.schedule_hash != header.schedule_hash:
            raise StateSpanError(
                f"This installation cannot draw the schedule of StateSpan {header.version} again."
            )
        self._main = [episode for episode in self._task.episodes if episode.phase == "main"]

    @property
    def agents(self) -> list[str]:
        """Their names."""
        return list(self._task.agents)

    def predict(self, events: pd.DataFrame, within: Ranges | None = None) -> Predictions:
        """With `within`, only the reasoner need be predicted, over those narrower ranges."""
        return self._task.predict(events, within)

    def play(self, agent: str) -> pd.DataFrame:
        """Return the agent's events in the main task, without times."""
        return play_in_memory(self._task, self._task.agent(AgentChoice(agent)), self._main)
