"""The half-life of a continuity curve, given only where the curve bears it out."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import chdtrc, stdtrit

from statespan.analysis.inference.effect_sizes import mean_interval
from statespan.analysis.report.results import OPTIONAL

RELIABLE_Z = 3  # for one person's first point
DECAY_Z = 1.96  # for one person's fall from it
FIT_LEVEL = 0.05  # below this p, a curve is not an exponential decay
RETENTIONS = np.linspace(0, 1, 1001)  # the share that is left after one transition
NOT_ESTIMABLE = "not estimable"
FILTERED = "a high-pass filter subtracts the neighbouring scenes from this curve"


@dataclass(frozen=True)
class HalfLife:
    """A half-life in transitions, or in `status` why there is none. An open end of the interval is None."""

    status: str
    why: str | None = field(default=None, metadata=OPTIONAL)
    transitions: float | None = field(default=None, metadata=OPTIONAL)
    interval: tuple[float | None, float | None] | None = field(default=None, metadata=OPTIONAL)

    @property
    def status_text(self) -> str:
        """The status, with its cause."""
        return f"{self.status}: {self.why}" if self.why else self.status

    @property
    def interval_text(self) -> str:
        """The interval, such as "1.20 to ∞", or nothing."""
        return " to ".join("∞" if bound is None else f"{bound:.2f}" for bound in self.interval or [])

    def __str__(self) -> str:
        return (
            self.status_text if self.transitions is None else f"{self.transitions:.2f} ({self.interval_text})"
        )


def curve_name(test: str, condition: str, curve: str) -> str:
    """Return a continuity curve's name, such as "item memory" or "relational core memory"."""
    return f"{test} {condition} {curve}".replace(" all ", " ")


def by_lag(curves: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return one kind of curve's values and errors, with a row a participant and a column a lag."""
    wide = curves.pivot(index="participant_id", columns="lag", values=["value", "error"]).astype(float)
    lags = range(int(curves["curve"].iloc[0] == "memory"), max(curves["lag"].max(), 2) + 1)
    return wide["value"].reindex(columns=lags), wide["error"].reindex(columns=lags)


def fit_retention(curve: np.ndarray, errors: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the r for which a · r^lag fits (lags,) best, and that fit. The height a is free, like any point."""
    shapes, weights = (
        RETENTIONS[:, None] ** np.arange(len(curve)),
        np.where(np.isfinite(curve), errors**-2.0, 0),
    )
    known = np.nan_to_num(curve)
    fits = shapes * ((shapes * weights) @ known / (shapes**2 @ weights)).clip(0)[:, None]
    best = ((fits - known) ** 2 @ weights).argmin()
    return float(RETENTIONS[best]), fits[best]


def _transitions(retention: float) -> float:
    with np.errstate(divide="ignore"):
        return float(np.abs(1 / np.log2(retention)))


def person_half_lives(curves: pd.DataFrame) -> pd.Series:
    """Return each participant's half-life: NaN if it is not estimable, and infinite if nothing decays."""
    values, errors = by_lag(curves)
    half_lives = pd.Series(np.nan, values.index)
    for name, curve, error in zip(values.index, values.to_numpy(), errors.to_numpy(), strict=True):
        if curve[0] > RELIABLE_Z * error[0] and np.isfinite(curve[1]):
            retention, fit = fit_retention(curve, error)
            spare = np.isfinite(curve).sum() - 2
            if not spare or chdtrc(spare, np.nansum(((curve - fit) / error) ** 2)) >= FIT_LEVEL:
                half_lives[name] = _transitions(retention)
    return half_lives


def person_decays(curves: pd.DataFrame) -> pd.Series:
    """Flag those whose own curve reliably falls. Keeping only their half-lives would bias the mean down."""
    table, spread = by_lag(curves)
    values, errors = table.to_numpy(), spread.to_numpy()
    precision = np.nansum(errors[:, 1:] ** -2.0, axis=1).clip(1e-12)
    fall = values[:, 0] - np.nansum(values[:, 1:] / errors[:, 1:] ** 2, axis=1) / precision
    return pd.Series(fall > DECAY_Z * np.sqrt(errors[:, 0] ** 2 + 1 / precision), table.index)


def group_half_life(curves: pd.DataFrame) -> HalfLife:
    """Return the half-life of the mean curve, or why there is none.

    Its interval holds every half-life that a t test over people does not reject, as Fieller's does for a ratio.
    """
    table, spread = by_lag(curves)
    lags = table.notna().mean().ge(0.75).cummin()  # a lag that many lack would cost those people
    table = table.loc[:, lags].dropna()
    if min(table.shape) < 2 or not mean_interval(table.to_numpy())[1][0] > 0:
        return HalfLife(NOT_ESTIMABLE, "its first point is not reliably above zero")
    values, errors = table.to_numpy(), np.sqrt(np.square(spread.loc[table.index, lags]).mean().to_numpy())
    retention, _ = fit_retention(values.mean(axis=0), errors)
    critical = stdtrit(len(values) - 1, 1 - FIT_LEVEL / 2)
    slopes, departures = np.split(_t_by_contrast(values, errors), [1], axis=1)
    best = round(retention * (len(RETENTIONS) - 1))
    if slopes[-1, 0] > -critical or retention == 1:
        return HalfLife("no reliable decay")
    if not mean_interval(values)[1][1] > 0:
        return HalfLife("nothing reliable after one transition")
    if (np.abs(departures[best]) > critical).any():
        return HalfLife(NOT_ESTIMABLE, "the curve does not fall by a constant share")
    low, high = _span(np.abs(slopes[:, 0]) <= critical, best)
    return HalfLife(
        "estimated",
        None,
        _transitions(retention),
        (_transitions(low), _transitions(high) if high < 1 else None),
    )


def _span(accepted: np.ndarray, best: int) -> tuple[float, float]:
    retentions = RETENTIONS[[*np.flatnonzero(accepted), best]]
    return float(retentions.min()), float(retentions.max())


def _t_by_contrast(values: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return (retentions, lags − 1): t for a slower decay than each, and then for each departure from a decay."""
    lags = np.arange(values.shape[1])
    retentions = RETENTIONS[:, None, None].clip(1e-3)
    # Orthogonal to the decay itself, the first of these is its derivative, and the others are bends.
    shapes = retentions ** lags[:, None] * np.vander(lags, increasing=True) / errors[:, None]
    basis, triangle = np.linalg.qr(shapes)
    contrasts = (values / errors) @ (basis * np.sign(np.diagonal(triangle, axis1=1, axis2=2))[:, None])[
        ..., 1:
    ]
    return contrasts.mean(axis=1) / (contrasts.std(axis=1, ddof=1) + 1e-300) * np.sqrt(len(values))
