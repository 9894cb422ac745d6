"""Section 7.4: one overlap serves every task, and adapting it gains nothing."""

import pandas as pd

from statespan.analysis.inference.contrasts import Contrast, contrast
from statespan.analysis.inference.units import Undecidable
from statespan.analysis.workspace.accounts.comparison import Comparison, Group, from_hypothesis
from statespan.analysis.workspace.accounts.curves import given_by_slots
from statespan.analysis.workspace.hypotheses.comparisons import at_best_overlap
from statespan.analysis.workspace.hypotheses.evidence import format_points, require_room
from statespan.analysis.workspace.samples import without_influx


def adapting(group: Group) -> Comparison:
    """Return H4's test: the adaptive policy less the best fixed one."""
    return from_hypothesis(
        group, "H4", "Against the best fixed quota, choosing one as the world changes scores"
    )


def one_overlap(group: Group) -> Comparison:
    """Return accuracy at the best overlap for all regimes together, less that at each regime's own best."""
    sample = group.behind("H2", "H1")
    episodes, settings = without_influx(sample.episodes), sample.settings
    if episodes.overlap.nunique() < 2:
        raise Undecidable("Only one overlap was played.")

    def loss(table: pd.DataFrame) -> Contrast:
        one = at_best_overlap(table.assign(condition="one"), settings.outcome, within=["condition"])
        own = at_best_overlap(table.assign(condition="own"), settings.outcome)
        return contrast(pd.concat([one, own]), settings.outcome, {"one": 1, "own": -1}, settings, ["regime"])

    effect = loss(episodes)
    require_room(episodes.groupby(["regime", "overlap"])[settings.outcome].mean(), settings)
    best = episodes.groupby("overlap")[settings.outcome].mean().idxmax()
    statement = (
        f"The best single overlap ({best:.3g}) scores {format_points(effect)} against each regime's own best."
    )
    given, further = given_by_slots(loss, sample)
    if further and not given:
        given["for"] = "One overlap serves the oracle too, so these regimes ask for no other."
    return Comparison(effect, "no less", settings.smallest_effect, statement, sample, given, further=further)
