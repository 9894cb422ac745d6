import json
from pathlib import Path
from typing import Annotated

import typer

from statespan.cli.options import AsJson
from statespan.errors import StateSpanError

PREVIEW_FORMATS = (".png", ".pdf", ".svg")


def command(
    target: Annotated[str, typer.Argument(metavar="NAME_OR_FILE_OR_STUDY", help="What to check.")],
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="Audit this seed's schedule.")] = 1,
    as_json: AsJson = False,
    preview: Annotated[bool, typer.Option("--preview", help="Draw an episode with its timing.")] = False,
    episode: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Preview this episode, and not a typical one.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the preview to this .png, .pdf or .svg file.")
    ] = None,
    rig: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Check the instructions with this rig's buttons.")
    ] = None,
) -> None:
    """Validate a protocol and audit its design."""
    from statespan.dataset.study.folder import Study
    from statespan.experiment.flicker import audit_flashes
    from statespan.experiment.task import make_task
    from statespan.protocols.catalogue import find_protocol, is_protocol_name, read_protocol
    from statespan.protocols.rig import read_rig
    from statespan.stimuli.wording import read_wording

    # A folder that merely shares a built-in's name is no study.
    is_study = Path(target, "code").is_dir() or (Path(target).is_dir() and not is_protocol_name(target))
    study = Study.open(Path(target)) if is_study else None
    paths = list(study.protocol_paths().values()) if study else [find_protocol(target)]
    if out and out.suffix.lower() not in PREVIEW_FORMATS:
        raise StateSpanError(
            f"Cannot draw into {out.name}. Let its name end in {', '.join(PREVIEW_FORMATS)}."
        )
    if out and len(paths) > 1:
        raise StateSpanError(
            "The study has several protocols. Leave out --out, or check one protocol's file."
        )
    reports, keys = [], read_rig(rig).keys if rig else None
    for path in paths:
        protocol = read_protocol(path)
        wording = read_wording(protocol.task, study.instructions if study else None, keys)
        task = make_task(protocol, seed)
        audit, flashes = task.audit(), audit_flashes(task)
        audit.facts.update(flashes.facts)
        audit.lines.extend(flashes.lines)
        audit.warnings.extend([*flashes.warnings, *wording.warnings(task.topics())])
        drawn = {}
        if preview or out or episode is not None:
            from statespan.experiment.preview import write_preview

            picture = (
                out or (study.derivatives / "previews" if study else Path()) / f"{path.stem}-preview.png"
            )
            audit.warnings.extend(write_preview(task, wording, path.stem, episode, picture))
            audit.lines.append(f"Preview: {picture}")
            drawn["preview"] = str(picture)
        hashes = {"settings_hash": protocol.settings_hash(), "schedule_hash": task.schedule_hash}
        about = {"protocol": path.stem, "task": protocol.task, "seed": seed}
        reports.append(about | hashes | audit.facts | drawn | {"warnings": audit.warnings})
        if not as_json:
            footer = "Settings hash {settings_hash}; schedule hash {schedule_hash}".format(**hashes)
            typer.echo("\n  ".join([f"{path.stem} is valid.", *audit.lines, f"{footer} (seed {seed})"]))
        for warning in audit.warnings:
            typer.echo(f"Warning ({path.stem}): {warning}", err=True)
    if as_json:
        typer.echo(json.dumps({"protocols": reports} if study else reports[0], indent=2))
