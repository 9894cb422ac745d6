"""What one player answered on one schedule, and what it kept from scene to scene."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from statespan.analysis.scene.neural.continuity import LAST_LAG
from statespan.analysis.scene.neural.design import PlayedScenes, read_design
from statespan.analysis.scene.neural.results import Description
from statespan.analysis.scene.neural.secondary.geometry import really_held
from statespan.analysis.scene.neural.similarity import really_kept
from statespan.analysis.scene.tables import scene_tables
from statespan.dataset.study.runs import Run

RELATIONAL_MEMORY = "test == 'relational' and condition == 'all' and curve == 'memory'"


@dataclass(frozen=True)
class Performance:
    """Only the answers are known of a player who has neither a recording nor a state."""

    answers: pd.DataFrame  # episode, relational_overlap, query_age, success, error_type
    similarity: pd.DataFrame = field(default_factory=pd.DataFrame)  # overlap, value
    memory: pd.DataFrame = field(default_factory=pd.DataFrame)  # curve, lag, value, error


def stored_events(runs: Sequence[Run]) -> pd.DataFrame:
    """Return a visit's events as one table, with a `run` column."""
    return pd.concat([run.read_events().assign(run=run.provenance.run) for run in runs], ignore_index=True)


def measured(events: pd.DataFrame, found: Description | None) -> Performance:
    """Return a player's answers, with what the estimators found in its recording or its states."""
    if found is None:
        return Performance(_answers(events))
    similarity = found.similarity.query("test == 'relational' and measure == 'memory'")
    memory = found.continuity.query(RELATIONAL_MEMORY)
    return Performance(
        _answers(events), similarity[["overlap", "value"]], memory[["curve", "lag", "value", "error"]]
    )


def declared(events: pd.DataFrame, n_items: int) -> Performance:
    """Return a rule agent's answers, with what it says that it holds. That needs no estimator."""
    timed = events.assign(onset=np.arange(len(events), dtype=float))
    design = read_design([own for _, own in timed.groupby("run")], n_items)
    kept = really_kept(design).query("test == 'relational'")
    return Performance(_answers(events), kept[["overlap", "value"]], _held_by_age(design))


def _answers(events: pd.DataFrame) -> pd.DataFrame:
    episodes = scene_tables(events)[0].query("interrupted == 0")
    columns = episodes[["episode", "relational_overlap", "query_age"]].astype(float)
    errors = episodes.error_type.astype("string").fillna("none")
    return columns.assign(success=episodes.correct, error_type=errors)


def _held_by_age(design: PlayedScenes) -> pd.DataFrame:
    held, rows = really_held(design)[:, :-1], []
    for age in range(1, LAST_LAG + 1):
        if len(flags := held[design.age == age]):
            share = (flags.sum() + 1) / (len(flags) + 2)  # so that a perfect memory has an error too
            rows.append(("memory", age, flags.mean(), np.sqrt(share * (1 - share) / len(flags))))
    return pd.DataFrame(rows, columns=["curve", "lag", "value", "error"])
