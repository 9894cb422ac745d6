"""A logged request as plain text. The audit knows nothing of how a prompt was put together."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from statespan.dataset.study.calls import Call, Place
from statespan.dataset.study.journal import Event, Record
from statespan.protocols.request_parameters import objections

LONGEST_EVIDENCE = 160
OWN_PARAMETERS = ("temperature", "max_tokens", "max_completion_tokens", "response_format")


@dataclass(frozen=True)
class Problem:
    """Something that leaked into a prompt, or that the audit could not check."""

    place: Place
    kind: Literal["leak", "unverified"]
    what: str


class LeakAudit(Protocol):
    """A task's check of one visit's prompts."""

    def episode(
        self, events: Sequence[Event], calls: Mapping[Place, Call]
    ) -> Iterator[tuple[Place, list[Problem]]]:
        """Yield each place at which the journal has a call, and what is wrong with the logged one."""


def leak(call: Call, what: str, line: str) -> Problem:
    """Return a leak, quoting the start of the line that holds it."""
    return Problem(call.place, "leak", f"{what} in {line[:LONGEST_EVIDENCE]!a}")


def not_found(call: Call, what: str) -> Problem:
    """Return a problem for something that the prompt lacks. An audit that misses it could miss a leak too."""
    return Problem(call.place, "unverified", f"{what} should be in the prompt, and was not found")


def request_lines(call: Call) -> list[str]:
    """Return all that was sent: the messages, what their pictures show, and the parameters with the reply's schema."""
    own = {name: value for name, value in call.parameters.items() if name in OWN_PARAMETERS}
    texts = [*_texts(call.messages), json.dumps(own, indent=0)]
    # The further parameters are one line, so that a proposition cannot hide in a list of its words.
    return [*(line for text in texts for line in text.splitlines()), json.dumps(_further_parameters(call))]


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict):  # a picture's hash is no words, though it may look like some
        value = [part for name, part in value.items() if name != "sha256"]
    if isinstance(value, list):
        yield from (text for part in value for text in _texts(part))
    else:
        yield str(value)


def _further_parameters(call: Call) -> Record:
    return {name: value for name, value in call.parameters.items() if name not in OWN_PARAMETERS}


def conversations(calls: Iterable[Call]) -> Iterator[Problem]:
    """Yield a leak for each call that has more than one system message and one user message.

    A parameter that a protocol may not set could be a message too.
    """
    for call in calls:
        roles = [message.get("role") for message in call.messages]
        if roles != ["system", "user"]:
            yield Problem(call.place, "leak", f"the call is not stateless: its messages are {roles!a:.100}")
        for objection in objections(_further_parameters(call)):
            yield Problem(call.place, "unverified", f"the parameter {objection}")
