from functools import partial
from typing import TYPE_CHECKING

import typer

from statespan.cli.options import AsJson, Jobs, StudyArgument
from statespan.errors import StateSpanError

if TYPE_CHECKING:
    from pandas import DataFrame

    from statespan.dataset.study.folder import Study
    from statespan.dataset.study.journal import Header


def command(study: StudyArgument, as_json: AsJson = False, jobs: Jobs = 1) -> None:
    """Remove single bindings from the state of a study's networks, and measure what follows."""
    import pandas as pd

    from statespan.analysis.exclusions.deciding import included_runs
    from statespan.analysis.scene.lesions.output import describe_lesions, lesions_json, write_lesions
    from statespan.analysis.scene.lesions.summary import summarise_lesions
    from statespan.dataset.study.folder import Study
    from statespan.experiment.scene.network.seating import require_networks
    from statespan.protocols.network import is_network
    from statespan.workers import Workers

    opened, workers = Study.open(study), Workers(jobs)
    headers = {
        run.visit: run.provenance.header for run in included_runs(opened, workers) if is_network(run.agent)
    }
    if not headers:
        raise StateSpanError(f"{study} has no network. Add some with `statespan simulate --agent network`.")
    if lost := [path for path in map(opened.weights_path, headers) if not path.is_file()]:
        raise StateSpanError(
            f"{lost[0]} is missing, so that network cannot be lesioned. An exported study has no weights: "
            "use the original, or simulate the networks again in a new study."
        )
    require_networks("statespan lesion")
    outcomes = list(workers.map(partial(_lesion, opened), list(headers.values()), "Lesioning networks"))
    refusals = "\n".join(dict.fromkeys(each for each in outcomes if isinstance(each, str)))
    if not (tables := [each for each in outcomes if not isinstance(each, str)]):
        raise StateSpanError(refusals)
    if refusals:
        typer.echo(f"Warning: {refusals}", err=True)
    trials = pd.concat(tables, ignore_index=True)
    summaries, folder = summarise_lesions(trials), opened.derivatives / "lesions"
    write_lesions(folder, trials, summaries)
    if as_json:
        typer.echo(lesions_json(summaries), nl=False)
    else:
        typer.echo(
            "\n\n".join([*map(describe_lesions, summaries), f"The trials and the figure are in {folder}"])
        )


def _lesion(study: "Study", header: "Header") -> "DataFrame | str":
    """Return a visit's trials, or why its protocol has none."""
    from statespan.analysis.scene.lesions.trials import lesion_trials
    from statespan.dataset.study.folder import Visit
    from statespan.experiment.scene.network.checkpoints import load_network
    from statespan.experiment.scene.network.lesions import lesion_visit
    from statespan.experiment.task import make_task
    from statespan.protocols.scene.schema import SceneProtocol

    protocol, path = SceneProtocol.model_validate(header.settings), study.weights_path(Visit.of(header))
    network, task = load_network(path), make_task(protocol, header.seed)
    network.recipe.refuse_other_stimuli(protocol, str(path))
    if (visit := lesion_visit(network, task)) is None:
        return (
            f"{header.protocol} is left out: no transition both retains a binding and drops one, so no lesion "
            "can be matched. Use a protocol with a relational overlap between 0 and 1."
        )
    table = lesion_trials(visit, protocol)
    who = {"participant_id": f"sub-{header.participant}", "agent": header.agent, "protocol": header.protocol}
    return table.assign(**who)[[*who, *table]]
