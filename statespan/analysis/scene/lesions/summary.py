"""The lesions of one agent's networks, as means over networks and their tests."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from statespan.analysis.estimators.auc import roc_auc
from statespan.analysis.inference.effect_sizes import Estimate
from statespan.analysis.inference.sign_flips import sign_flip_p
from statespan.analysis.scene.lesions.trials import EVIDENCE
from statespan.dataset.study.lesions import LESIONS
from statespan.protocols.network import is_one_network

MEASURES = ["state_distance", "inheritance", "probability", "correct", "others_correct", *EVIDENCE]


@dataclass(frozen=True)
class Contrast:
    """A mean over participants, and the two-sided p of their sign flips. One participant gives no p."""

    mean: Estimate
    p: float | None

    @classmethod
    def of(cls, values: np.ndarray) -> "Contrast":
        """Return that of (participants,)."""
        return cls(Estimate.of(values), sign_flip_p(values) if len(values) > 1 else None)


@dataclass(frozen=True)
class Prediction:
    """How well evidence tells right answers from errors, among the participants who gave both."""

    n_participants: int
    n_errors: int
    auc: Estimate
    null: float  # the mean AUC over all shuffles within each lesion: what the lesion alone predicts
    above_null: Contrast


@dataclass(frozen=True)
class LesionSummary:
    """One agent on one protocol."""

    agent: str
    protocol: str
    n_participants: int
    one_network: bool  # the participants share their weights
    n_trials: int
    means: dict[str, dict[str, Estimate]]  # by lesion, then by measure
    retained_minus_matched: dict[str, Contrast]  # by measure
    prediction: dict[
        str, dict[str, Prediction]
    ]  # by kind of evidence, then over "all" lesions and within each


def summarise_lesions(trials: pd.DataFrame) -> list[LesionSummary]:
    """Summarise `lesion_trials` tables that have the columns agent, protocol and participant_id."""
    return [
        _summary(agent, protocol, rows) for (agent, protocol), rows in trials.groupby(["agent", "protocol"])
    ]


def _summary(agent: str, protocol: str, trials: pd.DataFrame) -> LesionSummary:
    means = trials.groupby(["lesion", "participant_id"])[MEASURES].mean().dropna(axis=1, how="all")
    differences = means.loc["retained"] - means.loc["matched"]
    scopes = {"all": trials, **{lesion: trials[trials["lesion"] == lesion] for lesion in LESIONS}}
    return LesionSummary(
        agent,
        protocol,
        len(differences),
        is_one_network(agent) or len(differences) == 1,
        len(trials) // len(LESIONS),
        {
            lesion: {name: Estimate.of(values.to_numpy()) for name, values in means.loc[lesion].items()}
            for lesion in LESIONS
        },
        {name: Contrast.of(differences[name].dropna().to_numpy()) for name in means},
        {
            name: {scope: found for scope, rows in scopes.items() if (found := predict_errors(rows, name))}
            for name in EVIDENCE
            if name in means
        },
    )


def predict_errors(trials: pd.DataFrame, evidence: str) -> Prediction | None:
    """Return the AUC of a column for `correct`, or None if nobody gave both a right answer and an error."""
    read = trials.dropna(subset=evidence)
    mixed = [rows for _, rows in read.groupby("participant_id") if rows["correct"].nunique() > 1]
    if not mixed:
        return None
    aucs, nulls = np.transpose([_auc_and_null(rows, evidence) for rows in mixed])
    n_errors = sum(int((rows["correct"] == 0).sum()) for rows in mixed)
    auc = Estimate.of(aucs)
    if auc.interval:  # the t interval of a few participants can leave an AUC's range
        auc = Estimate(auc.estimate, (max(auc.interval[0], 0), min(auc.interval[1], 1)))
    return Prediction(len(mixed), n_errors, auc, float(nulls.mean()), Contrast.of(aucs - nulls))


def _auc_and_null(trials: pd.DataFrame, evidence: str) -> tuple[float, float]:
    """After a shuffle, a right answer of one lesion and an error of another have any two values of those lesions."""
    right = trials["correct"] == 1
    pairs = list(product([rows for _, rows in trials.groupby("lesion")], repeat=2))
    null = np.average(
        [_auc(one[evidence], other[evidence]) for one, other in pairs],
        weights=[one["correct"].sum() * (1 - other["correct"]).sum() for one, other in pairs],
    )
    return _auc(trials.loc[right, evidence], trials.loc[~right, evidence]), float(null)


def _auc(higher: pd.Series, lower: pd.Series) -> float:
    scores = np.concatenate([higher, lower], dtype=float)
    return float(roc_auc(scores[None], np.arange(len(scores)) < len(higher))[0])
