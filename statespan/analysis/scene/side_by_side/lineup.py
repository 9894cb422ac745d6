"""Who is compared, and on whose schedules."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from statespan.analysis.comparison.person import PERSON
from statespan.analysis.data import StudyData
from statespan.analysis.scene.neural.agent_states.group import AgentStates
from statespan.analysis.scene.neural.results import VisitResult
from statespan.analysis.scene.neural.visits import VisitJob, visit_jobs, visit_results
from statespan.analysis.scene.side_by_side.players import Performance, measured, stored_events
from statespan.analysis.scene.side_by_side.replaying import ReplayJob, Replays, replay
from statespan.dataset.study.journal import Header
from statespan.dataset.study.runs import Run

Source = Literal["recordings", "states", "rules"]


@dataclass(frozen=True)
class Played:
    """A stored visit, with the analysis of its recording or its states if it has one."""

    job: VisitJob
    result: VisitResult | None

    @property
    def header(self) -> Header:
        """Who played, and which schedule."""
        return self.job.runs[0].provenance.header

    @property
    def performance(self) -> Performance:
        """Its answers and its curves."""
        return measured(stored_events(self.job.runs), self.result.description if self.result else None)


@dataclass(frozen=True)
class Lineup:
    """The lead's visits of one protocol, and how each player did on those schedules."""

    lead: str
    synthetic: bool  # whether the lead's data are; everybody else's always are
    visits: list[Played]
    sources: dict[str, Source] = field(default_factory=dict)  # by player
    players: dict[str, list[tuple[str, Performance]]] = field(default_factory=dict)  # with whose schedule
    warnings: list[str] = field(default_factory=list)

    def add(self, player: str, source: Source, visit: Played, performance: Performance) -> None:
        """Note how a player did on this visit's schedule."""
        self.sources[player] = source
        self.players.setdefault(player, []).append((f"sub-{visit.header.participant}", performance))


def stored_by_agent(agents: Mapping[str, AgentStates], protocol: str) -> dict[str, list[Played]]:
    """Return the visits of this protocol whose states were analysed."""
    visits = {
        name: [
            Played(job, each.result) for job, each in own.analysed if job.runs[0].visit.protocol == protocol
        ]
        for name, own in agents.items()
    }
    return {name: own for name, own in visits.items() if own}


def line_up(
    data: StudyData, protocol: str, stored: Mapping[str, list[Played]], replays: Callable[[Header], Replays]
) -> Lineup:
    """Let everybody play the schedules of the people, or else of simulated recordings, or else of an agent."""
    lineup = _lead(data, [run for run in data.runs if run.visit.protocol == protocol], stored)
    others = {name: own for name, own in stored.items() if name != lineup.lead}
    jobs = [
        ReplayJob(visit.job, dict(_networks_to_replay(data, others, visit, index)), replays)
        for index, visit in enumerate(lineup.visits)
    ]
    replayed = data.workers.map(replay, jobs, "Playing the same schedules")
    for visit, found in zip(lineup.visits, replayed, strict=True):
        if isinstance(found, str):
            lineup.warnings.append(f"{visit.job.runs[0].visit.stem} is not set beside the agents. {found}")
            continue
        lineup.add(lineup.lead, "states" if lineup.lead in stored else "recordings", visit, visit.performance)
        for name, own in others.items():
            same = _on_schedule_of(visit, own)
            if performance := same.performance if same else found.networks.get(name):
                lineup.add(name, "states", visit, performance)
        for name, performance in found.rules.items():
            lineup.add(name, "rules", visit, performance)
        lineup.warnings.extend(
            f"{name} is not compared on {protocol}. {why}" for name, why in found.failed.items()
        )
    _drop_those_who_lack_a_schedule(lineup, others, protocol)
    return lineup


def _lead(data: StudyData, runs: Sequence[Run], stored: Mapping[str, list[Played]]) -> Lineup:
    humans, heads = [run for run in runs if run.agent == "human"], [run for run in runs if run.recording_path]
    cohorts = {
        PERSON: [run for run in humans if not run.provenance.synthetic],
        "rehearsals": humans,
        "simulated heads": heads,
    }
    lead = next((name for name, own in cohorts.items() if own), None)
    if lead is None:
        lead = max(stored, key=lambda name: len(stored[name]))
        return Lineup(lead, True, stored[lead])
    results: dict[str, VisitResult] = {}
    recorded = visit_jobs(data.study, [run for run in cohorts[lead] if run.recording_path])
    for job, result in zip(
        recorded, data.workers.map(visit_results, recorded, "Reading results"), strict=True
    ):
        if isinstance(result, VisitResult):
            results.setdefault(job.runs[0].visit.stem, result.with_courses(lambda _, c: c.without_episodes()))
    whole = visit_jobs(data.study, cohorts[lead], of_states=True)  # a job a visit, whatever was recorded
    return Lineup(lead, lead != PERSON, [Played(job, results.get(job.runs[0].visit.stem)) for job in whole])


def _on_schedule_of(visit: Played, candidates: Sequence[Played]) -> Played | None:
    return next(
        (each for each in candidates if each.header.schedule_hash == visit.header.schedule_hash), None
    )


def _networks_to_replay(
    data: StudyData, agents: Mapping[str, list[Played]], visit: Played, turn: int
) -> Iterator[tuple[str, Path]]:
    """An agent's networks take turns at the schedules that none of them has played."""
    for name, own in agents.items():
        paths = [path for each in own if (path := data.study.weights_path(each.job.runs[0].visit)).is_file()]
        if paths and not _on_schedule_of(visit, own):
            yield name, paths[turn % len(paths)]


def _drop_those_who_lack_a_schedule(
    lineup: Lineup, agents: Mapping[str, list[Played]], protocol: str
) -> None:
    """A mean over other schedules would be no comparison."""
    for name in agents:
        if len(lineup.players.get(name, ())) < len(lineup.players.get(lineup.lead, ())):
            lineup.players.pop(name, None)
            if not any(warning.startswith(f"{name} is not") for warning in lineup.warnings):
                lineup.warnings.append(
                    f"{name} is not compared on {protocol}, since it has not played every schedule of the "
                    f"{lineup.lead}. Only networks are played again; give other agents the same --seed and "
                    "--participants."
                )
