"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Truth(StrEnum):
    none = "none"
    trace = "trace"
    item = "item"
    binding = "binding"
    gaze = "gaze"
    agent = "agent"


StudyArgument = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Participant = Annotated[str, typer.Option(metavar="ID", help="A pseudonym of letters and digits.")]
Session = Annotated[str | None, typer.Option(metavar="ID", help="Where a person comes more than once.")]
ProtocolName = Annotated[str | None, typer.Option(metavar="NAME", help="One of the study's protocols.")]
RigFile = Annotated[Path | None, typer.Option(metavar="FILE", help="The lab's rig file.")]
Jobs = Annotated[int, typer.Option(min=1, max=1024, metavar="N", help="Processes to use.")]
Scheduler = Annotated[str | None, typer.Option(metavar="URL", help="A Dask scheduler, in place of --jobs.")]
Endpoint = Annotated[
    str | None, typer.Option(metavar="URL", help="An OpenAI-compatible server, for llm:MODEL.")
]
