"""From an agent's name on the command line to an instance."""

import inspect
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.random import Generator

from statespan.errors import StateSpanError, suggest
from statespan.protocols.network import is_network
from statespan.protocols.references import load_class

Agent = TypeVar("Agent")


@dataclass(frozen=True)
class AgentChoice:
    """The agent that a command asks for."""

    name: str  # a built-in name with any parameters, "network:FILE", "llm:MODEL" or "package.module:Class"
    endpoint: str | None = None
    call_log: Path | None = None  # where a language model's calls for this visit are kept
    weights: Path | None = None  # where a network's weights for this visit are kept
    allowance: Path | None = None  # the ledger of a command that caps a language model's calls
    instructions: Path | None = None  # the study's own texts, for an agent that sees the screens


def agent_seed(name: str, seed: int) -> int:
    """Return a seed that differs between agents who play the same schedule."""
    return int(np.random.SeedSequence([seed, zlib.crc32(name.encode())]).generate_state(1, np.uint64)[0] >> 1)


def build_agent(
    name: str, built_in: Mapping[str, Callable[..., Agent]], methods: Sequence[str], seed: int
) -> Agent:
    """Make `name`, `name:parameter=number,...` or `package.module:Class`, handing it a generator."""
    rng: Generator = np.random.default_rng(agent_seed(name, seed))
    head, _, tail = name.partition(":")
    if head in built_in and (not tail or "=" in tail):
        return built_in[head](rng, **_parameters(name, tail, built_in[head]))
    if is_network(name):
        raise StateSpanError("The agent `network` plays only the scene task. Choose a scene protocol.")
    if not tail:
        raise StateSpanError(
            f"This task has no agent '{name}'. {suggest(name, built_in)} "
            "Others are named llm:MODEL, hf:MODEL, package.module:Class or, in the scene task, network."
        )
    return _users_class(name, methods)(rng)


def _parameters(name: str, text: str, factory: Callable[..., object]) -> dict[str, float]:
    known = list(inspect.signature(factory).parameters)[1:]
    parameters = {}
    for key, _, value in (pair.strip().partition("=") for pair in text.split(",") if pair):
        if key not in known:
            hint = suggest(key, known) if known else "It takes none."
            raise StateSpanError(f"The agent '{name}' has no parameter '{key}'. {hint}")
        try:
            parameters[key] = float(value)
        except ValueError as error:
            raise StateSpanError(f"In '{name}', {key} must be a number, such as {key}=0.5.") from error
    return parameters


def _users_class(reference: str, methods: Sequence[str]) -> type:
    found = load_class(reference, "agent")
    if missing := [method for method in methods if not hasattr(found, method)]:
        raise StateSpanError(f"{reference} cannot play this task. Give it: {', '.join(missing)}.")
    try:
        inspect.signature(found).bind(None)
    except TypeError as error:
        raise StateSpanError(
            f"{reference} is handed a random generator. Give it `def __init__(self, rng)`."
        ) from error
    return found
