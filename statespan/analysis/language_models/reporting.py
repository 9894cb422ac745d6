"""The report's part on language models."""

import json
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from statespan.analysis.data import StudyData
from statespan.analysis.language_models.audit import StudyAudit, audit_study
from statespan.analysis.language_models.slips import error_sources
from statespan.analysis.language_models.usage import ModelUsage, call_table, call_totals, served_names
from statespan.analysis.report.parts import Finding, ReportPart, Section, Table
from statespan.analysis.report.results import json_object
from statespan.analysis.task import analysable
from statespan.dataset.study.calls import AGENT_PREFIX, LOCAL, MODEL_CHANGED, SERVED
from statespan.dataset.study.journal import Header
from statespan.protocols.llm import LanguageModel

EXAMPLES, MOST_PROBLEMS = 2, 50
OF_A_LOCAL_MODEL = (
    "a local model can be held to the format even where it has understood nothing, and the scores of a small one "
    "are no finding. Its states are those of reading a prompt that holds its own notes, so an effect in them does "
    "not show a memory inside the network."
)


def analyse_language_models(data: StudyData) -> ReportPart:
    """Report the language models' calls and failures, and the leakage audit of their prompts."""
    headers = {run.visit: run.provenance.header for run in data.runs if run.agent.startswith(AGENT_PREFIX)}
    if not headers:
        return ReportPart()
    logged = call_table(data.study, headers)
    calls = logged[logged.failure != MODEL_CHANGED]
    audit = audit_study(data.study)
    audited = {visit.visit for visit in audit.visits}
    unaudited = [visit.stem for visit in headers if visit not in audited]
    finding = _finding(audit, unaudited)
    models = {
        str(agent): ModelUsage(call_totals(own), *served_names(own), error_sources(data.episodes, own))
        for agent, own in calls.groupby("agent")
    }
    summary = replace(audit.summary(), passed=finding.verdict == "passed")
    warnings = [*_identity_warnings(logged), *_mixed_settings(list(headers.values())), *_old_prompts(calls)]
    warnings += [
        f"{usage.totals.failure_rate:.1%} of the replies of {agent} failed. They stay in every denominator."
        for agent, usage in models.items()
        if usage.totals.failed
    ]
    warnings += [
        f"{name} is of a visit that `statespan simulate` has yet to finish." for name in audit.unfinished
    ]
    warnings += [f"{agent}: {OF_A_LOCAL_MODEL}" for agent in models if agent.startswith(LOCAL)]
    if not summary.passed:
        warnings.insert(0, f"Do not rely on the language models' scores. Leakage audit: {finding.reason}")
    content = [*_content(calls, audit, finding), *_errors(models)]
    return ReportPart(
        results={"language_models": {"agents": models, "audit": summary}},
        findings=[finding],
        sections=[Section("Language models", "quality", content, synthetic=True)],
        methods=list(dict.fromkeys(map(_method, headers.values()))),
        warnings=warnings,
    )


def _identity_warnings(logged: pd.DataFrame) -> list[str]:
    warnings = []
    for agent, own in logged.groupby("agent"):
        used = own[own.failure != MODEL_CHANGED]
        ids, fingerprints = served_names(used)
        if len(ids) != 1:
            warnings.append(
                f"The replies of {agent} name {len(ids)} models, so they may not be of one model."
            )
        if len(fingerprints) > 1:
            warnings.append(
                f"The server of {agent} gave {len(fingerprints)} fingerprints: its software changed."
            )
        if len(used) < len(own):
            warnings.append(
                f"{agent} was stopped by a change of model. The other model's replies are not used."
            )
    return warnings


def _old_prompts(calls: pd.DataFrame) -> list[str]:
    return [
        f"{agent} played {protocol} with the prompts of StateSpan 0.1.0, which leave some rules of the task unsaid."
        for (agent, protocol), _ in calls[calls.edition == 1].groupby(["agent", "protocol"])
    ]


