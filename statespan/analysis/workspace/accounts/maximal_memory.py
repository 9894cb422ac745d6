"""Section 7.1: the more that is kept or can be read, the better, and what is obsolete costs nothing."""

import pandas as pd

from statespan.analysis.inference.contrasts import Contrast, contrast
from statespan.analysis.inference.units import Undecidable, varying
from statespan.analysis.workspace.accounts.comparison import (
    Comparison,
    Group,
    Side,
    perfect_reading,
    require_skill,
)
from statespan.analysis.workspace.accounts.curves import given_by_slots
from statespan.analysis.workspace.hypotheses.comparisons import at_best_overlap
from statespan.analysis.workspace.hypotheses.evidence import format_points, require_room
from statespan.analysis.workspace.samples import without_influx

EPISODE = ["participant_id", "session", "episode"]


def most_retention(group: Group, volatile: bool) -> Comparison:
    """Return the greatest overlap less the best lower one, where the world changes most or least."""
    sample = group.behind("H2")
    episodes, settings = without_influx(sample.episodes), sample.settings
    level = episodes.volatility.max() if volatile else episodes.volatility.min()
    rows = episodes[episodes.volatility == level]
    if rows.overlap.nunique() < 2:
        raise Undecidable("Only one overlap was played.")
    most = rows.overlap.max()

    def gain(table: pd.DataFrame) -> Contrast:
        own = table[table.volatility == level]
        named = own.assign(condition=(own.overlap == most).map({True: "most", False: "less"}))
        best = at_best_overlap(named, settings.outcome)
        return contrast(best, settings.outcome, {"most": 1, "less": -1}, settings, varying(own, ["regime"]))

    effect = gain(rows)
    require_room(rows.groupby("overlap")[settings.outcome].mean(), settings)
    statement = (
        f"Where the world changes {'most' if volatile else 'least'}, overlap {most:.3g} scores "
        f"{format_points(effect)} against the best lower one."
    )
    given, further = given_by_slots(gain, sample)
    if further and max(map(abs, [further["oracle"].estimate, effect.estimate])) < settings.smallest_effect:
        given["against"] = "The oracle gains nothing either, so the design leaves no room for a gain."
    return Comparison(effect, "more", settings.smallest_effect, statement, sample, given, further=further)


def obsolete_cost(group: Group) -> Comparison:
    """Return accuracy with a stale fact in the last workspace less that without, where the proof is held too."""
    sample = group.behind("H2")
    keys = [name for name in EPISODE if name in sample.steps and name in sample.episodes]
    last = sample.steps.sort_values("step", kind="stable").drop_duplicates(keys, keep="last")
    rows = sample.episodes[sample.episodes.supported == 1].merge(
        last[keys].assign(stale=last.perseveration > 0), on=keys
    )
    rows["condition"] = rows.stale.map({True: "stale", False: "clean"})
    try:
        effect = contrast(rows, "correct", {"stale": 1, "clean": -1}, sample.settings, ["regime"])
    except Undecidable:
        raise Undecidable(
            "The proof was held both with and without a stale fact too seldom to compare."
        ) from None
    require_skill(rows, sample)
    statement = (
        f"Where the proof was held, a stale fact beside it goes with {format_points(effect)} in accuracy."
    )
    given: dict[Side, str] = {"for": perfect_reading(sample.episodes)}
    return Comparison(effect, "no less", sample.settings.smallest_effect, statement, sample, given)


def full_history(group: Group) -> Comparison:
    """Return accuracy with every fact on view, less that with the workspace at its best overlap."""
    sample, pair = (
        group.largest("controls", "full-history", "workspace"),
        {"full-history": 1, "workspace": -1},
    )
    rows, settings = (
        at_best_overlap(sample.episodes[sample.episodes.condition.isin(list(pair))]),
        sample.settings,
    )
    effect = contrast(rows, "correct", pair, settings, varying(rows, ["regime"]))
    require_skill(rows, sample)
    means = rows.groupby("condition").correct.mean()
    statement = (
        f"With the full history {means['full-history']:.0%} of answers are right, and with the workspace "
        f"{means['workspace']:.0%}: {format_points(effect)}. The history always holds the proof, and the paper "
        "allows that it may be the ceiling."
    )
    given: dict[Side, str] = {"for": perfect_reading(rows)}
    if means["workspace"] > 1 - settings.smallest_effect and effect.interval[1] >= 0:
        given["against"] = "The workspace is at ceiling, which leaves no room for a gain."
    return Comparison(effect, "more", settings.smallest_effect, statement, sample, given)
