import json
from pathlib import Path
from typing import Annotated

import typer

from statespan.cli import amplifier_options as reading
from statespan.cli.options import AsJson, Participant, ProtocolName, RigFile, Session, StudyArgument


def command(
    study: StudyArgument,
    participant: Participant,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="The recordings. By default, those that `run` made."),
    ] = None,
    protocol: ProtocolName = None,
    session: Session = None,
    rig: RigFile = None,
    replace: Annotated[bool, typer.Option("--replace", help="Let this change runs imported before.")] = False,
    as_json: AsJson = False,
    unit: reading.Unit = None,
    channel_type: reading.ChannelTypes = None,
    montage: reading.Montage = None,
    line_frequency: reading.LineFrequency = None,
    stream: reading.Stream = None,
    marker_stream: reading.MarkerStream = None,
    trigger_channel: reading.TriggerChannel = None,
    trigger_mask: reading.TriggerMask = None,
) -> None:
    """Align a participant's recordings with the journal, and store them as BIDS."""
    from statespan.dataset.assigning import assign_files, assign_live, find_journals
    from statespan.dataset.import_summary import summary_text
    from statespan.dataset.importing import store_visit
    from statespan.dataset.readers import RecordingFiles
    from statespan.dataset.study import Study, bids_label
    from statespan.protocols.rig import read_rig

    opened = Study.open(study)
    amplifier = reading.amplifier_settings(
        rig,
        trigger_mask,
        channel_type,
        unit=unit,
        montage=montage,
        line_frequency=line_frequency,
        stream=stream,
        marker_stream=marker_stream,
        trigger_channel=trigger_channel,
    ).for_own_codes()
    delay = read_rig(rig).display.delay if rig else 0.0
    journals = find_journals(
        opened, bids_label(participant), protocol, session and bids_label(session, "ses")
    )
    summaries = []
    for journal, paths in (
        assign_files(journals, files, amplifier) if files else assign_live(opened, journals)
    ):
        recordings = RecordingFiles(paths, amplifier)
        summary = store_visit(
            opened, journal, recordings, amplifier, delay, replace=replace, skip_empty=not files, figure=True
        )
        summaries.append(summary)
        for warning in summary["warnings"]:
            typer.echo(f"Warning: {warning}", err=True)
        if not as_json:
            typer.echo(summary_text(summary))
    if as_json:
        totals = {
            name: sum(each[name] for each in summaries) for name in ("sent", "matched", "missing", "extra")
        }
        typer.echo(json.dumps(totals | {"visits": summaries}))
