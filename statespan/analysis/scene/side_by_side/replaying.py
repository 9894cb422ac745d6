"""One visit's schedule, played by the rule agents and by networks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd

from statespan.analysis.cache import input_key
from statespan.analysis.scene.neural.agent_states.participant import analyse_states
from statespan.analysis.scene.neural.visits import VisitJob
from statespan.analysis.scene.side_by_side.players import Performance, declared, measured
from statespan.analysis.typed_cache import cached_result
from statespan.dataset.study.journal import Header
from statespan.errors import StateSpanError


class Replays(Protocol):
    """Plays one visit's schedule again."""

    @property
    def agents(self) -> list[str]:
        """Return the names of the rule agents."""

    def play(self, agent: str) -> pd.DataFrame:
        """Return a rule agent's events."""

    def play_network(self, weights: Path) -> tuple[pd.DataFrame, np.ndarray]:
        """Return a stored network's events, and its state at each."""


@dataclass(frozen=True)
class ReplayJob:
    """The visit whose schedule is played, and the weights that are to play it, by their agent."""

    visit: VisitJob
    networks: Mapping[str, Path]
    replays: Callable[[Header], Replays]


@dataclass(frozen=True)
class Replayed:
    """By agent. `failed` says why a network could not play."""

    rules: dict[str, Performance]
    networks: dict[str, Performance]
    failed: dict[str, str]


def replay(job: ReplayJob) -> Replayed | str:
    """Return how each did, from the cache where it is there, or else why the schedule cannot be drawn."""
    run, protocol = job.visit.runs[0], job.visit.protocol
    header, cache = run.provenance.header, job.visit.study.derivatives / "cache"
    settings = [header.model_dump(), job.visit.settings.model_dump(mode="json")]

    def rule_agents() -> Replayed:
        replays, n_items = job.replays(header), protocol.design.n_items
        return Replayed({name: declared(replays.play(name), n_items) for name in replays.agents}, {}, {})

    def network(weights: Path) -> Performance:
        def compute() -> Performance:
            events, states = job.replays(header).play_network(weights)
            return measured(events, analyse_states(events, states, protocol).result.description)

        name = f"{run.visit.stem}_replayed_{list(job.networks.values()).index(weights)}"
        return cached_result(cache, name, input_key([weights], settings), Performance, compute)

    try:
        found = cached_result(
            cache, f"{run.visit.stem}_rules", input_key([], settings), Replayed, rule_agents
        )
    except StateSpanError as error:
        return str(error)
    for agent, weights in job.networks.items():
        try:
            found.networks[agent] = network(weights)
        except StateSpanError as error:
            found.failed[agent] = str(error)
    return found
