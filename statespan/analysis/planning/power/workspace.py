"""H1 to H6, for people or for an agent."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from statespan.analysis.inference.units import fewest_units, with_players
from statespan.analysis.planning.power.answers import AnswerModel, fit_answers
from statespan.analysis.planning.power.effects import Joint, Shape
from statespan.analysis.planning.power.outcomes import Component
from statespan.analysis.planning.power.safeguard import Estimate
from statespan.analysis.planning.power.targets import FEWEST_IN_A_PILOT, Measure, Target
from statespan.analysis.planning.power.workspace_cells import (
    MODERATOR,
    PAIRS,
    Cells,
    effect_shape,
    read_cells,
    resized,
)
from statespan.analysis.planning.power.workspace_studies import (
    ASSUMED_STATES,
    WorkspaceStudies,
    read_next_states,
)
from statespan.analysis.workspace.hypotheses.causal_inheritance import next_state_divergence
from statespan.analysis.workspace.hypotheses.joint_selection import ADDITIVE_CEILINGS
from statespan.analysis.workspace.hypotheses.wording import CLAIMS
from statespan.protocols.base import Protocol
from statespan.protocols.workspace.schema import WorkspaceProtocol

Simulator = Callable[[Protocol, str, int], pd.DataFrame]  # an agent's episodes, given a participant's seed

SHIFT = Measure("shift of the optimum, in units of overlap", assumed=0.25, largest=1)
DIFFERENCE = Measure("difference in accuracy, as a share", assumed=0.1, largest=1)
OF_SEEDS: list[Component] = [("seed",), ("seed", "stratum"), ("seed", "condition"), ("seed", "cell")]
OF_PEOPLE: list[Component] = [("player",), ("player", "condition"), ("player", "stratum"), ("player", "cell")]
ASSUMED_FOR_PEOPLE: dict[Component, float] = {
    ("player",): 0.1,
    ("player", "condition"): 0.01,
    ("seed",): 0.05,
    ("seed", "condition"): 0.01,
}
REPEATED = ("seed", "cell")
ASSUMED_FOR_AGENTS: dict[Component, float] = {("seed",): 0.1, ("seed", "condition"): 0.01, REPEATED: 0.4}
NO_REPLAYS = (
    "The replays with a fixed ranker are not simulated, so the lead is taken to come from the quotas' timing."
)
RANDOM_SEEDS = 150
STUDIES = {"H1": 320, "H2": 400, "H3": 480, "H4": 160, "H5": 320, "H6": 240}  # by what a verdict costs


@dataclass(frozen=True)
class Pilot:
    """One group's finished episodes of one protocol, which may be none, and their steps."""

    group: str
    episodes: pd.DataFrame
    steps: pd.DataFrame

    @property
    def people(self) -> bool:
        """Whether the group is people, and not an agent."""
        return self.group.startswith("human")


def hypotheses_of(protocol: WorkspaceProtocol) -> list[str]:
    """Return those of H1 to H6 whose conditions the protocol has."""
    names = [name for name, claim in CLAIMS.items() if protocol.experiment in claim.experiments]
    if not names or protocol.design.regimes == ("influx",):
        return []
    cells = read_cells(protocol)
    return [name for name in names if effect_shape(name, cells, np.zeros(0))]


