"""What a visit, the simulator and `check` need of a task, whichever it is."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import TYPE_CHECKING, ClassVar, Generic, Protocol, TypeVar, cast

from PIL.Image import Image

from statespan.dataset.study.calls import AGENT_PREFIX
from statespan.dataset.study.journal import Attempt, Journal
from statespan.errors import StateSpanError
from statespan.experiment.agents.naming import AgentChoice, build_agent
from statespan.experiment.timeline import Timeline
from statespan.hardware.display.keyboard import Keyboard
from statespan.hardware.display.window import Window
from statespan.protocols import base
from statespan.protocols.simulation import Items
from statespan.protocols.task import DescribedTask, find_task
from statespan.stimuli.wording import Wording

if TYPE_CHECKING:
    from _typeshed import DataclassInstance
    from pandas import DataFrame

    from statespan.dataset.study.predictions import Predictions, Ranges

PRACTICE_SEEDS = 2**63  # added to a visit's seed, so that practice repeats nobody's schedule


class Episode(Protocol):
    """One trial of a schedule: the unit that is scored, and that a resumed visit never repeats."""

    @property
    def phase(self) -> str:
        """Either "main", "localiser" or "practice"."""

    @property
    def run(self) -> int:
        """The BIDS run, from 1. Run 0 holds what comes before the main task."""

    @property
    def number(self) -> int:
        """Its number among the visit's episodes of this phase, from 0."""


P = TypeVar("P", bound=base.Protocol)
E = TypeVar("E", bound=Episode)
R = TypeVar("R")
View = TypeVar("View", contravariant=True)
Human = TypeVar("Human", covariant=True)


class Screens(Protocol[View, Human]):
    """A task's part of the window."""

    def painter(self, view: View) -> Callable[[], None]:
        """Return what draws a view. It is called for each frame, so build stimuli beforehand."""

    def person(self, keyboard: Keyboard) -> Human:
        """Return the responder that reads a person's answers to these screens."""

    def illustrate(self, picture: str) -> None:
        """Draw a picture that the instructions name, in the upper part of the window."""
        return


@dataclass(frozen=True)
class Audit:
    """What `statespan check` says of a schedule."""

    facts: dict[str, object]  # for --json
    lines: list[str]  # the same, for people
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Drawing:
    """How `statespan check --preview` draws a task with no window."""

    picture: Callable[..., Image]  # from a view
    example: int | None = None  # the number of the main episode that shows the most
    extras: Sequence[tuple[str, Image]] = ()  # further pictures, with their captions