def _errors(models: dict[str, ModelUsage]) -> list[Table]:
    rows = [
        {"agent": agent, "protocol": protocol}
        | json_object(sources)
        | {"errors_without_slip": ", ".join(f"{n} {kind}" for kind, n in sources.errors_without_slip.items())}
        for agent, usage in models.items()
        for protocol, sources in usage.errors.items()
    ]
    caption = (
        "Format slips apart from memory errors. A slip is a failed reply anywhere in the episode, after which a loss "
        "says nothing of memory. Episodes without one may be the easier ones, so verdicts use all episodes."
    )
    return [Table(caption, pd.DataFrame(rows))] if rows else []


def _settings(header: Header) -> LanguageModel:
    return LanguageModel.model_validate(header.settings.get("llm", {}))


def _mixed_settings(headers: Sequence[Header]) -> list[str]:
    seen: dict[tuple[str, str], set[str]] = {}
    for header in headers:
        seen.setdefault((header.agent, header.protocol), set()).add(str(_settings(header).asked_settings()))
    return [
        f"{agent} played {protocol} with {len(versions)} different [llm] tables, which the results pool."
        for (agent, protocol), versions in seen.items()
        if len(versions) > 1
    ]


def _finding(audit: StudyAudit, unaudited: list[str]) -> Finding:
    summary = audit.summary()
    reason = str(summary)
    if unaudited:
        reason += f" {len(unaudited)} visit(s) have no journal in sourcedata, such as {unaudited[0]}."
    verdict = "failed" if summary.leaks else "passed" if summary.passed and not unaudited else "withheld"
    return Finding("Did the language models' prompts pass the leakage audit?", verdict, reason)


def _content(calls: pd.DataFrame, audit: StudyAudit, finding: Finding) -> list[str | Table]:
    content: list[str | Table] = [f"Leakage audit: {finding.verdict}. {finding.reason}"]
    if problems := audit.problems():
        caption = "The audit's first problems. `statespan audit --json` lists all."
        content.append(Table(caption, pd.DataFrame(problems[:MOST_PROBLEMS])))
    if calls.empty:
        return content
    served = [
        (agent, *(", ".join(names) or None for names in served_names(own)))
        for agent, own in calls.groupby("agent")
    ]
    rates = [
        {"agent": agent, "protocol": protocol, "call": kind} | json_object(call_totals(own))
        for (agent, protocol, kind), own in calls.groupby(["agent", "protocol", "kind"])
    ]
    content.append(
        Table(
            "The models, as their servers named them.",
            pd.DataFrame(served, columns=["agent", "model_ids", "fingerprints"]),
        )
    )
    caption = (
        "Calls. Failed replies stay in every denominator. Retries are the server's faults, not the model's."
    )
    content.append(Table(caption, pd.DataFrame(rates)))
    if len(failed := calls.dropna(subset="failure").groupby(["agent", "failure"]).head(EXAMPLES)):
        content.append(
            Table("How the first failed replies begin.", failed[["agent", "kind", "failure", "reply"]])
        )
    return content


def _method(header: Header) -> str:
    settings = _settings(header)
    temperature = "the server's default" if "temperature" in settings.omit else f"{settings.temperature:g}"
    wording = (
        "rotating paraphrases" if settings.paraphrase == "rotate" else f"paraphrase {settings.paraphrase}"
    )
    shown = [wording]
    shown += ["relabelled entities"] * settings.relabel_entities
    shown += ["renamed predicates"] * settings.rename_predicates
    shown += ["the screens as pictures"] * settings.images
    if settings.extra and header.agent.startswith(SERVED):
        shown.append(f"further parameters {json.dumps(settings.extra)}")
    state = analysable(header.settings["task"]).model_memory(header)
    return (
        f"{header.agent} played {header.protocol} in stateless calls{state} "
        f"(temperature {temperature}, at most {settings.max_tokens} tokens a reply, {', '.join(shown)})."
    )
