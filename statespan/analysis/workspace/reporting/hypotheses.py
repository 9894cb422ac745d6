"""The report's part on the hypotheses."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import pandas as pd

from statespan.analysis.data import StudyData, identity
from statespan.analysis.report.parts import Finding, ReportPart, Section, Table
from statespan.analysis.workspace.gating import gate_verdicts
from statespan.analysis.workspace.hypotheses.comparisons import COMPARISONS, compare_conditions
from statespan.analysis.workspace.hypotheses.diagnosis import CONDITIONS, PATTERNS, GroupResults, diagnose
from statespan.analysis.workspace.hypotheses.evidence import group_label
from statespan.analysis.workspace.hypotheses.judging import Judgement, judge_group
from statespan.analysis.workspace.hypotheses.wording import CLAIMS, describe_inference, describe_test
from statespan.analysis.workspace.models.fits import Fits, fit_models, pooled_agents
from statespan.analysis.workspace.replays import Replay
from statespan.analysis.workspace.reporting.accounts import describe_accounts
from statespan.analysis.workspace.reporting.gate import describe_gates
from statespan.analysis.workspace.reporting.protocol import describe_comparison, describe_protocol
from statespan.analysis.workspace.samples import REFERENCES, Sample, gather_samples

ANSWERS = {True: "yes", False: "no", None: "cannot say"}


def analyse_hypotheses(data: StudyData, replay: Replay) -> ReportPart:
    """Return the verdicts on H1 to H6 for every group, with the models and figures behind them."""
    samples, warnings = gather_samples(data, replay)
    report = ReportPart(warnings=warnings)
    synthetic: dict[str, bool] = defaultdict(bool)
    for who in map(identity, data.runs):
        synthetic[str(who["group"])] |= bool(who["synthetic"])
    groups = sorted(synthetic, key=lambda group: (synthetic[group], group in REFERENCES, group))
    own = {group: [sample for sample in samples if sample.group == group] for group in groups}
    tested = {group: judge_group(own[group], synthetic[group]) for group in groups}
    judged = gate_verdicts(tested, samples, data, replay)
    for group in groups:
        report.extend(_verdicts(group, judged[group], own[group], synthetic[group]))
    report.findings.sort(key=lambda finding: finding.topic)
    report.extend(describe_gates(judged, samples))
    report.extend(_diagnoses(judged, samples, synthetic))
    report.extend(describe_accounts(samples, judged, synthetic))
    deciding = {each.verdict.protocol for judgements in judged.values() for each in judgements.values()}
    for alike, fits in _fitted(samples, data):
        headline = alike[0].protocol in deciding or alike[0].experiment in COMPARISONS
        report.extend(describe_protocol(alike, fits, headline))
    for sample in samples:
        if sample.experiment in COMPARISONS:
            report.extend(describe_comparison(sample, compare_conditions(sample)))
    return report


def _verdicts(
    group: str, judgements: Mapping[str, Judgement], own: Sequence[Sample], synthetic: bool
) -> ReportPart:
    settings = {sample.protocol: sample.settings for sample in own}
    report, further = ReportPart(), []
    for name, judgement in judgements.items():
        verdict, others = judgement.verdict, judgement.other_protocols
        further += [(name, other.protocol, other.verdict, other.reason) for other in others]
        if verdict.protocol:
            question = f"{name}. {CLAIMS[name].question}"
            differing = [f"{o.protocol} ({o.verdict})" for o in others if o.verdict != verdict.verdict]
            aside = f" This is from {verdict.protocol}; see also {', '.join(differing)}." if differing else ""
            report.findings.append(
                Finding(question, verdict.verdict, verdict.reason + aside, group_label(group, synthetic))
            )
            used = settings[verdict.protocol]
            report.methods += [describe_inference(used), f"{name}: {describe_test(name, used)}"]
    if further:
        table = pd.DataFrame(further, columns=["hypothesis", "protocol", "verdict", "reason"])
        content = [
            Table("Tests in further protocols, each without correction for the other hypotheses", table)
        ]
        report.sections.append(Section(f"Further tests, {group}", "detail", content, synthetic))
    report.results = {"hypotheses": {group: judgements}}
    return report


def _diagnoses(
    judged: Mapping[str, Mapping[str, Judgement]], samples: Sequence[Sample], synthetic: Mapping[str, bool]
) -> ReportPart:
    found = {}
    for group, judgements in judged.items():
        if own := [sample for sample in samples if sample.group == group]:
            found[group] = diagnose(
                GroupResults({name: each.verdict for name, each in judgements.items()}, own)
            )
    if not found:
        return ReportPart()
    columns = {group: group_label(group, synthetic[group]) for group in found}
    verdicts = [
        {"hypothesis": f"{name}. {claim.prediction}"}
        | {column: judged[group][name].verdict.verdict.replace("_", " ") for group, column in columns.items()}
        for name, claim in CLAIMS.items()
    ]
    content = [Table("Verdicts", pd.DataFrame(verdicts))]
    for answers, caption, checks in (
        (
            {group: own.disconfirmation for group, own in found.items()},
            "Conditions that would weaken the theory (the paper's section 7.5). Are they met?",
            CONDITIONS,
        ),
        (
            {group: own.patterns for group, own in found.items()},
            "Diagnostic patterns (the paper's Table 5). Do the data match?",
            PATTERNS,
        ),
    ):
        rows = [
            {"outcome": text} | {column: ANSWERS[answers[group][name]] for group, column in columns.items()}
            for name, (text, _) in checks.items()
        ]
        content.append(Table(caption, pd.DataFrame(rows)))
    section = Section("What this means for the theory", "headline", content, any(synthetic[g] for g in found))
    return ReportPart({"diagnosis": found}, sections=[section])


def _fitted(samples: Sequence[Sample], data: StudyData) -> list[tuple[list[Sample], dict[str, Fits]]]:
    """Return the samples of each protocol and population, people first, with each group's models."""
    alike: dict[tuple[bool, str, str], list[Sample]] = defaultdict(list)
    for sample in samples:
        if len(sample.episodes):
            alike[sample.synthetic, sample.protocol, sample.population].append(sample)
    if not alike:
        return []
    modelled = {key: [*own, *pooled_agents(own)] for key, own in sorted(alike.items())}
    fits = iter(
        list(data.workers.map(fit_models, [s for own in modelled.values() for s in own], "Fitting models"))
    )
    return [(alike[key], {sample.group: next(fits) for sample in own}) for key, own in modelled.items()]
