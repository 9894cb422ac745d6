"""H4's episodes played again by the fixed ranker: at their own quotas, at fixed ones, and at the ceiling."""

from functools import partial

import numpy as np
import pandas as pd

from statespan.analysis.cache import cached, input_key
from statespan.analysis.data import StudyData
from statespan.analysis.workspace.ceiling import deciding_regimes, find_ceiling, regimes_with_room, setting_of
from statespan.analysis.workspace.fixed_ranker import course_of, score_fixed, score_quotas
from statespan.analysis.workspace.variants import VISIT, played_protocol
from statespan.dataset.study.folder import Study
from statespan.dataset.study.journal import Header
from statespan.protocols.base import content_hash
from statespan.protocols.workspace.schema import WorkspaceProtocol
from statespan.stimuli.workspace.schedule import make_schedule

REPLAYED_AT = "replayed at "  # and a fixed overlap


def replay_quotas(protocol: WorkspaceProtocol, participant_seed: int, steps: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each episode of one visit that `steps` has whole, to be merged on `episode`.

    `replayed` is the score at the quotas that held, and `ceiling` that of the regime's best rule. `cued`, `room`
    and `deciding` describe the regime.
    """
    quotas = steps.sort_values("step").groupby("episode").keep.agg(lambda kept: list(map(int, kept)))
    with_room, deciding = regimes_with_room(protocol), deciding_regimes(protocol)
    settings = {regime: setting_of(protocol, regime) for regime in steps.regime.unique()}
    rows = []
    for episode in make_schedule(protocol, participant_seed).episodes:
        if len(kept := quotas.get(episode.number, ())) != len(episode.world.turns):
            continue
        regime, course = str(episode.labels["regime"]), course_of(episode.world)
        setting = settings[regime]
        rows.append(
            {
                "episode": episode.number,
                "cued": setting.cued,
                "room": regime in with_room,
                "deciding": regime in deciding,
                "replayed": np.nan if episode.policy == "free" else score_quotas(course, kept),
                "ceiling": setting.score(find_ceiling(setting).rule, course),
                **{
                    f"{REPLAYED_AT}{round(keep / course.capacity, 4):g}": score_fixed(course, keep)
                    for keep in setting.options
                },
            }
        )
    return pd.DataFrame(rows)


def with_quota_replays(
    episodes: pd.DataFrame, steps: pd.DataFrame, visits: pd.DataFrame, data: StudyData
) -> pd.DataFrame:
    """Return a sample's episodes, with the columns of `replay_quotas` if they are the adaptive experiment's."""
    if episodes.empty or episodes.experiment.iloc[0] != "adaptive":
        return episodes
    headers = visits.set_index(VISIT).header
    played = dict(list(steps.groupby(VISIT)[["episode", "regime", "step", "keep"]]))
    jobs = [(headers[visit], own) for visit, own in played.items()]
    tables = data.workers.map(
        partial(_replayed, data.study), jobs, "Replaying the quotas with a fixed ranker"
    )
    named = [
        table.assign(**dict(zip(VISIT, visit, strict=True)))
        for visit, table in zip(played, tables, strict=True)
    ]
    return episodes.merge(pd.concat(named), on=[*VISIT, "episode"])


def _replayed(study: Study, job: tuple[Header, pd.DataFrame]) -> pd.DataFrame:
    header, steps = job
    key = input_key([], [header.settings, header.seed, steps[["episode", "keep"]].to_numpy(int)])

    def compute() -> dict[str, object]:
        return dict(replay_quotas(played_protocol(header), header.seed, steps).to_dict("list"))

    name = content_hash([header.participant, header.session, header.protocol])
    return pd.DataFrame(cached(study.derivatives / "cache" / "quotas", name, key, compute))
