"""A row for each trial and lesion: the change in the next state and in the answer, and the estimator's evidence."""

import numpy as np
import pandas as pd

from statespan.analysis.scene.neural.agent_states.participant import flash_evidence
from statespan.analysis.scene.neural.reinstatement import SOURCES
from statespan.analysis.theory.causation import causal_inheritance
from statespan.dataset.study.lesions import LESIONS, LesionedVisit
from statespan.protocols.scene.schema import SceneProtocol

# The reinstatement test estimates the mean, but tests each source of patterns apart, and they can disagree.
EVIDENCE = ["evidence", *(f"evidence_{source}" for source in SOURCES)]


def lesion_trials(visit: LesionedVisit, protocol: SceneProtocol) -> pd.DataFrame:
    """Return the visit's table. The evidence is NaN where the protocol allows no reinstatement test."""
    trials = np.arange(len(visit.order))
    own_rows = visit.flash_rows[trials, visit.order]
    about = visit.events.iloc[own_rows][["run", "episode", "scene", "carrier", "key"]].astype(int)
    keys = visit.events["key"].to_numpy()[visit.flash_rows].astype(int)
    tables = []
    for index, lesion in enumerate(LESIONS):
        intact, answers = visit.answers[:, 0], visit.answers[:, index]
        right = answers.argmax(axis=-1) == keys
        correct = right[trials, visit.order]
        moved = np.linalg.norm(visit.next_states[:, index] - visit.next_states[:, 0], axis=-1)
        tables.append(
            about.assign(
                lesion=lesion,
                size=visit.sizes * (lesion != "intact"),
                state_distance=moved,
                inheritance=[causal_inheritance(*pair) for pair in zip(intact, answers, strict=True)],
                probability=answers[trials, visit.order, about["key"]],
                correct=correct.astype(int),
                others_correct=(right.sum(axis=1) - correct) / (keys.shape[1] - 1),
            )
        )
    table = pd.concat(tables, ignore_index=True)
    evidence = _evidence(visit, protocol, own_rows).reshape(-1, len(SOURCES))
    table[EVIDENCE] = np.column_stack([evidence.mean(axis=1), evidence])
    return table


def _evidence(visit: LesionedVisit, protocol: SceneProtocol, own_rows: np.ndarray) -> np.ndarray:
    """Return (lesions, trials, sources), read with the patterns of the other runs' intact states.

    The estimator compares the flashes of a scene, so a copy of the visit holds at most one lesion a scene.
    """
    evidence = np.full((len(LESIONS), len(own_rows), len(SOURCES)), np.nan)
    if not protocol.has_places or visit.events["run"].iloc[own_rows].nunique() < 2:
        return evidence
    copies = [(lesion, visit.order == order) for lesion in range(len(LESIONS)) for order in set(visit.order)]
    altered = [visit.states.copy() for _ in copies]
    for states, (lesion, trials) in zip(altered, copies, strict=True):
        states[visit.flash_rows[trials]] = visit.flash_states[trials, lesion]
    _, *tables = flash_evidence(visit.events, visit.states, protocol, altered)
    for table, (lesion, trials) in zip(tables, copies, strict=True):
        evidence[lesion, trials] = table.set_index("row")[list(SOURCES)].reindex(own_rows[trials])
    return evidence
