"""From one visit's events and states to its results. Nothing here needs a study on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from statespan.analysis.inference.courses import TimeCourse
from statespan.analysis.scene.neural.agent_states.reinstated import StateReinstatement
from statespan.analysis.scene.neural.agent_states.visit import StateVisit
from statespan.analysis.scene.neural.effects import VisitEvidence, describe, primary_results
from statespan.analysis.scene.neural.half_life import curve_name, person_half_lives
from statespan.analysis.scene.neural.results import Secondary, VisitResult
from statespan.analysis.scene.neural.secondary import rsa
from statespan.errors import StateSpanError
from statespan.protocols.scene.schema import SceneProtocol

# In SD of the noise. A t test has no scale, and would take a steady rounding error for an effect.
ROUNDING = 1e-6


@dataclass(frozen=True)
class StateResult:
    """One visit's results. Wherever sensors have times, these have the numbers of layers."""

    result: VisitResult  # as a recording gives it
    trials: pd.DataFrame  # with places, `StateReinstatement.trials`
    rdms: dict[str, np.ndarray] = field(default_factory=dict)  # by lock, (layers, pairs of bindings)

    @property
    def similarity(self) -> pd.DataFrame:
        """Similarity across transitions, over all layers: test, measure, overlap and value."""
        assert self.result.description
        return self.result.description.similarity

    @property
    def continuity(self) -> pd.DataFrame:
        """The continuity curves, over all layers: test, condition, curve, lag, value and error."""
        assert self.result.description
        return self.result.description.continuity

    @property
    def half_lives(self) -> dict[str, float]:
        """In transitions, by curve, such as "relational memory". NaN is not estimable, and infinity no decay."""
        curves = self.continuity.assign(participant_id="").groupby(["test", "condition", "curve"])
        return {curve_name(*key): float(person_half_lives(own).item()) for key, own in curves}


def analyse_states(events: pd.DataFrame, states: np.ndarray, protocol: SceneProtocol) -> StateResult:
    """Return the results of an events table with a `run` column, and a state for each of its rows."""
    return analyse_state_visit(StateVisit.of(events, states, protocol))


def flash_evidence(
    events: pd.DataFrame, states: np.ndarray, protocol: SceneProtocol, altered: Sequence[np.ndarray] = ()
) -> list[pd.DataFrame]:
    """Return the `trials` of these states, and then of each `altered` copy as the intact states' filters read it."""
    visit = StateVisit.of(events, states, protocol)
    rows = visit.events.index[visit.flash_rows]
    flashes = [each[rows].reshape(len(rows), visit.n_layers, -1) for each in altered]
    return [found.trials() for found in StateReinstatement.with_altered(visit, flashes)]


def analyse_state_visit(visit: StateVisit, stem: Path | None = None) -> StateResult:
    """Return a visit's results. With a `stem`, its distances are saved under names that start so."""
    evidence, result = state_tests(visit)
    secondary, rdms = _geometry(visit, stem) if visit.settings.secondary.rsa else (Secondary(), {})
    description = replace(describe(evidence), scene_seconds=np.nan)  # an agent takes no time
    found = evidence.reinstatement
    trials = found.trials() if isinstance(found, StateReinstatement) else pd.DataFrame()
    return StateResult(replace(result, description=description, secondary=secondary), trials, rdms)


def state_tests(visit: StateVisit) -> tuple[VisitEvidence[StateVisit], VisitResult]:
    """Return a visit's evidence, and only what the verdicts rest on, which is quicker."""
    if not len(visit.flash_rows):
        raise StateSpanError("it has no finite state at any flash")
    if not (visit.epochs("flash").data.any() or visit.epochs("delay").data.any()):
        raise StateSpanError("its `state_vector` is the same at every flash, and in every delay")
    evidence = VisitEvidence(visit, StateReinstatement.of(visit) if visit.protocol.has_places else None)
    result = primary_results(evidence).with_courses(lambda _, course: _without_rounding(course))
    return evidence, replace(result, n_layers=visit.n_layers)


def _without_rounding(course: TimeCourse) -> TimeCourse:
    return replace(course, shares=course.shares * (np.abs(course.effect) > ROUNDING))


def _geometry(visit: StateVisit, stem: Path | None) -> tuple[Secondary, dict[str, np.ndarray]]:
    try:
        found = rsa.find_distances(visit)
    except StateSpanError as error:
        return Secondary(skipped={"rsa": str(error)}), {}
    if stem:
        rsa.save_distances(visit, found, stem, synthetic=True, axis="layer")
    rdms = {each.lock: distances for kind in found.values() for each, distances in kind.items()}
    geometry = {
        kind: replace(each, factors={name: _without_rounding(own) for name, own in each.factors.items()})
        for kind, each in rsa.fit_geometry(visit, found).items()
    }
    return Secondary(geometry), rdms
