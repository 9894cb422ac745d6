"""The sections of the report that show one agent's states."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from statespan.analysis.inference.verdicts import GroupTest
from statespan.analysis.report.parts import Chart, Section, Table
from statespan.analysis.scene.neural.agent_states.group import AgentStates
from statespan.analysis.scene.neural.charts import TITLES, course_chart, similarity_chart, ways_chart
from statespan.analysis.scene.neural.secondary.rsa_report import TITLES as RSA_TITLES
from statespan.analysis.scene.neural.secondary.rsa_report import GroupGeometry, fit_chart
from statespan.analysis.scene.neural.sections import Content, cautioned, half_life_content
from statespan.analysis.scene.neural.summary import effects_table
from statespan.analysis.scene.neural.verdicts import reads_reinstatement

BY_LAYER = "Bands are 95% intervals over participants, and a bar marks an effect, corrected over layers."
BY_PARTICIPANT = "A dot is a participant, a line the mean's 95% interval, and a star marks an effect."
SCOPE = (
    "The agent's state vector takes the place of the sensors. Participants differ in their schedule and in "
    "the agent's seed. Where they are copies of one model, the tests speak of that model alone, and dz says how "
    "steady it is over schedules."
)


def agent_sections(
    found: AgentStates, geometry: Mapping[str, GroupGeometry], kept: pd.DataFrame, name: str
) -> list[Section]:
    """Return the agent's sections, whose figures' files start with `name`. `kept` is what it really held."""
    if (details := found.details) is None:
        return []
    verdicts, layered = found.verdicts, found.analysed[0][1].result.n_layers > 1
    tests: Content = [SCOPE]
    if (relational := verdicts["relational"].tested) and reads_reinstatement(relational):
        caption = "The reinstatement test: evidence for a retained carrier's own place at its flash."
        tests.append(_test_chart("reinstatement", caption, "Reinstatement", relational, layered))
    for test, title in TITLES.items():
        if (tested := verdicts[test].tested) and not reads_reinstatement(tested):
            caption = (
                f"The {'item' if test == 'item' else 'binding'} test: retained against dropped, with no cue."
            )
            tests.append(_test_chart(test, caption, f"{title}: retained − dropped", tested, layered))
    further: Content = [
        f"{verdict.question} {verdict.verdict.replace('_', ' ').capitalize()}. {verdict.reason}"
        for claim, verdict in verdicts.claims.items()
        if claim not in TITLES
    ]
    if verdicts.control:
        caption = "Positive control: what was on screen decodes across runs."
        further.append(_test_chart("control", caption, "Visible keys", verdicts.control, layered))
    curves: Content = [similarity_chart(details.similarity, kept)] if len(details.similarity) else []
    further += cautioned(curves + half_life_content(details), verdicts)
    for kind, each in geometry.items():
        further += _geometry_charts(kind, each, found.settings.secondary.rsa_comparison, layered)
    effects = effects_table(verdicts.claims).drop(columns="gaze_effect")
    further.append(
        Table("Each participant's effect, as the mean over layers and panels.", effects, folded=True)
    )
    return [
        Section(f"States of {found.agent}", "headline", _named(tests, name), synthetic=True),
        Section(f"States of {found.agent}, in detail", "detail", _named(further, name), synthetic=True),
    ]


def _test_chart(name: str, caption: str, title: str, tested: GroupTest, layered: bool) -> Chart:
    if layered:
        return course_chart(name, f"{caption} {BY_LAYER}", {title: {"state": tested}}, by_layer=True)
    chart = ways_chart(name, f"{caption} {BY_PARTICIPANT}", title, {"state": tested}, {})
    return replace(chart, table=chart.table.rename(columns={"time": "layer"}))


def _geometry_charts(kind: str, found: GroupGeometry, method: str, layered: bool) -> Content:
    caption = (
        "Cross-run distances between bindings in standardised units, averaged over layers and participants, and "
        "each model's fit with its 95% interval. Grey is the noise ceiling: the fit of the group's own mean."
    )
    fits = fit_chart(kind, found.distances, found.fits_by_participant, found.noise_ceiling, method)
    content: Content = [replace(fits, caption=caption)]
    if layered:
        caption = f"Variance between carriers, between keys, and between bindings beyond both. {BY_LAYER}"
        content.append(chart := course_chart(f"rsa-{kind}", caption, {RSA_TITLES[kind]: found.courses}, True))
        chart.figure.axes[0].set_ylabel("variance (standardised)")
    return content


def _named(content: Content, name: str) -> Content:
    return [
        replace(part, name=f"{name}-{part.name.removeprefix('neural-')}") if isinstance(part, Chart) else part
        for part in content
    ]
