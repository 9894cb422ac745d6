"""Section 7.3: a plain summary with the workspace's budget does as well, and suffers alike from an ablation."""

from contextlib import suppress

import pandas as pd

from statespan.analysis.inference.contrasts import Contrast, contrast
from statespan.analysis.inference.units import Undecidable, varying
from statespan.analysis.workspace.accounts.comparison import Comparison, Group, Side, require_skill
from statespan.analysis.workspace.hypotheses.causal_inheritance import DIVERGENCE, HARM, next_state_divergence
from statespan.analysis.workspace.hypotheses.comparisons import at_best_overlap
from statespan.analysis.workspace.hypotheses.evidence import format_points, is_reliably_positive
from statespan.analysis.workspace.samples import Sample

PAIR = {"summary": 1, "workspace": -1}
SAME_OBJECTS = (
    "This agent is handed the same facts as data in both formats, so they are alike by construction."
)
UNMATCHED = (
    "This summary had no quota and room for more facts than the workspace, which favours it. "
    'Set controls.summary = "matched".'
)


def summary_accuracy(group: Group) -> Comparison:
    """Return accuracy with a summary less that with the workspace, each at its best overlap."""
    sample = group.largest("controls", *PAIR, prefer=_is_matched)
    rows = at_best_overlap(sample.episodes[sample.episodes.condition.isin(list(PAIR))])
    effect = contrast(rows, "correct", PAIR, sample.settings, varying(rows, ["regime"]))
    require_skill(rows, sample)
    means = rows.groupby("condition")[["correct", "carried_tokens"]].mean()
    statement = (
        f"With a summary of {means.carried_tokens['summary']:.0f} words {means.correct['summary']:.0%} of answers "
        f"are right, and with cards of {means.carried_tokens['workspace']:.0f} words "
        f"{means.correct['workspace']:.0%}: {format_points(effect)}."
    )
    given: dict[Side, str] = _given_by_format(sample) if _is_matched(sample) else {"for": UNMATCHED}
    return Comparison(effect, "no less", sample.settings.smallest_effect, statement, sample, given)


def summary_ablation(group: Group) -> Comparison:
    """Return the extra harm of a critical ablation in a summary, less that in the workspace."""
    sample = group.largest("summary-ablation", *HARM)
    rows, settings = sample.episodes, sample.settings
    crossed = {f"{memory} {branch}": a * b for memory, a in PAIR.items() for branch, b in HARM.items()}
    named = rows.assign(condition=rows.memory + " " + rows.condition)
    effect = contrast(named, "correct", crossed, settings, ["lag"])
    require_skill(named, sample)
    further = {}
    for memory, own in rows.groupby("memory"):
        further[f"{memory}_harm"] = contrast(own, "correct", HARM, settings, ["lag"])
        with suppress(Undecidable):
            further[f"{memory}_next_state"] = _next_state(own, sample)
    statement = (
        f"A critical ablation costs {format_points(further['summary_harm'])} more than a matched one in a summary, "
        f"and {format_points(further['workspace_harm'])} in the workspace: a difference of {format_points(effect)}. "
        "It takes the proof from both, so some cost in each is there by construction."
    )
    unmet = "But the summary shows no reliable ablation effect."
    unmet *= not is_reliably_positive(further["summary_harm"], settings)
    given = _given_by_format(sample)
    return Comparison(
        effect, "no less", settings.smallest_effect, statement, sample, given, unmet, further=further
    )


def _next_state(episodes: pd.DataFrame, sample: Sample) -> Contrast:
    if sample.steps.empty or (divergences := next_state_divergence(episodes, sample.steps)).empty:
        raise Undecidable
    return contrast(divergences, "divergence", DIVERGENCE, sample.settings, ["lag"], step=0)


def _is_matched(sample: Sample) -> bool:
    return bool(sample.episodes.overlap[sample.episodes.condition == "summary"].notna().all())


def _given_by_format(sample: Sample) -> dict[Side, str]:
    """People read a summary as sentences, and some agents write theirs. The others cannot tell it from cards."""
    written = "summary" in sample.steps and sample.steps.summary.notna().any()
    return {} if written or sample.episodes.person.any() else {"for": SAME_OBJECTS, "against": SAME_OBJECTS}
