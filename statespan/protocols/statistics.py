"""Settings of the behavioural statistics: a workspace protocol's [analysis] table."""

from typing import Literal

from pydantic import Field

from statespan.protocols.base import Settings, Share


class StatisticsSettings(Settings):
    outcome: Literal["proof_valid", "correct"] = "proof_valid"
    """What counts as success: an answer with a valid cited proof, or any right answer."""
    alpha: float = Field(0.05, ge=0.001, le=0.2)
    """Two-sided level of every test. Intervals cover 1 − alpha."""
    correction: Literal["holm", "bonferroni", "none"] = "holm"
    """Correction over the hypotheses tested in one group, and within each table of comparisons."""
    smallest_effect: float = Field(0.05, gt=0, le=0.5)
    """The least difference in accuracy that matters. An interval wholly below it contradicts H3, H4 or H5."""
    smallest_shift: float = Field(0.05, gt=0, le=0.5)
    """The same for a shift of the optimum, in units of overlap (H1, H2)."""
    smallest_synergy: float = Field(0.05, gt=0, le=1)
    """The same for the gain in held-out loss, in nats a choice (H6)."""
    plateau: float = Field(0.8, ge=0.5, lt=1)
    """Overlaps that reach this share of the peak accuracy form the plateau."""
    floor: float = Field(0.1, ge=0, le=0.4)
    """Conditions that are all within this of 0, or all within half of it of 1, decide nothing."""
    min_completed: Share = 0.5
    """A visit with a smaller share of its episodes played is left out of the tests."""
    spline_df: int = Field(4, ge=2, le=10)
    """Most degrees of freedom of the overlap spline in the hierarchical model."""
    random_slopes: bool = True
    """Give that model random slopes where the data allow. Without them its intervals can be too narrow."""
    folds: int = Field(5, ge=2, le=20)
    """Folds of seeds for held-out comparisons."""
    resamples: int = Field(2000, ge=200, le=20_000)
    """Bootstrap samples, and permutations where an exact test would take more."""
    seed: int = Field(0, ge=0)
    """Seed of the resampling."""
