"""The equations of the Adaptive State Overlap Principle (Reser), as pure functions."""

from statespan.analysis.theory.causation import causal_inheritance, jensen_shannon, log_loss, synergy
from statespan.analysis.theory.overlap import (
    COMPONENTS,
    continuity_curve,
    core_retention,
    fit_overlap_weights,
    half_life,
    jaccard,
    shared_fraction,
    turnover,
    weighted_overlap,
)
from statespan.analysis.theory.resource import (
    ResourceFit,
    fit_resource_model,
    optimal_retention,
    retention_gradient,
    success_probability,
)

__all__ = [
    "COMPONENTS",
    "ResourceFit",
    "causal_inheritance",
    "continuity_curve",
    "core_retention",
    "fit_overlap_weights",
    "fit_resource_model",
    "half_life",
    "jaccard",
    "jensen_shannon",
    "log_loss",
    "optimal_retention",
    "retention_gradient",
    "shared_fraction",
    "success_probability",
    "synergy",
    "turnover",
    "weighted_overlap",
]