def workspace_target(
    hypothesis: str, name: str, protocol: WorkspaceProtocol, pilot: Pilot, family: int, simulate: Simulator
) -> Target:
    """`family` is the number of hypotheses that the study tests."""
    settings, cells = protocol.analysis, read_cells(protocol)
    family = 1 if settings.correction == "none" else family
    random = _random_accuracy(protocol, cells, simulate) if hypothesis in MODERATOR else np.zeros(0)
    shape = effect_shape(hypothesis, cells, random)
    assert shape
    queries = -(-protocol.world.transitions // protocol.adaptive.query_every) if protocol.adaptive else 1
    samples, fresh = protocol.design.samples, bool(protocol.adaptive and protocol.adaptive.fresh_worlds)
    design = WorkspaceStudies(
        hypothesis, cells, settings, pilot.people, samples, queries, family, random, ASSUMED_STATES, fresh
    )
    n_outcomes = 2 if hypothesis in PAIRS and settings.outcome == "proof_valid" else 1
    chances = np.column_stack([shape.assumed()] * n_outcomes)
    shares = _assumed_shares(pilot.people, fresh)
    model = AnswerModel(design, shape, chances, shares, queries, guessing=1 / protocol.world.options)
    fewest = fewest_units(settings.alpha / family)
    trials, notes = _trials(protocol, pilot, fewest, fresh)
    smallest = settings.smallest_shift if hypothesis in MODERATOR else settings.smallest_effect
    target = Target(
        name=hypothesis,
        question=CLAIMS[hypothesis].question,
        protocol=name,
        group=pilot.group,
        unit="people" if pilot.people else "seeds",
        fewest=fewest,
        alpha=settings.alpha / family,
        trial_unit="seeds a person" if pilot.people else "plays of each seed",
        trials=trials,
        measure=_measure(hypothesis, shape),
        model=model,
        studies=STUDIES[hypothesis],
        ceiling=None if pilot.people and not fresh else 1,  # people are limited by the seeds that they share
        smallest=None if hypothesis == "H6" else smallest,
        notes=notes + (NO_REPLAYS,) * (hypothesis == "H4"),
    )
    return _with_pilot(target, model, design, pilot) if len(pilot.episodes) else target


def _measure(hypothesis: str, shape: Shape) -> Measure:
    if isinstance(shape, Joint):
        room = round(1 - ADDITIVE_CEILINGS[shape.candidates], 2)
        return Measure(
            "share of right choices above what a sum of cues can reach", assumed=0.15, largest=room
        )
    return SHIFT if hypothesis in MODERATOR else DIFFERENCE


def _assumed_shares(people: bool, fresh_worlds: bool) -> dict[Component, float]:
    shares = ASSUMED_FOR_PEOPLE if people else ASSUMED_FOR_AGENTS
    if not fresh_worlds:
        return shares
    # What a world adds to the noise then belongs to one episode, and no longer cancels between conditions.
    of_players = {component: share for component, share in shares.items() if "seed" not in component}
    return of_players | {("episode",): sum(shares.values()) - sum(of_players.values())}


def _trials(
    protocol: WorkspaceProtocol, pilot: Pilot, fewest: int, fresh_worlds: bool
) -> tuple[tuple[int, ...], tuple[str, ...]]:
    if not pilot.people:
        plays = pilot.episodes.participant_id.nunique() if len(pilot.episodes) else 1
        return ((plays, plays // 2, 2 * plays) if plays > 1 else (1, 2, 4)), ()
    seeds = protocol.design.seeds
    if fresh_worlds:
        return (seeds, seeds // 2 or 3, 2 * seeds), ()
    if seeds >= fewest:
        return (seeds, max(seeds // 2, fewest) if seeds > fewest else 3 * seeds, 2 * seeds), ()
    note = (
        f"The claim must hold over seeds too. That takes {fewest} of them and the protocol has {seeds}, so no "
        "number of people is enough. Raise design.seeds."
    )
    return (seeds, fewest, 2 * fewest), (note,)


def _random_accuracy(protocol: WorkspaceProtocol, cells: Cells, simulate: Simulator) -> np.ndarray:
    crossed = resized(protocol, seeds=RANDOM_SEEDS, samples=1, twins="all", relabel=False, runs=1)
    episodes = simulate(crossed, "random", 1)
    coded = cells.coded(episodes)
    return np.asarray(episodes.loc[coded.index, protocol.analysis.outcome].groupby(coded.cell).mean(), float)


def _with_pilot(target: Target, model: AnswerModel, design: WorkspaceStudies, pilot: Pilot) -> Target:
    rows = design.cells.coded(pilot.episodes)
    episodes = pilot.episodes.loc[rows.index]
    rows = rows.assign(
        player=pd.factorize(episodes.participant_id)[0],
        seed=pd.factorize(episodes.seed)[0],
        episode=np.arange(len(rows)),
    )
    units = {"people": "player", "seeds": "seed"} if pilot.people else {"seeds": "seed"}
    counts = {name: int(rows[column].nunique()) for name, column in units.items()}
    if flaw := _flaw(counts, rows.cell.nunique() == design.cells.numbers.size):
        return replace(target, notes=(*target.notes, f"The pilot is not used: {flaw}."))
    components = [*(OF_PEOPLE if pilot.people else []), *OF_SEEDS, ("episode",)]
    outcomes = _outcomes(design, episodes)[:, : model.chances.shape[1]]
    fitted, notes = fit_answers(model, rows, outcomes, components, list(units.values())), target.notes
    if not pilot.people and not design.fresh_worlds and not rows.duplicated(list(REPEATED)).any():
        # With one query an episode, a single play cannot tell what would recur from what would not.
        half = (1 - sum(fitted.shares.values())) / 2 * (model.queries == 1)
        fitted = replace(fitted, shares={**fitted.shares, REPEATED: fitted.shares.get(REPEATED, 0) + half})
        notes += ("No seed was played twice, so the gain from further plays rests on an assumption.",)
    if design.hypothesis in MODERATOR:
        notes += ("A pilot's effect is that of the whole curve's centre, which moves less than the optimum.",)
    if design.hypothesis == "H5":
        fitted = _with_next_states(fitted, design, with_players(episodes), pilot.steps)
    return replace(target, model=fitted, pilot=counts, notes=notes)


def _flaw(counts: dict[str, int], complete: bool) -> str:
    for unit, n in counts.items():
        if n < FEWEST_IN_A_PILOT:
            return f"it takes {FEWEST_IN_A_PILOT} {unit}, and has {n}"
    return "" if complete else "it lacks some of the conditions that the protocol now has"


def _outcomes(design: WorkspaceStudies, episodes: pd.DataFrame) -> np.ndarray:
    if design.hypothesis == "H6":
        return np.asarray((episodes.chosen == episodes.target).fillna(False), float)[:, None]
    outcome = design.settings.outcome + "_share" * (design.hypothesis == "H4")
    return np.asarray(episodes[[outcome, "correct"]], float)


def _with_next_states(
    model: AnswerModel, design: WorkspaceStudies, episodes: pd.DataFrame, steps: pd.DataFrame
) -> AnswerModel:
    name, states = "a larger change of the next state", read_next_states(episodes, steps)
    if not len(states):
        return replace(model, estimates=[*model.estimates, Estimate(name, 0, 1, 1)])
    unit = "player" if design.people else "seed"
    means = next_state_divergence(episodes, steps).groupby([unit, "condition"]).divergence.mean().unstack()
    leads = means.critical - means.noncritical
    estimate = Estimate(name, leads.mean(), leads.sem() if len(leads) > 1 else np.inf, max(len(leads) - 1, 1))
    return replace(model, design=replace(design, next_states=states), estimates=[*model.estimates, estimate])
