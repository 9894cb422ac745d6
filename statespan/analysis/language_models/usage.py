"""What the call logs add up to: failures, tokens, and which model answered."""

from dataclasses import dataclass, field

import pandas as pd

from statespan.analysis.language_models.slips import ErrorSources
from statespan.analysis.report.results import INLINE
from statespan.dataset.study.calls import FAILURES, Call, printable, read_calls
from statespan.dataset.study.folder import Study, Visit
from statespan.dataset.study.journal import Header

LONGEST_EXAMPLE = 300
COLUMNS = [
    "phase",
    "episode",
    "edition",
    "kind",
    "failure",
    "prompt_tokens",
    "reply_tokens",
    "retries",
    "seconds",
    "model_id",
    "fingerprint",
]


@dataclass(frozen=True)
class CallTotals:
    """Counts over some calls. Tokens are None where the server reported none."""

    calls: int
    failed: int
    failure_rate: float
    failures: dict[str, int] = field(metadata=INLINE)  # by kind
    prompt_tokens: int | None
    reply_tokens: int | None
    retries: int


@dataclass(frozen=True)
class ModelUsage:
    """One agent's totals, with every name and fingerprint that its server gave."""

    totals: CallTotals = field(metadata=INLINE)
    model_ids: list[str]
    fingerprints: list[str]
    errors: dict[str, ErrorSources]  # by protocol


def call_table(study: Study, headers: dict[Visit, Header]) -> pd.DataFrame:
    """Return a row for each logged call of these visits. `reply` is the start of a reply that failed."""
    rows = [
        [header.agent, f"sub-{header.participant}", header.protocol, header.session]
        + [getattr(call, name) for name in COLUMNS]
        + [_example(call)]
        for visit, header in headers.items()
        for call in read_calls(study.call_log_path(visit))
    ]
    return pd.DataFrame(rows, columns=["agent", "participant_id", "protocol", "session", *COLUMNS, "reply"])


def _example(call: Call) -> str:
    return printable((call.refusal or call.reply or "")[:LONGEST_EXAMPLE]) if call.failure else ""


def call_totals(calls: pd.DataFrame) -> CallTotals:
    """Add up some rows of `call_table`."""
    failed = int(calls.failure.notna().sum())
    kinds = {str(kind): int((calls.failure == kind).sum()) for kind in FAILURES}
    prompt, reply = (
        int(tokens.sum()) if tokens.notna().any() else None
        for tokens in (calls.prompt_tokens, calls.reply_tokens)
    )
    return CallTotals(len(calls), failed, failed / len(calls), kinds, prompt, reply, int(calls.retries.sum()))


def served_names(calls: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Return the distinct model identifiers and fingerprints in some rows of `call_table`."""
    return sorted(set(calls.model_id.dropna()) - {""}), sorted(set(calls.fingerprint.dropna()) - {""})
