"""The tables of settings of the workspace task."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from statespan.protocols.base import Feedback, Protocol, Seconds, Settings, Share
from statespan.protocols.settings import added_later
from statespan.protocols.statistics import StatisticsSettings
from statespan.protocols.workspace.experiments import (
    Ablation,
    Adaptive,
    Controls,
    Distinct,
    Horizon,
    Interruption,
    RelationalCore,
    Synergy,
)

TemplateName = Literal["vault", "relay", "circuit", "harbour"]
RegimeName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,29}$")]
Counts = Annotated[
    tuple[Annotated[int, Field(ge=0, le=32)], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, int) else value),
]
EXPERIMENTS = (
    "horizon",
    "volatility",
    "relational_core",
    "adaptive",
    "ablation",
    "synergy",
    "interruption",
    "controls",
)


class WorkspaceDesign(Settings):
    regimes: Annotated[tuple[RegimeName, ...], Distinct] | None = Field(None, min_length=1, max_length=32)
    """Built-in regimes, or those defined under [regimes]. Left out: stable, hybrid and volatile."""
    overlaps: Annotated[tuple[Share, ...], Distinct] = Field(
        (0.0, 0.25, 0.5, 0.75, 1.0), min_length=1, max_length=33
    )
    """Shares of the slots that are kept at a transition. Each must be a whole number of slots."""
    seeds: int = Field(20, ge=1, le=2000)
    """Worlds in each regime. They are the same for every participant."""
    first_seed: int = Field(2001, ge=0, le=10**9)
    """Seed of the first world. Seeds below 1000 are for development, and fitted the adaptive agent."""
    samples: int = Field(1, ge=1, le=100)
    """Times that each condition of each world is played."""
    twins: Literal["all", "one"] = "all"
    """Play each world in all its conditions, or in one, which rotates with the participant's seed."""
    relabel: bool = False
    """Give each showing of a world new names, so that a person cannot answer from an earlier one."""
    runs: int = Field(1, ge=1, le=200)
    """Parts of the visit, with a break after each."""


class World(Settings):
    templates: Annotated[tuple[TemplateName, ...], Distinct] = Field(
        ("vault", "relay", "circuit"), min_length=1
    )
    """Kinds of world, taken in turn by the seeds. One that is not listed is held out."""
    depth: int = Field(3, ge=2, le=5)
    """Facts in a proof."""
    chains: int = Field(2, ge=1, le=6)
    """Entities in the standing goal, each with its own chain. Not for horizon, relational-core or synergy."""
    transitions: int = Field(6, ge=1, le=200)
    """Blocks of new facts in an episode."""
    block: int = Field(8, ge=1, le=32)
    """New facts at a transition. A block too short for the lowest overlap is padded with true fillers."""
    distractor_density: Share = 0.25
    """Share of a block that is on no chain. The rest are links, of the goal's chains or of decoy chains."""
    options: int = Field(6, ge=2, le=8)
    """Answers to choose from."""
    hidden_question: bool = added_later(False)
    """Make every chain of the goal equally likely to be asked about, whatever a player has seen before."""


class Regime(Settings):
    replaced: Counts = Field((), max_length=8)
    """Critical facts replaced at each transition. A list takes turns by `period`."""
    period: int | None = Field(None, ge=1, le=200)
    """Transitions for which each number in `replaced` holds. Left out, one is drawn at each transition."""
    invalidation: Share | None = None
    """In place of `replaced`: the chance that a critical fact is superseded at a transition."""
    block: int | None = Field(None, ge=1, le=32)
    """In place of world.block."""
    distractor_density: Share | None = None
    """In place of world.distractor_density."""
    spell: int | None = added_later(None, ge=1, le=200)
    """In place of `period`: transitions for which each number holds on average. A spell ends by chance."""
    gradual: bool = added_later(False)
    """Go from one spell's number to the next by one fact a transition, so that the change can be sensed."""
    cue: bool = added_later(False)
    """Say whether the coming block is calm or hectic, whenever [adaptive] asks for a quota."""

    @model_validator(mode="after")
    def _one_kind_of_change(self) -> Self:
        if bool(self.replaced) == (self.invalidation is not None):
            raise ValueError("a regime needs either `replaced` or `invalidation`, and not both.")
        if self.period and len(self.replaced) < 2:
            raise ValueError("`period` switches between numbers. List at least two in `replaced`.")
        if (self.spell or self.cue) and len(set(self.replaced)) < 2:
            raise ValueError("`spell` and `cue` need a world that switches. List two numbers in `replaced`.")
        if self.spell and self.period:
            raise ValueError("`period` and `spell` both say how long a number holds. Keep one.")
        if self.gradual and not self.spell:
            raise ValueError("`gradual` leads from one spell to the next. Give `spell` too.")
        return self


class Volatility(Settings):
    revised: Annotated[Counts, Distinct] = Field((1, 2, 4), min_length=1, max_length=8)
    """Chains whose last link is superseded at each transition: a regime for each number."""


class Harness(Settings):
    capacity: int = Field(8, ge=2, le=32)
    """Slots in the workspace."""
    derived_slots: bool = False
    """Let an agent's valid derived propositions take slots. They compress the load."""


class Timing(Settings):
    transition: Seconds = 1.0
    """Time the new workspace is shown after a choice, in seconds. Choices have no time limit."""
    feedback: Seconds = 3.0
    """Time the right answer is shown, in practice and with feedback.after_answers."""


class WorkspaceFeedback(Feedback):
    after_answers: bool = added_later(False)
    """Show the right answer and its proof after each question of the main task, as practice always does."""


BUILT_IN_REGIMES = {
    "stable": Regime(replaced=(1,)),
    "hybrid": Regime(replaced=(3,)),
    "volatile": Regime(replaced=(5,)),
    "influx": Regime(replaced=(3,), block=16, distractor_density=0.5),
    "slow-switching": Regime(replaced=(1, 5), period=12),
    "fast-switching": Regime(replaced=(1, 5), period=6),
    "unpredictable": Regime(replaced=(1, 5)),
    "cued": Regime(replaced=(1, 5), spell=6, cue=True),
    "sensed": Regime(replaced=(1, 5), spell=6, gradual=True),
}


class WorkspaceSettings(Protocol):
    """Each setting is within its limits. `WorkspaceProtocol` also checks that they fit together."""

    task: Literal["workspace"]
    """Which task the protocol is for."""
    design: WorkspaceDesign = WorkspaceDesign()
    world: World = World()
    regimes: dict[RegimeName, Regime] = Field({}, max_length=32)
    """Regimes of your own, each as a table such as [regimes.restless]. A built-in name is redefined."""
    harness: Harness = Harness()
    timing: Timing = Timing()
    feedback: WorkspaceFeedback = added_later(WorkspaceFeedback())
    horizon: Horizon | None = None
    volatility: Volatility | None = added_later(None)
    relational_core: RelationalCore | None = None
    adaptive: Adaptive | None = None
    ablation: Ablation | None = None
    synergy: Synergy | None = None
    interruption: Interruption | None = None
    controls: Controls | None = None
    analysis: StatisticsSettings = StatisticsSettings()

    @property
    def experiment(self) -> str:
        """The name of the experiment whose table is present, or "overlap"."""
        return next((name.replace("_", "-") for name in EXPERIMENTS if getattr(self, name)), "overlap")

    @property
    def known_regimes(self) -> dict[str, Regime]:
        """The built-in regimes and the protocol's own."""
        return BUILT_IN_REGIMES | self.regimes

    def slots(self, overlap: float) -> int:
        """Return how many slots an overlap keeps."""
        return round(overlap * self.harness.capacity)
