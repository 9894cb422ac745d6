"""H4: committing to a quota before each block beats every fixed quota."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import pandas as pd

from statespan.analysis.inference.contrasts import Contrast, contrast
from statespan.analysis.inference.units import Undecidable, condition_means
from statespan.analysis.report.results import INLINE, OPTIONAL
from statespan.analysis.workspace.ceiling import ROOM
from statespan.analysis.workspace.hypotheses.evidence import (
    Evidence,
    format_points,
    format_units,
    is_reliably_positive,
    require_room,
)
from statespan.analysis.workspace.quota_replays import REPLAYED_AT
from statespan.analysis.workspace.samples import Sample
from statespan.protocols.statistics import StatisticsSettings

BEST_FIXED = "best fixed"
PLACES = {
    "sensed": "Where the regime must be sensed, choosing",
    "cued": "Where a cue shows the regime, choosing",
}


@dataclass(frozen=True)
class Leads:
    """The leads of `commit` in some regimes. The last three are the fixed ranker's, where it has played."""

    regimes: list[str]
    rival: str  # the strongest fixed policy
    commit_score: float
    rival_score: float
    lead: Contrast  # the smallest over any fixed quota
    yoked: Contrast | None = field(metadata=OPTIONAL)
    replayed: Contrast | None = field(default=None, metadata=OPTIONAL)  # the chosen quotas less any fixed one
    timing: Contrast | None = field(
        default=None, metadata=OPTIONAL
    )  # in their own world less in the yoked one
    ceiling: Contrast | None = field(default=None, metadata=OPTIONAL)  # the best rule less any fixed quota


@dataclass(frozen=True)
class AdaptiveDetails:
    """The further contrasts behind H4."""

    yoked: Contrast | None = field(metadata=OPTIONAL)  # `commit` less `yoked`
    free_choice: Contrast | None = field(metadata=OPTIONAL)  # `free` less the strongest fixed quota
    by_regime: dict[str, Contrast] = field(metadata=INLINE)
    deciding: Leads  # in the regimes that the verdict rests on
    by_cue: dict[str, Leads]  # "sensed" and "cued", each in its regimes with room


def policies(episodes: pd.DataFrame, outcome: str) -> pd.DataFrame:
    """Name each fixed quota as a condition, and score every query of an episode as `score`.

    The quotas that did best on development seeds come in once more, as one policy, if they differ by regime.
    """
    fixed = episodes.condition == "fixed"
    names = episodes.condition.where(~fixed, "fixed " + episodes.overlap.map("{:g}".format).astype(str))
    named = episodes.assign(condition=names, score=episodes[f"{outcome}_share"])
    best = named[fixed & (named.best_fixed == 1)]
    return pd.concat([named, best.assign(condition=BEST_FIXED)]) if best.condition.nunique() > 1 else named


