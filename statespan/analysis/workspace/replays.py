"""Letting an agent play the episodes that a group played. What it did is cached by protocol and seed."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import pandas as pd

from statespan.analysis.cache import cached, input_key
from statespan.analysis.data import Tables
from statespan.analysis.workspace.variants import VISIT, played_protocol
from statespan.dataset.study.folder import Study
from statespan.dataset.study.journal import Header
from statespan.protocols.base import content_hash
from statespan.protocols.workspace.columns import DESIGN, EXPERIMENT_DESIGN
from statespan.protocols.workspace.schema import WorkspaceProtocol

Replay = Callable[[WorkspaceProtocol, str, int], Tables]  # takes an agent's name and a participant's seed
Headers = Mapping[tuple[str, str, str], Header]  # by the values of VISIT
LABELS = [*DESIGN, *EXPERIMENT_DESIGN]
WHO = [*VISIT, "episode", "agent", "group", "player", "person", "version", "deciding"]


def replayed(study: Study, replay: Replay, job: tuple[str, Header]) -> Tables:
    """Return an agent's tables of a visit's schedule. The steps have none of the design's labels."""
    agent, header = job
    protocol = played_protocol(header)
    version = content_hash(protocol.played_settings())

    def compute() -> dict[str, object]:
        episodes, steps = replay(protocol, agent, header.seed)
        steps = steps.drop(columns=[*LABELS, "ranking"], errors="ignore")
        return {"episodes": episodes.to_dict("list"), "steps": steps.to_dict("list")}

    name = f"{agent}-{version}-{header.seed}"
    stored = cached(study.derivatives / "cache" / "baselines", name, input_key([], name), compute)
    episodes = pd.DataFrame(stored["episodes"]).assign(protocol=header.protocol, version=version)
    return episodes, pd.DataFrame(stored["steps"])


def covering_visits(
    episodes: pd.DataFrame, cells: pd.Series, covered: set[object], headers: Headers
) -> Iterator[Header]:
    """Yield each visit that has a cell which is not yet in `covered`, and add its cells to that."""
    for visit, own in cells.groupby([episodes[name] for name in VISIT]):
        if not covered.issuperset(own):
            covered.update(own)
            yield headers[visit]


def showings(episodes: pd.DataFrame) -> pd.Series:
    """Return a text for each episode that is the same for the same world in the same condition."""

    def as_text(value: object) -> str:
        return value if isinstance(value, str) else "" if pd.isna(value) else f"{value:.12g}"

    labels = episodes.reindex(columns=["version", *LABELS]).astype(object)
    return pd.Series(["|".join(map(as_text, row)) for row in labels.to_numpy()], episodes.index)


def in_place_of(own: pd.DataFrame, visits: Sequence[Tables]) -> Tables:
    """Return an agent's tables under the names of those who played `own`, so that a test has the same units."""
    played = pd.concat(
        episodes.assign(showing=showings(episodes), source=n) for n, (episodes, _) in enumerate(visits)
    ).drop_duplicates("showing")
    players = own.filter(WHO).assign(showing=showings(own))
    episodes = players.merge(
        played.assign(number=played.episode).drop(columns=WHO, errors="ignore"), on="showing"
    )
    steps = pd.concat(
        table.assign(source=n, number=table.episode).drop(columns=WHO, errors="ignore")
        for n, (_, table) in enumerate(visits)
    )
    return episodes, episodes.filter([*WHO, *LABELS, "source", "number"]).merge(
        steps, on=["source", "number"]
    )
