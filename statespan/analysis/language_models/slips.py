"""Errors of format apart from errors of memory.

A failed reply is replaced by a random ranking or by the old notes, so what is lost after it is not the model's choice.
"""

from collections import Counter
from dataclasses import dataclass

import pandas as pd

from statespan.analysis.task import analysable

EPISODE = ["participant_id", "protocol", "session", "episode"]


@dataclass(frozen=True)
class ErrorSources:
    """One model's episodes of one protocol. The three counts after `episodes` add up to it."""

    episodes: int
    won: int
    lost_with_slip: int  # some reply of the episode failed
    lost_without_slip: int
    accuracy: float
    episodes_without_slip: int
    accuracy_without_slip: float | None
    errors_without_slip: dict[str, int]  # by the task's `error_type`


def error_sources(episodes: pd.DataFrame, calls: pd.DataFrame) -> dict[str, ErrorSources]:
    """Return by protocol why one model lost episodes. An episode with no logged call is left out."""
    main = calls[calls.phase == "main"].fillna({"session": ""})
    slipped = main.assign(slipped=main.failure.notna()).groupby(EPISODE).slipped.any().to_dict()
    scored = episodes[episodes.interrupted == 0]
    keys = scored[EPISODE].astype(object).fillna("").itertuples(index=False, name=None)
    known = scored.assign(slipped=[slipped.get(key) for key in keys]).dropna(subset="slipped")
    return {str(protocol): _count(own) for protocol, own in known.groupby("protocol")}


def _count(episodes: pd.DataFrame) -> ErrorSources:
    comparison = analysable(episodes.task.iloc[0]).comparison
    won, clean = (
        episodes[comparison.success if comparison else "correct"] == 1,
        ~episodes.slipped.astype(bool),
    )
    kinds = episodes.reindex(columns=["error_type"]).error_type[clean & ~won].dropna()
    return ErrorSources(
        episodes=len(episodes),
        won=int(won.sum()),
        lost_with_slip=int((~won & ~clean).sum()),
        lost_without_slip=int((~won & clean).sum()),
        accuracy=float(won.mean()),
        episodes_without_slip=int(clean.sum()),
        accuracy_without_slip=float(won[clean].mean()) if clean.any() else None,
        errors_without_slip=dict(sorted(Counter(kinds).items())),
    )
