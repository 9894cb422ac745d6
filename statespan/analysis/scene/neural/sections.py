"""The sections of the report that show the neural results."""

import numpy as np
import pandas as pd

from statespan.analysis.inference.verdicts import GroupTest, Verdict
from statespan.analysis.report.parts import Chart, Section, Table
from statespan.analysis.scene.neural.charts import (
    TITLES,
    continuity_chart,
    course_chart,
    similarity_chart,
    ways_chart,
)
from statespan.analysis.scene.neural.maps import map_chart
from statespan.analysis.scene.neural.summary import CURVE, NeuralDetails
from statespan.analysis.scene.neural.verdicts import Verdicts, reads_reinstatement

Content = list[str | Chart | Table]
SHADING = "Bands are 95% intervals over participants; a bar marks an effect, but not its onset or end."
DOTS = "A dot is a participant, a line the mean's 95% interval, and a star marks an effect, corrected over the ways."


def neural_sections(
    verdicts: Verdicts,
    details: NeuralDetails,
    effects: pd.DataFrame,
    kept_by_agents: pd.DataFrame,
    synthetic: bool,
) -> list[Section]:
    """Return the sections that have something to show."""
    similarity: Content = (
        [similarity_chart(details.similarity, kept_by_agents)] if len(details.similarity) else []
    )
    maps = (
        map_chart(details.maps) or "There are no sensor maps, because too few channels have a known position."
    )
    each = Table(
        "Each participant's mean effect over the tested window. It is in neural_effects.tsv too.",
        effects,
        folded=True,
    )
    sections = [
        Section(
            "Neural similarity across transitions", "headline", cautioned(similarity, verdicts), synthetic
        ),
        Section("Item and binding tests", "headline", [*_memory_tests(verdicts, details), each], synthetic),
        Section("Positive control", "quality", _positive_control(details), synthetic),
        Section("Epochs", "quality", _kept_epochs(details), synthetic),
        Section(
            "Binding evidence by condition and answer",
            "detail",
            _other_contrasts(verdicts, details),
            synthetic,
        ),
        Section("Neural half-life", "detail", cautioned(half_life_content(details), verdicts), synthetic),
        Section("Sensor maps", "detail", [maps], synthetic),
        Section("Other signals and patterns", "detail", _other_choices(details), synthetic),
    ]
    return [section for section in sections if section.content]


def _lines(verdict: Verdict) -> dict[str, GroupTest]:
    lines = {"sensors": verdict.tested, "eye channels alone": verdict.gaze}
    return {label: tested for label, tested in lines.items() if tested}


def cautioned(content: Content, verdicts: Verdicts) -> Content:
    """Put a caution before descriptive figures, which gaze or the screen can shape, unless a test backs them."""
    unbacked = " or ".join(
        title.lower() for test, title in TITLES.items() if verdicts[test].verdict != "detected"
    )
    caution = (
        f"The tests did not establish memory for {unbacked}, so those curves must not be read as memory."
    )
    return [caution, *content] if unbacked and content else content


def _memory_tests(verdicts: Verdicts, details: NeuralDetails) -> Content:
    content: Content = []
    if reads_reinstatement(verdicts["relational"].tested):
        caption = (
            "The reinstatement test, on which the relational verdict rests: evidence for a retained carrier's own "
            f"place at its flash. It shows cued retrieval of a binding. {DOTS} The time courses are descriptive, "
            "and use the patterns of shown places."
        )
        over_time = details.places.over_time if details.places else {}
        content.append(
            ways_chart(
                "neural-reinstatement", caption, "Reinstatement", _lines(verdicts["relational"]), over_time
            )
        )
    rows = {
        f"{title}: retained − dropped": _lines(verdicts[test])
        for test, title in TITLES.items()
        if verdicts[test].tested and not reads_reinstatement(verdicts[test].tested)
    }
    what = (
        "The item test, on which the item verdict rests: kept against dropped places, with no cue."
        if content
        else "The item and binding tests, on which the verdicts rest."
    )
    return content + ([course_chart("neural-tests", f"{what} {SHADING}", rows)] if rows else [])


