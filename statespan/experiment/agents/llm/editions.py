"""Which edition of the prompts a visit gets. All of a protocol's visits in one study get the same."""

from dataclasses import replace
from pathlib import Path

from statespan.dataset.study.calls import read_calls, study_logs
from statespan.stimuli.prompts.prompt import Prompt

FIRST, LATEST = 1, 2  # the first leaves some of the world's rules unsaid


def edition_of(log: Path | None) -> int:
    """Return the edition of this visit's logged calls, or else of the protocol's other visits, or the latest."""
    if log is None:
        return LATEST
    ending = log.name[log.name.rfind("_task-") :]
    logs = [log, *(other for other in study_logs(log) if other.name.endswith(ending))]
    return next((call.edition for path in logs for call in read_calls(path)), LATEST)


def in_edition(prompt: Prompt, edition: int) -> Prompt:
    """Return the prompt as that edition words it."""
    return replace(prompt, rules="") if edition == FIRST else prompt
