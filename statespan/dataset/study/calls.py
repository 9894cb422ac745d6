"""The append-only log of a language model's calls in one visit: one JSON object a call."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, Field

from statespan.dataset.study.journal import Record
from statespan.dataset.study.replies import reply_object
from statespan.errors import StateSpanError

FORMAT = 1
SERVED, LOCAL = "llm:", "hf:"
AGENT_PREFIX = (SERVED, LOCAL)  # how the name of a language model begins
FAILURES = ("malformed", "invalid", "truncated", "refused")
FILTERED = "content_filter"
MODEL_CHANGED = "model_changed"  # paid for and logged, but never used


class Place(NamedTuple):
    """Where in a visit a call belongs. A visit makes one call at each."""

    phase: str
    episode: int
    step: int  # the transition, or the scene
    kind: str
    turn: int = 0  # tells a step's searches apart


class Call(BaseModel, frozen=True):
    """One request to a model, and its reply."""

    format: int = FORMAT
    phase: str
    episode: int
    step: int
    kind: str
    turn: int
    design: str  # a hash of the visit's settings and seed
    model: str  # as asked for
    messages: list[Record]
    parameters: Record  # all else that was sent, but the seed
    seed: int | None
    time: str  # when it was sent, in UTC
    seconds: float
    retries: int
    model_id: str  # as the server reported it
    fingerprint: str | None
    reply: str | None
    refusal: str | None
    finish_reason: str | None
    prompt_tokens: int | None
    reply_tokens: int | None
    failure: str | None = None
    edition: int = 1  # of the prompts
    reasoning: str | None = None  # where the server gives it apart from the reply
    log: Path = Field(Path(), exclude=True)  # the file that it was read from

    @property
    def place(self) -> Place:
        """Return where in the visit the call was made."""
        return Place(self.phase, self.episode, self.step, self.kind, self.turn)

    @property
    def has_model_id(self) -> bool:
        """Tell whether the model answered. A filter in front of it refuses a prompt without naming it."""
        return bool(self.model_id) or self.finish_reason != FILTERED

    def parts(self) -> list[Record]:
        """Return the parts of the messages that are not plain text."""
        listed = [message["content"] for message in self.messages if isinstance(message.get("content"), list)]
        return [part if isinstance(part, dict) else {"content": part} for parts in listed for part in parts]

    def pictures(self) -> list[Path]:
        """Return the files of the pictures that were sent, in order."""
        digests = [str(part.get("sha256")) for part in self.parts() if part.get("type") == "picture"]
        return [picture_path(self.log, digest) for digest in digests if re.fullmatch("[0-9a-f]+", digest)]

    def reply_object(self) -> Record | None:
        """Return the JSON object that the reply is, after any reasoning and inside any Markdown fence."""
        return reply_object(self.reply or "")


def read_calls(path: Path) -> Iterator[Call]:
    """Yield every call. A line torn by a crash is skipped: a resumed visit has made that call again."""
    if not path.exists():
        return
    with path.open("rb") as lines:
        for line in lines:
            try:
                record = json.loads(line)
                if record["format"] > FORMAT:
                    raise StateSpanError(
                        f"{path} was written by a later StateSpan. Upgrade StateSpan to read it."
                    )
                yield Call.model_validate(record | {"log": path})
            except (ValueError, KeyError, TypeError):
                continue


def used_calls(path: Path) -> Iterator[Call]:
    """Yield the calls whose replies were played."""
    return (call for call in read_calls(path) if call.failure != MODEL_CHANGED)


def picture_path(log: Path, digest: str) -> Path:
    """Return where a picture that this log names is kept."""
    return log.parent / "pictures" / f"{digest}.png"


def sourcedata_of(log: Path) -> Path:
    """Return the folder that holds the logs of this one's study."""
    return next((parent for parent in log.parents if parent.name == "sourcedata"), log.parent)


def study_logs(log: Path) -> list[Path]:
    """Return every call log of this one's study."""
    return sorted(sourcedata_of(log).glob("sub-*/**/*_calls.jsonl"))


def append_call(path: Path, call: Call) -> None:
    """Add a call, and wait for the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
        torn = file.read(1) not in (b"", b"\n")
        file.write(b"\n" * torn + json.dumps(call.model_dump(), separators=(",", ":")).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def printable(text: str) -> str:
    """Return a server's text on one line, with nothing that a terminal would obey or UTF-8 cannot hold."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())
