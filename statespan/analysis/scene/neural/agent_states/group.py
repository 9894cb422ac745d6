"""Each agent's verdicts on its states. They are never pooled with a recording, or with people."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from statespan.analysis.data import StudyData, task_of
from statespan.analysis.scene.neural.agent_states.participant import StateResult, analyse_state_visit
from statespan.analysis.scene.neural.agent_states.visit import StateVisit
from statespan.analysis.scene.neural.results import People, VisitResult
from statespan.analysis.scene.neural.summary import NeuralDetails, summarise
from statespan.analysis.scene.neural.verdicts import Verdicts, reach_verdicts, state_settings, strictest
from statespan.analysis.scene.neural.visits import VisitJob, cached_visit, visit_jobs
from statespan.dataset.study.calls import LOCAL
from statespan.protocols.network import is_one_network
from statespan.protocols.scene.neural import NeuralSettings

ONE_MODEL = "The participants are one model on different schedules, so this speaks of that model alone."


@dataclass(frozen=True)
class AgentStates:
    """What one agent's states show."""

    agent: str
    visits: dict[str, list[StateResult]]  # by participant, such as "sub-network001"
    verdicts: Verdicts
    details: NeuralDetails | None  # None if no visit could be analysed
    settings: NeuralSettings
    excluded: dict[str, str]  # why, by the stem of each visit that is left out
    analysed: list[tuple[VisitJob, StateResult]]

    @property
    def people(self) -> People:
        """The visits as the analysis of recordings has them."""
        return _people(self.visits)


def states_by_agent(data: StudyData) -> dict[str, AgentStates]:
    """Return the results of each agent that exposed states in the scene task. A visit's are cached."""
    runs = [run for run in data.runs if run.states_path and task_of(run) == "scene"]
    jobs = visit_jobs(data.study, runs, of_states=True)
    agents: dict[str, list[tuple[VisitJob, StateResult | str]]] = {}
    for job, result in zip(jobs, data.workers.map(_visit_results, jobs, "Analysing states"), strict=True):
        agents.setdefault(job.runs[0].agent, []).append((job, result))
    return {agent: _agent_states(agent, agents[agent]) for agent in sorted(agents)}


def pooled_verdicts(agents: Sequence[AgentStates]) -> Verdicts:
    """Return the verdicts on all agents together. Those who played one seed's schedule count once, as their mean."""
    if len(agents) == 1:
        return agents[0].verdicts
    seeds: dict[int, dict[str, list[VisitResult]]] = {}
    for job, each in (visit for agent in agents for visit in agent.analysed):
        own = seeds.setdefault(job.runs[0].provenance.header.seed, {})
        own.setdefault(f"sub-{job.runs[0].visit.participant}", []).append(each.result)
    people = {"+".join(own): [each for visits in own.values() for each in visits] for own in seeds.values()}
    settings = strictest([agent.settings for agent in agents])
    own_verdicts = "`neural_by_agent` has each one's."
    if len({visit.n_layers for visits in people.values() for visit in visits}) > 1:
        why = f"The agents' states have different numbers of layers, so they share no verdict. {own_verdicts}"
        return reach_verdicts({}, settings).changed(lambda verdict: replace(verdict, reason=why))
    pooled = f"This tests the mean of {len(agents)} different agents. {own_verdicts}"
    return reach_verdicts(people, settings).changed(lambda verdict: verdict.adding(pooled))


def _visit_results(job: VisitJob) -> StateResult | str:
    def compute() -> StateResult:
        runs = [(run.read_events().assign(run=run.provenance.run), run.read_states()) for run in job.runs]
        job.clear_outputs()
        found = analyse_state_visit(StateVisit.of_runs(runs, job.protocol), job.output_stem)
        return replace(found, result=replace(found.result, files=job.outputs()))

    return cached_visit(job, StateResult, compute, lambda found: found.result.files)


def _agent_states(agent: str, results: Sequence[tuple[VisitJob, StateResult | str]]) -> AgentStates:
    layers = Counter(each.result.n_layers for _, each in results if isinstance(each, StateResult))
    usual = max(sorted(layers), key=layers.__getitem__, default=0)
    analysed: list[tuple[VisitJob, StateResult]] = []
    visits: dict[str, list[StateResult]] = {}
    excluded = {}
    for job, each in results:
        visit = job.runs[0].visit
        if isinstance(each, str):
            excluded[visit.stem] = each
        elif each.result.n_layers != usual:
            excluded[visit.stem] = (
                f"its state has {each.result.n_layers} layers, and the agent's others {usual}"
            )
        elif twin := next((other for other, found in analysed if _same_effects(each, found)), None):
            excluded[visit.stem] = f"it repeats {twin.runs[0].visit.stem}, with the same schedule and states"
        else:
            analysed.append((job, each))
            visits.setdefault(f"sub-{visit.participant}", []).append(each)
    settings, people = state_settings(strictest([job.settings for job, _ in results])), _people(visits)
    verdicts = reach_verdicts(people, settings)
    if not people:
        stem, why = next(iter(excluded.items()))
        reason = f"No states could be analysed. In {stem}, {why.rstrip('.')}."
        verdicts = verdicts.changed(lambda verdict: replace(verdict, reason=reason))
    elif len(people) > 1 and (is_one_network(agent) or agent.startswith(LOCAL)):
        verdicts = verdicts.changed(lambda verdict: verdict.adding(ONE_MODEL))
    details = summarise(people, verdicts, settings) if people else None
    return AgentStates(agent, visits, verdicts, details, settings, excluded, analysed)


def _people(visits: dict[str, list[StateResult]]) -> People:
    return {name: [each.result for each in own] for name, own in visits.items()}


def _same_effects(one: StateResult, other: StateResult) -> bool:
    """A deterministic agent that plays a schedule twice, as under two IDs, would count twice."""
    first, second = one.result.visible.get("item"), other.result.visible.get("item")
    return bool(first and second and first.shares.any() and np.array_equal(first.shares, second.shares))
