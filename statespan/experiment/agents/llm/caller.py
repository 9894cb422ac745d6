"""A visit's calls: each is made once, logged before it is used, and read from the log ever after."""

import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import TypedDict, cast

import numpy as np
from filelock import FileLock

from statespan.dataset.study.calls import (
    FILTERED,
    LOCAL,
    MODEL_CHANGED,
    SERVED,
    Call,
    Place,
    append_call,
    sourcedata_of,
    study_logs,
    used_calls,
)
from statespan.errors import StateSpanError
from statespan.experiment.agents.llm.address import read_address
from statespan.experiment.agents.llm.allowance import Allowance
from statespan.experiment.agents.llm.cost import most_prompt_tokens
from statespan.experiment.agents.llm.editions import edition_of, in_edition
from statespan.experiment.agents.llm.endpoint import Endpoint
from statespan.experiment.agents.llm.local import LocalModel
from statespan.experiment.agents.llm.pictures import store_pictures
from statespan.experiment.agents.naming import AgentChoice
from statespan.protocols.base import Protocol, content_hash
from statespan.protocols.llm import LanguageModel
from statespan.stimuli.prompts.prompt import Prompt, conforms


class Content(TypedDict, total=False):
    """A reply. It has the keys that its prompt's schema asks for."""

    answer: str
    cited: list[str]
    derived: list[dict[str, str]]
    keep: int
    look_up: str
    notes: list[dict[str, str]]
    ranking: list[str]
    summary: str


class BadReply(Exception):
    """The model's own failure. The argument is one of `calls.FAILURES`."""


