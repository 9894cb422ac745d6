from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from statespan.cli import amplifier_options as reading
from statespan.cli.options import AsJson, RigFile

DEFAULT_FOLDER = Path("statespan-decode")
LIST_OPTIONS = ("--classes", "--exclude", "--column")

Files = Annotated[
    list[Path],
    typer.Argument(metavar="FILE...", help="Recordings (one a run), MNE epochs files, or a BIDS folder."),
]
Classes = Annotated[
    list[str], typer.Option(metavar="A B [C ...]", help="Event labels or codes. 1+2 pools two.")
]
Band = Annotated[tuple[float, float] | None, typer.Option(metavar="LO HI", help="Filter in Hz. LO may be 0.")]
Window = Annotated[
    tuple[float, float] | None,
    typer.Option(metavar="T0 T1", help="Seconds from the event. [default: -0.2 0.8]"),
]
Reject = Annotated[
    float | None, typer.Option(metavar="MICROVOLTS", help="Drop trials whose EEG spans more, peak to peak.")
]
Out = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help=f"For the figure and tables. [default: {DEFAULT_FOLDER}; with --json, none]"
    ),
]
Names = Annotated[list[str] | None, typer.Option(metavar="NAME...", help="Channels to leave out.")]
Columns = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME...", help="Take labels from these columns of BIDS events or metadata."),
]
Classifier = Annotated[
    str | None,
    typer.Option(metavar="NAME", help='From scikit-learn, such as "SVC(C=0.1)". [default: shrinkage LDA]'),
]
Permutations = Annotated[
    int, typer.Option(min=0, max=100_000, metavar="N", help="Test against N reorderings of the labels.")
]


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Read `--classes A B` as `--classes A --classes B`, since typer has no option of open length."""
        spread: list[str] = []
        option = None
        for argument in args:
            if argument.startswith("--"):
                option = argument.partition("=")[0]
            elif Path(argument).suffix and Path(argument).exists():  # the files may come after a list
                option = None
            elif option in LIST_OPTIONS and spread[-1] != option:
                spread.append(option)
            spread.append(argument)
        return super().parse_args(ctx, spread)


def command(
    files: Files,
    classes: Classes,
    band: Band = None,
    window: Window = None,
    reject: Reject = None,
    out: Out = None,
    as_json: AsJson = False,
    permutations: Permutations = 0,
    generalize: Annotated[
        bool, typer.Option("--generalize", help="Test each time's decoder at all times.")
    ] = False,
    crossnobis: Annotated[bool, typer.Option("--crossnobis", help="Add distances between classes.")] = False,
    classifier: Classifier = None,
    baseline: Annotated[bool, typer.Option(help="Subtract each trial's mean before the event.")] = True,
    rate: Annotated[float, typer.Option(metavar="HZ", help="Most time points a second.")] = 256,
    exclude: Names = None,
    column: Columns = None,
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="For the permutations.")] = 0,
    rig: RigFile = None,
    unit: reading.Unit = None,
    stream: reading.Stream = None,
    marker_stream: reading.MarkerStream = None,
    trigger_channel: reading.TriggerChannel = None,
    trigger_mask: reading.TriggerMask = None,
) -> None:
    """Decode classes of event over time from any recording, leaving out one run at a time."""
    from statespan.analysis.decoding.request import Request

    amplifier = reading.amplifier_settings(
        rig,
        trigger_mask,
        unit=unit,
        stream=stream,
        marker_stream=marker_stream,
        trigger_channel=trigger_channel,
    )
    request = Request(
        classes=tuple(classes),
        band=band,
        window=window,
        reject=reject,
        baseline=baseline,
        rate=rate,
        exclude=tuple(exclude or ()),
        columns=tuple(column or ()),
        classifier=classifier,
        generalize=generalize,
        crossnobis=crossnobis,
        permutations=permutations,
        seed=seed,
        amplifier=amplifier,
    )
    _decode(files, request, out or (None if as_json else DEFAULT_FOLDER), as_json)


def _decode(files: list[Path], request: Any, folder: Path | None, as_json: bool) -> None:
    import sys
    from contextlib import redirect_stdout

    from statespan.analysis.decoding.output import summary, write_results
    from statespan.analysis.decoding.results import decode
    from statespan.analysis.report.files import json_text

    with redirect_stdout(sys.stderr):  # MNE and some classifiers print
        result = decode(files, request)
    typer.echo(json_text(result) if as_json else summary(result))
    for warning in result["warnings"]:
        typer.echo(f"Warning: {warning}", err=True)
    if folder:
        typer.echo(f"Figure: {write_results(result, folder)}", err=as_json)
