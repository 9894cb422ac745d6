"""All that decides a trained network's weights."""

from typing import Self

from pydantic import Field, field_serializer

from statespan.errors import StateSpanError
from statespan.protocols.base import Protocol
from statespan.protocols.network import NetworkSettings
from statespan.protocols.scene.schema import SceneProtocol
from statespan.protocols.settings import Settings

# Networks learn from the schedules of seeds from here up, and play only those below.
TRAINING_SEEDS = 2**128
NOT_FOR_AGENTS = {"practice", "feedback", "pictures"}


class Recipe(Settings):
    protocol: SceneProtocol
    """What it learns from, less the settings that no agent meets."""
    seed: int = Field(ge=0, lt=TRAINING_SEEDS)
    settings: NetworkSettings

    @field_serializer("protocol")
    def _played_only(self, protocol: SceneProtocol) -> dict[str, object]:
        return protocol.played_settings()

    @classmethod
    def of(cls, protocol: Protocol, seed: int, settings: NetworkSettings | None = None) -> Self:
        """Return the recipe, or refuse a protocol or a seed that no network can have."""
        if not isinstance(protocol, SceneProtocol):
            raise StateSpanError(
                f"A network learns only the scene task, and not '{protocol.task}'. Try scene-places."
            )
        refuse_training_seed(seed)
        chosen = settings.model_dump(include=set(NetworkSettings.model_fields)) if settings else {}
        return cls(protocol=_as_met(protocol), seed=seed, settings=NetworkSettings(**chosen))

    def differences(self, protocol: SceneProtocol) -> list[str]:
        """Return the settings, such as "design.cells", in which a protocol is not the one that was learnt."""
        own, other = (_flat(each.played_settings()) for each in (self.protocol, _as_met(protocol)))
        return sorted(name for name in own.keys() | other.keys() if own.get(name) != other.get(name))

    def refuse_other_stimuli(self, protocol: SceneProtocol, network: str) -> None:
        """Its input units stand for one set of carriers and keys."""
        own, other = (f"{each.design.n_items} {each.design.keys}" for each in (self.protocol, protocol))
        if own != other:
            raise StateSpanError(
                f"{network} belongs to another protocol: it learns with {own} as keys, and this one has "
                f"{other}. Train a network on this protocol."
            )


def refuse_training_seed(seed: int) -> None:
    """Keep every network from being tested on a schedule that any network learns from."""
    if seed >= TRAINING_SEEDS:
        raise StateSpanError("Seeds from 2^128 up are kept for training networks. Give a smaller --seed.")


def _as_met(protocol: SceneProtocol) -> SceneProtocol:
    played = protocol.played_settings()
    return SceneProtocol.model_validate({name: played[name] for name in played.keys() - NOT_FOR_AGENTS})


def _flat(table: dict[str, object]) -> dict[str, object]:
    flat: dict[str, object] = {}
    for name, value in table.items():
        flat |= (
            {f"{name}.{key}": each for key, each in value.items()}
            if isinstance(value, dict)
            else {name: value}
        )
    return flat
