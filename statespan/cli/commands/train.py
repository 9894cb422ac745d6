import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from statespan.errors import StateSpanError


class Targets(StrEnum):
    flashes = "flashes"
    queries = "queries"


class Control(StrEnum):
    none = "none"
    item_only = "item-only"
    guesser = "guesser"


def command(
    target: Annotated[
        str | None, typer.Argument(metavar="[NAME_OR_FILE_OR_STUDY]", help="The protocol to learn from.")
    ] = None,
    protocol: Annotated[
        str | None, typer.Option(metavar="NAME", help="The same, or one of that study's protocols.")
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, metavar="S", help="Sets its first weights and its lessons.")
    ] = 1,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where it goes. By default, PROTOCOL-S.safetensors.")
    ] = None,
    units: Annotated[int | None, typer.Option(metavar="N", help="Recurrent units, if not 96.")] = None,
    noise: Annotated[float | None, typer.Option(metavar="SD", help="Noise in each unit, if not 0.1.")] = None,
    updates: Annotated[
        int | None, typer.Option(metavar="N", help="Updates of the weights, if not 600.")
    ] = None,
    targets: Annotated[
        Targets, typer.Option(help="Teach the key at retained flashes too, or at queries alone.")
    ] = Targets.flashes,
    control: Annotated[Control, typer.Option(help="Make a control that sees no carriers.")] = Control.none,
) -> None:
    """Train a recurrent network on the scene task. Repeat the command to resume it."""
    from statespan.experiment.scene.network.recipe import Recipe
    from statespan.experiment.scene.network.seating import require_networks
    from statespan.protocols.catalogue import read_protocol
    from statespan.protocols.network import NETWORK, SUFFIX, NetworkSettings
    from statespan.protocols.toml import validate

    given = {
        "units": units,
        "noise": noise,
        "updates": updates,
        "targets": targets.value,
        "control": control.value,
    }
    settings = validate(NetworkSettings, {k: v for k, v in given.items() if v is not None}, "The command")
    source = _protocol_file(target, protocol)
    recipe = Recipe.of(read_protocol(source), seed, settings)
    out = (out or Path(f"{source.stem}-{seed}{SUFFIX}")).expanduser()
    if out.suffix != SUFFIX or out.is_dir():
        raise StateSpanError(f"Cannot save a network as {out}. Name a file that ends in {SUFFIX}.")
    require_networks("statespan train")
    from statespan.experiment.scene.network.narration import describe_score, train_into

    network = train_into(recipe, out, lambda line: typer.echo(line, err=True))
    agent = f"{NETWORK}:{out}"
    typed = agent if re.fullmatch(r"[\w.:/\\-]+", agent) else f'"{agent}"'
    typer.echo(f"{describe_score(network)}\nPlay it with: statespan simulate STUDY --agent {typed}")


def _protocol_file(target: str | None, protocol: str | None) -> Path:
    from statespan.dataset.study.folder import Study
    from statespan.protocols.catalogue import find_protocol

    if target and Path(target, "code").is_dir():
        study = Study.open(Path(target))
        return study.protocol_paths()[study.protocol_name(protocol)]
    if bool(target) == bool(protocol):
        raise StateSpanError("Name one protocol to learn from, as in: statespan train scene-places")
    return find_protocol(target or protocol or "")
