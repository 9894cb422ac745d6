"""How strongly trials carry the items in each of several roles, such as kept and dropped."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from statespan.analysis.estimators.forward import (
    Fit,
    ForwardModel,
    centre_within,
    coefficient_weights,
    project,
)

RIDGE = 1.0


def circular_features(angles: np.ndarray) -> np.ndarray:
    """Return (..., 2): the cosine and sine of angles in radians, and zeros for NaN, which is no item."""
    return np.nan_to_num(np.stack([np.cos(angles), np.sin(angles)], axis=-1))


@dataclass(frozen=True)
class ItemDesign:
    """What each trial held."""

    roles: Sequence[np.ndarray]  # each (trials, features): the sum of its items' features
    controls: np.ndarray  # (trials, m): whatever else is to be allowed for
    folds: np.ndarray  # (trials,)
    noise_floor: float = 0.0  # as in `ForwardModel`

    @cached_property
    def model(self) -> ForwardModel:
        """A forward model with patterns of its own for each role, which come first."""
        predictors = centre_within(np.hstack([*self.roles, self.controls]), self.folds)
        ridge = np.full(predictors.shape[1], 1e-6)  # a control is fitted in full, or its signal would leak
        ridge[: sum(role.shape[1] for role in self.roles)] = RIDGE
        return ForwardModel(predictors, ridge, self.noise_floor)

    def families(self, fit: Fit) -> np.ndarray:
        """Return the roles' patterns, as (roles, features, times, channels)."""
        shape = len(self.roles), self.roles[0].shape[1]
        return fit.patterns[: shape[0] * shape[1]].reshape(*shape, *fit.patterns.shape[1:])

    @cached_property
    def weights(self) -> np.ndarray:
        """The roles' `coefficient_weights`, as (roles, trials, features)."""
        *roles, controls = (centre_within(each, self.folds) for each in (*self.roles, self.controls))
        return np.array(coefficient_weights(roles, controls))


def own_evidence(
    data: np.ndarray, design: ItemDesign, scale: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return (roles, trials, features, times): the evidence for each role's own patterns, from other folds.

    `data` are (trials, times, channels). All roles and times share one scale, so that equal signals give equal
    evidence, and one role's fading does not raise another. It is returned as (trials,), for use at other times.
    """
    evidence = np.empty((len(design.roles), len(data), design.roles[0].shape[1], data.shape[1]))
    sizes = np.empty(len(data))
    for fold, fit in design.model.fit_without_each(data, design.folds, None):
        families = design.families(fit)
        sizes[fold] = np.sqrt(np.mean(fit.size(families.mean(axis=0)) ** 2))
        both = project(data[fold], families.reshape(-1, *families.shape[2:]) @ fit.precision)
        evidence[:, fold] = np.split(both, len(families), axis=1)
    scale = sizes if scale is None else scale
    evidence /= scale[:, None, None]
    return evidence, scale


def borrowed_evidence(
    data: np.ndarray, source: np.ndarray, design: ItemDesign, same_trials: bool
) -> np.ndarray:
    """Return (1, trials, features, times): the evidence in `data` for the roles' mean patterns in `source`.

    Both are (trials, times, channels), and `source`, which `design` describes, may have one time. Where it
    holds the `same_trials`, each fold is left out in turn.
    """
    if same_trials:
        fits = design.model.fit_without_each(source, design.folds, None)
    else:
        fits = iter([(np.ones(len(data), bool), design.model.fit(source, None))])
    evidence = np.empty((1, len(data), design.roles[0].shape[1], data.shape[1]))
    for fold, fit in fits:
        evidence[0, fold] = project(data[fold], fit.filters(design.families(fit).mean(axis=0)))
    return evidence


def coefficients(evidence: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return (patterns, roles, times): how strongly each role's items express each kind of pattern."""
    return weights.reshape(len(weights), -1) @ evidence.reshape(len(evidence), -1, evidence.shape[-1])
