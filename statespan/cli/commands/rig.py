from pathlib import Path
from typing import Annotated

import typer

from statespan.errors import StateSpanError


def command(
    example: Annotated[str, typer.Argument(help="biosemi, brain-products or meg.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The file to make.")] = Path("rig.toml"),
) -> None:
    """Write an example rig file, to edit for your lab."""
    from statespan.protocols.rig import example_rig

    if out.exists():
        raise StateSpanError(f"{out} already exists. Give another --out.")
    out.write_text(example_rig(example), encoding="utf-8")
    typer.echo(f"Edit {out}, then check it: statespan doctor --rig {out}")
