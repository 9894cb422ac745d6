"""The neural part of a study's report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import pandas as pd

from statespan.analysis.exclusions.deciding import included_runs
from statespan.analysis.inference.courses import TimeCourse
from statespan.analysis.inference.references import cited_in
from statespan.analysis.inference.verdicts import Verdict
from statespan.analysis.report.parts import Finding, ReportPart
from statespan.analysis.scene.neural.methods import describe_methods, risky_settings
from statespan.analysis.scene.neural.results import People, VisitResult, by_participant
from statespan.analysis.scene.neural.sections import neural_sections
from statespan.analysis.scene.neural.summary import VerdictFigures, effects_table, summarise
from statespan.analysis.scene.neural.verdicts import reach_verdicts, reads_reinstatement, strictest
from statespan.analysis.scene.neural.visits import VisitJob, agent_memory, visit_jobs, visit_results
from statespan.dataset.study.folder import Study
from statespan.dataset.study.runs import Run
from statespan.protocols.scene.neural import NeuralSettings
from statespan.workers import Workers

# Episodes are flipped only for a course that fewer people have than this, even at the smallest level.
PEOPLE_WITH_EPISODES = 17
COHORTS = ("people", "rehearsals", "agents")  # the first that the study has gives the verdicts


def analyse_neural(study: Study, runs: Sequence[Run], workers: Workers) -> ReportPart:
    """Analyse scene-task runs that have a recording."""
    report = ReportPart()
    cohort, runs = _choose_cohort(runs, report)
    jobs, synthetic = visit_jobs(study, runs), cohort != "people"
    people, excluded = _analyse_visits(jobs, workers, report)
    settings = strictest([job.settings for job in jobs])
    verdicts = reach_verdicts(people, settings)
    claims = verdicts.by_key
    if not people:
        visit, why = next(iter(excluded.items()))
        claims = {name: verdict.adding(f"In {visit}, {why}.") for name, verdict in claims.items()}
    report.results = {
        "neural": {name: VerdictFigures.of(verdict, cohort, synthetic) for name, verdict in claims.items()},
        "neural_details": {"excluded": excluded},
    }
    report.findings += [
        Finding(verdict.question, verdict.verdict, "Synthetic data. " * synthetic + verdict.reason)
        for name, verdict in claims.items()
        if name != "behaviour"  # secondary, so it stays out of the headline
    ]
    report.warnings += _gaps(people, claims, settings)
    _describe(jobs, people, report)
    if people:
        from statespan.analysis.scene.neural import secondary

        details, effects = summarise(people, verdicts, settings), effects_table(claims)
        kept = _kept_by_agents(study, runs, workers)
        sections = neural_sections(verdicts, details, effects, kept, synthetic)
        tables = {"neural_effects": effects.assign(synthetic=int(synthetic))}
        report.extend(ReportPart({"neural_details": details}, sections=sections, tables=tables))
        further = secondary.report(people, settings, synthetic)
        report.extend(replace(further, results={"neural_details": further.results}))
    report.references += cited_in(report.methods)
    return report


def _cohort(run: Run) -> str:
    return "agents" if run.agent != "human" else "rehearsals" if run.provenance.synthetic else "people"


def _choose_cohort(runs: Sequence[Run], report: ReportPart) -> tuple[str, list[Run]]:
    present = [cohort for cohort in COHORTS if any(_cohort(run) == cohort for run in runs)]
    if len(present) > 1:
        report.warnings.append(
            f"The neural analysis is of the {present[0]} alone. Recordings of {' and '.join(present[1:])} "
            "are never pooled with theirs; to analyse those, keep them in a study of their own."
        )
    return present[0], [run for run in runs if _cohort(run) == present[0]]


def _analyse_visits(
    jobs: Sequence[VisitJob], workers: Workers, report: ReportPart
) -> tuple[People, dict[str, str]]:
    people: dict[str, list[VisitResult]] = {}
    excluded = {}
    n_with: Counter[str] = Counter()

    def slimmed(name: str, course: TimeCourse) -> TimeCourse:
        """Let go of the episodes of a course that enough people have, so that memory does not grow with them."""
        n_with[name] += participant not in people
        return course.without_episodes() if n_with[name] > PEOPLE_WITH_EPISODES else course

    for job, result in zip(jobs, workers.map(visit_results, jobs, "Analysing recordings"), strict=True):
        visit = job.runs[0].visit
        participant = f"sub-{visit.participant}"
        if isinstance(result, str):
            excluded[visit.stem] = result
            report.warnings.append(f"{visit.stem} is left out of the neural analysis: {result}.")
            continue
        report.warnings += [f"{visit.stem}: {note}." for note in result.notes]
        report.files += [job.output_stem.parent / name for name in result.files]
        result = replace(
            result.with_courses(slimmed), label=" ".join(filter(None, [visit.session, visit.protocol]))
        )
        people.setdefault(participant, []).append(result)
    return people, excluded


def _gaps(people: People, verdicts: dict[str, Verdict], settings: NeuralSettings) -> list[str]:
    """Name the people and the windows that a test had to do without."""
    tests: dict[str, list[str]] = {}
    for name, verdict in verdicts.items():
        if verdict.tested and name != "behaviour":  # that needs wrong answers, which many lack
            course = verdict.tested.course
            lacking = [person for person in people if person not in course.participants]
            if not reads_reinstatement(verdict.tested):
                lacking += [f"the {lock} window" for lock in settings.locks if lock not in course.locks]
            if lacking:
                tests.setdefault(", ".join(lacking), []).append(name)
    return [
        f"The neural tests ({', '.join(names)}) leave out {lacking}, for lack of usable epochs in a window or "
        'condition, or of a gaze calibration. If pings were not recorded, set analysis.locks = ["delay"].'
        for lacking, names in tests.items()
    ]


def _kept_by_agents(study: Study, analysed: Sequence[Run], workers: Workers) -> pd.DataFrame:
    protocols = {run.visit.protocol for run in analysed}
    runs = [
        run
        for run in included_runs(study, workers)
        if run.agent != "human" and run.visit.protocol in protocols
    ]
    agents: dict[str, list[pd.DataFrame]] = {}
    for visit, group in groupby(runs, lambda run: run.visit):
        own = list(group)
        agents.setdefault(visit.participant, []).append(agent_memory(study, own).assign(measure=own[0].agent))
    return by_participant(agents, ["test", "measure", "overlap"])


def _describe(jobs: Sequence[VisitJob], people: People, report: ReportPart) -> None:
    protocols = {job.runs[0].visit.protocol: job.protocol for job in reversed(jobs)}
    kinds = {
        tuple(visit.description.sensor_types) for own in people.values() for visit in own if visit.description
    }
    sentences = {
        name: describe_methods(protocol, set().union(*kinds)) for name, protocol in sorted(protocols.items())
    }
    for sentence in dict.fromkeys(sentence for own in sentences.values() for sentence in own):
        users = [name for name, own in sentences.items() if sentence in own]
        report.methods.append(
            sentence if len(users) == len(sentences) else f"For {', '.join(users)}: {sentence}"
        )
    report.warnings += [
        f"{name}: {risk}" for name, protocol in protocols.items() for risk in risky_settings(protocol)
    ]
    if any(job.settings != jobs[0].settings for job in jobs):
        group = strictest([job.settings for job in jobs])
        report.warnings.append(
            "The protocols' [analysis] tables differ. Each visit was analysed with its own. The group was tested at "
            f"the times that all share, with the strictest settings: a significance of {group.significance:g}, "
            f'and the correction "{group.correction}". Make the tables alike.'
        )
    if len({protocol.has_places for protocol in protocols.values()}) > 1:
        report.warnings.append(
            "Places and gratings have different relational tests, so that verdict rests on one kind of visit. "
            "Keep them in separate studies."
        )
    if len(kinds) > 1:
        listed = "; ".join("+".join(kind) for kind in sorted(kinds))
        report.warnings.append(
            f"Participants have different kinds of sensor ({listed}), pooled in units of their noise."
        )
