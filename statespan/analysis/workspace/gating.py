"""A study's verdicts put through the gate, with the shortcut agents replayed where it needs them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from statespan.analysis.data import StudyData, Tables
from statespan.analysis.workspace.hypotheses.evidence import Verdict
from statespan.analysis.workspace.hypotheses.gate import gated, shortcuts_to_replay
from statespan.analysis.workspace.hypotheses.judging import Judgement
from statespan.analysis.workspace.replays import Replay, covering_visits, in_place_of, replayed, showings
from statespan.analysis.workspace.samples import Sample
from statespan.dataset.study.journal import Header

Judged = Mapping[str, Mapping[str, Judgement]]  # by group and hypothesis


def gate_verdicts(judged: Judged, samples: Sequence[Sample], data: StudyData, replay: Replay) -> Judged:
    """Return the verdicts as the gate leaves them, those of further protocols included."""
    sample_of = {(sample.group, sample.protocol): sample for sample in samples}
    wanted = [
        (agent, sample_of[group, verdict.protocol])
        for group, judgements in judged.items()
        for name, judgement in judgements.items()
        for verdict in (judgement.verdict, *judgement.other_protocols)
        if verdict.protocol
        for agent in shortcuts_to_replay(name, verdict)
    ]
    played = _replay(wanted, data, replay)

    def through_gate(group: str, name: str, verdict: Verdict) -> Verdict:
        if not verdict.protocol:
            return verdict
        sample = sample_of[group, verdict.protocol]
        agents = shortcuts_to_replay(name, verdict)
        shortcuts = {agent: as_played_by(sample, played[agent, sample.protocol]) for agent in agents}
        return gated(name, verdict, sample, shortcuts)

    return {
        group: {
            name: replace(
                each,
                verdict=through_gate(group, name, each.verdict),
                other_protocols=[through_gate(group, name, other) for other in each.other_protocols],
            )
            for name, each in judgements.items()
        }
        for group, judgements in judged.items()
    }


def as_played_by(sample: Sample, visits: Sequence[Tables]) -> Sample:
    """Return the sample with an agent's play of the same episodes in place of the group's."""
    episodes, steps = in_place_of(sample.episodes, visits)
    return replace(sample, episodes=episodes, steps=steps)


def _replay(
    wanted: Sequence[tuple[str, Sample]], data: StudyData, replay: Replay
) -> dict[tuple[str, str], list[Tables]]:
    """Return each agent's visits to each protocol. No world is played twice in one condition for several groups."""
    covered: dict[tuple[str, str], set[object]] = defaultdict(set)
    jobs: list[tuple[str, Header]] = []
    protocols = []
    for agent, sample in wanted:
        cells = showings(sample.episodes)
        for header in covering_visits(
            sample.episodes, cells, covered[agent, sample.protocol], sample.headers
        ):
            jobs.append((agent, header))
            protocols.append(sample.protocol)
    played = defaultdict(list)
    if jobs:
        work = partial(replayed, data.study, replay)
        tables = data.workers.map(work, jobs, "Replaying schedules with the shortcut agents")
        for (agent, _), protocol, own in zip(jobs, protocols, tables, strict=True):
            played[agent, protocol].append(own)
    return played
