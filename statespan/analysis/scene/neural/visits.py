"""One visit's files in, its cached results out. Heavy libraries are imported only if there is work."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import pandas as pd

from statespan.analysis.cache import input_key, recording_files
from statespan.analysis.scene.neural.design import check_events, read_design
from statespan.analysis.scene.neural.results import VisitResult
from statespan.analysis.scene.neural.similarity import really_kept
from statespan.analysis.typed_cache import cached_result
from statespan.dataset.study.folder import Study, Visit
from statespan.dataset.study.runs import Run
from statespan.errors import StateSpanError
from statespan.protocols.scene.neural import NeuralSettings
from statespan.protocols.scene.schema import SceneProtocol

Found = TypeVar("Found")


@dataclass(frozen=True)
class VisitJob:
    """One visit's runs of one modality, and the settings to analyse them with."""

    study: Study
    runs: Sequence[Run]
    settings: NeuralSettings
    of_states: bool = False  # the agent's states are analysed, and not the recording

    @property
    def protocol(self) -> SceneProtocol:
        """Return the protocol as it was played, with today's analysis settings."""
        played = self.runs[0].provenance.header.settings
        kept = {name: value for name, value in played.items() if name not in SceneProtocol.NOT_PLAYED}
        return SceneProtocol.model_validate(kept | {"analysis": self.settings})

    @property
    def kind(self) -> str:
        """What is analysed: "eeg", "meg" or "states"."""
        return "states" if self.of_states else self.runs[0].datatype

    @property
    def output_stem(self) -> Path:
        """How the paths of this visit's own results begin."""
        visit = self.runs[0].visit
        return self.study.derivatives / visit.folder / self.kind / visit.stem

    def outputs(self) -> list[str]:
        """Return the names of this visit's own results."""
        return sorted(path.name for path in self.output_stem.parent.glob(f"{self.output_stem.name}_*"))

    def clear_outputs(self) -> None:
        """Make their folder, and remove those of an earlier analysis."""
        self.output_stem.parent.mkdir(parents=True, exist_ok=True)
        for name in self.outputs():
            (self.output_stem.parent / name).unlink()

    def inputs(self) -> list[Path]:
        """Return the files that the results rest on."""
        if not self.of_states:
            return recording_files(self.runs)
        paths = (path for run in self.runs for path in (run.events_path, run.states_path))
        return [
            self.runs[0].events_path.with_suffix(".json"),
            *(path for path in paths if path and path.exists()),
        ]


def visit_jobs(study: Study, runs: Sequence[Run], of_states: bool = False) -> list[VisitJob]:
    """Return a job for each visit's recordings of one modality, or for each visit's states."""
    settings = {}
    for name in dict.fromkeys(run.visit.protocol for run in runs):
        protocol = study.protocol(name)
        if not isinstance(protocol, SceneProtocol):
            raise StateSpanError(
                f"The study's protocol '{name}' was played as a scene task. Restore its file."
            )
        settings[name] = protocol.analysis
    visits: dict[tuple[Visit, str], list[Run]] = {}
    for run in runs:
        visits.setdefault((run.visit, "" if of_states else run.datatype), []).append(run)
    return [VisitJob(study, own, settings[visit.protocol], of_states) for (visit, _), own in visits.items()]


def visit_results(job: VisitJob) -> VisitResult | str:
    """Return the results of a visit's recordings, or why it is left out."""

    def compute() -> VisitResult:
        from statespan.analysis.scene.neural.files import analyse_files

        job.clear_outputs()
        return replace(analyse_files(job.runs, job.protocol, job.output_stem, job.study), files=job.outputs())

    return cached_visit(job, VisitResult, compute, lambda result: result.files)


def cached_visit(
    job: VisitJob, kind: type[Found], compute: Callable[[], Found], files: Callable[[Found], list[str]]
) -> Found | str:
    """Return a job's results, computed again if any of their `files` is gone, or why it is left out.

    One bad visit must not stop the others.
    """
    cache, name = job.study.derivatives / "cache", f"{job.output_stem.name}_{job.kind}"
    try:
        key = input_key(job.inputs(), job.settings.model_dump(mode="json"))
        result = cached_result(cache, name, key, kind, compute)
        if all((job.output_stem.parent / file).is_file() for file in files(result)):
            return result
        (cache / name / f"{key}.npz").unlink(missing_ok=True)
        return cached_result(cache, name, key, kind, compute)
    except StateSpanError as error:
        return str(error)
    except Exception as error:
        return f"its analysis failed with {type(error).__name__}: {error}"


def agent_memory(study: Study, runs: Sequence[Run]) -> pd.DataFrame:
    """Return what an agent really kept in one visit. It is drawn for comparison; no verdict reads it."""
    n_items = runs[0].provenance.header.settings["design"]["n_items"]

    def compute() -> pd.DataFrame:
        tables = [run.read_events() for run in runs]
        return really_kept(read_design([each for each in tables if check_events(each, n_items)], n_items))

    try:
        key = input_key([run.events_path for run in runs], None)
        return cached_result(
            study.derivatives / "cache", f"{runs[0].visit.stem}_kept", key, pd.DataFrame, compute
        )
    except (StateSpanError, OSError, ValueError):
        return pd.DataFrame()  # the behavioural analysis, or the visit's own, names a damaged table
