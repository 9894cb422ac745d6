"""A network's file. It is safetensors with a description in JSON, so reading one runs nothing from it."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import torch
from pydantic import Field, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from statespan.dataset.study.files import write_whole
from statespan.errors import StateSpanError
from statespan.experiment.scene.network.model import Network
from statespan.experiment.scene.network.recipe import Recipe
from statespan.protocols.settings import Settings

DESCRIPTION = "statespan"
MAX_BYTES = 100_000_000  # the largest network's checkpoint has 40 MB
MOMENTS = ("exp_avg", "exp_avg_sq")  # Adam's
Tensors = dict[str, torch.Tensor]


class _Description(Settings):
    format: Literal[1]
    recipe: Recipe
    updates_done: int = Field(ge=0)
    sha256: str


@dataclass(frozen=True)
class Checkpoint:
    """A network, and how far its training has come."""

    network: Network
    updates_done: int
    moments: Tensors = field(default_factory=dict)  # by "moment.parameter", until the training is finished

    @property
    def finished(self) -> bool:
        """Whether it has had all its updates."""
        return self.updates_done >= self.network.recipe.settings.updates


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Write the file, whole or not at all."""
    tensors = {**checkpoint.network.state_dict(), **({} if checkpoint.finished else checkpoint.moments)}
    described = _Description(
        format=1,
        recipe=checkpoint.network.recipe,
        updates_done=checkpoint.updates_done,
        sha256=_digest(tensors),
    )
    write_whole(path, save(tensors, {DESCRIPTION: described.model_dump_json()}))


def read_checkpoint(path: Path) -> Checkpoint:
    """Return a file's network, finished or not, or say what is wrong with the file."""
    described, tensors = _read(path)
    network = Network(described.recipe)
    weights = network.state_dict()
    moments = {f"{moment}.{name}": each for moment in MOMENTS for name, each in weights.items()}
    expected = weights | (moments if described.updates_done < described.recipe.settings.updates else {})
    if _layout(tensors) != _layout(expected) or _digest(tensors) != described.sha256:
        raise _damaged(path, "its weights are not those that were saved")
    if not all(each.isfinite().all() for each in tensors.values()):
        raise _damaged(path, "its weights hold NaN or infinity")
    network.load_state_dict({name: tensors.pop(name) for name in weights})
    return Checkpoint(network, described.updates_done, tensors)


def load_network(path: Path) -> Network:
    """Return a file's trained network."""
    checkpoint = read_checkpoint(path)
    if not checkpoint.finished:
        raise StateSpanError(
            f"The training of {path} stopped after {checkpoint.updates_done:,} of "
            f"{checkpoint.network.recipe.settings.updates:,} updates. Repeat the command that began it."
        )
    return checkpoint.network


def _read(path: Path) -> tuple[_Description, Tensors]:
    if not path.is_file():
        raise StateSpanError(
            f"There is no file {path}. Check the path, or make a network with `statespan train`."
        )
    if path.stat().st_size > MAX_BYTES:
        raise StateSpanError(f"{path} is over the limit of {MAX_BYTES:,} bytes. Is it the right file?")
    try:
        with safe_open(path, framework="pt") as file:
            if DESCRIPTION not in (metadata := file.metadata() or {}):
                raise StateSpanError(
                    f"{path} holds another program's weights. Make a network with `statespan train`."
                )
            described = _Description.model_validate_json(metadata[DESCRIPTION])
            return described, {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
    except SafetensorError as error:
        raise _damaged(
            path, "it is cut short, or is no safetensors file; pickles are never loaded"
        ) from error
    except ValidationError as error:
        raise _damaged(path, "its description is wrong, or comes from a later StateSpan") from error


def _damaged(path: Path, cause: str) -> StateSpanError:
    return StateSpanError(
        f"{path} is damaged or is no network of StateSpan's: {cause}. Copy it again, or train a new one."
    )


def _layout(tensors: Tensors) -> dict[str, tuple[torch.Size, torch.dtype]]:
    return {name: (each.shape, each.dtype) for name, each in tensors.items()}


def _digest(tensors: Tensors) -> str:
    return hashlib.sha256(b"".join(tensors[name].numpy().tobytes() for name in sorted(tensors))).hexdigest()