def _other_contrasts(verdicts: Verdicts, details: NeuralDetails) -> Content:
    """Show the contrasts of core, context, lure and behaviour, with the parts that each is made of."""
    content: Content = []
    for name, verdict in verdicts.claims.items():
        if name not in TITLES and verdict.tested:
            caption = (
                "Secondary, and not corrected for the other tests. " * (name == "behaviour")
                + f"{verdict.question} {verdict.reason}"
            )
            stem, title = (
                f"neural-{name.replace(' ', '-')}",
                " − ".join(name.split()[1:]) or name.capitalize(),
            )
            if reads_reinstatement(verdict.tested):
                content.append(ways_chart(stem, f"{caption} {DOTS}", title, _lines(verdict), {}))
            else:
                content.append(course_chart(stem, f"{caption} {SHADING}", {title: _lines(verdict)}))
    rows = [
        [contrast, part, mean.estimate, *(mean.interval or [np.nan] * 2)]
        for contrast, parts in (details.conditions or {}).items()
        for part, mean in parts.items()
    ]
    if rows:
        caption = (
            "Binding evidence by condition, over the whole window, with 95% intervals: retained minus "
            "dropped or, with places, reinstatement. For lures it is the evidence lost."
        )
        content.append(
            Table(caption, pd.DataFrame(rows, columns=["contrast", "condition", "mean", "low", "high"]))
        )
    return content


def _positive_control(details: NeuralDetails) -> Content:
    content: Content = []
    if control := details.positive_control:
        caption = (
            f"Positive control: what was on screen decodes across runs. The gate rests on the keys. {SHADING}"
        )
        content.append(
            course_chart(
                "neural-control", caption, {title: {"sensors": each} for title, each in control.tests.items()}
            )
        )
    if places := details.places:
        caption = (
            "Each visit's gaze calibration, the degrees by which the eyes lean towards a recalled place, the retained "
            "flashes kept, and the single-trial d′ between opposite places on screen."
        )
        content.append(Table(caption, places.by_participant))
    return content


def _other_choices(details: NeuralDetails) -> Content:
    rows: dict[str, dict[str, GroupTest]] = {}
    for each in details.other_choices:
        rows.setdefault(TITLES[each.test], {})[f"{each.signal}, {each.patterns}"] = each.tested
    if not rows:
        return []
    caption = (
        "The tests of the delay and the ping with every signal and source of patterns. These are secondary: "
        "corrected over time but not for their number, and with no gaze control."
    )
    table = pd.DataFrame(map(vars, details.other_choices)).drop(columns="tested")
    return [course_chart("neural-choices", caption, rows), Table("Their mean effects and p-values.", table)]


def half_life_content(details: NeuralDetails) -> Content:
    """Return the continuity curves, and their half-lives for the group and for each participant."""
    if details.continuity.empty:
        return []
    groups = pd.DataFrame(
        [
            [
                each.test,
                each.condition,
                each.curve,
                each.found.status_text,
                each.found.transitions,
                each.seconds,
                each.includes_passive_trace,
                each.found.interval_text,
            ]
            for each in details.half_life
        ],
        columns=[*CURVE, "status", "transitions", "seconds", "includes_passive_trace", "95% interval"],
    )
    by_person = [
        {"participant_id": name}
        | {
            curve: _person_cell(value, details.reliable_decay_by_participant[name][curve])
            for curve, value in own.items()
        }
        for name, own in details.half_life_by_participant.items()
    ]
    return [
        continuity_chart(details.continuity),
        Table("Half-lives of the mean curves. Only “memory” is free of the passive trace.", groups),
        Table(
            "Half-life in transitions, by participant. In brackets, that person's fall may be noise. "
            "0 means that nothing is left after one transition.",
            pd.DataFrame(by_person),
        ),
    ]


def _person_cell(half_life: float | str, reliable: bool) -> str:
    return (
        half_life if isinstance(half_life, str) else f"{half_life:.2f}" if reliable else f"({half_life:.2f})"
    )


def _kept_epochs(details: NeuralDetails) -> Content:
    if details.kept_epochs.empty:
        return []
    cells = details.kept_epochs.drop(columns="participant_id").groupby(["item_overlap", "relational_overlap"])
    by_cell = cells.sum().assign(fewest_delays_in_a_visit=cells["delays_kept"].min()).reset_index()
    return [
        Table("What was analysed.", details.visits),
        Table("Epochs kept in each overlap cell, over all participants.", by_cell),
    ]
