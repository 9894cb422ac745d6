from pathlib import Path
from typing import Annotated

import typer

from statespan.cli.options import RigFile
from statespan.errors import StateSpanError


def command(
    rig: RigFile = None,
    keys: Annotated[bool, typer.Option("--keys", help="Ask for a press of each answer key.")] = False,
    folder: Annotated[Path, typer.Option(help="Where the study will be stored.")] = Path(),
) -> None:
    """Check the display, keys, streams, trigger ports and disk."""
    from statespan.hardware import checks
    from statespan.protocols.rig import DESK, read_rig

    lab = read_rig(rig) if rig else DESK
    typer.echo(
        "ok       versions: " + ", ".join(f"{name} {number}" for name, number in checks.versions().items())
    )
    parts = {
        "disk": checks.check_disk(folder),
        "display": checks.check_display(lab, keys),
        "triggers": checks.check_ports(lab),
        "streams": checks.check_streams(lab),
        "recorder": checks.check_labrecorder(lab),
    }
    failures = 0
    for part, pending in parts.items():
        results: list[checks.Check] = []
        try:
            results.extend(pending)
        except StateSpanError as error:
            results.append(checks.Check(part, "failed", str(error)))
        for check in results:
            typer.echo(f"{check.status:<8} {check.part}: {check.text}")
            failures += check.status == "failed"
    if failures:
        raise StateSpanError(f"{failures} check(s) failed. Each line above gives its cure.")
