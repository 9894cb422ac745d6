"""Section 7.2: looking facts up matches holding them, in accuracy, in efficiency and after an interruption."""

from contextlib import suppress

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
from statespan.analysis.workspace.hypotheses.comparisons import at_best_overlap
from statespan.analysis.workspace.hypotheses.evidence import format_effect, format_points
from statespan.analysis.workspace.samples import Sample

PAIR = {"retrieval": 1, "workspace": -1}
COSTS = {"retrievals": "look-ups", "retrieved_tokens": "words", "retrieval_time": "seconds"}
RESUMPTION = ("recovered", "recovery_latency", "reinstatement_similarity")


def retrieval_accuracy(group: Group) -> Comparison:
    """Return accuracy with look-ups and no carry-over, less that with the workspace at its best overlap."""
    sample, rows = _paired(group, "controls")
    effect, means = _difference(rows, "correct", sample), rows.groupby("condition").correct.mean()
    by_regime = {}
    for regime, own in rows.groupby("regime") if varying(rows, ["regime"]) else ():
        with suppress(Undecidable):
            by_regime[str(regime)] = _difference(own, "correct", sample)
    statement = (
        f"With look-ups and no carry-over {means['retrieval']:.0%} of answers are right, and with the workspace "
        f"{means['workspace']:.0%}: {format_points(effect)}."
    )
    worse = [f"{name} ({format_points(each)})" for name, each in by_regime.items() if each.interval[1] < 0]
    unmet = f"But look-ups do worse in {' and '.join(worse)}." if worse else ""
    given, smallest = _given(rows, effect, sample), sample.settings.smallest_effect
    return Comparison(effect, "no less", smallest, statement, sample, given, unmet, further=by_regime)


def retrieval_efficiency(group: Group) -> Comparison:
    """Return an episode's time with look-ups less that with the workspace. An agent's time is its replies."""
    sample, rows = _paired(group, "controls")
    timed = bool(rows.person.any())
    measure, unit = ("episode_time", " s") if timed else ("calls", " replies")
    effect, (costs, listed) = _difference(rows, measure, sample, step=0), _costs(rows, sample)
    statement = (
        f"An answer takes {listed}, and an episode {format_effect(effect, unit, 1)} against the workspace."
    )
    given: dict[Side, str] = {}
    if not timed:
        given["against"] = "Every look-up is a further reply, so an agent has that cost by construction."
    smallest = sample.settings.smallest_effect * rows[measure][rows.condition == "workspace"].mean()
    return Comparison(effect, "no more", smallest, statement, sample, given, further=costs)


def retrieval_resumption(group: Group) -> Comparison:
    """Return accuracy after an interruption with look-ups, less that with the saved workspace put back."""
    sample, rows = _paired(group, "interruption")
    effect, (further, listed) = _difference(rows, "correct", sample), _costs(rows, sample)
    for measure in (name for name in RESUMPTION if name in rows):
        with suppress(Undecidable):
            further[measure] = _difference(rows, measure, sample)
    statement = (
        f"After an interruption, look-ups score {format_points(effect)} against the saved workspace, and the "
        f"return takes {listed}."
    )
    if "recovered" in further:
        statement += (
            f" They recover the thread in {rows.recovered[rows.condition == 'retrieval'].mean():.0%} of episodes; "
            "the saved workspace always does, by construction."
        )
    given, smallest = _given(rows, effect, sample), sample.settings.smallest_effect
    return Comparison(effect, "no less", smallest, statement, sample, given, further=further)


def _paired(group: Group, experiment: str) -> tuple[Sample, pd.DataFrame]:
    sample = group.largest(experiment, *PAIR)
    rows = at_best_overlap(sample.episodes[sample.episodes.condition.isin(list(PAIR))])
    if not rows.retrievals.sum():
        raise Undecidable(f"Nothing was ever looked up in {sample.protocol}, so retrieval was not tried.")
    require_skill(rows, sample)
    return sample, rows


def _given(rows: pd.DataFrame, effect: Contrast, sample: Sample) -> dict[Side, str]:
    """The account assumes unrestricted look-ups, so a loss that our limit could explain says nothing of it."""
    given: dict[Side, str] = {"for": perfect_reading(rows)}
    if (played := sample.played) and (limits := played.controls or played.interruption):
        # On the return, moving on to the goal's next entity takes a screen too.
        most = limits.searches - (played.world.chains - 1 if played.interruption else 0)
        own = rows[rows.condition == "retrieval"]
        stopped = ((own.retrievals >= most) & (own.correct == 0)).mean()
        if effect.interval[1] < 0 <= effect.interval[1] + stopped:
            given["against"] = (
                f"In {stopped:.0%} of the episodes the look-ups ran out before a wrong answer, which could explain "
                f"the loss. Raise {sample.experiment}.searches."
            )
    return given


def _difference(rows: pd.DataFrame, measure: str, sample: Sample, step: float = 1) -> Contrast:
    return contrast(rows, measure, PAIR, sample.settings, varying(rows, ["regime"]), step)


def _costs(rows: pd.DataFrame, sample: Sample) -> tuple[dict[str, Contrast], str]:
    """Return the mean of each cost of the look-ups, and a phrase that lists them. Agents' seconds are nominal."""
    names = [name for name in COSTS if name != "retrieval_time" or rows.person.any()]
    costs = {name: contrast(rows, name, {"retrieval": 1}, sample.settings, step=0) for name in names}
    *first, last = (f"{cost.estimate:.1f} {COSTS[name]}" for name, cost in costs.items())
    return costs, f"{', '.join(first)} and {last}"
