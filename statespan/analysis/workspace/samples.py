"""From a study to what the tests are given: who is pooled, what is left out, and the baselines beside it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from statespan.analysis.data import StudyData, task_of
from statespan.analysis.inference.units import with_players
from statespan.analysis.language_models.audit import failed_audits
from statespan.analysis.workspace.choices import Choices
from statespan.analysis.workspace.quota_replays import with_quota_replays
from statespan.analysis.workspace.recall import Recall, follows_chains, stored_choices, weigh_recall
from statespan.analysis.workspace.replays import Headers, Replay, covering_visits, replayed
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

REFERENCES = ("oracle", "random")
CURVE_EXPERIMENTS = ("overlap", "horizon", "volatility")
CELL = ["version", "seed", "regime", "overlap"]  # version: of the protocol, as it was played
SCORES = ["proof_valid", "correct"]
MEMORY_ERRORS = ["fragmentation_error", "blocked_error", "perseveration_error"]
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
    untested: pd.DataFrame = field(default_factory=pd.DataFrame)  # finished episodes that are left out
    headers: Headers = field(default_factory=dict)  # of its visits
    recall: Recall | None = None
    follows_chains: bool = False
    unsound: str = ""  # why no verdict may rest on it: a failed leakage audit, or an agent that hoards

    @property
    def played(self) -> WorkspaceProtocol | None:
        """The protocol of its first visit, which has the conditions of all."""
        return next(map(played_protocol, self.headers.values()), None)

    @property
    def people_remember(self) -> bool:
        """Whether these are people whose choices draw on dropped cards. That is allowed, and can raise `correct`."""
        return bool(self.recall and self.recall.remembers and self.episodes.person.any())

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


def with_failures_apart(episodes: pd.DataFrame) -> pd.DataFrame:
    """Add `failed_reply`. A failed ranking is replaced by a random one, so what that loses is no error of memory."""
    failed = episodes.reindex(columns=["failed_calls"]).failed_calls > 0
    errors = {name: episodes[name].mask(failed, 0) for name in MEMORY_ERRORS if name in episodes}
    return episodes.assign(**errors, failed_reply=failed.astype(int))


def select_samples(data: StudyData) -> tuple[list[Sample], list[str]]:
    """Return the rows of each group and workspace protocol, and warnings on the visits left out.

    Every table, chart and test of the report starts from these rows.
    """
    if (visits := _visits(data.runs)).empty:
        return [], []
    episodes = with_players(with_variants(data.episodes, visits))
    episodes["finished"] = (
        episodes.assign(done=episodes.interrupted == 0).groupby(VISIT).done.transform("sum")
    )
    headers = visits.set_index(VISIT).header.to_dict()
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
        finished, tested = own.interrupted == 0, enough & (own.development != 1)
        kept = own[finished & tested].dropna(axis="columns", how="all")
        kept = kept.reindex(columns=list(dict.fromkeys([*kept, *CELL, *SCORES, *MAY_BE_EMPTY])))
        left_out = "Only development seeds were played, and they are kept out of the tests."
        if not enough.any():
            left_out = (
                f"Too little was played: no visit reached {settings.min_completed:.0%} of its episodes."
            )
        own_steps = steps.get((group, name), pd.DataFrame(columns=[*VISIT, "episode"]))
        samples.append(
            Sample(
                kept,
                own_steps.merge(kept[[*VISIT, "episode"]]) if len(kept) else own_steps,
                settings,
                group=str(group),
                protocol=str(variant),
                experiment=str(own.experiment.iloc[0]),
                synthetic=bool(own.synthetic.any()),
                left_out=left_out,
                untested=own[finished & ~tested],
                headers={visit: headers[visit] for visit in own.groupby(VISIT).groups},
            )
        )
    return samples, warnings


def gather_samples(data: StudyData, replay: Replay) -> tuple[list[Sample], list[str]]:
    """Return what `select_samples` does, with the baselines and the checks that the tests need."""
    selected, warnings = select_samples(data)
    if not selected:
        return [], []
    visits, choices, audits = _visits(data.runs), _choices(data), failed_audits(data)
    references, samples = _references(data, selected, replay), []
    for sample in selected:
        own = [choices[visit] for visit in sample.headers]
        if sample.group == "oracle":  # it is told which cards are critical, so its rankings show no memory
            own = [each._replace(loose=each.loose[:0]) for each in own]
        recall, unsound = weigh_recall(own), audits.get(sample.group, "")
        if recall.remembers and any(header.agent != "human" for header in sample.headers.values()):
            unsound = f"{unsound} This agent draws on cards that it has dropped. {recall}".lstrip()
        episodes = with_quota_replays(sample.episodes, sample.steps, visits, data)
        samples.append(
            replace(
                sample,
                episodes=episodes,
                references=with_references(
                    episodes, references.get(sample.protocol, {}) if len(episodes) else {}
                ),
                recall=recall,
                follows_chains=follows_chains(own),
                unsound=unsound,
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


def _choices(data: StudyData) -> dict[tuple[str, str, str], Choices]:
    runs = defaultdict(list)
    for run in (run for run in data.runs if task_of(run) == "workspace"):
        runs[f"sub-{run.visit.participant}", run.visit.session or "", run.visit.protocol].append(run)
    found = data.workers.map(partial(stored_choices, data.study), list(runs.values()), "Reading the choices")
    return dict(zip(runs, found, strict=True))


def _references(
    data: StudyData, samples: Sequence[Sample], replay: Replay
) -> dict[str, dict[str, pd.DataFrame]]:
    """Return the oracle's and random's scores by protocol. What they have not played in the study is replayed."""
    own = [sample for sample in samples if sample.experiment in CURVE_EXPERIMENTS and len(sample.episodes)]
    if not own:
        return {}
    curves = pd.concat([sample.episodes for sample in own], ignore_index=True)
    headers = {visit: header for sample in own for visit, header in sample.headers.items()}
    cells = pd.Series(list(curves[["protocol", *CELL]].itertuples(index=False, name=None)), curves.index)
    jobs = [
        (agent, header)
        for agent in REFERENCES
        for header in covering_visits(curves, cells, set(cells[curves.agent == agent]), headers)
    ]
    tables = [curves[curves.agent.isin(REFERENCES)]]
    if jobs:
        work = partial(replayed, data.study, replay)
        played = data.workers.map(work, jobs, "Replaying schedules with the oracle and random ranking")
        tables += [table for table, _ in played]
    scores = pd.concat(table[["agent", "protocol", *CELL, *SCORES]] for table in tables if len(table))
    named = scores.merge(curves[["protocol", "version", "variant"]].drop_duplicates())
    return {str(name): dict(list(rows.groupby("agent"))) for name, rows in named.groupby("variant")}
