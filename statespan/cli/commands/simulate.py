from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from statespan.cli.options import Endpoint, Jobs, ProtocolName, Scheduler, StudyArgument, Truth
from statespan.errors import StateSpanError

if TYPE_CHECKING:
    from statespan.cli.paying import Bill
    from statespan.experiment.agents.llm.allowance import Ledger
    from statespan.experiment.visit.cohort import PlannedVisit
    from statespan.experiment.visit.simulation import Simulation

STOPPED_AT_CAP = 3  # the exit status: neither finished nor an error
AGENTS = "A built-in name, llm:MODEL, hf:MODEL, network, network:FILE or package.module:Class."


def command(
    study: StudyArgument,
    agent: Annotated[str, typer.Option(help=AGENTS)],
    participants: Annotated[int, typer.Option(min=1, max=10_000, metavar="N", help="How many play.")] = 1,
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="The first participant's seed.")] = 1,
    protocol: ProtocolName = None,
    eeg: Annotated[Truth | None, typer.Option(help="Simulate EEG from a brain that holds this.")] = None,
    meg: Annotated[Truth | None, typer.Option(help="Simulate MEG from a brain that holds this.")] = None,
    endpoint: Endpoint = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be played and asked. Call and write nothing.")
    ] = False,
    max_calls: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop a language model after this many new calls.")
    ] = None,
    max_tokens: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Stop it before its new prompts and replies add up to more."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Start a large run without asking.")] = False,
) -> None:
    """Let agents play the study's protocols, with no display."""
    from statespan.dataset.study.calls import AGENT_PREFIX, SERVED
    from statespan.dataset.study.folder import Study
    from statespan.experiment.visit.capped import CappedSimulation
    from statespan.experiment.visit.cohort import cohort_seeds, id_stem, visits_to_simulate
    from statespan.experiment.visit.simulation import RecordingChoice, Simulation
    from statespan.workers import Workers

    if eeg and meg:
        raise StateSpanError("A participant wears one cap or helmet. Give --eeg or --meg, not both.")
    if endpoint and not agent.startswith(SERVED):
        raise StateSpanError(
            f"--endpoint is for language models. Leave it out, or write --agent llm:{agent.removeprefix('hf:')}."
        )
    if (max_calls or max_tokens) and not agent.startswith(AGENT_PREFIX):
        raise StateSpanError("--max-calls and --max-tokens are for language models. Leave them out.")
    opened = Study.open(study)
    names = [opened.protocol_name(protocol)] if protocol else list(opened.protocol_paths())
    protocols = {name: opened.protocol(name) for name in names}
    brain = RecordingChoice(truth.value, "eeg" if eeg else "meg") if (truth := eeg or meg) else None
    simulation, seeds = (
        Simulation(opened, protocols, agent, brain, endpoint),
        cohort_seeds(seed, participants),
    )
    if dry_run:
        planned = visits_to_simulate(opened, agent, seeds, names)
        _announce(simulation, planned, dry_run=True)
        typer.echo(f"This would add {len(planned)} visit(s) by {agent}. Nothing was called or written.")
        return
    # Two commands would give the same IDs to different participants.
    with opened.exclusive(f".simulate-{id_stem(agent)}", f"Another command is playing {agent} in this study"):
        planned = visits_to_simulate(opened, agent, seeds, names)
        bill, spent = _announce(simulation, planned), None
        if not yes:
            bill.confirm(max_calls, max_tokens)
        workers, label = Workers(jobs, scheduler), f"Simulating visits by {agent}"
        if max_calls or max_tokens or (agent.startswith(SERVED) and (jobs > 1 or scheduler)):
            capped = CappedSimulation(**vars(simulation), most_calls=max_calls, most_tokens=max_tokens)
            spent = capped.play_all(planned, workers, label, partial(typer.echo, err=True))
        else:
            list(workers.map(simulation, planned, label))
    finished = sum(opened.journal_path(plan.visit).exists() for plan in planned)
    typer.echo(f"Added {finished} synthetic visit(s) by {agent} to {study}")
    _report_calls(simulation, planned, spent)
    if spent and spent.stopped:
        typer.echo(
            f"Stopped at the cap: {spent.stopped}. {len(planned) - finished} visit(s) are unfinished. "
            "Repeat the command to go on; no call is made twice.",
            err=True,
        )
        raise typer.Exit(STOPPED_AT_CAP)


def _announce(simulation: "Simulation", planned: "list[PlannedVisit]", dry_run: bool = False) -> "Bill":
    """Say what each protocol will cost, and refuse an agent that cannot play before anything is written."""
    from statespan.cli.paying import Bill
    from statespan.dataset.sharing.identifiers import PATH
    from statespan.dataset.study.calls import AGENT_PREFIX, used_calls
    from statespan.experiment.agents.llm.cost import Cost
    from statespan.experiment.task import make_task

    bill, study = Bill(), simulation.study
    if PATH.search(simulation.agent):
        typer.echo(
            "Warning: The agent's name goes into tables, reports and exports as you typed it, with its path. "
            "A relative path keeps this computer's folders out of them.",
            err=True,
        )
    for name, protocol in simulation.protocols.items():
        if not (due := [plan for plan in planned if plan.visit.protocol == name]):
            continue
        task, choice = make_task(protocol, due[0].seed), simulation.choice(due[0].visit)
        cost = task.cost(choice, len(due))
        if not (dry_run and cost and choice.name.startswith(AGENT_PREFIX)):  # it needs no server or download
            task.agent(choice)
        if cost:
            paid = sum(1 for plan in due for _ in used_calls(study.call_log_path(plan.visit)))
            logged = f" {paid:,} of the calls are logged, and will not be made again." if paid else ""
            typer.echo(f"{name}: {cost}{logged}", err=not dry_run)
            if isinstance(cost, Cost):
                bill.add(cost, paid)
                if dry_run:
                    typer.echo(f"\nIts first prompt:\n\n{cost.example.text}\n")
        if simulation.brain and not task.simulated_items():
            typer.echo(f"{name}: behaviour only; the simulated head does not follow its task.", err=True)
    return bill


def _report_calls(simulation: "Simulation", planned: "list[PlannedVisit]", spent: "Ledger | None") -> None:
    from statespan.dataset.study.calls import FAILURES, used_calls

    logs = [simulation.study.call_log_path(plan.visit) for plan in planned]
    failures = [call.failure for log in logs for call in used_calls(log)]
    if counts := [f"{failures.count(kind):,} {kind}" for kind in FAILURES if kind in failures]:
        typer.echo(f"Of {len(failures):,} replies, these failed: {', '.join(counts)}.", err=True)
    if spent:
        typer.echo(f"This command made {spent.calls:,} call(s), of {spent.tokens:,} tokens.", err=True)