class Caller:
    """Threads may share one, unless the model is local."""

    def __init__(self, choice: AgentChoice, protocol: Protocol, seed: int) -> None:
        self._model = choice.name.removeprefix(SERVED)
        self.is_local = choice.name.startswith(LOCAL)
        self._endpoint = _reach(choice, protocol.llm)
        if choice.call_log is None:
            raise StateSpanError("A language model plays only in a study, where its calls are logged.")
        self._settings, self._seed, self._log = protocol.llm, seed, choice.call_log
        self._design = content_hash([protocol.played_settings(), protocol.llm.asked_settings(), seed])
        self._logged = {call.place: call for call in used_calls(self._log)}
        if any((call.design, call.model) != (self._design, self._model) for call in self._logged.values()):
            raise self._other_visit("The protocol, the seed or the model has changed. Change it back")
        self._model_id: str | None = None
        self._lock = threading.Lock()
        self._halted: Exception | None = None
        self._edition = edition_of(self._log)
        self._allowance = Allowance(choice.allowance) if choice.allowance else None

    def ask(
        self, place: Place, prompt: Prompt, is_valid: Callable[[Content], bool] = lambda content: True
    ) -> Content:
        """Return the reply, which fits the prompt's schema and `is_valid`, or raise BadReply."""
        call, prompt = self._logged.get(place), in_edition(prompt, self._edition)
        if call is None:
            call = self._pay(place, prompt, is_valid)
        elif (call.messages, call.parameters) != (prompt.messages, self._parameters(prompt)):
            if call.pictures():
                raise self._other_visit(
                    "The pictures or the prompts have changed. Restore the texts and the fonts"
                )
            raise self._other_visit("This StateSpan words its prompts differently. Use the earlier version")
        if call.failure:
            raise BadReply(call.failure)
        return cast(Content, call.reply_object() or {})

    def states(self, prompt: Prompt, finished: bool) -> np.ndarray | None:
        """Return a local model's hidden states at the end of a prompt, or of the start of one."""
        if not isinstance(self._endpoint, LocalModel):
            return None
        return self._endpoint.states(in_edition(prompt, self._edition), finished)

    def halt(self, reason: Exception) -> None:
        """Let calls in flight finish, and start no more."""
        self._halted = self._halted or reason

    def _pay(self, place: Place, prompt: Prompt, is_valid: Callable[[Content], bool]) -> Call:
        if self._halted:
            raise self._halted
        try:
            call = self._send_within_caps(place, prompt)
            call = call.model_copy(update={"failure": _failure(call, prompt, is_valid)})
            with self._lock:
                store_pictures(self._log, prompt)
                self._keep(call)
        except (StateSpanError, OSError) as error:
            self.halt(error)
            raise
        return call

    def _send_within_caps(self, place: Place, prompt: Prompt) -> Call:
        if self._allowance is None:
            return self._send(place, prompt)
        most_sent, most_received = most_prompt_tokens(prompt), self._settings.max_tokens
        expected, used = most_sent + most_received, 0
        reserved = self._allowance.reserve(expected, self._settings.timeout)
        try:
            call = self._send(place, prompt)
            # What a server does not count is charged in full.
            used = (call.prompt_tokens or most_sent) + (call.reply_tokens or most_received)
        finally:
            self._allowance.settle(reserved, expected, used)
        return call

    def _send(self, place: Place, prompt: Prompt) -> Call:
        asked: dict[str, object] = {"model": self._model, "messages": prompt.messages}
        if "seed" not in self._settings.omit:
            asked["seed"] = int(content_hash([self._seed, *place]), 16) % 2**31
        parameters = self._parameters(prompt)
        sent, start = datetime.now(UTC).isoformat(timespec="milliseconds"), time.perf_counter()
        response = self._endpoint.complete(asked | parameters, prompt)
        timing = {"time": sent, "seconds": round(time.perf_counter() - start, 3)}
        known = {"design": self._design, "edition": self._edition, "parameters": parameters, "seed": None}
        return Call.model_validate({**place._asdict(), **known, **asked, **timing, **response})

    def _parameters(self, prompt: Prompt) -> dict[str, object]:
        settings = self._settings
        schema = {"name": prompt.kind, "strict": True, "schema": prompt.schema}
        parameters = {
            "temperature": settings.temperature,
            settings.max_tokens_name: settings.max_tokens,
            "response_format": {"type": "json_schema", "json_schema": schema},
        }
        own = {name: value for name, value in parameters.items() if name not in settings.omit}
        return own if self.is_local else {**settings.extra, **own}

    def _keep(self, call: Call) -> None:
        if self._model_id is not None or not call.has_model_id:
            self._append(call)
            return
        sourcedata = sourcedata_of(self._log)
        sourcedata.mkdir(parents=True, exist_ok=True)
        # Of visits that start at once, the first to log a reply sets the identifier for all.
        with FileLock(sourcedata / ".models.lock"):
            known = _first_model_id([self._log, *study_logs(self._log)], self._model)
            self._model_id = call.model_id if known is None else known
            self._append(call)

    def _append(self, call: Call) -> None:
        if call.has_model_id and call.model_id != self._model_id:
            append_call(self._log, call.model_copy(update={"failure": MODEL_CHANGED}))
            raise StateSpanError(
                f"The model has changed: {self._model} was '{self._model_id}' in this study, and is now "
                f"'{call.model_id}'. Serve the first again and repeat the command, or start a new study."
            )
        append_call(self._log, call)
        self._logged[call.place] = call

    def _other_visit(self, cause: str) -> StateSpanError:
        return StateSpanError(
            f"The calls in {self._log} do not fit this visit. {cause} to go on, "
            "or move that file out of the study to pay for the visit anew."
        )


def _reach(choice: AgentChoice, settings: LanguageModel) -> Endpoint | LocalModel:
    name = choice.name.partition(":")[2]
    if choice.name.startswith(LOCAL):
        if not name.isprintable() or not name.strip():
            raise StateSpanError(
                "Write a Hugging Face model's name, or a folder, after the colon: --agent hf:MODEL."
            )
        return LocalModel(name, settings)
    if not name.isprintable() or name.split() != [name]:
        raise StateSpanError("Write the model's name after the colon, with no spaces: --agent llm:MODEL.")
    return Endpoint(read_address(choice.endpoint), settings)


def _first_model_id(logs: list[Path], model: str) -> str | None:
    for path in logs:
        first = next((call for call in used_calls(path) if call.has_model_id), None)
        if first and first.model == model:
            return first.model_id
    return None


def _failure(call: Call, prompt: Prompt, is_valid: Callable[[Content], bool]) -> str | None:
    if call.refusal or call.finish_reason == FILTERED:
        return "refused"
    if call.finish_reason == "length":
        return "truncated"
    if (content := call.reply_object()) is None:
        return "malformed"
    return None if conforms(content, prompt.schema) and is_valid(cast(Content, content)) else "invalid"
