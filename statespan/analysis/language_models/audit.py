"""The leakage audit: every logged prompt, read against the journal of its visit."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

from statespan.analysis.cache import file_hash
from statespan.analysis.data import StudyData
from statespan.analysis.leaks import Problem, conversations
from statespan.analysis.pictures_sent import unreadable_parts
from statespan.analysis.task import analysable
from statespan.dataset.study.calls import AGENT_PREFIX, Call, used_calls
from statespan.dataset.study.folder import Study, Visit
from statespan.dataset.study.journal import Journal, read_header, read_journal


@dataclass(frozen=True)
class VisitAudit:
    """What the audit found in one visit."""

    visit: Visit
    agent: str
    checked: int  # prompts
    problems: list[Problem]


@dataclass(frozen=True)
class ProblemRow:
    """A problem with the place of its call, as the report and `statespan audit` list it."""

    visit: str
    phase: str
    episode: int
    step: int
    call: str
    problem: str  # "leak" or "unverified"
    what: str


@dataclass(frozen=True)
class AuditSummary:
    """The audit's counts. It passes if it read some prompts and found no problem."""

    passed: bool
    visits: int
    prompts: int
    leaks: int
    unverified: int

    def __str__(self) -> str:
        return (
            f"The audit read {self.prompts:,} prompts of {self.visits} visit(s). It found {self.leaks} leak(s), "
            f"and {self.unverified} thing(s) that it could not verify."
        )


@dataclass(frozen=True)
class StudyAudit:
    """What the audit found in every visit that a language model played."""

    visits: list[VisitAudit]
    unfinished: list[str]  # call logs that have no journal yet

    def problems(self) -> list[ProblemRow]:
        """Return every problem, leaks first."""
        rows = [
            ProblemRow(audit.visit.stem, at.phase, at.episode, at.step, at.kind, problem.kind, problem.what)
            for audit in self.visits
            for problem in audit.problems
            for at in [problem.place]
        ]
        return sorted(rows, key=lambda row: row.problem != "leak")

    def summary(self) -> AuditSummary:
        """Count the prompts and the problems."""
        kinds = [problem.kind for audit in self.visits for problem in audit.problems]
        prompts = sum(audit.checked for audit in self.visits)
        passed = not kinds and prompts > 0
        return AuditSummary(passed, len(self.visits), prompts, kinds.count("leak"), kinds.count("unverified"))


def audit_study(study: Study) -> StudyAudit:
    """Read every logged prompt of the study against its visit's journal."""
    journals = [path for path in study.journal_paths() if read_header(path).agent.startswith(AGENT_PREFIX)]
    visits = [_audit_visit(study, path) for path in journals]
    logs = set(study.root.glob("sourcedata/sub-*/**/*_calls.jsonl"))
    unfinished = logs - {study.call_log_path(audit.visit) for audit in visits}
    return StudyAudit(visits, sorted(path.name for path in unfinished))


def failed_audits(data: StudyData) -> dict[str, str]:
    """Return a sentence for each language model among these runs whose prompts did not pass, by its name."""
    played = {run.visit: run.agent for run in data.runs if run.agent.startswith(AGENT_PREFIX)}
    reasons = {}
    for agent in sorted(set(played.values())):
        paths = [data.study.journal_path(visit) for visit, player in played.items() if player == agent]
        summary = StudyAudit(
            [_audit_visit(data.study, path) for path in paths if path.exists()], []
        ).summary()
        if summary.leaks:
            reasons[agent] = f"The leakage audit found {summary.leaks:,} leak(s) in the prompts of {agent}."
        elif summary.visits < len(paths):
            reasons[agent] = f"The prompts of {agent} cannot be audited without their files in sourcedata."
        elif not summary.passed:
            reasons[agent] = f"The leakage audit could not verify the prompts of {agent}."
    return reasons


def _audit_visit(study: Study, path: Path) -> VisitAudit:
    header = read_header(path)
    visit = Visit(header.participant, header.protocol, header.session)
    log = study.call_log_path(visit)
    content = tuple(file_hash(file) for file in (path, log) if file.exists())
    return VisitAudit(visit, header.agent, *_audit_files(path, log, content))


@lru_cache(maxsize=1024)
def _audit_files(journal: Path, log: Path, content: tuple[str, ...]) -> tuple[int, list[Problem]]:
    """The report and the gate both ask. Files whose `content` has not changed are audited once."""
    return audit_calls(read_journal(journal), list(used_calls(log)))


def audit_calls(journal: Journal, calls: Sequence[Call]) -> tuple[int, list[Problem]]:
    """Return how many prompts were read, and their problems."""
    by_place = {call.place: call for call in calls}
    problems, checked = list(conversations(calls)), set()
    problems += unreadable_parts(list(calls), journal.header.settings.get("llm", {}).get("images", False))
    task = analysable(journal.header.settings["task"]).leak_audit(journal)
    for _, events in groupby(journal.events, lambda event: event.attempt):
        for place, found in task.episode(list(events), by_place):
            problems += found
            if place in by_place:
                checked.add(place)
            else:
                problems.append(Problem(place, "unverified", "the call is not in the log"))
    # Calls run ahead of the journal, so an episode that was not finished may have some that it lacks.
    finished = {(attempt.phase, attempt.episode) for attempt, done in journal.finished.items() if done}
    for place, count in Counter(call.place for call in calls).items():
        if count > 1:
            problems.append(Problem(place, "unverified", "the call is in the log more than once"))
        elif place not in checked and (place.phase, place.episode) in finished:
            problems.append(Problem(place, "unverified", "the journal has no such call"))
    return len(checked), problems
