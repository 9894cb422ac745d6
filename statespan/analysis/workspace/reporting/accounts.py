"""The report's part on the competing accounts."""

from collections.abc import Mapping, Sequence

import pandas as pd

from statespan.analysis.inference.verdicts import format_p
from statespan.analysis.report.parts import Finding, ReportPart, Section, Table
from statespan.analysis.workspace.accounts.catalogue import ACCOUNTS
from statespan.analysis.workspace.accounts.comparison import Group
from statespan.analysis.workspace.accounts.weighing import METHODS, AccountVerdict, weigh_account
from statespan.analysis.workspace.hypotheses.evidence import group_label
from statespan.analysis.workspace.hypotheses.judging import Judgement
from statespan.analysis.workspace.samples import Sample

Verdicts = Mapping[str, Mapping[str, AccountVerdict]]  # by group and account
INTRODUCTION = (
    "These are the simpler explanations of the paper's sections 7.1 to 7.4. A verdict here is on the account, "
    "so one that is supported is a rival that the data favour."
)


def describe_accounts(
    samples: Sequence[Sample], judged: Mapping[str, Mapping[str, Judgement]], synthetic: Mapping[str, bool]
) -> ReportPart:
    """Return a line for each account and group that tested it, and a table of them all."""
    found = {}
    for name, judgements in judged.items():
        if own := [sample for sample in samples if sample.group == name]:
            group = Group(own, {hypothesis: each.verdict for hypothesis, each in judgements.items()})
            found[name] = {key: weigh_account(each, group, synthetic[name]) for key, each in ACCOUNTS.items()}
    if not found:
        return ReportPart()
    labelled = {group_label(name, synthetic[name]): own for name, own in found.items()}
    findings = [
        Finding(account.title, verdict.verdict, verdict.reason, label)
        for key, account in ACCOUNTS.items()
        for label, own in labelled.items()
        if (verdict := own[key].verdict).verdict != "not_tested"
    ]
    content: list[str | Table] = [INTRODUCTION, Table("Verdicts on the accounts", _verdicts(labelled))]
    if len(comparisons := _comparisons(labelled)):
        caption = "The comparisons behind them, with corrected p. Differences of accuracy run from −1 to 1"
        content.append(Table(caption, comparisons, folded=True))
    section = Section("Competing accounts", "headline", content, any(synthetic[name] for name in found))
    return ReportPart({"accounts": found}, findings, [section], [METHODS] if findings else [])


def _verdicts(labelled: Verdicts) -> pd.DataFrame:
    return pd.DataFrame(
        {"account": f"{account.section}, {account.name}. {account.question}"}
        | {label: own[key].verdict.verdict.replace("_", " ") for label, own in labelled.items()}
        | {
            "built-in protocols": ", ".join(
                dict.fromkeys(each.protocol for each in account.predictions.values())
            )
        }
        for key, account in ACCOUNTS.items()
    )


def _comparisons(labelled: Verdicts) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "account": account.name,
            "group": label,
            "comparison": name.replace("_", " "),
            "protocol": part.protocol,
            "estimate": "{:+.2f} [{:+.2f}, {:+.2f}]".format(part.effect.estimate, *part.effect.interval),
            "p": format_p(part.effect.p)[2:].removeprefix("= "),
            "falls": part.falls,
            "counted": "yes" if part.counts else "no",
        }
        for key, account in ACCOUNTS.items()
        for label, own in labelled.items()
        for name, part in own[key].comparisons.items()
    )
