"""The group's RSA: the binding model's advantage, and each model's fit beside the noise ceiling."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.spatial.distance import squareform

from statespan.analysis.inference.effect_sizes import Estimate
from statespan.analysis.inference.verdicts import GroupFigures, GroupTest
from statespan.analysis.report.parts import Chart, ReportPart, Section
from statespan.analysis.report.results import INLINE, UNWRITTEN
from statespan.analysis.report.style import COLOURS, new_figure
from statespan.analysis.scene.neural import charts
from statespan.analysis.scene.neural.results import Geometry, by_participant
from statespan.analysis.scene.neural.secondary.group import describe_p, group_tests
from statespan.analysis.scene.neural.secondary.rsa_models import FACTORS
from statespan.protocols.scene.neural import NeuralSettings

TITLES = {"seen": "Seen bindings", "held": "Held, hidden bindings"}
MODEL_ORDER = [*FACTORS, "pixel", "ring", "gaze", "agent state"]
FEWEST_FOR_CEILING = 3


@dataclass(frozen=True)
class Advantage:
    """The test of the binding model beyond carriers and keys that add."""

    figures: GroupFigures = field(metadata=INLINE)
    significant: bool


@dataclass(frozen=True)
class GroupGeometry:
    """The group's RSA of seen or of held bindings."""

    binding_advantage: Advantage
    factors: dict[str, GroupFigures]
    fits: dict[str, Estimate]
    noise_ceiling: list[float] | None
    courses: dict[str, GroupTest] = field(metadata=UNWRITTEN)
    distances: np.ndarray = field(metadata=UNWRITTEN)
    fits_by_participant: pd.DataFrame = field(metadata=UNWRITTEN)


def summarise(
    people: Mapping[str, Sequence[dict[str, Geometry]]], settings: NeuralSettings
) -> dict[str, GroupGeometry]:
    """Test the factors, and pool the distances and the models' fits."""
    found = {}
    for kind in TITLES:
        group = {name: [each[kind] for each in own if kind in each] for name, own in people.items()}
        if not any(group.values()):
            continue
        courses = group_tests({name: [each.factors for each in own] for name, own in group.items()}, settings)
        matrices = mean_matrices(group)
        fits = by_participant({name: [each.fits for each in own] for name, own in group.items()}, ["model"])
        found[kind] = GroupGeometry(
            Advantage(courses["binding"].summary(), courses["binding"].fired),
            {factor: courses[factor].summary() for factor in FACTORS[:2]},
            {model: Estimate.of(own.to_numpy()) for model, own in fits.groupby("model")["value"]},
            noise_ceiling(matrices, settings.secondary.rsa_comparison),
            courses,
            matrices.mean(axis=0),
            fits,
        )
    return found


def render(results: Mapping[str, GroupGeometry], settings: NeuralSettings, synthetic: bool) -> ReportPart:
    """Draw the factors over time, the distances and the models' fits."""
    content: list[str | Chart] = []
    for kind, each in results.items():
        content += [
            _sentence(TITLES[kind], each.courses["binding"], settings),
            _course_chart(kind, each.courses),
            fit_chart(
                kind,
                each.distances,
                each.fits_by_participant,
                each.noise_ceiling,
                settings.secondary.rsa_comparison,
            ),
        ]
    method = (
        "Crossnobis distances between all bindings were computed across runs, and split into the variance "
        "of carriers, of keys and of their interaction. Models were compared with rsatoolbox "
        f"({settings.secondary.rsa_comparison})."
    )
    section = Section("Representational similarity", "detail", content, synthetic)
    return ReportPart({"rsa": results}, sections=[section], methods=[method])


def mean_matrices(people: Mapping[str, Sequence[Geometry]]) -> np.ndarray:
    """Return (people, pairs) for those who played with the commonest number of items."""
    counts = Counter(len(each.distances) for own in people.values() for each in own)
    size = max(sorted(counts), key=counts.__getitem__)
    alike = ([each.distances for each in own if len(each.distances) == size] for own in people.values())
    return np.array([np.mean(own, axis=0) for own in alike if own])


def noise_ceiling(matrices: np.ndarray, method: str) -> list[float] | None:
    """Return the bounds on any model's fit to (people, pairs), if the people are enough."""
    if len(matrices) < FEWEST_FOR_CEILING:
        return None
    from rsatoolbox.inference import boot_noise_ceiling
    from rsatoolbox.rdm import RDMs

    return [float(bound) for bound in boot_noise_ceiling(RDMs(matrices), method)]


def _sentence(title: str, advantage: GroupTest, settings: NeuralSettings) -> str:
    if np.isnan(advantage.p):
        return f"{title}: the binding model's advantage was {describe_p(advantage.p, settings)}."
    finding = "explains distances" if advantage.fired else "was not found to explain any distance"
    return (
        f"{title}: the binding model {finding} beyond carriers and keys that add "
        f"({describe_p(advantage.p, settings)}, corrected over time). This test is secondary, and has no gaze gate."
    )


def _course_chart(kind: str, courses: dict[str, GroupTest]) -> Chart:
    caption = (
        "Variance between carriers, between keys, and between bindings beyond both, from cross-run "
        "distances, with 95% intervals over participants. Bars mark what is above zero, corrected over time."
    )
    if kind == "held":
        caption += " Keys and bindings are retained minus dropped. Carriers are on screen in every scene."
    chart = charts.course_chart(f"rsa-{kind}-over-time", caption, {TITLES[kind]: courses})
    chart.figure.axes[0].set_ylabel("variance (whitened)")
    return chart


def fit_chart(
    kind: str, matrix: np.ndarray, fits: pd.DataFrame, ceiling: list[float] | None, method: str
) -> Chart:
    """Draw the (pairs,) mean distances, and beside them each model's fit and the noise ceiling."""
    figure, (left, right) = new_figure(1, 2)
    square = squareform(matrix, checks=False)
    np.fill_diagonal(square, np.nan)
    n_items = math.isqrt(len(square))
    figure.colorbar(left.imshow(square), label="crossnobis distance")
    ticks = n_items * (np.arange(n_items) + 0.5) - 0.5, range(n_items)
    left.set_xticks(*ticks)
    left.set_yticks(*ticks)
    left.set(title=TITLES[kind], xlabel="carrier, and key within it")
    table = draw_fits(right, fits, ceiling, method)
    caption = (
        "Distances averaged over time and participants, and each model's fit with its 95% interval. Grey is "
        "the noise ceiling: the fit of the group's own mean. The gaze model is the same distances in a "
        "person's eye channels, and the agent's those in what it really held. These two are compared "
        "across halves of the runs, so their fits run lower."
    )
    return Chart(f"rsa-{kind}-models", caption, figure, table)


def draw_fits(panel: Axes, fits: pd.DataFrame, ceiling: list[float] | None, method: str) -> pd.DataFrame:
    """Draw each model's mean fit over the noise ceiling, and return the numbers."""
    order = {name: place for place, name in enumerate(MODEL_ORDER)}
    table = charts.mean_table(fits, ["model"]).sort_values("model", key=lambda names: names.map(order))
    panel.barh(table["model"], table["mean"], xerr=np.nan_to_num(table["high"] - table["mean"]))
    if ceiling:
        panel.axvspan(*ceiling, color=COLOURS[-1], alpha=0.3, linewidth=0, zorder=0)
        table = table.assign(ceiling_low=ceiling[0], ceiling_high=ceiling[1])
    panel.axvline(0, color="black", linewidth=0.6)
    panel.invert_yaxis()
    panel.set(title="Models", xlabel=f"fit ({method})")
    return table
