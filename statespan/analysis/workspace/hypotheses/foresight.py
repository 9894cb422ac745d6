"""Whether a group does better than anyone can who knows neither the coming question nor the coming block."""

from contextlib import suppress

import pandas as pd

from statespan.analysis.inference.contrasts import contrast
from statespan.analysis.inference.units import Undecidable
from statespan.analysis.workspace.hypotheses.evidence import format_points, is_reliably_positive
from statespan.analysis.workspace.samples import CELL, Sample
from statespan.analysis.workspace.variants import VISIT
from statespan.protocols.statistics import StatisticsSettings


def foresight(sample: Sample) -> str:
    """Return the evidence that the group foresaw what was to come, or "" if there is none."""
    return _of_the_question(sample) or _of_the_blocks(sample) or _of_a_known_world(sample)


def _shared_among(n_tests: int, settings: StatisticsSettings) -> StatisticsSettings:
    return settings.model_copy(update={"alpha": settings.alpha / max(n_tests, 1)})


def _beside_the_oracle(sample: Sample) -> pd.DataFrame:
    oracle = sample.references["oracle"].groupby(CELL).proof_valid.mean().rename("oracle")
    return sample.episodes.join(oracle, on=CELL)


def _of_the_blocks(sample: Sample) -> str:
    """A better rule than the ceiling's may exist, so this counts only where a world can be known again."""
    adaptive = sample.played and sample.played.adaptive
    if not adaptive or adaptive.fresh_worlds or "ceiling" not in sample.episodes:
        return ""
    settings, regimes = sample.settings, sample.episodes.query("condition == 'commit'").groupby("regime")
    strict = _shared_among(regimes.ngroups, settings)
    for regime, own in regimes:
        with suppress(Undecidable):
            gains = own.assign(gain=own.replayed - own.ceiling)
            lead = contrast(gains, "gain", {"commit": 1}, strict, step=1 / own.queries.mean())
            if is_reliably_positive(lead, strict) and lead.interval[0] > settings.smallest_effect:
                return (
                    f"The group seems to foresee the blocks. In {regime}, whose worlds come more than once, its "
                    f"quotas beat the best rule without foresight by {format_points(lead)}."
                )
    return ""


def _of_a_known_world(sample: Sample) -> str:
    """A better player than the oracle may exist, but it would be as good in a world that is new to it."""
    if "oracle" not in sample.references:
        return ""
    rows, settings = _beside_the_oracle(sample).sort_values("episode"), sample.settings
    again = rows.duplicated([*VISIT, "seed", "regime"])
    rows = rows.assign(condition="own", gain=rows.proof_valid - rows.oracle, again=again)
    cells = rows.groupby(["regime", "overlap"])
    strict = _shared_among(cells.ngroups, settings)
    for (regime, overlap), own in cells:
        first, later = own[~own.again], own[own.again]
        if not later.gain.mean() > max(2 * first.gain.mean(), settings.smallest_effect):
            continue
        with suppress(Undecidable):
            if is_reliably_positive(lead := contrast(later, "gain", {"own": 1}, strict, step=0), strict):
                return (
                    f"The group seems to know worlds again. In {regime} at overlap {overlap:g} it beats the oracle "
                    f"by {format_points(lead)} in worlds that it has played before, against "
                    f"{100 * first.gain.mean():+.1f} in new ones."
                )
    return ""


def _of_the_question(sample: Sample) -> str:
    """Where the last quota leaves no room for all the chains, one must be given up before the question is seen."""
    if "oracle" not in sample.references or sample.played is None or sample.played.harness.derived_slots:
        return ""
    keys, settings = [*VISIT, "episode"], sample.settings
    last = sample.steps.sort_values("step").drop_duplicates(keys, keep="last")
    short = last[
        (last.chains > 1) & ((last.n_inherited > last.keep) | (last.n_new > last.capacity - last.keep))
    ]
    rows = _beside_the_oracle(sample).merge(short[keys])
    cells = rows[rows.overlap.between(0, 1, inclusive="neither")].groupby(["regime", "overlap"])
    strict = _shared_among(cells.ngroups, settings)
    for (regime, overlap), own in cells:
        most = 1 - 1 / own.chains.iloc[0]
        if own.proof_valid.mean() <= most:
            continue
        with suppress(Undecidable):
            margins = (
                own.assign(condition="own", margin=own.proof_valid - bar) for bar in (most, own.oracle)
            )
            leads = (contrast(table, "margin", {"own": 1}, strict, step=0) for table in margins)
            if all(is_reliably_positive(lead, strict) for lead in leads):
                return (
                    "The group seems to foresee the question. "
                    f"In {regime} at overlap {overlap:g}, where not all chains fit, {own.proof_valid.mean():.0%} "
                    f"of the answers were proven. The oracle has {own.oracle.mean():.0%}, and a player who cannot "
                    f"foresee the question can expect {most:.0%} at most."
                )
    return ""
