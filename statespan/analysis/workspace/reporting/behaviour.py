"""The report's descriptive part on the workspace task."""

from collections.abc import Mapping, Sequence

import pandas as pd

from statespan.analysis.data import StudyData
from statespan.analysis.report.parts import Chart, ReportPart, Section, Table
from statespan.analysis.workspace.behaviour import Behaviour, cell_names, describe_behaviour, total
from statespan.analysis.workspace.hypotheses.evidence import MOST_FAILURES
from statespan.analysis.workspace.reporting.behaviour_charts import (
    accuracy_chart,
    condition_chart,
    error_chart,
)
from statespan.analysis.workspace.reporting.episode import draw_episode
from statespan.analysis.workspace.reporting.panels import regime_order
from statespan.analysis.workspace.samples import CURVE_EXPERIMENTS, Sample, select_samples
from statespan.dataset.study.calls import AGENT_PREFIX
from statespan.protocols.catalogue import task_label

METHODS = (
    "In the workspace task an answer is proof-valid if it is right and cites its proof among the facts still "
    "held. Failed replies stay in every denominator; interrupted episodes are left out and counted."
)


def analyse_workspace_behaviour(data: StudyData) -> ReportPart:
    """Describe accuracy and errors in each workspace protocol. Nothing here is tested."""
    samples = [sample for sample in select_samples(data)[0] if len(sample.episodes) or len(sample.untested)]
    if not samples:
        return ReportPart()
    totals = {str(group): total(own) for group, own in data.scored("workspace").groupby("group")}
    report = ReportPart({"behaviour": {"workspace": totals}}, methods=[METHODS])
    protocols = sorted({sample.protocol for sample in samples})
    for protocol in protocols:
        own = [sample for sample in samples if sample.protocol == protocol]
        found = {sample.group: describe_behaviour(sample) for sample in own}
        results = {group: {"protocols": {protocol: each}} for group, each in found.items()}
        warnings = [  # a language model's failures are warned of in its own report part
            f"{each.totals.failure_rate:.0%} of the replies by {group} in {protocol} were not valid."
            for group, each in found.items()
            if each.totals.failure_rate > MOST_FAILURES and not group.startswith(AGENT_PREFIX)
        ]
        synthetic = any(each.totals.synthetic for each in found.values())
        section = Section(
            f"Behaviour in {protocol}", "detail", _content(data, own, found), synthetic, len(protocols) > 1
        )
        report.extend(
            ReportPart({"behaviour": {"workspace": results}}, sections=[section], warnings=warnings)
        )
    return report


def _content(
    data: StudyData, samples: Sequence[Sample], found: Mapping[str, Behaviour]
) -> list[str | Chart | Table]:
    cells, means = (
        pd.concat({group: getattr(each, name) for group, each in found.items()}, names=["group"]).reset_index(
            0
        )
        for name in ("cells", "means")
    )
    episodes, label = pd.concat(each.rows for each in found.values()), task_label(samples[0].protocol)
    notes = [
        f"These episodes of {sample.group} are in no test. {sample.left_out}"
        if sample.episodes.empty
        else f"{len(sample.untested)} episodes of {sample.group} are left out here, as they are of the tests."
        for sample in samples
        if len(sample.untested)
    ]
    table = Table("Means in each cell of the charts", means.round(2))
    return [*notes, *_charts(cells, episodes, samples[0], label), table, _example(data, episodes, label)]


def _charts(cells: pd.DataFrame, episodes: pd.DataFrame, sample: Sample, label: str) -> list[Chart]:
    intervals = f"Bars are {100 * (1 - sample.settings.alpha):g}% cluster bootstrap intervals."
    if sample.experiment not in CURVE_EXPERIMENTS:
        caption = f"Accuracy in each condition, over all queries. {intervals}"
        return [
            Chart(f"conditions-{label}", caption, *condition_chart(cells, cell_names(sample.experiment)[0]))
        ]
    caption = (
        f"Accuracy against overlap. {intervals} The number of slots partly determines where a curve peaks, "
        "so read it against the oracle and the random agent."
    )
    regimes = regime_order(episodes)
    charts = [
        Chart(f"accuracy-{label}", caption, *accuracy_chart(cells, regimes, 1 / episodes.n_options.max()))
    ]
    for number, (group, own) in enumerate(cells.groupby("group"), start=1):
        caption = (
            f"Errors of {group} against overlap. An episode can have several kinds, but one with a failed reply "
            f"counts as no error of memory. {intervals}"
        )
        charts.append(Chart(f"errors-{label}-{number}", caption, *error_chart(own, regimes)))
    return charts


def _example(data: StudyData, episodes: pd.DataFrame, label: str) -> Chart:
    """Draw the first episode at the overlap nearest one half, by a person if there is one."""
    order = episodes.assign(distance=(episodes.overlap.astype(float) - 0.5).abs())
    chosen = order.sort_values(["synthetic", "distance", "participant_id", "episode"]).iloc[0]
    run = next(
        run
        for run in data.runs
        if (f"sub-{run.visit.participant}", run.visit.protocol) == (chosen.participant_id, chosen.protocol)
        and run.provenance.run == chosen.run
        and (run.visit.session or "") == chosen.session
    )
    events = run.read_events()
    caption = (
        f"The workspace of {chosen.participant_id} ({chosen.group}) through one episode. "
        "`statespan episode` draws any other."
    )
    return Chart(f"episode-{label}", caption, *draw_episode(events[events.episode == chosen.episode]))
