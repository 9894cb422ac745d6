"""The report's section on the gate: each group beside the best shortcut agent, and its use of dropped cards."""

from collections.abc import Sequence

import pandas as pd

from statespan.analysis.inference.verdicts import format_p
from statespan.analysis.report.parts import ReportPart, Section, Table
from statespan.analysis.workspace.gating import Judged
from statespan.analysis.workspace.hypotheses.evidence import format_points, group_label
from statespan.analysis.workspace.hypotheses.foresight import foresight
from statespan.analysis.workspace.hypotheses.gate import DECIDED
from statespan.analysis.workspace.hypotheses.shortcuts import YARDSTICKS
from statespan.analysis.workspace.hypotheses.wording import describe_gate
from statespan.analysis.workspace.recall import too_lucky
from statespan.analysis.workspace.samples import Sample

BESIDE = "Each group beside the best shortcut agent, which played the same episodes and got the same test"
DROPPED = (
    "Use of dropped cards. Blind guesses are choices among options that the held cards did not tell apart. The "
    "preference is for the critical one of two cards that nothing on view tied to the goal"
)


def describe_gates(judged: Judged, samples: Sequence[Sample]) -> ReportPart:
    """Return the tables of the gate, its methods, and warnings of what the workspace cannot explain."""
    report = ReportPart()
    if not samples:
        return report
    for sample in samples:
        report.extend(ReportPart({"recall": {sample.group: {sample.protocol: sample.recall}}}))
        report.warnings += _warnings(sample)
    beside = _beside_shortcuts(judged)
    content: list[str | Table] = [Table(BESIDE, beside), _measures(beside)] if len(beside) else []
    content.append(Table(DROPPED, _recall(samples), folded=True))
    synthetic = bool(len(beside)) or any(sample.synthetic for sample in samples)
    report.sections.append(Section("Could a shortcut explain it?", "headline", content, synthetic))
    report.methods.append(describe_gate())
    return report


def _warnings(sample: Sample) -> list[str]:
    who, warnings = f"{sample.group} in {sample.protocol}", []
    if sample.recall and sample.recall.remembers:
        warnings.append(
            f"The workspace cannot explain the replies of {who}, which draw on dropped cards. {sample.recall}"
        )
    elif found := too_lucky(sample.episodes):
        warnings.append(
            f"The workspace may not explain the answers of {who}. {found} No verdict was changed for this."
        )
    if found := foresight(sample):
        warnings.append(f"The workspace cannot explain the score of {who}. {found}")
    return warnings


def _beside_shortcuts(judged: Judged) -> pd.DataFrame:
    rows = [
        {
            "claim": name,
            "group": group_label(group, judgement.synthetic),
            "protocol": verdict.protocol,
            "gate": "failed" if gate.failures else "passed" if gate.ungated in DECIDED else None,
            "score": f"{100 * best.group_score:.1f}",
            "best shortcut": best.agent,
            "its score": f"{100 * best.score:.1f}",
            "its verdict": best.verdict,
            "lead": format_points(best.lead).replace(" points", ""),
        }
        for group, judgements in judged.items()
        for name, judgement in judgements.items()
        for verdict in (judgement.verdict, *judgement.other_protocols)
        if (gate := verdict.gate)
        for best in gate.shortcuts[:1]
    ]
    return pd.DataFrame(sorted(rows, key=lambda row: str(row["claim"])))


def _measures(beside: pd.DataFrame) -> str:
    scores = " ".join(f"{name}: {YARDSTICKS[name].measure}." for name in beside.claim.unique())
    return f"The scores are in percentage points. {scores} A test that decided nothing has no gate to pass."


def _recall(samples: Sequence[Sample]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "group": group_label(sample.group, sample.synthetic),
            "protocol": sample.protocol,
            "blind guesses": recall.guesses,
            "right": recall.right,
            "by chance": f"{recall.by_chance:.1f}",
            "answers": format_p(recall.p_answers),
            "preference": None if recall.preference is None else f"{100 * recall.preference:+.0f}",
            "rankings": format_p(recall.p_rankings),
            "remembers": recall.remembers
            if recall.guesses or recall.preference is not None
            else "cannot say",
        }
        for sample in samples
        if (recall := sample.recall)
    )
