"""Who plays with which seed."""

import re
import zlib
from dataclasses import dataclass
from itertools import count

from statespan.dataset.study.folder import Study, Visit
from statespan.dataset.study.journal import read_header
from statespan.dataset.study.runs import headers_without_journal
from statespan.dataset.study.unfinished import unfinished_change
from statespan.errors import StateSpanError
from statespan.experiment.agents.naming import AgentChoice

# A multiple of every number up to 8, so that adding it leaves any counterbalancing as it is.
BLOCK = 840 * 1190
UNFINISHED = ".unfinished"
SCRATCH = (".new", ".fresh")  # a header on its way; a kill can leave one, or an empty folder


def visit_seed(visit: Visit) -> int:
    """Return a person's seed: the number in the ID, plus a large block that its letters and session pick."""
    letters, digits = re.fullmatch(r"(.*?)(\d{0,6})", visit.participant).groups()  # type: ignore[union-attr]
    rest = f"sub-{letters}" + (f"/{visit.session}" if visit.session else "")
    return zlib.crc32(rest.encode()) * BLOCK + int(digits or 0)


def cohort_seeds(seed: int, n: int) -> list[int]:
    """Return `seed` and then seeds that no cohort with another small `seed` has."""
    return [seed + i * (BLOCK + 1) for i in range(n)]


@dataclass(frozen=True)
class PlannedVisit:
    """A visit that is still to be simulated, with its seed."""

    visit: Visit
    seed: int


def agent_choice(name: str, endpoint: str | None, study: Study, visit: Visit) -> AgentChoice:
    """Return an agent with the study's files that it may need in this visit."""
    return AgentChoice(
        name,
        endpoint,
        call_log=study.call_log_path(visit),
        weights=study.weights_path(visit),
        instructions=study.instructions,
    )


def id_stem(agent: str) -> str:
    """Return the letters with which the IDs of an agent's participants begin."""
    return re.sub(r"[^a-z]", "", agent.partition(":")[0].rpartition(".")[2].lower())[:20] or "agent"


def visits_to_simulate(
    study: Study, agent: str, seeds: list[int], protocols: list[str]
) -> list[PlannedVisit]:
    """Return the visits that are still to be simulated.

    An agent and a seed are one participant. Playing that twice would count the same data twice.
    """
    if change := unfinished_change(study.root):
        raise StateSpanError(change.advice)
    unfinished = list(study.root.glob(f"sourcedata/sub-*/*{UNFINISHED}"))
    headers = [read_header(path) for path in [*study.journal_paths(), *unfinished]]
    resumable = set(map(Visit.of, headers))
    shared = [header for header in headers_without_journal(study) if Visit.of(header) not in resumable]
    known = {
        (h.agent, h.seed): h.participant
        for h in headers + shared
        if h.simulation is not None and "live" not in h.simulation
    }
    sources = {path.parent for path in study.root.glob("sourcedata/sub-*/*") if path.suffix not in SCRATCH}
    taken = {path.name.lower() for path in [*study.root.glob("sub-*"), *sources]}
    stem = id_stem(agent)
    unused = (label for n in count(1) if f"sub-{(label := f'{stem}{n:03}')}" not in taken)
    participants = [known.get((agent, seed)) or next(unused) for seed in seeds]
    planned = [
        PlannedVisit(Visit(participant, protocol), seed)
        for participant, seed in zip(participants, seeds, strict=True)
        for protocol in protocols
    ]
    stored = set(map(Visit.of, shared))
    if free := [p for p in planned if not study.journal_path(p.visit).exists() and p.visit not in stored]:
        return free
    raise StateSpanError(
        f"'{agent}' has already played this with seed {seeds[0]}, as sub-{participants[0]}. "
        "To add participants, raise --participants or give another --seed."
    )
