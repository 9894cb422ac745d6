"""Forward models: learn what each predictor does to the sensors, and read it out of other trials.

Patterns, noise covariance and scaling all come from the training trials. Evidence is in standard
deviations of the noise, so it can be compared between people and between kinds of sensor.
Data are (trials, times, channels) here, and centred within their folds.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

LEAST_SHRINKAGE = 0.05
NOT_ESTIMABLE = 1e-6  # of a predictor's sum of squares is left once the others are known


@dataclass(frozen=True)
class Fit:
    """A fitted forward model."""

    patterns: np.ndarray  # (predictors, times, channels)
    precision: np.ndarray  # (channels, channels) of the noise, pooled over time

    def without(self, family: np.ndarray, fields: Sequence[np.ndarray]) -> np.ndarray:
        """Return (k, times, channels) patterns with each of these (m, channels) fields projected out in turn."""
        for field in fields:
            whitened = field @ self.precision
            family = family - family @ whitened.T @ np.linalg.pinv(whitened @ field.T, hermitian=True) @ field
        return family

    def size(self, family: np.ndarray) -> np.ndarray:
        """Return the root mean square of (k, times, channels) patterns in units of the noise, as (times, 1)."""
        size = np.sqrt(np.einsum("ktc,ktc->t", family @ self.precision, family).clip(0) / len(family))
        return np.where(size > 0, size, 1)[:, None]

    def filters(self, family: np.ndarray, ignored: Sequence[np.ndarray] = ()) -> np.ndarray:
        """Return filters for (k, times, channels) patterns that pass noise with unit variance, and not `ignored`."""
        family = self.without(family, ignored)
        return family @ self.precision / self.size(family)


@dataclass(frozen=True)
class ForwardModel:
    """Predictors of the sensors."""

    predictors: np.ndarray  # (trials, predictors), centred within folds
    ridge: np.ndarray  # (predictors,): in trials' worth of prior belief that a pattern is zero
    noise_floor: float = 0.0  # variance that is added to each channel's noise, for data that may have none

    def patterns(self, data: np.ndarray, trials: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return (predictors, ...) fitted to these trials of (trials, ...) data."""
        predictors = self.predictors[trials]
        return self._solve(predictors.T @ predictors, np.tensordot(predictors.T, data[trials], 1))

    def fit(self, data: np.ndarray, shrinkage: float | None) -> Fit:
        """Fit all trials. Without a `shrinkage`, it is estimated from them (Chen et al., 2010)."""
        return self._fit(_sums(self.predictors, data), len(data), shrinkage)

    def fit_without_each(
        self, data: np.ndarray, folds: np.ndarray, shrinkage: float | None
    ) -> Iterator[tuple[np.ndarray, Fit]]:
        """Yield each fold's (trials,) flags, with the fit to the other folds."""
        members = [folds == fold for fold in np.unique(folds)]
        sums = [_sums(self.predictors[fold], data[fold]) for fold in members]
        totals = [sum(parts) for parts in zip(*sums, strict=True)]
        for fold, own in zip(members, sums, strict=True):
            others = [total - part for total, part in zip(totals, own, strict=True)]
            yield fold, self._fit(others, int((~fold).sum()), shrinkage)

    def _solve(self, gram: np.ndarray, products: np.ndarray) -> np.ndarray:
        return np.tensordot(np.linalg.inv(gram + np.diag(self.ridge)), products, 1)

    def _fit(self, sums: list[np.ndarray], n_trials: int, shrinkage: float | None) -> Fit:
        gram, products, scatter = sums
        patterns = self._solve(gram, products)
        n_times, n_channels = patterns.shape[1:]
        fitted = (products + self.ridge[:, None, None] * patterns).reshape(-1, n_channels)
        residual = scatter - patterns.reshape(-1, n_channels).T @ fitted
        absorbed = np.linalg.solve(gram + np.diag(self.ridge), gram)
        freedom = max(n_trials - np.trace(2 * absorbed - absorbed @ absorbed), 1)
        covariance = residual / (freedom * n_times) + self.noise_floor * np.eye(n_channels)
        return Fit(patterns, noise_precision(covariance, shrinkage, freedom))


