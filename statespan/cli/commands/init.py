from typing import Annotated

import typer

from statespan.cli.options import StudyArgument


def command(
    study: StudyArgument,
    protocol: Annotated[
        list[str], typer.Option(metavar="NAME_OR_FILE", help="A built-in protocol or a file. Repeatable.")
    ],
) -> None:
    """Make a study, with its own copies of the protocols."""
    from statespan.dataset.study import Study

    for path in Study.create(study, protocol).protocol_paths().values():
        typer.echo(f"Protocol to edit: {path}")
