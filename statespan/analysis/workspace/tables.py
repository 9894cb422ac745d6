"""From the workspace task's events to a row an episode and a row a transition."""

import pandas as pd

from statespan.protocols.workspace.columns import (
    ANSWER,
    AVERAGED,
    DESIGN,
    EXPERIMENT_ANSWER,
    EXPERIMENT_DESIGN,
    REPLY,
    SUMMED,
    TRANSITION,
)

SCORES = ["correct", "proof_valid"]


def workspace_tables(events: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """An episode's scores are those of its last query. An interrupting task is in `steps` alone."""
    always = [*DESIGN, *AVERAGED, *SUMMED, *TRANSITION, *ANSWER, *REPLY]
    events = events.reindex(columns=list(dict.fromkeys([*events, "step", *always])))
    main = events[events.aside.isna()] if "aside" in events else events
    design = main.loc[
        main.trial_type == "briefing",
        ["episode", "run", "interrupted", *DESIGN, *(name for name in EXPERIMENT_DESIGN if name in events)],
    ]
    return _episodes(design, main), _steps(design, events)


def _episodes(design: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    transitions = events[events.trial_type == "transition"].groupby("episode")
    responses = events[events.trial_type == "response"]
    answers = responses.groupby("episode")
    own = [*ANSWER, *REPLY, *(name for name in EXPERIMENT_ANSWER if name in events)]
    last = responses[responses.interrupted == 0].drop_duplicates("episode", keep="last").set_index("episode")
    parts = [
        transitions.size().rename("transitions"),
        last[own],
        answers.size().rename("queries"),
        answers[SCORES].mean().add_suffix("_share"),
        transitions[list(AVERAGED)].mean(),
        transitions[list(SUMMED)].sum(),
    ]
    if "retrievals" in events:
        parts += _times(events)
    episodes = design.join(pd.concat(parts, axis=1), on="episode").reset_index(drop=True)
    counts = [*SCORES, "transitions", "queries"]
    episodes[counts] = episodes[counts].fillna(0).astype(int)
    return episodes


def _times(events: pd.DataFrame) -> list[pd.Series]:
    """Return the seconds that all an episode's replies took, and those at the archive alone."""
    replies = events[events.trial_type.str.endswith("response")]
    spans = {"episode_time": replies, "retrieval_time": replies[replies.trial_type == "search_response"]}
    return [own.groupby("episode").response_time.sum().rename(name) for name, own in spans.items()]


def _steps(design: pd.DataFrame, events: pd.DataFrame) -> pd.DataFrame:
    optional = [name for name in ("aside", "summary", "cue", "chosen_quota") if name in events]
    columns = ["episode", "step", *AVERAGED, *SUMMED, *TRANSITION, *REPLY, *optional]
    transitions = events.loc[events.trial_type == "transition", columns]
    answers = events.loc[events.trial_type == "response", ["episode", "step", *SCORES]]
    return design.merge(transitions, on="episode").merge(answers, how="left", on=["episode", "step"])
