"""The part of a study's report on its agents' states."""

import re
from collections.abc import Iterable, Mapping

import pandas as pd

from statespan.analysis.data import StudyData
from statespan.analysis.inference.references import cited_in, describe_effect_sizes
from statespan.analysis.report.parts import Finding, ReportPart
from statespan.analysis.scene.neural.agent_states.group import AgentStates, pooled_verdicts
from statespan.analysis.scene.neural.agent_states.sections import agent_sections
from statespan.analysis.scene.neural.agent_states.visit import MOST_COMPONENTS, NOISE_FLOOR
from statespan.analysis.scene.neural.results import by_participant, parts_of
from statespan.analysis.scene.neural.secondary import rsa_report
from statespan.analysis.scene.neural.summary import VerdictFigures, effects_table
from statespan.analysis.scene.neural.verdicts import Verdicts
from statespan.analysis.scene.neural.visits import agent_memory

METHOD = (
    "An agent's state was read at each flash, delay and ping. In each layer, units that never changed were dropped "
    f"and the others standardised; more than {MOST_COMPONENTS} were reduced to their {MOST_COMPONENTS} largest "
    "principal components. Patterns were fitted with a forward model to the other runs, and held-out states were "
    f"projected on them after whitening, with {NOISE_FLOOR:g} added to each unit's noise variance. After each "
    "transition, that evidence was regressed on being held and hidden, controlling for being held before and for "
    "what was visible. Scenes with a query were left out of that test. The effects were tested by one-sided sign "
    "flips, corrected over layers and windows by the largest t, for each agent apart."
)
REINSTATEMENT = (
    "For reinstatement in states, evidence for a retained flash's own place was set against that for the places of "
    "its scene's other retained flashes, up to the scene's first query. Patterns came from shown and from recalled "
    "places, and the test was corrected over both."
)


def analyse_agent_states(data: StudyData, by_agent: Mapping[str, AgentStates]) -> ReportPart:
    """Report what `states_by_agent` found. It gives `neural` too, if the study has no recording."""
    report, agents = ReportPart(), list(by_agent.values())
    for found, name in zip(agents, _figure_names(each.agent for each in agents), strict=True):
        report.extend(_agent_part(found, name))
    if not any(run.recording_path for run in data.runs):
        verdicts = pooled_verdicts(agents)
        report.extend(ReportPart({"neural": _figures(verdicts)}))
        report.tables["neural_effects"] = effects_table(verdicts.by_key).assign(synthetic=1)
    visits = [(job.runs[0], each.trials) for found in agents for job, each in found.analysed]
    if trials := [
        table.assign(
            participant_id=f"sub-{run.visit.participant}", agent=run.agent, protocol=run.visit.protocol
        )
        for run, table in visits
        if len(table)
    ]:
        table = pd.concat(trials, ignore_index=True).assign(synthetic=1)
        report.tables["state_evidence"] = table.set_index(
            ["participant_id", "agent", "protocol"]
        ).reset_index()
    if visits:
        sizes = describe_effect_sizes(agents[0].settings.smallest_effect)
        report.methods += [METHOD, *[REINSTATEMENT] * bool(trials)]
        report.methods += [sizes] * (not any(run.recording_path for run in data.runs))
    report.references += cited_in(report.methods)
    return report


def _agent_part(found: AgentStates, name: str) -> ReportPart:
    geometry = rsa_report.summarise(parts_of(found.people, lambda visit: visit.secondary.rsa), found.settings)
    part = ReportPart(
        {
            "neural_by_agent": {found.agent: _figures(found.verdicts)},
            "neural_details_by_agent": {found.agent: {"excluded": found.excluded, "rsa": geometry}},
        },
        findings=[
            Finding(
                verdict.question.replace("the recording", "an agent's state"),
                verdict.verdict,
                f"Synthetic data. {verdict.reason}",
                found.agent,
            )
            for key, verdict in found.verdicts.by_key.items()
            if key != "behaviour"  # secondary, so it stays out of the headline
        ],
        sections=agent_sections(found, geometry, _really_kept(found), name),
        warnings=[
            f"{stem} is left out of the analysis of states: {why.rstrip('.')}."
            for stem, why in found.excluded.items()
        ],
    )
    if found.details:
        part.extend(ReportPart({"neural_details_by_agent": {found.agent: found.details}}))
    for job, each in found.analysed:
        notes = [
            *each.result.notes,
            *(f"RSA was skipped: {why}" for why in each.result.secondary.skipped.values()),
        ]
        part.warnings += [f"The states of {job.runs[0].visit.stem}: {note.rstrip('.')}." for note in notes]
        part.files += [job.output_stem.parent / file for file in each.result.files]
    return part


def _figures(verdicts: Verdicts) -> dict[str, VerdictFigures]:
    return {key: VerdictFigures.of(verdict, "agents", True) for key, verdict in verdicts.by_key.items()}


def _really_kept(found: AgentStates) -> pd.DataFrame:
    tables: dict[str, list[pd.DataFrame]] = {}
    for job, _ in found.analysed:
        kept = agent_memory(job.study, job.runs).assign(measure=found.agent)
        tables.setdefault(job.runs[0].visit.participant, []).append(kept)
    return by_participant(tables, ["test", "measure", "overlap"])


def _figure_names(agents: Iterable[str]) -> list[str]:
    """Return how each agent's figures' files begin. An agent's name may hold a path, or differ only in case."""
    stems = ["states-" + re.sub(r"[^a-z0-9]+", "-", agent.lower())[-50:].strip("-") for agent in agents]
    return [stem if stems.count(stem) == 1 else f"{stem}_{index}" for index, stem in enumerate(stems, 1)]
