"""H3: a workspace that keeps the proof's relations beats one that keeps only its entities."""

from contextlib import suppress
from dataclasses import dataclass, field

import pandas as pd

from statespan.analysis.inference.contrasts import Contrast, contrast
from statespan.analysis.inference.units import Undecidable, condition_means, varying
from statespan.analysis.report.results import INLINE, OPTIONAL
from statespan.analysis.workspace.hypotheses.evidence import (
    Evidence,
    format_points,
    format_units,
    is_reliably_positive,
    outcome_name,
    require_room,
)
from statespan.analysis.workspace.samples import Sample
from statespan.protocols.statistics import StatisticsSettings
from statespan.protocols.workspace.structures import ROLES

PAIR = {"preserved": 1, "item-matched": -1}


@dataclass(frozen=True)
class RelationalDetails:
    """The further contrasts behind H3."""

    answer_accuracy: Contrast
    by_matching: dict[str, Contrast] = field(metadata=INLINE)
    later_state: dict[str, Contrast] = field(metadata=INLINE)
    core_retention_over_chance: Contrast | None = field(metadata=OPTIONAL)


def _role_twins(episodes: pd.DataFrame) -> pd.DataFrame:
    return episodes[episodes.matching == ROLES] if "matching" in episodes else episodes[:0]


def deciding_pairs(episodes: pd.DataFrame) -> pd.DataFrame:
    """Where there are role twins, they alone decide, since an agent that binds nothing can win the other pairs."""
    return twins if len(twins := _role_twins(episodes)) else episodes


def relational_core(sample: Sample) -> Evidence:
    """Return the evidence that preserved relations help more than the same items alone."""
    everything, settings = sample.episodes, sample.settings
    episodes = deciding_pairs(everything)
    strata = varying(episodes, ["matching"])
    effect = contrast(episodes, settings.outcome, PAIR, settings, strata)
    means = condition_means(episodes, settings.outcome)
    require_room(means, settings)
    # An item-matched workspace holds no proof, so lucky citations alone would make a proof-valid advantage.
    answers = contrast(episodes, "correct", PAIR, settings, strata)
    by_matching = {}
    for level, own in everything.groupby("matching") if varying(everything, ["matching"]) else ():
        with suppress(Undecidable):
            by_matching[f"matched_on_{level}"] = contrast(own, settings.outcome, PAIR, settings)
    later_state = {
        f"later_{measure}": contrast(episodes, measure, PAIR, settings, strata)
        for measure in varying(episodes, ["coverage", "relational_integrity"])
    }
    control = "with the roles reversed" if len(_role_twins(episodes)) else "with only the items"
    statement = (
        f"With the relations preserved, {outcome_name(settings)} is {means['preserved']:.0%}, against "
        f"{means['item-matched']:.0%} {control}: {format_points(effect)} over {format_units(effect)}."
    )
    p, unmet = max(effect.p, answers.p), ""
    if carried := _carried_beyond_chance(episodes, settings):
        p = max(p, carried.p)
        if not is_reliably_positive(carried, settings):
            unmet = (
                f"But those relations are not kept reliably more often than by random selection "
                f"({format_points(carried)}), which shows such an advantage too."
            )
    if not is_reliably_positive(answers, settings):
        unmet = (
            f"But the answers are not reliably better ({format_points(answers)}), so the effect may be luck."
        )
    details = RelationalDetails(answers, by_matching, later_state, carried)
    return Evidence(effect, p, settings.smallest_effect, statement, unmet, details=details)


def _carried_beyond_chance(episodes: pd.DataFrame, settings: StatisticsSettings) -> Contrast | None:
    """Return the quality of the later state: core retention, less the share that any quota keeps by luck."""
    rows = episodes[(episodes.condition == "preserved") & (episodes.overlap < 1)]
    if rows.empty or "core_retention" not in rows:
        return None
    margins = rows.assign(margin=rows.core_retention - rows.overlap)
    return contrast(margins, "margin", {"preserved": 1}, settings, step=1 - rows.overlap.mean())
