"""H6: cues select the next update jointly, and not as a sum."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from statespan.analysis.inference.contrasts import Contrast, contrast
from statespan.analysis.inference.units import Undecidable, one_row_a_cell
from statespan.analysis.report.results import OPTIONAL
from statespan.analysis.workspace.hypotheses.evidence import (
    Evidence,
    format_effect,
    format_points,
    format_units,
    is_reliably_positive,
)
from statespan.analysis.workspace.models.shapes import held_out_loss, seed_folds
from statespan.analysis.workspace.samples import Sample
from statespan.protocols.statistics import StatisticsSettings
from statespan.protocols.workspace.structures import DOUBLED, MEETING, MEETING_CANDIDATES

CUES = ["cue_a", "cue_b", "cue_c"]
# By the number of candidates. No weighted sum of cues, and so no mixture of such sums, gets more than six of
# parity's eight patterns, or seven of a Latin square's nine.
ADDITIVE_CEILINGS = {2: 6 / 8, MEETING_CANDIDATES: 7 / 9}
# In the doubled items a sum of routes favours the wrong one of two candidates as often as the right one.
ROUTE_CEILING = 0.5
PENALTY = 1.0  # scikit-learn's C; with less, eight patterns overfit a small study and hide a synergy
# The cost of removing a cue with all others present, less that cost with another one gone.
CUE_BY_CONTEXT = {0: 1, 1: -2, 2: 1}


@dataclass(frozen=True)
class SynergyDetails:
    """The further contrasts behind H6."""

    above_additive_ceiling: Contrast
    cue_by_context: Contrast | None = field(metadata=OPTIONAL)
    loss: dict[str, float]  # of the additive and the joint model, in nats
    above_route_ceiling: Contrast | None = field(default=None, metadata=OPTIONAL)  # in the doubled items


def count_candidates(items: pd.Series) -> int:
    """Return how many updates there are to choose from in these kinds of item."""
    return MEETING_CANDIDATES if items.isin([MEETING, DOUBLED]).any() else 2


def _hits(episodes: pd.DataFrame) -> pd.Series:
    """A failed choice stays in, as a miss."""
    return (episodes.chosen == episodes.target).fillna(False).astype(float)


def by_cues_removed(episodes: pd.DataFrame) -> pd.DataFrame:
    """Make the number of cues removed the `condition`. The doubled items are controls, and are left out."""
    episodes = episodes[episodes.condition != DOUBLED]
    removed = episodes.removed.where(episodes.removed != "none", "").str.len()
    return episodes.assign(family=episodes.condition, condition=removed, hit=_hits(episodes))


def model_losses(intact: pd.DataFrame, settings: StatisticsSettings) -> pd.DataFrame:
    """Return each choice's loss on held-out seeds under both models, which are fitted by family of items."""
    made, n = intact.dropna(subset="chosen"), count_candidates(intact.family)
    shares = {f"chose_{option}": (made.chosen == option).astype(float) for option in range(n)}
    rows = one_row_a_cell(made.assign(**shares), list(shares), ["family", *CUES])
    tables = []
    for _, own in rows.groupby("family"):
        cues, chosen, folds = own[CUES].to_numpy(int), own[list(shares)].to_numpy(), seed_folds(own, settings)
        each = (cues[:, :, None] == np.arange(1, n)).reshape(len(cues), -1).astype(float)
        designs = {"additive": each, "joint": np.column_stack([each, np.eye(n**3)[cues @ (1, n, n**2)]])}
        tables += [
            own.assign(condition=name, loss=held_out_loss(x, chosen, folds, PENALTY))
            for name, x in designs.items()
        ]
    if not tables:
        raise Undecidable("No choice was made with all three cues present.")
    return pd.concat(tables)


def joint_selection(sample: Sample) -> Evidence:
    """Return the evidence that a joint model of the cues predicts choices better than an additive one."""
    settings, table = sample.settings, by_cues_removed(sample.episodes)
    intact = table[table.condition == 0]
    losses = model_losses(intact, settings)
    effect = contrast(losses, "loss", {"additive": 1, "joint": -1}, settings, step=0)
    # A joint model also gains on an additive player who lapses, or whose noise is not logistic.
    ceiling = ADDITIVE_CEILINGS[count_candidates(intact.family)]
    above_ceiling = _above(ceiling, intact, settings)
    context = beyond_routes = None
    means = losses.groupby("condition").loss.mean()
    statement = (
        f"On held-out seeds an additive model of the choices loses {means['additive']:.2f} nats and a joint one "
        f"{means['joint']:.2f}: a synergy of {format_effect(effect)} over {format_units(effect)}."
    )
    unmet = "But the cue-by-context test needs episodes with one and with two cues removed."
    if set(CUE_BY_CONTEXT) <= set(table.condition):
        context = contrast(table, "hit", CUE_BY_CONTEXT, settings)
        statement += f" Removing a cue costs {format_points(context)} more when the others are present."
        unmet = (
            "" if is_reliably_positive(context, settings) else "But no cue-by-context interaction is shown."
        )
    if (intact.family == MEETING).any():
        doubled = sample.episodes[sample.episodes.condition == DOUBLED]
        doubled = doubled.assign(condition=0, hit=_hits(doubled))
        beyond_routes = _above(ROUTE_CEILING, doubled, settings)
        statement += f" In the doubled items {doubled.hit.mean():.0%} of the choices are right."
        if not is_reliably_positive(beyond_routes, settings):
            unmet = f"But that is not reliably above the {ROUTE_CEILING:.0%} that counting routes gives."
    if not is_reliably_positive(above_ceiling, settings):
        unmet = (
            f"But a sum of cues can be right {ceiling:.0%} of the time, "
            f"and these choices are not reliably better ({intact.hit.mean():.0%})."
        )
    p = max(test.p for test in (effect, above_ceiling, context, beyond_routes) if test)
    additive_suffices = above_ceiling.interval[1] < 0
    doubt = "" if additive_suffices else "The choices may be better than a sum of cues allows."
    details = SynergyDetails(above_ceiling, context, means.to_dict(), beyond_routes)
    return Evidence(effect, p, settings.smallest_synergy, statement, unmet, doubt, details)


def _above(ceiling: float, intact: pd.DataFrame, settings: StatisticsSettings) -> Contrast:
    margins = intact.assign(margin=intact.hit - ceiling)
    return contrast(margins, "margin", {0: 1}, settings, CUES, step=1 - ceiling)