def replayed_policies(episodes: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return the fixed ranker's scores in these episodes' worlds: `column`, and each fixed quota, as conditions."""
    names = {name: name.replace(REPLAYED_AT, "fixed ") for name in episodes if name.startswith(REPLAYED_AT)}
    kept = episodes[["player", "person", "seed", "regime", "queries"]]
    return pd.concat(
        kept.assign(condition=condition, score=episodes[name])
        for name, condition in {column: column, **names}.items()
    )


def policy_advantage(table: pd.DataFrame, first: str, second: str, settings: StatisticsSettings) -> Contrast:
    """Return the score of policy `first` less that of `second`, paired within regimes."""
    return contrast(
        table, "score", {first: 1, second: -1}, settings, ["regime"], step=1 / table.queries.mean()
    )


def advantage_over_all(table: pd.DataFrame, first: str, settings: StatisticsSettings) -> tuple[str, Contrast]:
    """Return the strongest fixed policy, and the smallest of the leads of `first` over them.

    It is positive only if every lead is. Its upper limit is Bonferroni's, since the rival was picked on these data.
    """
    rivals = _rivals(table)
    leads = {rival: policy_advantage(table, first, rival, settings) for rival in rivals}
    strongest = min(leads, key=lambda rival: leads[rival].estimate)
    high = leads[strongest].interval[1]
    with suppress(Undecidable):
        strict = settings.model_copy(update={"alpha": settings.alpha / len(rivals)})
        high = policy_advantage(table, first, strongest, strict).interval[1]
    low = min(each.interval[0] for each in leads.values())
    return strongest, replace(
        leads[strongest], interval=(low, high), p=max(each.p for each in leads.values())
    )


def adaptive_policy(sample: Sample) -> Evidence:
    """Return the evidence that choosing the quota in advance beats every fixed quota, by its timing.

    Scores that come without the columns of `replay_quotas`, as simulated ones do, have no ceiling, and so cannot
    contradict it.
    """
    settings = sample.settings
    everywhere = policies(sample.episodes, settings.outcome)
    table = everywhere[everywhere.deciding] if "deciding" in everywhere else everywhere
    if "commit" not in set(table.condition) or not (rivals := _rivals(table)):
        raise Undecidable(
            "The test needs the conditions `commit` and `fixed`. Free choice sees the block first."
        )
    if constant := _constant_quota(sample.steps):
        raise Undecidable(f"{constant}, so no adaptive policy was put to the test.")
    leads = _leads(table, settings)
    require_room(condition_means(table, "score")[["commit", *rivals]], settings)
    free = policy_advantage(table, "free", leads.rival, settings) if "free" in set(table.condition) else None
    details = AdaptiveDetails(
        leads.yoked, free, _by_regime(everywhere, settings), leads, _by_cue(everywhere, leads, settings)
    )
    unmet, doubt = _unmet(leads, settings), _doubt(leads, settings)
    if "regime" in sample.steps and _constant_quota(sample.steps[sample.steps.regime.isin(leads.regimes)]):
        unmet = doubt = "Where the verdict is decided, the quota never changed."
    p = max(each.p for each in (leads.lead, leads.yoked, leads.replayed, leads.timing) if each)
    statement = _statement(details) + " No other fixed quota was played." * (len(rivals) == 1)
    return Evidence(leads.lead, p, settings.smallest_effect, statement, unmet, doubt, details=details)


def _rivals(table: pd.DataFrame) -> list[str]:
    return sorted(name for name in table.condition.unique() if "fixed" in name)


def _constant_quota(steps: pd.DataFrame) -> str:
    """Most agents never choose, and their `commit` is one more fixed quota."""
    if "keep" in steps and len(quotas := steps.keep[steps.condition == "commit"].dropna().unique()) == 1:
        return f"The quota was {quotas[0]:g} at every transition"
    return ""


def _leads(table: pd.DataFrame, settings: StatisticsSettings) -> Leads:
    means = condition_means(table, "score")
    rival, lead = advantage_over_all(table, "commit", settings)
    yoked = policy_advantage(table, "commit", "yoked", settings) if "yoked" in means else None
    leads = Leads(sorted(table.regime.unique()), rival, means["commit"], means[rival], lead, yoked)
    if "replayed" not in table:
        return leads
    chosen = replayed_policies(table[table.condition == "commit"], "replayed")
    best_rule = replayed_policies(table[table.condition != BEST_FIXED], "ceiling")
    # A world's ease has nothing to do with the quotas, so taking it off only lessens the noise.
    net = table.assign(score=table.replayed - table.filter(like=REPLAYED_AT).mean(axis="columns"))
    return replace(
        leads,
        replayed=advantage_over_all(chosen, "replayed", settings)[1],
        timing=policy_advantage(net, "commit", "yoked", settings) if yoked else None,
        ceiling=advantage_over_all(best_rule, "ceiling", settings)[1],
    )


def _unmet(leads: Leads, settings: StatisticsSettings) -> str:
    if not leads.yoked:
        return "But `yoked` was not played, so a good mix of quotas cannot be told from good timing."
    ranked_alike = (
        "But the lead may come from ranking better in one condition: replayed with one fixed ranker, the"
    )
    checks = {
        "But its lead over the same quotas out of step with the world (yoked) is not reliable": leads.yoked,
        f"{ranked_alike} chosen quotas do not reliably beat every fixed one": leads.replayed,
        f"{ranked_alike} chosen quotas do not reliably beat the yoked ones": leads.timing,
    }
    failed = (
        f"{reason}: {format_points(lead)}."
        for reason, lead in checks.items()
        if lead and not is_reliably_positive(lead, settings)
    )
    return next(failed, "")


def _doubt(leads: Leads, settings: StatisticsSettings) -> str:
    if not (leads.ceiling and leads.replayed):
        return "No ceiling is known for these worlds, so they may leave a controller no room."
    room = leads.ceiling
    if room.estimate < ROOM * settings.smallest_effect or room.interval[0] < settings.smallest_effect:
        return "The ceiling leaves a controller too little room in these worlds for that to count against the claim."
    if is_reliably_positive(leads.replayed, settings) and leads.replayed.estimate >= settings.smallest_effect:
        return "But the chosen quotas win with a fixed ranker, so it may be the ranking that fails, and not the timing."
    return ""


def _by_regime(table: pd.DataFrame, settings: StatisticsSettings) -> dict[str, Contrast]:
    leads = {}
    for regime, own in table[table.condition != BEST_FIXED].groupby("regime"):
        if _rivals(own):
            with suppress(Undecidable):
                leads[str(regime)] = advantage_over_all(own, "commit", settings)[1]
    return leads


def _by_cue(table: pd.DataFrame, deciding: Leads, settings: StatisticsSettings) -> dict[str, Leads]:
    if "cued" not in table:
        return {}
    cued = bool(table.cued[table.deciding].any())
    kinds = {"cued" if cued else "sensed": deciding}
    others = table[table.cued & table.room & ~table.deciding]
    if "commit" in set(others.condition) and _rivals(others):
        with suppress(Undecidable):
            kinds["cued"] = _leads(others, settings)
    return kinds


def _statement(details: AdaptiveDetails) -> str:
    kinds = {PLACES[kind]: leads for kind, leads in details.by_cue.items()} or {"Choosing": details.deciding}
    sentences = []
    for opening, leads in kinds.items():
        sentences.append(
            f"{opening} the quota before each block scores {leads.commit_score:.0%}, against "
            f"{leads.rival_score:.0%} for the strongest fixed policy ({leads.rival}): {format_points(leads.lead)} "
            f"over {format_units(leads.lead)}."
        )
        if leads.ceiling and leads.replayed:
            sentences.append(
                f"With a fixed ranker those quotas lead by {format_points(leads.replayed)}, and the ceiling by "
                f"{format_points(leads.ceiling)}."
            )
    if len(details.by_regime) > 1:
        leads_by_regime = (f"{name} {format_points(each)}" for name, each in details.by_regime.items())
        sentences.append(f"By regime: {'; '.join(leads_by_regime)}.")
    if set(details.by_regime) - set(details.deciding.regimes):
        sentences.append(
            f"The verdict rests on {' and '.join(f'`{name}`' for name in details.deciding.regimes)}."
        )
    return " ".join(sentences)
