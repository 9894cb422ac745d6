"""H1 and H2: the optimum rises with the horizon and falls with volatility."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from statespan.analysis.inference.contrasts import Contrast, contrast
from statespan.analysis.inference.units import Undecidable
from statespan.analysis.report.results import INLINE, OPTIONAL
from statespan.analysis.workspace.hypotheses.evidence import (
    Evidence,
    format_effect,
    format_points,
    format_units,
    is_reliably_positive,
)
from statespan.analysis.workspace.hypotheses.opposing_errors import (
    describe_errors,
    describe_horizon,
    errors_by_side,
)
from statespan.analysis.workspace.models.optimum import Shift, optimum_shift
from statespan.analysis.workspace.samples import Sample, without_influx

PREDICTED_SIGN = {"horizon": 1, "volatility": -1}


@dataclass(frozen=True)
class ReferenceShifts:
    """How the optimum moves for the oracle and for random ranking, in the same episodes."""

    oracle_shift: Contrast | None = field(metadata=OPTIONAL)
    random_shift: Contrast | None = field(metadata=OPTIONAL)
    chance_shows_same_shift: bool


@dataclass(frozen=True)
class OptimumDetails:
    """The further results behind H1 and H2."""

    optima: pd.DataFrame  # a row for each level of the moderator
    whole_curve_shift: float
    references: ReferenceShifts | None = field(metadata=INLINE)
    errors: pd.DataFrame | None = field(default=None, metadata=OPTIONAL)  # for H2, on each side of a plateau


def moving_optimum(sample: Sample, moderator: str) -> Evidence:
    """Return the evidence that the optimum moves as predicted with "horizon" or "volatility"."""
    settings, sign = sample.settings, PREDICTED_SIGN[moderator]
    shift = optimum_shift(without_influx(sample.episodes), moderator, settings)
    first, last = shift.optima.iloc[0], shift.optima.iloc[-1]
    statement = (
        f"The optimal overlap is {first.centroid:.2f} at {moderator} {first[moderator]:.2g} and {last.centroid:.2f} "
        f"at {last[moderator]:.2g}: a shift of {format_effect(shift.optimum)} over {format_units(shift.optimum)}, with "
        f"overlap in steps of {np.diff(np.unique(sample.episodes.overlap)).min():.3g}."
    )
    remark, references = _reference_shifts(sample, moderator)
    errors = errors_by_side(sample.episodes, shift.optima) if sample.experiment == "volatility" else None
    if moderator == "volatility":
        remark += f" {describe_horizon(sample)} {'' if errors is None else describe_errors(errors)}".rstrip()
    at_chance = _no_better_than_chance(sample, moderator, [first[moderator], last[moderator]])
    curve_moves = sign * shift.whole_curve > 0 and shift.p_whole_curve <= settings.alpha
    too_coarse = (
        "The curve as a whole does move that way, so the overlap levels may be too coarse to show it."
    )
    return Evidence(
        shift.optimum,
        p=max(shift.optimum.p, shift.p_whole_curve),
        smallest=sign * settings.smallest_shift,
        statement=f"{statement} {remark}",
        unmet=at_chance or ("" if curve_moves else "The permutation test does not confirm it."),
        doubt=at_chance or too_coarse * curve_moves,
        details=OptimumDetails(shift.optima, shift.whole_curve, references, errors),
    )


def _reference_shifts(sample: Sample, moderator: str) -> tuple[str, ReferenceShifts | None]:
    if not sample.references:
        return "No oracle or random baseline was available.", None
    # Random ranking is mostly at floor, and its curves still have peaks that a reader could take for optima.
    settings, sign = sample.settings.model_copy(update={"floor": 0}), PREDICTED_SIGN[moderator]
    shifts: dict[str, Shift] = {}
    for name, table in sample.references.items():
        with suppress(Undecidable):
            shifts[name] = optimum_shift(without_influx(table), moderator, settings)
    same = {name for name, shift in shifts.items() if min(sign * x for x in shift.optimum.interval) > 0}
    sentences = []
    if "oracle" in shifts:
        meaning = ", so the number of slots alone can produce such a shift" * ("oracle" in same)
        sentences.append(f"The oracle's optimum moves by {format_effect(shifts['oracle'].optimum)}{meaning}.")
    if "random" in same:
        peak, size = shifts["random"].optima.peak.max(), format_effect(shifts["random"].optimum)
        sentences.append(
            f"Chance alone shows the same shift: {size} with random ranking, which peaks at {peak:.0%}."
        )
    elif "random" in shifts:
        chance = shifts["random"].optimum
        alike = ": chance alone leans the same way, though not reliably" * (sign * chance.estimate > 0)
        sentences.append(f"Random ranking's optimum moves by {format_effect(chance)}{alike}.")
    else:
        sentences.append("Random ranking succeeds too rarely to have an optimum.")
    optima = {name: shift.optimum for name, shift in shifts.items()}
    return " ".join(sentences), ReferenceShifts(optima.get("oracle"), optima.get("random"), "random" in same)


def _no_better_than_chance(sample: Sample, moderator: str, levels: list[float]) -> str:
    """An optimum says something about the player only at levels where the player beats random ranking."""
    if "random" not in sample.references:
        return ""
    both = pd.concat(
        [sample.episodes.assign(condition="own"), sample.references["random"].assign(condition="random")]
    )
    for level in levels:
        rows = without_influx(both[both[moderator] == level])
        lead = contrast(rows, sample.settings.outcome, {"own": 1, "random": -1}, sample.settings, ["overlap"])
        if not is_reliably_positive(lead, sample.settings):
            return (
                f"At {moderator} {level:.2g} accuracy is not reliably above that of random ranking "
                f"({format_points(lead)}), so the shift may be due to chance."
            )
    return ""
