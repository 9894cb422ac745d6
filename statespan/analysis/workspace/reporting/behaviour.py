"""The report's descriptive part on the workspace task."""

import pandas as pd

from statespan.analysis.data import StudyData
from statespan.analysis.report.parts import Chart, ReportPart, Section, Table
from statespan.analysis.workspace.accuracy import summarise_group
from statespan.analysis.workspace.hypotheses.evidence import MOST_FAILURES
from statespan.analysis.workspace.reporting.behaviour_charts import (
    accuracy_chart,
    condition_chart,
    error_chart,
)
from statespan.analysis.workspace.reporting.episode import draw_episode
from statespan.analysis.workspace.samples import CURVE_EXPERIMENTS
from statespan.analysis.workspace.variants import variants, with_variants
from statespan.dataset.study.calls import AGENT_PREFIX
from statespan.protocols.catalogue import task_label
from statespan.protocols.workspace.columns import AVERAGED, EXPERIMENT_ANSWER

PANELS_BY = {"relational-core": "matching", "ablation": "lag", "synergy": "removed"}
INTERVALS = "Bars are 95% Wilson intervals in which each seed counts once."
METHODS = (
    "In the workspace task an answer is proof-valid if it is right and cites its proof among the facts still "
    "held. Failed replies stay in every denominator; interrupted episodes are left out and counted."
)


def analyse_workspace_behaviour(data: StudyData) -> ReportPart:
    """Describe accuracy and errors in each workspace protocol. Nothing here is tested."""
    episodes = data.scored("workspace")
    if episodes.empty:
        return ReportPart()
    episodes = with_variants(episodes, variants(data.runs))
    groups = {str(group): summarise_group(own) for group, own in episodes.groupby("group")}
    report = ReportPart({"behaviour": {"workspace": groups}}, methods=[METHODS])
    report.warnings = [  # a language model's failures are warned of in its own report part
        f"{summary.failure_rate:.0%} of the replies by {group} in the workspace task were not valid."
        for group, summary in groups.items()
        if summary.failure_rate > MOST_FAILURES and not group.startswith(AGENT_PREFIX)
    ]
    several = episodes.variant.nunique() > 1
    for protocol, own in episodes.groupby("variant"):
        label = task_label(str(protocol))
        content = [*_charts(own, label), _measures(own), _example(data, own, label)]
        report.sections.append(
            Section(f"Behaviour in {protocol}", "detail", content, bool(own.synthetic.any()), several)
        )
    return report


def _charts(episodes: pd.DataFrame, label: str) -> list[Chart | Table]:
    experiment = episodes.experiment.iloc[0]
    if experiment not in CURVE_EXPERIMENTS:
        caption = f"Accuracy in each condition, over all queries. {INTERVALS}"
        return [
            Chart(
                f"conditions-{label}",
                caption,
                *condition_chart(episodes, PANELS_BY.get(experiment, "regime")),
            )
        ]
    caption = (
        f"Accuracy against overlap. {INTERVALS} The number of slots partly determines where a curve peaks, "
        "so read it against the oracle and the random agent."
    )
    charts: list[Chart | Table] = [Chart(f"accuracy-{label}", caption, *accuracy_chart(episodes))]
    for number, (group, own) in enumerate(episodes.groupby("group"), start=1):
        caption = f"Errors of {group} against overlap. An episode can have several kinds. {INTERVALS}"
        charts.append(Chart(f"errors-{label}-{number}", caption, *error_chart(own)))
    return charts


def _measures(episodes: pd.DataFrame) -> Table:
    by = ["group", "condition" if episodes.condition.notna().any() else "regime"]
    wanted = ["correct", "proof_valid", "guessed", *AVERAGED, *EXPERIMENT_ANSWER, "failed_calls"]
    measures = [
        name for name in wanted if name in episodes and name != "chosen" and episodes[name].notna().any()
    ]
    cells = episodes.astype(dict.fromkeys(measures, float)).groupby(by)
    table = cells[measures].mean().round(2).assign(episodes=cells.size()).reset_index()
    return Table("Means over episodes", table.rename(columns=lambda name: name.replace("_", " ")))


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
