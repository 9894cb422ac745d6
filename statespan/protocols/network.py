"""The settings of the agent `network`, and how its name gives them."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from statespan.errors import StateSpanError
from statespan.protocols.references import source_files
from statespan.protocols.settings import Settings
from statespan.protocols.toml import validate

NETWORK = "network"
SUFFIX = ".safetensors"


class NetworkSettings(Settings):
    units: int = Field(96, ge=4, le=1024)
    """Recurrent units."""
    noise: float = Field(0.1, ge=0, le=1)
    """Standard deviation of what is added to each unit at each step, in training and in play."""
    updates: int = Field(600, ge=1, le=100_000)
    """Updates of the weights, each from one batch of episodes."""
    targets: Literal["flashes", "queries"] = "flashes"
    """Where it is taught the key: at every retained flash and every query, or at the queries alone."""
    control: Literal["none", "item-only", "guesser"] = "none"
    """A control sees no carriers. `item-only` is taught to name any held key, and `guesser` the right one."""

    @property
    def sees_carriers(self) -> bool:
        """Whether it has any way to bind."""
        return self.control == "none"


class NewNetwork(NetworkSettings):
    """`network` or `network:SETTING=VALUE,...`: one to be trained for each participant."""

    trained_on: str | None = Field(None, min_length=1)
    """The name or file of the protocol to learn from, if not the one that is played."""


class _FileOptions(Settings):
    transfer: bool = False
    """Whether it may play another protocol than it learnt from."""


@dataclass(frozen=True)
class StoredNetwork:
    """`network:FILE` or `network:FILE,transfer=true`."""

    path: Path
    transfer: bool


def is_network(agent: str) -> bool:
    """Tell the built-in network from other agents, such as a class in a user's own `network.py`."""
    head, _, tail = agent.partition(":")
    return head == NETWORK and not (tail.isidentifier() and source_files(agent))


def is_one_network(agent: str) -> bool:
    """Tell whether all of an agent's participants have the same weights, and so are no sample of networks."""
    file = _split(agent)[0]
    return agent.startswith(f"{NETWORK}:") and bool(file) and not file.isidentifier()


def parse_network(agent: str) -> NewNetwork | StoredNetwork:
    """Return what a network's name asks for, or say what is wrong with it."""
    (file, pairs), source = _split(agent), f"The agent '{agent}'"
    given: dict[str, object] = {}
    for key, equals, value in (pair.partition("=") for pair in pairs.split(",") if pair.strip()):
        if not equals or key.strip() in given:
            raise StateSpanError(f"{source} must give each setting once, as in network:units=64,noise=0.2.")
        given[key.strip()] = value.strip()
    if not file:
        return validate(NewNetwork, given, source)
    if file.isidentifier():  # `is_one_network` would take it for a user's class
        raise StateSpanError(f"{source} must name a file with its ending, as in network:{file}{SUFFIX}.")
    if fixed := sorted(set(given) & set(NewNetwork.model_fields)):
        raise StateSpanError(f"{source} has its {fixed[0]} from its file. Set that with `statespan train`.")
    return StoredNetwork(Path(file).expanduser(), validate(_FileOptions, given, source).transfer)


def _split(agent: str) -> tuple[str, str]:
    """Return the file, if one is named, and the settings."""
    tail = agent.partition(":")[2].strip()
    first, *rest = re.split(r",(?=\s*\w+\s*=)", tail, maxsplit=1)
    if re.match(r"\w+\s*=", first) and not first.endswith(SUFFIX):
        return "", tail
    return first, "".join(rest)
