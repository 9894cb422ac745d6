"""Simple shapes of the overlap curve: the quadratic check, and rival models on held-out seeds."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LogisticRegression
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM

from statespan.analysis.inference.contrasts import contrast, corrected
from statespan.analysis.inference.units import Undecidable, one_row_a_cell, require_units, varying
from statespan.analysis.theory import log_loss
from statespan.analysis.workspace.models.regression import (
    MODERATORS,
    centre_range,
    cluster_robust,
    require_both_outcomes,
)
from statespan.protocols.statistics import StatisticsSettings

CURVATURE = "overlap²"
WEAK_PENALTY = 100.0  # scikit-learn's C; it keeps a separated fit finite and changes little else


def _designs(episodes: pd.DataFrame, outcome: str) -> tuple[pd.DataFrame, dict[str, pd.DataFrame]]:
    moderators = varying(episodes, MODERATORS)
    rows = one_row_a_cell(episodes, outcome, ["overlap", *moderators])
    if rows.overlap.nunique() < 3:
        raise Undecidable("A curve's shape needs three overlaps.")
    require_both_outcomes(rows[outcome])
    centred = rows.overlap - 0.5
    demands = {name: centre_range(rows[name], rows[name].min(), rows[name].max()) for name in moderators}
    monotonic = pd.DataFrame({"overlap": centred} | demands)
    quadratic = monotonic.assign(**{CURVATURE: centred**2})
    moving = quadratic.assign(**{f"{name} × overlap": demands[name] * centred for name in moderators})
    return rows, {"monotonic": monotonic, "quadratic": quadratic} | (
        {"adaptive": moving} if moderators else {}
    )


def quadratic_check(episodes: pd.DataFrame, settings: StatisticsSettings) -> pd.DataFrame:
    """Return the terms of logit P = b0 + O + O² + each moderator and its product with O."""
    rows, designs = _designs(episodes, settings.outcome)
    design = list(designs.values())[-1].assign(intercept=1.0)
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise Undecidable("The design cannot tell the terms of the quadratic model apart.")
    estimate, covariance, df = cluster_robust(
        GLM(rows[settings.outcome], design, Binomial()), rows, settings.alpha
    )
    se = np.sqrt(np.maximum(np.diag(covariance), 0))
    if np.any(se < 1e-6):
        raise Undecidable("Every seed gave the same results, so there is no spread to estimate errors from.")
    half = stats.t.ppf(1 - settings.alpha / 2, df) * se
    columns = {"estimate": estimate, "low": estimate - half, "high": estimate + half}
    return pd.DataFrame({"term": design.columns} | columns | {"p": 2 * stats.t.sf(abs(estimate / se), df)})


def seed_folds(rows: pd.DataFrame, settings: StatisticsSettings) -> np.ndarray:
    """Return a fold for each row, (rows,), such that no seed is in two folds."""
    codes, seeds = pd.factorize(rows.seed, sort=True)
    require_units(len(seeds), "seed", settings.alpha)
    return (np.random.default_rng(settings.seed).permutation(len(seeds)) % settings.folds)[codes]


def held_out_loss(
    design: np.ndarray, shares: np.ndarray, folds: np.ndarray, penalty: float = WEAK_PENALTY
) -> np.ndarray:
    """Return each row's log loss in nats, (rows,), under a logistic model of the other folds.

    `design` is (rows, terms). `shares` and `folds` are (rows,), and the shares may be fractions.
    For a choice among more than two options, `shares` is (rows, options).
    """
    shares = np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares
    options = range(shares.shape[1])
    losses = np.empty(len(shares))
    for fold in np.unique(folds):
        test, x, y = folds == fold, design[folds != fold], shares[folds != fold]
        # Each row counts for each option in proportion; the trace keeps all classes present.
        weights = y.T.ravel() + 1e-4
        # Newton's solver warns if it starts at the optimum, as it does where three options are evenly chosen.
        model = LogisticRegression(C=penalty, solver="newton-cholesky" if len(options) == 2 else "lbfgs")
        model.fit(np.vstack([x] * len(options)), np.repeat(options, len(y)), sample_weight=weights)
        predicted = model.predict_proba(design[test])
        losses[test] = sum(shares[test, option] * log_loss(predicted, option) for option in options)
    return losses


def compare_shapes(episodes: pd.DataFrame, settings: StatisticsSettings) -> pd.DataFrame:
    """Return each model's loss on held-out seeds, in nats an episode, and its gain over the model before."""
    rows, designs = _designs(episodes, settings.outcome)
    folds, shares = seed_folds(rows, settings), rows[settings.outcome].to_numpy(float)
    losses = pd.concat(
        rows.assign(condition=name, loss=held_out_loss(design.to_numpy(float), shares, folds))
        for name, design in designs.items()
    )
    names = list(designs)
    gains = [contrast(losses, "loss", {a: 1, b: -1}, settings, step=0) for a, b in pairwise(names)]
    compared = [
        {"gain": gain.estimate, "low": gain.interval[0], "high": gain.interval[1], "p": p}
        for gain, p in zip(gains, corrected([gain.p for gain in gains], settings), strict=True)
    ]
    means = losses.groupby("condition").loss.mean()
    return pd.DataFrame(
        {"model": name, "loss": means[name]} | c for name, c in zip(names, [{}, *compared], strict=True)
    )
