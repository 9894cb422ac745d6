"""Contrasts within the binding evidence: core, context, lure, and right against wrong answers."""

from itertools import combinations

import numpy as np

from statespan.analysis.neural.contrasts import memory_controls, transition_weights
from statespan.analysis.neural.design import Design
from statespan.protocols.scene import SceneProtocol

LURE_KINDS = ("critical", "control", "neutral")
FEWEST_ANSWERS = 3  # right, and wrong
Weights = dict[str, np.ndarray]


def condition_weights(design: Design, rows: np.ndarray, protocol: SceneProtocol) -> Weights:
    """Return the weights of each contrast that the design has, and of its parts, named "contrast:part"."""
    controls = memory_controls(design, "relational", protocol.analysis)
    weights = _answers(design, rows, controls)
    if design.core.any():
        weights |= _core(design, rows, controls)
    if len(design.contexts) > 1:
        weights |= _contexts(design, rows, controls, context_pairs(protocol))
    if design.lured.any():
        weights |= _lures(design, rows, controls)
    return weights


def _core(design: Design, rows: np.ndarray, controls: list[np.ndarray]) -> Weights:
    cued = design.core[:, :, None]
    core, periphery = transition_weights(
        design, rows, [design.hidden * cued, design.hidden * (1 - cued)], controls
    )
    return {"core": core - periphery, "core:core": core, "core:periphery": periphery}


def context_pairs(protocol: SceneProtocol) -> list[tuple[str, str]]:
    """Return the contexts that differ in change rate or in probe age but not in both; failing that, all."""
    pairs = list(combinations(protocol.contexts, 2))
    matched = [(a, b) for a, b in pairs if (set(a.cells) == set(b.cells)) != (a.probe_age == b.probe_age)]
    return [(a.name, b.name) for a, b in matched or pairs]


def _contexts(
    design: Design, rows: np.ndarray, controls: list[np.ndarray], pairs: list[tuple[str, str]]
) -> Weights:
    context, embedded = design.scenes["context"].to_numpy(), design.scenes["embedded"].to_numpy()
    each = {
        name: transition_weights(design, rows, [design.hidden], controls, embedded & (context == name))[0]
        for name in design.contexts
    }
    parts = {f"context:{name}": weights for name, weights in each.items()}
    return parts | {f"context {a} {b}": each[a] - each[b] for a, b in pairs if a in each and b in each}


def _lures(design: Design, rows: np.ndarray, controls: list[np.ndarray]) -> Weights:
    kinds = design.scenes["lure_kind"].to_numpy()
    struck = {kind: _since_lure(design, kinds == kind) for kind in LURE_KINDS}
    controls = [*controls, design.hidden, *_ages(design, design.hidden)]
    keyed = [struck["critical"] + struck["control"]]
    loss = -transition_weights(design, rows, keyed, [*controls, struck["neutral"]])[0]
    each = transition_weights(design, rows, list(struck.values()), controls)
    return {"lure": loss} | {f"lure:{kind}": -weights for kind, weights in zip(LURE_KINDS, each, strict=True)}


def _since_lure(design: Design, scenes: np.ndarray) -> np.ndarray:
    """Flag the binding that a lure in one of these scenes landed on, for as long as it is retained."""
    struck = design.hidden * (design.lured * scenes[:, None])[:, :, None]
    for row in np.flatnonzero(design.follows_transition):
        struck[row] = np.maximum(struck[row], struck[row - 1] * design.hidden[row])
    return struck


def _answers(design: Design, rows: np.ndarray, controls: list[np.ndarray]) -> Weights:
    correct = design.scenes["correct"].to_numpy()
    answered = design.asked.any(axis=1) & np.isfinite(correct)
    if min((answered & (correct == value))[rows].sum() for value in (0, 1)) < FEWEST_ANSWERS:
        return {}
    asked = design.held * (design.asked * answered[:, None])[:, :, None]
    # New, recent and cued bindings are both easier and stronger, which is no trial-level link.
    overlap = design.scenes["relational_overlap"].fillna(0).to_numpy()[:, None, None]
    alike = [
        asked,
        asked * design.visible,
        asked * overlap,
        asked * design.core[:, :, None],
        *_ages(design, asked),
    ]
    controls = [*controls, design.hidden, *_ages(design, design.hidden), *alike]
    right = asked * (correct == 1)[:, None, None]
    return {"behaviour": transition_weights(design, rows, [right], controls)[0]}


def _ages(design: Design, table: np.ndarray) -> list[np.ndarray]:
    return [table * (design.age == 2), table * (design.age > 2)]
