"""H5: removing a proof-critical relation changes what follows more than removing a matched one does."""

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from statespan.analysis.inference.contrasts import Contrast, contrast
from statespan.analysis.inference.units import Undecidable, condition_means
from statespan.analysis.report.results import INLINE
from statespan.analysis.theory import causal_inheritance
from statespan.analysis.workspace.hypotheses.evidence import (
    Evidence,
    format_effect,
    format_points,
    format_units,
    is_reliably_positive,
    outcome_name,
    require_room,
)
from statespan.analysis.workspace.samples import Sample

ABLATIONS = ("critical", "noncritical")
SWAPPED = ["critical_id", "noncritical_id", "substitute_id"]
BRANCH_POINT = ["player", "person", "seed", "lag"]
HARM = {"noncritical": 1, "critical": -1}  # (baseline − critical) − (baseline − noncritical)
DIVERGENCE = {"critical": 1, "noncritical": -1}


@dataclass(frozen=True)
class InheritanceDetails:
    """The further contrasts behind H5."""

    answer_accuracy: Contrast
    next_state: Contrast  # in bits a fact
    by_lag: dict[str, Contrast] = field(metadata=INLINE)
    causal_inheritance: dict[str, float]  # equation 14, for each kind of ablation


def next_state_divergence(episodes: pd.DataFrame, steps: pd.DataFrame) -> pd.DataFrame:
    """Return equation 14 for each branch point and ablation: the mean over facts of the divergence of being held.

    The swapped facts are left out, since they differ between branches whatever the player does.
    """
    keys = [
        "participant_id",
        "episode",
        *(["session"] if "session" in steps and "session" in episodes else []),
    ]
    first = steps.sort_values("step", kind="stable").drop_duplicates(keys)[[*keys, "held"]]
    states: dict[tuple[object, ...], dict[str, list[set[str]]]] = defaultdict(lambda: defaultdict(list))
    columns = [*BRANCH_POINT, "condition", "held", *SWAPPED]
    for *point, condition, held, a, b, c in episodes.merge(first, on=keys)[columns].itertuples(index=False):
        states[tuple(point)][condition].append(set(str(held).split()) - {a, b, c})
    rows = []
    for point, branches in states.items():
        facts = sorted(set().union(*(state for samples in branches.values() for state in samples)))
        if facts and {"baseline", *ABLATIONS} <= set(branches):
            held = {name: _held_or_not(samples, facts) for name, samples in branches.items()}
            rows += [(*point, name, causal_inheritance(held["baseline"], held[name])) for name in ABLATIONS]
    return pd.DataFrame(rows, columns=[*BRANCH_POINT, "condition", "divergence"])


def _held_or_not(samples: list[set[str]], facts: list[str]) -> np.ndarray:
    counts = Counter(fact for state in samples for fact in state)
    share = np.array([counts[fact] for fact in facts]) / len(samples)
    return np.column_stack([share, 1 - share])


def admission_divergence(sample: Sample) -> Contrast:
    """Return the next state's extra divergence after a critical ablation, among the new cards alone.

    A lost card frees a slot, and so changes which old cards anyone keeps. It changes which new ones are admitted
    only if the held cards guide that choice.
    """
    steps = sample.steps
    new = [
        " ".join(str(held).split()[int(keep) :]) for held, keep in zip(steps.held, steps.keep, strict=True)
    ]
    divergences = next_state_divergence(sample.episodes, steps.assign(held=new))
    return contrast(divergences, "divergence", DIVERGENCE, sample.settings, ["lag"], step=0)


def inheritance(sample: Sample) -> Evidence:
    """Return the evidence that a critical ablation does more harm than a matched noncritical one."""
    episodes, settings = sample.episodes, sample.settings
    effect = contrast(episodes, settings.outcome, HARM, settings, ["lag"])
    means = condition_means(episodes, settings.outcome)
    require_room(means, settings)
    # No proof survives a critical ablation, so the answers must differ too, and not only the citations.
    answers = contrast(episodes, "correct", HARM, settings, ["lag"])
    if sample.steps.empty or (divergences := next_state_divergence(episodes, sample.steps)).empty:
        raise Undecidable("No branch point has a next state in all three branches.")
    state = contrast(divergences, "divergence", DIVERGENCE, settings, ["lag"], step=0)
    by_lag = {}
    for lag, own in episodes.groupby("lag"):
        with suppress(Undecidable):
            by_lag[f"lag_{lag:g}"] = contrast(own, settings.outcome, HARM, settings)
    statement = (
        f"After a noncritical ablation {outcome_name(settings)} is {means['noncritical']:.0%}, and after a critical "
        f"one {means['critical']:.0%}: {format_points(effect)} over {format_units(effect)}. The next state's "
        f"extra divergence from the baseline is {format_effect(state, ' bits a fact', 3)}."
    )
    unmet = ""
    if not is_reliably_positive(answers, settings):
        unmet = (
            f"But the answers do not reliably differ ({format_points(answers)}), so the effect may be luck."
        )
    elif not is_reliably_positive(state, settings):
        unmet = "The answer depends on the relation, but there is no reliable effect on the next state."
    p = max(effect.p, answers.p, state.p)
    details = InheritanceDetails(
        answers, state, by_lag, divergences.groupby("condition").divergence.mean().to_dict()
    )
    return Evidence(effect, p, settings.smallest_effect, statement, unmet, details=details)
