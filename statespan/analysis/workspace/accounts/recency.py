"""Section 7.3: facts are kept because they are recent, and not because a proof needs them."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

import pandas as pd

from statespan.analysis.inference.contrasts import Contrast, contrast
from statespan.analysis.inference.units import Undecidable, with_players
from statespan.analysis.workspace.accounts.comparison import Comparison, Group, from_hypothesis
from statespan.analysis.workspace.hypotheses.evidence import format_points
from statespan.analysis.workspace.samples import Sample

EPISODE = ["participant_id", "session", "episode"]
Fates = dict[tuple[int, bool], list[bool]]  # by a fact's arrival and whether it is critical: was each kept?


def relevance_at_one_age(group: Group) -> Comparison:
    """Return how much more often a critical fact is kept than another that arrived with it."""
    sample = group.behind("H2", "H1")
    effect = _advantage(sample, by_age=False)
    statement = f"Among held facts of one age, being critical changes the chance of staying by {format_points(effect)}."
    return Comparison(effect, "no more", sample.settings.smallest_effect, statement, sample)


def age_at_one_relevance(group: Group) -> Comparison:
    """Return how much more often the newest held facts are kept than the oldest, if equally critical."""
    sample = group.behind("H2", "H1")
    effect = _advantage(sample, by_age=True)
    statement = (
        f"Among equally critical ones, being newest and not oldest changes it by {format_points(effect)}."
    )
    return Comparison(effect, "more", sample.settings.smallest_effect, statement, sample)


def matched_workspaces(group: Group) -> Comparison:
    """Return H3's test, whose two workspaces have the same entities, ages and number of facts."""
    return from_hypothesis(group, "H3", "With entities, ages and length matched, the proof's relations add")


def _advantage(sample: Sample, by_age: bool) -> Contrast:
    """Pair facts within one choice, so that the quota and the regime are the same for both."""
    rows = [
        (*who, first - second)
        for who, fates in _choices(sample.steps)
        for first, second in (_newest_and_oldest if by_age else _critical_and_other)(fates)
    ]
    if not rows:
        raise Undecidable(
            "No choice was made between held facts that differ only in age, or only in relevance."
        )
    table = pd.DataFrame(rows, columns=["participant_id", "agent", "seed", "gap"])
    table = with_players(table).assign(condition="pair")
    pairs_a_cell = len(table) / table.groupby(["player", "seed"]).ngroups
    return contrast(table, "gap", {"pair": 1}, sample.settings, step=1 / pairs_a_cell)


def _choices(steps: pd.DataFrame) -> Iterator[tuple[tuple[object, ...], Fates]]:
    """Yield who chose in which world, and what became of the held facts, wherever some stayed and some went."""
    keys = [name for name in EPISODE if name in steps]
    columns = [*keys, "agent", "seed", "step", "keep", "failed", "held", "roles", "missing"]
    table = steps.sort_values([*keys, "step"])[columns].fillna({"held": "", "roles": "", "missing": ""})
    current, arrivals = None, dict[str, int]()
    for *episode, agent, seed, step, keep, failed, held, roles, missing in table.itertuples(index=False):
        now = held.split()
        if episode != current:
            # Held facts are listed by arrival, so those that stayed from the first workspace come first.
            current, arrivals = episode, dict.fromkeys(now[: int(keep)], step - 1)
        elif not failed and 0 < keep < len(arrivals):
            critical = {*missing.split(), *(id_ for id_, role in zip(now, roles, strict=True) if role == "c")}
            fates: Fates = defaultdict(list)
            for id_, arrival in arrivals.items():
                fates[arrival, id_ in critical].append(id_ in now)
            yield (episode[0], agent, seed), fates
        arrivals = {id_: arrivals.get(id_, step) for id_ in now}


def _critical_and_other(fates: Fates) -> Iterator[tuple[float, float]]:
    for arrival, critical in fates:
        if critical and (arrival, False) in fates:
            yield fmean(fates[arrival, True]), fmean(fates[arrival, False])


def _newest_and_oldest(fates: Fates) -> Iterator[tuple[float, float]]:
    for kind in (True, False):
        if len(arrivals := [arrival for arrival, critical in fates if critical == kind]) > 1:
            yield fmean(fates[max(arrivals), kind]), fmean(fates[min(arrivals), kind])
