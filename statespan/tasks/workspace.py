"""The workspace task. What only one command needs is imported where it is used."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from statespan.analysis.task import Comparison
from statespan.dataset.study.calls import AGENT_PREFIX
from statespan.experiment.agents.naming import AgentChoice, build_agent
from statespan.experiment.agents.pixels import drawing_for
from statespan.experiment.task import Audit, Drawing
from statespan.experiment.workspace.agents.catalogue import BUILT_IN
from statespan.experiment.workspace.agents.shortcuts import SHORTCUTS
from statespan.experiment.workspace.player import Player
from statespan.experiment.workspace.responder import AgentResponder, Responder
from statespan.plugin import Protocol, Screens, Task, Timeline, Window, Wording
from statespan.protocols.catalogue import BUILT_IN_FOLDER
from statespan.protocols.workspace.columns import COLUMNS
from statespan.protocols.workspace.schema import WorkspaceProtocol
from statespan.stimuli.wording import INSTRUCTIONS
from statespan.stimuli.workspace.schedule import Episode, make_schedule, practice_episode
from statespan.stimuli.workspace.topics import page_topics

if TYPE_CHECKING:
    from pandas import DataFrame

    from statespan.analysis.data import StudyData, Tables
    from statespan.analysis.leaks import LeakAudit
    from statespan.analysis.report.parts import ReportPart
    from statespan.dataset.study.journal import Header, Journal
    from statespan.dataset.study.predictions import Predictions, Ranges


class WorkspaceTask(Task[WorkspaceProtocol, Episode, Responder]):
    """Facts arrive in blocks, a few may be held, and an answer must be proven from those."""

    schema = WorkspaceProtocol
    codebook = COLUMNS
    instructions = INSTRUCTIONS / "workspace.toml"
    protocols = BUILT_IN_FOLDER
    agents = BUILT_IN
    agent_methods = ("rank", "answer")
    comparison = Comparison(
        "proof_valid", "Proof-valid", {"condition": "Condition", "overlap": "Overlap"}, panels="regime"
    )
    _player: Player | None = None

    def schedule(self) -> Sequence[Episode]:
        """Build the worlds, and order their conditions."""
        self._schedule = make_schedule(self.protocol, self.seed)
        return self._schedule.episodes

    @property
    def schedule_hash(self) -> str:
        """A hash of the worlds and their conditions."""
        return self._schedule.hash

    def audit(self) -> Audit:
        """Compare the regimes' worlds."""
        from statespan.experiment.workspace.audit import audit_workspace

        return audit_workspace(self.protocol, self._schedule)

    def agent(self, choice: AgentChoice) -> AgentResponder:
        """Return a built-in agent, a user's, or a language model, as a responder."""
        if choice.name.startswith(AGENT_PREFIX):
            from statespan.experiment.workspace.agents.language_model import workspace_agent

            return AgentResponder(workspace_agent(choice, self.protocol, self.seed))
        agent = build_agent(choice.name, {**BUILT_IN, **SHORTCUTS}, self.agent_methods, self.seed)
        return AgentResponder(agent, drawing_for(agent, self.protocol.task, choice, self.drawing))

    def cost(self, choice: AgentChoice, n_visits: int) -> str | None:
        """Return what a language model's calls will cost."""
        if not choice.name.startswith(AGENT_PREFIX):
            return None
        from statespan.experiment.workspace.agents.language_model import workspace_cost
        from statespan.experiment.workspace.replay import views_of_a_visit

        return workspace_cost(choice, self.protocol, views_of_a_visit(self), n_visits)

    def screens(self, window: Window, wording: Wording) -> Screens:
        """Make the board."""
        from statespan.experiment.workspace.screens import WorkspaceScreens

        return WorkspaceScreens(window, self, wording)

    def drawing(self, wording: Wording) -> Drawing:
        """Draw the boards with no window."""
        from statespan.stimuli.workspace.marks import picture_at_onset

        return Drawing(lambda view: picture_at_onset(view, wording))

    def play(self, episode: Episode, responder: Responder, timeline: Timeline) -> bool:
        """Play an episode, and return whether its last answer was right and proven."""
        if self._player is None or self._player.responder is not responder:
            earlier = timeline.log.journal.events if timeline.log else ()
            self._player = Player(self.protocol, self.episodes, responder, earlier)
        return self._player.play(episode, timeline)

    def practice_levels(self) -> Sequence[int]:
        """Return the numbers of critical facts that a transition replaces."""
        critical = self.episodes[0].count("chains") * self.protocol.world.depth
        return sorted({1, min(self.protocol.world.depth, critical - 1)})

    def memory_load(self) -> dict[str, object]:
        """Return the size of the workspace and of the proofs."""
        world = self.protocol.world
        return {"capacity": self.protocol.harness.capacity, "chains": world.chains, "depth": world.depth}

    def practice_episode(self, level: int, number: int) -> Episode:
        """Return a short episode that can be won."""
        return practice_episode(self.protocol, level, number)

    def topics(self) -> set[str]:
        """Return the protocol's experiment, how quotas are asked for, and whether answers get feedback."""
        return {self.protocol.experiment, *page_topics(self.protocol)}

    def predict(self, events: DataFrame, within: Ranges | None) -> Predictions:
        """Return each agent's chance of a person's choices of cards."""
        from statespan.experiment.workspace.prediction import predict_workspace

        return predict_workspace(self, events, within)

    @classmethod
    def tables(cls, events: DataFrame) -> Tables:
        """Return a row an episode and a row a transition."""
        from statespan.analysis.workspace.tables import workspace_tables

        return workspace_tables(events)

    @classmethod
    def analyse(cls, data: StudyData) -> ReportPart:
        """Describe the behaviour."""
        from statespan.analysis.workspace.reporting.behaviour import analyse_workspace_behaviour

        return analyse_workspace_behaviour(data)

    @classmethod
    def analyse_whole_study(cls, data: StudyData) -> ReportPart:
        """Judge H1 to H6. A group that did not play this task gets `not_tested`."""
        from statespan.analysis.workspace.reporting.hypotheses import analyse_hypotheses

        return analyse_hypotheses(data, cls.agent_tables)

    @classmethod
    def planned_runs(cls, header: Header) -> Iterable[int]:
        """Return the main runs, without drawing the schedule."""
        return range(1, header.settings["design"]["runs"] + 1)

    @classmethod
    def planned_tests(cls, protocol: Protocol) -> Iterable[str]:
        """State the hypotheses that the protocol tests, and how."""
        from statespan.analysis.workspace.planned_tests import planned_tests

        assert isinstance(protocol, WorkspaceProtocol)
        return planned_tests(protocol)

    @classmethod
    def leak_audit(cls, journal: Journal) -> LeakAudit:
        """Check that no dropped fact reached a model again."""
        from statespan.analysis.workspace.leaks import WorkspaceAudit

        header = journal.header
        return WorkspaceAudit(WorkspaceProtocol.model_validate(header.settings), header.seed, journal.events)
