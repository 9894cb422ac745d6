"""From a study to what the tests are given: who is pooled, what is left out, and the baselines beside it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import pandas as pd

from statespan.analysis.cache import cached, input_key
from statespan.analysis.data import StudyData, Tables
from statespan.analysis.inference.units import with_players
from statespan.analysis.workspace.quota_replays import with_quota_replays
from statespan.analysis.workspace.variants import (
    VISIT,
    played_protocol,
    variant_warnings,
    variants,
    with_variants,
)
from statespan.dataset.study.folder import Study
from statespan.dataset.study.journal import Header
from statespan.dataset.study.runs import Run
from statespan.protocols.base import content_hash
from statespan.protocols.statistics import StatisticsSettings
from statespan.protocols.workspace.schema import WorkspaceProtocol

Replay = Callable[[WorkspaceProtocol, str, int], Tables]  # takes an agent's name and a participant's seed
REFERENCES = ("oracle", "random")
CURVE_EXPERIMENTS = ("overlap", "horizon", "volatility")
CELL = ["version", "seed", "regime", "overlap"]  # version: of the protocol, as it was played
SCORES = ["proof_valid", "correct"]
MAY_BE_EMPTY = [
    "player",
    "person",
    "condition",
    "horizon",
    "volatility",
    "chosen",
    "best_fixed",
    "retrievals",
]


@dataclass(frozen=True)
class Sample:
    """One group's finished episodes of one protocol. The tables have `player` and `person`."""

    episodes: pd.DataFrame
    steps: pd.DataFrame
    settings: StatisticsSettings
    # The same episodes as played by the oracle and by random ranking.
    references: dict[str, pd.DataFrame] = field(default_factory=dict)
    group: str = ""
    protocol: str = ""
    experiment: str = ""
    synthetic: bool = True
    left_out: str = ""  # the reason to give if no episode is left

    @property
    def population(self) -> str:
        """Return "people", "rehearsals" or "agents", which never share a figure."""
        return "agents" if not self.episodes.person.any() else "rehearsals" if self.synthetic else "people"


def without_influx(episodes: pd.DataFrame) -> pd.DataFrame:
    """Leave out the distractor influx, which differs from the other regimes in more than volatility."""
    return episodes[episodes.regime != "influx"]


def with_references(own: pd.DataFrame, references: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Return `own` once for each reference, with that reference's scores in the same episodes."""
    matched = {}
    for name, table in references.items():
        keys, scores = ([c for c in columns if c in own and c in table] for columns in (CELL, SCORES))
        matched[name] = own.drop(columns=scores).merge(
            table.groupby(keys, as_index=False)[scores].mean(), on=keys
        )
    return matched


def gather_samples(data: StudyData, replay: Replay) -> tuple[list[Sample], list[str]]:
    """Return a sample for each group and workspace protocol, and warnings on the visits left out."""
    if (visits := _visits(data.runs)).empty:
        return [], []
    episodes = with_players(with_variants(data.episodes, visits))
    episodes["finished"] = (
        episodes.assign(done=episodes.interrupted == 0).groupby(VISIT).done.transform("sum")
    )
    references = _references(data, episodes[episodes.interrupted == 0], visits, replay)
    steps = dict(list(data.steps.fillna({"session": ""}).groupby(["group", "protocol"])))
    samples, warnings = [], variant_warnings(visits)
    for (group, name, variant), own in episodes.groupby(["group", "protocol", "variant"]):
        settings = _settings(data.study, visits[visits.variant == variant].header.iloc[-1])
        enough = own.finished >= settings.min_completed * own.planned
        warnings += [
            f"{visit.participant_id} finished {visit.finished} of {visit.planned} episodes of {name}, "
            "too few for the tests."
            for visit in own[~enough].drop_duplicates(VISIT).itertuples()
        ]
        kept = own[enough & (own.interrupted == 0) & (own.development != 1)].dropna(axis="columns", how="all")
        kept = kept.reindex(columns=list(dict.fromkeys([*kept, *CELL, *SCORES, *MAY_BE_EMPTY])))
        left_out = "Only development seeds were played, and they are kept out of the tests."
        if not enough.any():
            left_out = (
                f"Too little was played: no visit reached {settings.min_completed:.0%} of its episodes."
            )
        own_steps = steps.get((group, name), pd.DataFrame(columns=[*VISIT, "episode"]))
        if len(kept):
            own_steps = own_steps.merge(kept[[*VISIT, "episode"]])
            kept = with_quota_replays(kept, own_steps, visits, data)
        experiment, synthetic = str(own.experiment.iloc[0]), bool(own.synthetic.any())
        matched = with_references(kept, references.get(str(name), {})) if len(kept) else {}
        samples.append(
            Sample(
                kept, own_steps, settings, matched, str(group), str(variant), experiment, synthetic, left_out
            )
        )
    return samples, warnings


def _visits(runs: Sequence[Run]) -> pd.DataFrame:
    visits = variants(runs)
    protocols = list(map(played_protocol, visits.header))
    return visits.assign(
        version=[content_hash(protocol.played_settings()) for protocol in protocols],
        planned=[protocol.n_episodes for protocol in protocols],
    )


def _settings(study: Study, header: Header) -> StatisticsSettings:
    """Return the [analysis] table as it stands today, or as it was played if the file is gone."""
    current = study.protocol(header.protocol) if header.protocol in study.protocol_paths() else None
    return (current if isinstance(current, WorkspaceProtocol) else played_protocol(header)).analysis


def _references(
    data: StudyData, episodes: pd.DataFrame, visits: pd.DataFrame, replay: Replay
) -> dict[str, dict[str, pd.DataFrame]]:
    """Return the oracle's and random's scores by protocol. What they have not played in the study is replayed."""
    curves = episodes[episodes.experiment.isin(CURVE_EXPERIMENTS) & (episodes.development != 1)]
    if curves.empty:
        return {}
    tables = [curves.loc[curves.agent.isin(REFERENCES), ["agent", "protocol", *CELL, *SCORES]]]
    if jobs := list(_missing(curves, visits)):
        work = partial(_replayed, data.study, replay)
        tables += data.workers.map(work, jobs, "Replaying schedules with the oracle and random ranking")
    by_protocol = pd.concat(table for table in tables if len(table)).groupby("protocol")
    return {str(name): dict(list(own.groupby("agent"))) for name, own in by_protocol}


def _missing(curves: pd.DataFrame, visits: pd.DataFrame) -> Iterator[tuple[str, Header]]:
    def cells(table: pd.DataFrame) -> set[tuple[object, ...]]:
        return set(table[["protocol", *CELL]].itertuples(index=False, name=None))

    headers = visits.set_index(VISIT).header
    for agent in REFERENCES:
        covered = cells(curves[curves.agent == agent])
        for visit, own in curves.groupby(VISIT):
            if not cells(own) <= covered:
                covered |= cells(own)
                yield agent, headers[visit]


def _replayed(study: Study, replay: Replay, job: tuple[str, Header]) -> pd.DataFrame:
    agent, header = job
    protocol = played_protocol(header)
    version = content_hash(protocol.played_settings())

    def compute() -> dict[str, list[object]]:
        return dict(replay(protocol, agent, header.seed)[0][[*CELL[1:], *SCORES]].to_dict("list"))

    name = f"{agent}-{version}-{header.seed}"
    columns = cached(study.derivatives / "cache" / "baselines", name, input_key([], name), compute)
    return pd.DataFrame(columns).assign(agent=agent, protocol=header.protocol, version=version)
