"""The scene task. What only one command needs is imported where it is used."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from statespan.analysis.task import Comparison
from statespan.dataset.study.calls import AGENT_PREFIX
from statespan.experiment.agents.naming import AgentChoice, build_agent
from statespan.experiment.agents.pixels import drawing_for
from statespan.experiment.scene.agent_responder import AgentResponder
from statespan.experiment.scene.agents import BUILT_IN
from statespan.experiment.scene.language_model import SceneModel, scene_cost
from statespan.experiment.scene.loop import EpisodeLoop, Responder, with_due_calibration
from statespan.experiment.scene.network.seating import SeatedNetwork, network_cost, seat_network
from statespan.experiment.task import Audit, Drawing
from statespan.plugin import Protocol, Screens, Task, Timeline, Window, Wording
from statespan.protocols.catalogue import BUILT_IN_FOLDER
from statespan.protocols.network import is_network
from statespan.protocols.preprocessing import Preprocessing
from statespan.protocols.scene.columns import COLUMNS
from statespan.protocols.scene.schema import SceneProtocol
from statespan.protocols.simulation import KeyLayout
from statespan.stimuli.scene.episodes import Episode
from statespan.stimuli.scene.schedule import make_schedule, practice_episode
from statespan.stimuli.wording import INSTRUCTIONS

if TYPE_CHECKING:
    from pandas import DataFrame

    from statespan.analysis.data import StudyData, Tables
    from statespan.analysis.leaks import LeakAudit
    from statespan.analysis.report.parts import ReportPart
    from statespan.analysis.signals.stored import OpenedRuns
    from statespan.analysis.trial_check import TrialCheck
    from statespan.dataset.study.journal import Header, Journal
    from statespan.dataset.study.predictions import Predictions, Ranges

FALLBACK_SET_SIZE = 3


class SceneTask(Task[SceneProtocol, Episode, Responder | SceneModel]):
    """A series of scenes of carriers and keys, each of which overlaps the last."""

    schema = SceneProtocol
    codebook = COLUMNS
    instructions = INSTRUCTIONS / "scene.toml"
    protocols = BUILT_IN_FOLDER
    agents = BUILT_IN
    agent_methods = ("see", "answer")
    steady_gaze = ("flash", "query", "blink_pause")  # eyes may move to read a query, and to blink
    comparison = Comparison(
        "correct", "Correct", {"relational_overlap": "Relational overlap of the last transition"}
    )

    def schedule(self) -> Sequence[Episode]:
        """Draw the localiser and the main runs."""
        self._schedule = make_schedule(self.protocol, self.seed)
        return self._schedule.episodes

    @property
    def schedule_hash(self) -> str:
        """A hash of the episodes and of how they are presented."""
        return self._schedule.hash

    def simulated_items(self) -> KeyLayout:
        """Return the keys. The head knows this task's flashes, delays and lures."""
        return self.protocol.key_layout

    def audit(self) -> Audit:
        """Count the overlaps that the scenes really have, and the people that the neural tests would need."""
        from statespan.analysis.planning.power.designs import design_needs, needs_sentence, needs_warning
        from statespan.experiment.scene.audit import audit_scene

        audit, design = audit_scene(self), design_needs(self.protocol)
        audit.facts["people_needed"] = asdict(design)["tests"]
        audit.lines.append(needs_sentence(design))
        audit.warnings.extend(filter(None, [needs_warning(design)]))
        return audit

    def agent(self, choice: AgentChoice) -> Responder | SceneModel:
        """Return a built-in agent, a user's, a network or a language model, as a responder."""
        if choice.name.startswith(AGENT_PREFIX):
            return SceneModel(choice, self.protocol, self.seed)
        if is_network(choice.name):
            return AgentResponder(seat_network(choice, self.protocol, self.seed))
        agent = build_agent(choice.name, BUILT_IN, self.agent_methods, self.seed)
        return AgentResponder(agent, drawing_for(agent, self.protocol.task, choice, self.drawing))

    def prepare(self, responder: Responder | SceneModel) -> None:
        """Make a language model's calls, several episodes at once, or train a network."""
        if isinstance(responder, SceneModel):
            responder.call_ahead(self.episodes)
        elif isinstance(responder, AgentResponder) and isinstance(responder.agent, SeatedNetwork):
            responder.agent.prepare()

    def cost(self, choice: AgentChoice, n_visits: int) -> str | None:
        """Return what a language model's calls will cost, or how many networks will be trained."""
        if choice.name.startswith(AGENT_PREFIX):
            return scene_cost(self.protocol, self.seed, self.episodes, n_visits, choice)
        return network_cost(choice.name, n_visits) if is_network(choice.name) else None

    def screens(self, window: Window, wording: Wording) -> Screens:
        """Build the stimuli."""
        from statespan.experiment.scene.screens import SceneScreens

        return SceneScreens(window, self.protocol, wording)

    def drawing(self, wording: Wording) -> Drawing:
        """Draw the screens with no window."""
        from statespan.stimuli.scene.drawing import SceneDrawing, richest_episode

        drawing = SceneDrawing(self.protocol, wording)
        return Drawing(drawing.picture, richest_episode(self.episodes).number, drawing.extras())

    def play(self, episode: Episode, responder: Responder | SceneModel, timeline: Timeline) -> bool:
        """Play an episode, and return whether its last query was answered correctly."""
        if isinstance(responder, SceneModel):
            responder = responder.responder(episode)
            timeline.observe(responder)
        episode = with_due_calibration(episode, self.episodes, timeline)
        return EpisodeLoop(self.protocol, episode, responder, timeline).play()

    def practice_levels(self) -> Sequence[int]:
        """Return the set sizes from 2 up to the protocol's."""
        return range(2, self.protocol.design.set_size + 1)

    def practice_episode(self, level: int, number: int) -> Episode:
        """Return a short episode of this set size."""
        return practice_episode(self.protocol, self.seed, level, number)

    def easier(self) -> SceneTask | None:
        """Return the task with a smaller set size, where the design allows one."""
        design = self.protocol.design
        # Chosen cells, and the experiments built on them, have no counterpart in thirds.
        if (
            self.protocol.has_places  # its set size is the same for everyone in a study
            or design.set_size == FALLBACK_SET_SIZE
            or design.cells
            or self.topics() & {"core", "lure", "contexts"}
        ):
            return None
        smaller = design.model_copy(update={"set_size": FALLBACK_SET_SIZE})
        return SceneTask(self.protocol.model_copy(update={"design": smaller}), self.seed)

    def topics(self) -> set[str]:
        """Return the layout, and the optional parts that the protocol turns on."""
        protocol = self.protocol
        present: dict[str, object] = {
            "core": protocol.core,
            "lure": protocol.lure,
            "contexts": protocol.contexts,
            "place-comparison" if protocol.has_places else "comparison": protocol.queries.comparison_share,
            "mid-query": protocol.queries.mid_episode_share,
            "gaze": protocol.gaze_calibration,
            "blink": protocol.timing.blink_pause,
            "ping": protocol.design.ping_share,
        }
        return {topic for topic, setting in present.items() if setting} | {
            protocol.design.layout,
            protocol.design.keys,
        }

    def predict(self, events: DataFrame, within: Ranges | None) -> Predictions:
        """Return each agent's chance of a person's answers."""
        from statespan.experiment.scene.prediction import predict_scene

        return predict_scene(self, events, within)

    @classmethod
    def tables(cls, events: DataFrame) -> Tables:
        """Return a row an episode and a row a transition."""
        from statespan.analysis.scene.tables import scene_tables

        return scene_tables(events)

    @classmethod
    def analyse(cls, data: StudyData) -> ReportPart:
        """Test the recordings, if there are any, and the behaviour."""
        from statespan.analysis.planning.power.pilot import analyse_pilots
        from statespan.analysis.report.parts import ReportPart
        from statespan.analysis.scene.behaviour import analyse_scene_behaviour

        report = ReportPart()
        if recorded := [run for run in data.runs if run.recording_path]:
            from statespan.analysis.scene.neural.reporting import analyse_neural

            report.extend(analyse_neural(data.study, recorded, data.workers))
        if any(run.states_path for run in data.runs):
            from statespan.analysis.scene.neural.agent_states.group import states_by_agent
            from statespan.analysis.scene.neural.agent_states.reporting import analyse_agent_states
            from statespan.analysis.scene.side_by_side.reporting import compare_side_by_side
            from statespan.experiment.scene.replays import SceneReplays

            agents = states_by_agent(data)
            report.extend(analyse_agent_states(data, agents))
            report.extend(compare_side_by_side(data, agents, SceneReplays))
        report.extend(analyse_scene_behaviour(data))
        report.extend(analyse_pilots(data))
        return report

    @classmethod
    def planned_runs(cls, header: Header) -> Iterable[int]:
        """Return the main runs, without drawing the schedule."""
        return range(1, header.settings["design"]["runs"] + 1)

    @classmethod
    def chance(cls, episodes: DataFrame, header: Header) -> float:
        """Return the mean over the closing queries: one of all keys, or one of two directions."""
        either_way = (episodes["query_type"] == "clockwise").mean()
        return float(either_way / 2 + (1 - either_way) / header.settings["design"]["n_items"])

    @classmethod
    def preprocessing(cls, protocol: Protocol) -> Preprocessing:
        """Return the protocol's [analysis.preprocessing] table."""
        assert isinstance(protocol, SceneProtocol)
        return protocol.analysis.preprocessing

    @classmethod
    def check_trials(cls, opened: OpenedRuns, protocol: Protocol) -> TrialCheck:
        """Count the delays that the analysis keeps, and add its positive control and gaze calibration."""
        from statespan.analysis.scene.neural.trials_checked import check_scene_trials

        assert isinstance(protocol, SceneProtocol)
        return check_scene_trials(opened, protocol)

    @classmethod
    def planned_tests(cls, protocol: Protocol) -> Iterable[str]:
        """Name the primary neural tests."""
        from statespan.analysis.scene.neural.methods import describe_plan

        return [describe_plan(protocol)] if isinstance(protocol, SceneProtocol) else []

    @classmethod
    def leak_audit(cls, journal: Journal) -> LeakAudit:
        """Check that a model's prompts held only its own notes and the scene on view."""
        from statespan.analysis.scene.leaks import SceneAudit

        return SceneAudit(SceneProtocol.model_validate(journal.header.settings), journal.header.seed)

    @classmethod
    def model_memory(cls, header: Header) -> str:
        """Say how many notes a model could carry."""
        slots = SceneProtocol.model_validate(header.settings).llm.state_slots
        return f", carrying at most {slots} pairs that it wrote itself"
