"""Deciding whether a visit may start or resume, before any device is opened."""

from dataclasses import dataclass
from typing import Any

from statespan.dataset.journal import Header, read_header, read_journal
from statespan.dataset.study import Study, Visit
from statespan.errors import StateSpanError
from statespan.experiment.cohort import visit_seed
from statespan.experiment.offline import make_header
from statespan.experiment.task import Task
from statespan.experiment.tasks import make_task
from statespan.protocols.catalogue import parse_protocol


@dataclass(frozen=True)
class Applicant:
    visit: Visit
    agent: str  # "human" for a person
    synthetic: bool
    seed: int | None = None
    simulation: dict[str, Any] | None = None


def admit_new(study: Study, applicant: Applicant) -> tuple[Task, Header]:
    visit = applicant.visit
    if study.journal_path(visit).exists() or any((study.root / visit.folder).glob(f"*/{visit.stem}_*")):
        raise StateSpanError(
            f"sub-{visit.participant} already has data for {visit.protocol}. Add --resume to continue that "
            "visit, or give another --participant or --session."
        )
    for earlier in map(read_header, study.journal_paths()):
        if earlier.participant.lower() == visit.participant.lower():
            _refuse_other_identity(earlier, applicant)
    seed = visit_seed(visit) if applicant.seed is None else applicant.seed
    task = make_task(study.protocol(visit.protocol), seed)
    who = {"agent": applicant.agent, "synthetic": applicant.synthetic, "simulation": applicant.simulation}
    return task, make_header(task, **vars(visit), **who)


def admit_again(study: Study, applicant: Applicant) -> tuple[Task, Header]:
    visit, path = applicant.visit, study.journal_path(applicant.visit)
    if not path.exists():
        raise StateSpanError(
            f"sub-{visit.participant} has no visit of {visit.protocol} to resume. Check the ID, or leave out --resume."
        )
    first, header = read_header(path), read_journal(path).header
    _refuse_other_identity(first, applicant)
    then, now = (
        parse_protocol(first.settings, path).played_settings(),
        study.protocol(visit.protocol).played_settings(),
    )
    if changes := _changes(then, now):
        raise StateSpanError(
            f"The protocol has changed since this visit began: {'; '.join(changes)}. Change it back to resume."
        )
    if applicant.seed not in (None, first.seed):
        raise StateSpanError(f"This visit began with seed {first.seed}. Leave out --seed to resume it.")
    task = make_task(parse_protocol(header.settings, path), header.seed)
    if task.schedule_hash != header.schedule_hash:
        raise StateSpanError(
            f"This installation draws another schedule than the one that began the visit (StateSpan {header.version}). "
            "Resume with the versions listed in the journal."
        )
    return task, header


def _refuse_other_identity(earlier: Header, applicant: Applicant) -> None:
    visit, name = applicant.visit, f"sub-{earlier.participant}"
    if earlier.participant != visit.participant:
        raise StateSpanError(
            f"{name} exists, and Windows cannot tell that from sub-{visit.participant}. Type it the same way."
        )
    if (earlier.agent, earlier.synthetic) != (applicant.agent, applicant.synthetic):
        kind = (
            "a real person"
            if not earlier.synthetic
            else "a rehearsal"
            if earlier.agent == "human"
            else f"the agent {earlier.agent}"
        )
        raise StateSpanError(
            f"{name} is {kind}. Give the same --agent and --rehearse as then, or another --participant."
        )
    if (earlier.session is None) != (visit.session is None):
        had = "a --session" if earlier.session else "no --session"
        raise StateSpanError(
            f"{name} was run with {had}, and BIDS allows no mixture. Do the same now, or use another ID."
        )


def _changes(then: dict[str, Any], now: dict[str, Any], table: str = "") -> list[str]:
    changes = []
    for name in then.keys() | now.keys():
        old, new = then.get(name), now.get(name)
        if isinstance(old, dict) and isinstance(new, dict):
            changes += _changes(old, new, f"{table}{name}.")
        elif old != new:
            changes.append(f"{table}{name} was {old} and is {new}")
    return sorted(changes)
