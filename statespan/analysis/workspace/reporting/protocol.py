"""The report's sections on one protocol: its figure, its comparisons and its models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from statespan.analysis.inference.verdicts import format_p
from statespan.analysis.report.parts import Chart, Finding, ReportPart, Section, Table
from statespan.analysis.workspace.accuracy import conditions_by_group, curves_by_group
from statespan.analysis.workspace.hypotheses.comparisons import COMPARISONS, ConditionComparison
from statespan.analysis.workspace.hypotheses.evidence import group_label
from statespan.analysis.workspace.hypotheses.wording import describe_models
from statespan.analysis.workspace.models.fits import Fits, NotFitted
from statespan.analysis.workspace.reporting.ceiling_chart import ceiling_chart
from statespan.analysis.workspace.reporting.charts import condition_chart, curve_chart, resource_chart
from statespan.analysis.workspace.samples import CURVE_EXPERIMENTS, Sample
from statespan.protocols.catalogue import task_label

CAPTIONS = {
    "mixed_model": "Hierarchical logistic model (equation 15), in logits. s(x) is overlap x against the middle level; "
    "horizon and volatility run from −.5 to .5 over their range",
    "random_effects": "Standard deviations of its random effects, in logits",
    "model_optima": "Overlap at which it predicts most success, within the overlaps that it was fitted to",
    "quadratic": "Quadratic check, in logits, with cluster-robust intervals",
    "shapes": "Loss on held-out seeds (nats an episode), and each model's gain over the one before",
    "mediation": "Exploratory mediation: change in accuracy off the oracle's plateau, and its part through a mediator",
    "resource_model": "Resource model (equation 8): fitted r, n and λ, the observed centroid, the fitted optimum, and "
    "the optimum that equation 7 gives from the task's own r and n",
    "resource_failures": "Where the resource model fails: cells whose interval excludes its prediction",
    "overlap_weights": "Weights of equation 3 by predictive value. One that never varies, as self, gets none",
    "continuity": "Share of slots still held after each lag, and the half-life in transitions (– if never halved)",
}
COMPARISON_METHODS = (
    "In the exploratory experiments each condition is compared with the bounded workspace on the accuracy of the "
    "answers, paired by seed and regime, and corrected within each measure. Where the workspace was played at "
    "several overlaps, each seed is taken at the overlap that did best on the regime's other seeds."
)


def describe_protocol(samples: Sequence[Sample], fits: Mapping[str, Fits], headline: bool) -> ReportPart:
    """Return the figure and the model tables of one population's samples of one protocol."""
    first, report, results = samples[0], ReportPart(), dict(fits)
    title, stem = f"{first.protocol}, {first.population}", f"{task_label(first.protocol)}-{first.population}"
    detail: list[str | Chart | Table] = []
    if first.experiment in CURVE_EXPERIMENTS:
        cells, optima = curves_by_group(samples)
        chart = curve_chart(cells, optima, samples, f"optimum-{stem}")
        detail.append(
            Table("Peak accuracy, and the plateau's centroid and edges (– at floor)", _plateaus(optima))
        )
        results |= {s.group: replace(fits[s.group], optima=optima[optima.group == s.group]) for s in samples}
    else:
        chart = condition_chart(conditions_by_group(samples), samples, f"conditions-{stem}")
    if first.experiment == "adaptive":
        detail.append(replace(chart, caption=f"Over all regimes. {chart.caption}"))
        chart = ceiling_chart(samples, f"ceiling-{stem}")
    if headline:
        report.sections.append(Section(f"Accuracy in {title}", "headline", [chart], first.synthetic))
    else:
        detail.insert(0, chart)
    detail += _model_tables(fits)
    if predicted := _tables_of(fits, "resource_cells"):
        episodes = pd.concat(sample.episodes for sample in samples)
        detail.append(resource_chart(predicted, episodes, f"resource-model-{stem}"))
    if detail:
        report.sections.append(Section(f"Models of {title}", "detail", detail, first.synthetic, folded=True))
    if _tables_of(fits, "mixed_model"):
        report.methods.append(describe_models(first.settings))
    report.results = {"statistics": {group: {first.protocol: own} for group, own in results.items()}}
    return report


def _tables_of(fits: Mapping[str, Fits], model: str) -> dict[str, pd.DataFrame]:
    tables = {group: getattr(own, model) for group, own in fits.items()}
    return {group: table for group, table in tables.items() if isinstance(table, pd.DataFrame) and len(table)}


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    if "p" in table:
        table = table.assign(p=table.p.map(lambda p: format_p(p)[2:].removeprefix("= "), na_action="ignore"))
    return table.round(4)


def _plateaus(optima: pd.DataFrame) -> pd.DataFrame:
    def with_interval(row: pd.Series, name: str) -> str | None:
        known = pd.notna(row[name])
        return f"{row[name]:.2f} [{row[f'{name}_low']:.2f}, {row[f'{name}_high']:.2f}]" if known else None

    places = {name: optima.apply(with_interval, axis=1, name=name) for name in ("centroid", "first", "last")}
    return optima[["group", "regime", "peak"]].assign(**{name: list(text) for name, text in places.items()})


def _model_tables(fits: Mapping[str, Fits]) -> list[Table]:
    content = [
        Table(caption, pd.concat(tables, names=["group"]).reset_index(0).pipe(_readable))
        for model, caption in CAPTIONS.items()
        if (tables := _tables_of(fits, model))
    ]
    if remarks := [(group, remark) for group, own in fits.items() for remark in _remarks(own)]:
        caption = "Notes on these models, and those that could not be fitted"
        content.append(Table(caption, pd.DataFrame(remarks, columns=["group", "note"])))
    return content


def _remarks(fits: Fits) -> list[str]:
    unfitted = {model: fit for model, fit in vars(fits).items() if isinstance(fit, NotFitted)}
    reasons = [
        f"{model.replace('_', ' ').capitalize()}: inconclusive. {fit.reason}"
        for model, fit in unfitted.items()
    ]
    return [*reasons, *fits.notes]


def describe_comparison(sample: Sample, comparison: ConditionComparison) -> ReportPart:
    """Return the finding and the table of an exploratory experiment."""
    group = f"{group_label(sample.group, sample.synthetic)}, in {sample.protocol}"
    report = ReportPart(
        results={"comparisons": {sample.group: {sample.protocol: comparison}}},
        findings=[
            Finding(COMPARISONS[sample.experiment].question, comparison.verdict, comparison.reason, group)
        ],
        methods=[COMPARISON_METHODS],
    )
    if len(comparison.contrasts):
        table = Table(
            "Each condition less the workspace condition, with corrected p", _readable(comparison.contrasts)
        )
        title = f"Comparisons in {sample.protocol}, {sample.group}"
        report.sections.append(Section(title, "detail", [table], sample.synthetic))
    return report
