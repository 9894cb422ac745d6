"""The report's part on people, rule agents and networks on the same schedules."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import pandas as pd

from statespan.analysis.comparison.charts import curves_chart, errors_chart
from statespan.analysis.data import StudyData
from statespan.analysis.inference.effect_sizes import Estimate
from statespan.analysis.report.parts import Chart, ReportPart, Section, Table
from statespan.analysis.scene.neural.agent_states.group import AgentStates
from statespan.analysis.scene.side_by_side.charts import SOURCES, models_chart, retention_chart
from statespan.analysis.scene.side_by_side.lineup import line_up, stored_by_agent
from statespan.analysis.scene.side_by_side.replaying import Replays
from statespan.analysis.scene.side_by_side.summary import PlayerFigures, SideBySide, summarise
from statespan.dataset.study.journal import Header
from statespan.protocols.catalogue import task_label

METHODS = (
    "For the comparison with networks, the rule agents and one stored network of each kind played each schedule "
    "again. An agent's distances between bindings, averaged over its visits on other schedules, were a model of "
    "each recording's. The comparison is descriptive."
)


def compare_side_by_side(
    data: StudyData, agents: Mapping[str, AgentStates], replays: Callable[[Header], Replays]
) -> ReportPart:
    """Compare all players in each protocol that an agent with states has played."""
    report = ReportPart()
    for protocol in sorted({run.visit.protocol for run in data.runs if run.states_path}):
        if not (stored := stored_by_agent(agents, protocol)):
            continue
        lineup = line_up(data, protocol, stored, replays)
        report.warnings += dict.fromkeys(lineup.warnings)
        if lineup.players:
            found, method = summarise(lineup, stored), lineup.visits[0].job.settings.secondary.rsa_comparison
            sections = [_section(found, protocol, method)]
            report.extend(ReportPart({"side_by_side": {protocol: found}}, sections=sections))
            report.methods = [METHODS]
    return report


def _section(found: SideBySide, protocol: str, method: str) -> Section:
    stem, lead = f"side-by-side-{task_label(protocol)}", found.schedules_of
    answers = pd.concat(
        [each.answers.assign(who=name) for name, each in found.players.items()], ignore_index=True
    )
    synthetic = {name: int(each.synthetic) for name, each in found.players.items()}
    accuracy, errors = curves_chart(answers, protocol, "scene", lead), errors_chart(answers, "scene")
    content: list[str | Chart | Table | None] = [
        f"Everybody here played the {found.schedules} schedule(s) of the {lead}. No verdict rests on this part.",
        Table("Bindings, by player, with 95% intervals over schedules", _table(found)),
        replace(
            accuracy,
            name=f"{stem}-accuracy",
            caption=f"Accuracy on closing queries. The {lead} has 95% intervals.",
            table=accuracy.table.assign(synthetic=accuracy.table.group.map(synthetic)),
        ),
        replace(
            errors,
            name=f"{stem}-errors",
            table=errors.table.assign(synthetic=errors.table.who.map(synthetic)),
        ),
        retention_chart(found, f"{stem}-retention"),
        models_chart(found.rsa, method, f"{stem}-models") if found.rsa else None,
    ]
    title = f"Side by side in {protocol} (agents' data are synthetic)"
    return Section(title, "detail", [each for each in content if each], bool(synthetic[lead]))


def _table(found: SideBySide) -> pd.DataFrame:
    return pd.DataFrame(_row(name, each) for name, each in found.players.items())


def _row(name: str, player: PlayerFigures) -> dict[str, str]:
    half_life = player.half_life
    return {
        "player": name,
        "correct (%)": _shown(player.accuracy, 100, 0),
        "memory read from": SOURCES[player.source].lower() if half_life else "",
        "similarity: rise with overlap": _shown(player.similarity_slope, 1, 2),
        "half-life (transitions)": str(half_life or ""),
    }


def _shown(found: Estimate | None, scale: float, digits: int) -> str:
    if found is None:
        return ""
    estimate, *limits = (f"{scale * value:.{digits}f}" for value in (found.estimate, *(found.interval or ())))
    return f"{estimate} ({' to '.join(limits)})" if limits else estimate