class PlayableTask(DescribedTask, ABC, Generic[P, E, R]):
    """One protocol with one seed. The parameters are the types of its protocol, episodes and responders."""

    agents: ClassVar[Mapping[str, Callable[..., object]]] = {}
    """Its own agents by name. Each is called with a random generator, and any parameters as numbers."""
    agent_methods: ClassVar[Sequence[str]] = ()
    """The methods that a user's `module:Class` agent must have."""
    steady_gaze: ClassVar[tuple[str, ...]] = ()
    """The trial type from which `fixation_breaks` are counted, and then those at which the count pauses."""

    def __init__(self, protocol: P, seed: int) -> None:
        self.protocol, self.seed = protocol, seed
        self.episodes = self.schedule()
        _refuse_disorder(self.episodes, protocol.task)

    @abstractmethod
    def schedule(self) -> Sequence[E]:
        """Draw the visit's episodes, in order, from `self.protocol` and `self.seed` alone."""

    @abstractmethod
    def play(self, episode: E, responder: R, timeline: Timeline) -> bool:
        """Play an episode, and return whether it was answered correctly."""

    @abstractmethod
    def screens(self, window: Window, wording: Wording) -> Screens:
        """Build the stimuli. Only `statespan run` and a preview call this."""

    @abstractmethod
    def audit(self) -> Audit:
        """Describe the schedule, for `statespan check`."""

    @property
    def schedule_hash(self) -> str:
        """A hash of the episodes, by which a resumed visit knows that it has the same schedule."""
        return base.content_hash([asdict(cast("DataclassInstance", episode)) for episode in self.episodes])

    def agent(self, choice: AgentChoice) -> R:
        """Return the responder that plays as this agent."""
        if choice.name.startswith(AGENT_PREFIX):
            raise StateSpanError(
                f"The task '{self.protocol.task}' has no prompts for a language model. Choose another agent."
            )
        return cast(R, build_agent(choice.name, self.agents, self.agent_methods, self.seed))

    def simulated_items(self) -> Items | None:
        """Tell a simulated head where the events name what is shown and held. With None it cannot follow."""
        return None

    def drawing(self, wording: Wording) -> Drawing | None:
        """Return what draws the views for a preview. With None, the preview opens a window for `screens`."""
        return None

    def own_flash_rate(self) -> float | None:
        """Return the most flashes a second of a view that flickers by itself. `check` counts the changes of view."""
        return None

    def prepare(self, responder: R) -> None:
        """Do ahead of an agent's visit what is slow, or quicker in bulk."""

    def cost(self, choice: AgentChoice, n_visits: int) -> str | None:
        """Return a line on what these visits will cost, where an agent is paid for by the call."""
        return None

    def practice_levels(self) -> Sequence[int]:
        """Return the loads that a person practises, easiest first."""
        return [1]

    def memory_load(self) -> Mapping[str, object]:
        """Return by name what sets how much is held in mind. No later session of a person may change it."""
        return {"load": max(self.practice_levels(), default=0)}

    def practice_episode(self, level: int, number: int) -> E:
        """Return an episode of the phase "practice". By default it comes from another seed's schedule."""
        others = [
            e for e in type(self)(self.protocol, self.seed + PRACTICE_SEEDS).episodes if e.phase == "main"
        ]
        episode = cast("DataclassInstance", others[number % len(others)])
        return cast(E, replace(episode, phase="practice", run=0, number=number))

    def easier(self) -> "PlayableTask[P, E, R] | None":
        """Return the task for a person who passed all practice levels but the last, if there is one."""
        return None

    def topics(self) -> set[str]:
        """Return which optional pages of the instructions apply."""
        return set()

    def predict(self, events: "DataFrame", within: "Ranges | None") -> "Predictions":
        """Return each agent's chance of the responses in a person's events. A task with a `comparison` has it."""
        raise StateSpanError(f"The task '{self.protocol.task}' does not say what its agents predict.")


def make_task(protocol: base.Protocol, seed: int) -> PlayableTask:
    """Return the protocol's task, with its schedule for this seed."""
    return find_task(protocol.task, PlayableTask)(protocol, seed)  # type: ignore[type-abstract]


def attempt_of(episode: Episode) -> Attempt:
    """Return what names an episode in the journal."""
    return Attempt(episode.phase, episode.run, episode.number)


def unplayed(task: PlayableTask[P, E, R], journal: Journal) -> list[E]:
    """Return the episodes that have left no event. An interrupted one is not among them."""
    seen = {event.attempt for event in journal.events}
    return [episode for episode in task.episodes if attempt_of(episode) not in seen]


def _refuse_disorder(episodes: Sequence[Episode], task: str) -> None:
    """Resuming would skip episodes that share a number, and a run must be one stretch of the recording."""
    main = [episode for episode in episodes if episode.phase == "main"]
    rules = {
        'have an episode of the phase "main"': bool(main),
        'use only the phases "main" and "localiser"': all(e.phase in ("main", "localiser") for e in episodes),
        "number its main runs from 1": all(episode.run >= 1 for episode in main),
        "keep its runs in order": all(one.run <= other.run for one, other in pairwise(episodes)),
        "number its episodes through the visit, each once": (
            len({(episode.phase, episode.number) for episode in episodes}) == len(episodes)
        ),
    }
    if broken := [rule for rule, holds in rules.items() if not holds]:
        raise StateSpanError(f"The schedule of the task '{task}' must {', and '.join(broken)}.")
