"""Each player's figures over the common schedules, and how well agents' geometry fits a recording's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from statespan.analysis.estimators.models import model_fit
from statespan.analysis.inference.effect_sizes import Estimate
from statespan.analysis.report.results import OPTIONAL, UNWRITTEN
from statespan.analysis.scene.neural.half_life import HalfLife, group_half_life
from statespan.analysis.scene.neural.results import Geometry, by_participant
from statespan.analysis.scene.neural.secondary.rsa_report import TITLES, mean_matrices, noise_ceiling
from statespan.analysis.scene.neural.similarity import slopes_by_person
from statespan.analysis.scene.side_by_side.lineup import Lineup, Played, Source


@dataclass(frozen=True)
class PlayerFigures:
    """One player's. Similarity and half-life are those of bindings."""

    source: Source
    synthetic: bool
    accuracy: Estimate
    errors: dict[str, float]  # shares of the episodes
    similarity_slope: Estimate | None = field(metadata=OPTIONAL)
    half_life: HalfLife | None = field(metadata=OPTIONAL)
    answers: pd.DataFrame = field(metadata=UNWRITTEN)
    similarity: pd.DataFrame = field(metadata=UNWRITTEN)
    memory: pd.DataFrame = field(metadata=UNWRITTEN)


@dataclass(frozen=True)
class ModelFits:
    """How well each model fits the recordings' distances between bindings."""

    fits: dict[str, Estimate]
    noise_ceiling: list[float] | None
    by_participant: pd.DataFrame = field(metadata=UNWRITTEN)


@dataclass(frozen=True)
class SideBySide:
    """A protocol's entry under `side_by_side` in results.json."""

    schedules_of: str
    schedules: int
    players: dict[str, PlayerFigures]
    rsa: dict[str, ModelFits]  # "seen" and "held", where there are recordings


def summarise(lineup: Lineup, stored: Mapping[str, Sequence[Played]]) -> SideBySide:
    """Pool each player over the schedules, and fit every agent's geometry to the recordings."""
    recorded = lineup.visits if lineup.sources[lineup.lead] == "recordings" else []
    fits = {kind: model_fits(recorded, stored, kind) for kind in TITLES}
    return SideBySide(
        lineup.lead,
        len(lineup.players[lineup.lead]),
        {name: _player(lineup, name) for name in lineup.players},
        {kind: found for kind, found in fits.items() if found},
    )


def _player(lineup: Lineup, name: str) -> PlayerFigures:
    tables = []
    similarities: dict[str, list[pd.DataFrame]] = {}
    curves: dict[str, list[pd.DataFrame]] = {}
    for (who, own), (_, lead) in zip(lineup.players[name], lineup.players[lineup.lead], strict=True):
        tables.append(own.answers[own.answers.episode.isin(lead.answers.episode)].assign(participant_id=who))
        similarities.setdefault(who, []).append(own.similarity)
        curves.setdefault(who, []).append(own.memory)
    answers = pd.concat(tables, ignore_index=True)
    similarity, memory = by_participant(similarities, ["overlap"]), by_participant(curves, ["curve", "lag"])
    slopes = slopes_by_person(similarity)
    return PlayerFigures(
        lineup.sources[name],
        lineup.synthetic or name != lineup.lead,
        Estimate.of(answers.groupby("participant_id").success.mean().to_numpy()),
        (answers.error_type[answers.success == 0].value_counts().sort_index() / len(answers)).to_dict(),
        Estimate.of(slopes) if len(slopes) else None,
        group_half_life(memory) if len(memory) else None,
        answers,
        similarity,
        memory,
    )


def model_fits(
    recorded: Sequence[Played], agents: Mapping[str, Sequence[Played]], kind: str
) -> ModelFits | None:
    """Fit each agent's mean matrix to each recording's, beside the models that the protocol alone gives.

    A visit on the recording's own schedule is left out of that mean. The two share the chance make-up of the
    scenes, and would fit for that reason.
    """
    tables: dict[str, list[pd.DataFrame]] = {}
    geometries: dict[str, list[Geometry]] = {}
    method = ""
    for visit in recorded:
        if observed := _geometry(visit, kind):
            method, fits = visit.job.settings.secondary.rsa_comparison, {}
            for name, own in agents.items():
                model = _mean_matrix(own, kind, visit, len(observed.distances))
                if model is not None and np.ptp(model):
                    fits[f"states of {name}"] = model_fit(observed.distances[None], model, method).item()
            who = f"sub-{visit.header.participant}"
            geometries.setdefault(who, []).append(observed)
            if fits:
                of_states = pd.DataFrame({"model": list(fits), "value": list(fits.values())})
                tables.setdefault(who, []).append(pd.concat([observed.fits, of_states]))
    if not tables:
        return None
    table = by_participant(tables, ["model"])
    return ModelFits(
        {model: Estimate.of(own.to_numpy()) for model, own in table.groupby("model")["value"]},
        noise_ceiling(mean_matrices(geometries), method),
        table,
    )


def _geometry(visit: Played, kind: str) -> Geometry | None:
    return (visit.result.secondary.rsa or {}).get(kind) if visit.result else None


def _mean_matrix(visits: Sequence[Played], kind: str, apart_from: Played, size: int) -> np.ndarray | None:
    others = [each for each in visits if each.header.schedule_hash != apart_from.header.schedule_hash]
    matrices = [found.distances for each in others if (found := _geometry(each, kind))]
    alike = [matrix for matrix in matrices if len(matrix) == size]
    return np.mean(alike, axis=0) if alike else None
