from pathlib import Path
from typing import Annotated

import typer

from statespan.errors import StateSpanError


def command(
    rig: Annotated[Path, typer.Option(metavar="FILE", help="The lab's rig file.")],
    flashes: Annotated[int, typer.Option(min=10, max=2000, metavar="N", help="How many.")] = 100,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The recording to make.")] = Path("timing.xdf"),
) -> None:
    """Flash the photodiode patch and record it, for `timing` to measure."""
    from statespan.experiment.flashes import flash_patch
    from statespan.protocols.rig import read_rig

    if out.exists():
        raise StateSpanError(f"{out} already exists. Give another --out.")
    lab = read_rig(rig)
    flash_patch(lab, flashes, out.resolve(), lambda line: typer.echo(line, err=True))
    recording = "FILE" if lab.recording and lab.recording.recorder == "external" else out
    typer.echo(f"Now measure the lag: statespan timing {recording} --rig {rig}")
