"""Analysing a visit from its BIDS files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import mne

from statespan.analysis.quality.measuring import measure_recordings
from statespan.analysis.scene.neural import secondary
from statespan.analysis.scene.neural.cleaned_visit import clean_visit
from statespan.analysis.scene.neural.effects import (
    VisitEvidence,
    describe,
    other_choices,
    primary_results,
    sensor_maps,
)
from statespan.analysis.scene.neural.results import VisitResult
from statespan.analysis.scene.neural.saving import save_epochs
from statespan.analysis.scene.neural.trials_checked import check_evidence
from statespan.analysis.signals.stored import open_runs
from statespan.dataset.study.folder import Study
from statespan.dataset.study.runs import Run
from statespan.protocols.scene.schema import SceneProtocol


def analyse_files(runs: Sequence[Run], protocol: SceneProtocol, stem: Path, study: Study) -> VisitResult:
    """Return all results of a visit. The files that it writes start with `stem`.

    The quality check is left in the study's cache, since it needs the same cleaning.
    """
    synthetic = runs[0].provenance.synthetic
    with mne.use_log_level("error"):
        opened = open_runs(runs)
        visit = clean_visit(opened.recorded, protocol, opened.unreadable)
        evidence = VisitEvidence.of(visit, over_time=True)
        result = replace(
            primary_results(evidence),
            description=describe(evidence),
            choices=other_choices(evidence),
            maps=sensor_maps(visit),
        )
        measure_recordings(study, runs, opened, lambda: check_evidence(evidence, result.visible))
        if visit.settings.save_epochs:
            save_epochs(visit, stem, synthetic)
        try:
            result = replace(result, secondary=secondary.analyse_visit(evidence, stem, synthetic))
        except (ValueError, ArithmeticError, LookupError) as error:  # no verdict rests on them
            visit.notes.append(f"the secondary analyses failed with {type(error).__name__}: {error}")
    return replace(result, notes=visit.notes)