def _sums(predictors: np.ndarray, data: np.ndarray) -> list[np.ndarray]:
    """Return X'X, X'Y and Y'Y, the last summed over time."""
    samples = data.reshape(-1, data.shape[2])
    return [predictors.T @ predictors, np.tensordot(predictors.T, data, 1), samples.T @ samples]


def noise_precision(covariance: np.ndarray, shrinkage: float | None, freedom: float) -> np.ndarray:
    """Invert (channels, channels) on the scale of correlations, shrunk towards the diagonal.

    That puts volts and tesla on a par, and mends a lost rank. `freedom` serves to estimate a shrinkage.
    """
    variance = np.diag(covariance)
    scale = np.divide(1, np.sqrt(variance.clip(0)), out=np.zeros_like(variance), where=variance > 0)
    scales = np.outer(scale, scale)
    correlation = covariance * scales
    if shrinkage is None:
        squares, size = np.square(correlation).sum(), np.count_nonzero(scale)
        estimate = (squares + size**2) / max((freedom + 1) * (squares - size), 1e-12)
        shrinkage = float(np.clip(estimate, LEAST_SHRINKAGE, 1))
    return scales * np.linalg.inv((1 - shrinkage) * correlation + shrinkage * np.eye(len(scale)))


def channels_last(epochs: np.ndarray) -> np.ndarray:
    """Return (trials, channels, times) as (trials, times, channels)."""
    return np.ascontiguousarray(epochs.transpose(0, 2, 1))


def centre_within(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return a copy of (trials, ...) less the mean of each trial's group."""
    centred = np.array(values, dtype=float, order="C")
    for group in np.unique(groups):
        rows = np.flatnonzero(groups == group)
        members = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < len(rows) else rows
        centred[members] -= centred[members].mean(axis=0)
    return centred


def project(data: np.ndarray, filters: np.ndarray) -> np.ndarray:
    """Return evidence (trials, k, times) from filters (k, times or 1, channels)."""
    return (data.transpose(1, 0, 2) @ filters.transpose(1, 2, 0)).transpose(1, 2, 0)


def unique_part(target: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return what (rows, m) predictors leave unexplained of a (rows, ...) target."""
    return target - others @ np.linalg.lstsq(others.T @ others, others.T @ target, rcond=1e-10)[0]


def coefficient_weights(targets: Sequence[np.ndarray], controls: np.ndarray) -> list[np.ndarray]:
    """Return weights whose product with evidence gives each target's least-squares coefficient.

    Targets and weights are (rows, k), and the controls (rows, m). The k features share one coefficient, and
    are weighed alike for all targets, so that targets with the same patterns get the same coefficient even
    if their items are unequally common. All are NaN if the other predictors explain a target.
    """
    parts = [
        unique_part(target, np.hstack([controls, *targets[:index], *targets[index + 1 :]]))
        for index, target in enumerate(targets)
    ]
    least = NOT_ESTIMABLE * max(1.0, *(float(np.square(target).sum()) for target in targets))
    grams = [part.T @ part for part in parts]
    shared = grams[0]
    for gram in grams[1:]:  # the precision of a difference, which is 0 for an item that one target lacks
        shared = shared @ _inverse(shared + gram, least) @ gram
    if np.trace(shared) <= least:
        return [np.full(part.shape, np.nan) for part in parts]
    return [
        part @ _inverse(gram, least) @ shared / np.trace(shared)
        for part, gram in zip(parts, grams, strict=True)
    ]


def _inverse(gram: np.ndarray, least: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(gram)
    return vectors / np.where(values > least, values, np.inf) @ vectors.T
