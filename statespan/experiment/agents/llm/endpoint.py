"""One chat completion. What goes wrong here is the server's fault, never the model's, and stops the study."""

import json
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field

from statespan.dataset.study.calls import FILTERED, printable
from statespan.errors import StateSpanError, require_extra
from statespan.experiment.agents.llm.address import KEY_VARIABLES, Address
from statespan.experiment.agents.llm.pictures import messages_to_send
from statespan.protocols.llm import LanguageModel
from statespan.stimuli.prompts.prompt import Prompt

if TYPE_CHECKING:
    from openai import APIError

CONNECT_SECONDS = 10.0
LONGEST_QUOTE = 300
REASONING_PARTS = ("thinking", "reasoning", "reasoning_text")
RESUME = "No reply is lost: the same command goes on from here (`run` needs --resume)."


class _Message(BaseModel):
    content: str | list[dict[str, object]] | None = None
    refusal: str | None = None
    reasoning_content: object = None
    reasoning: object = None

    @property
    def text(self) -> str | None:
        if isinstance(self.content, list):
            return _words([part for part in self.content if part.get("type") not in REASONING_PARTS])
        return self.content

    @property
    def thoughts(self) -> str | None:
        parts = self.content if isinstance(self.content, list) else []
        among_parts = [part for part in parts if part.get("type") in REASONING_PARTS]
        return _words(self.reasoning_content or self.reasoning or among_parts) or None


def _words(content: object) -> str:
    """Return the text of a message's parts, which may hold parts of their own."""
    if isinstance(content, dict):
        return _words(content.get("text") or content.get("thinking"))
    if isinstance(content, list):
        return "".join(map(_words, content))
    return content if isinstance(content, str) else ""


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None

    @property
    def reply_tokens(self) -> int | None:
        """Some servers count reasoning in the total alone."""
        if self.prompt_tokens and self.total_tokens:
            return max(self.completion_tokens or 0, self.total_tokens - self.prompt_tokens)
        return self.completion_tokens


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    system_fingerprint: str | None = None
    usage: _Usage | None = None


class Endpoint:
    """An OpenAI-compatible server."""

    def __init__(self, address: Address, settings: LanguageModel) -> None:
        require_extra("llm", "llm:MODEL", "openai")
        import openai

        self._address, self._settings = address, settings
        # A proxy or a redirect would take the prompts somewhere that the user did not name.
        transport = openai.DefaultHttpxClient(trust_env=not address.is_local, follow_redirects=False)
        weakref.finalize(self, transport.close)
        self._client = openai.OpenAI(
            base_url=address.url,
            api_key=address.key or "none",
            max_retries=settings.retries,
            timeout=openai.Timeout(settings.timeout, connect=min(CONNECT_SECONDS, settings.timeout)),
            http_client=transport,
        )
        self._headers: dict[str, openai.Omit] = {} if address.key else {"Authorization": openai.Omit()}

    def complete(self, request: Mapping[str, object], prompt: Prompt) -> dict[str, object]:
        """Return what the call log keeps of the response."""
        import openai

        extra = self._settings.extra  # the client would refuse a name that it does not know
        own = {name: value for name, value in request.items() if name not in extra}
        own["messages"] = messages_to_send(prompt)
        try:
            response = self._client.chat.completions.with_raw_response.create(  # type: ignore[call-overload]
                **own, extra_body=extra, extra_headers=self._headers
            )
        except openai.APIError as error:
            if error.code != FILTERED:
                # Unchained, because a worker's traceback would carry the server's words unredacted.
                raise self._fault(self._explain(error)) from None
            return self._fields(_Completion(choices=[_Choice(finish_reason=FILTERED)]), 0)
        try:
            completion = _Completion.model_validate(json.loads(response.text))
        except (ValueError, RecursionError):
            raise self._fault(
                f"did not send a chat completion, but {self._quote(response.text)}. Check --endpoint."
            ) from None
        if completion.choices[0].finish_reason == "error":
            raise self._fault("broke off a reply with an error of its own. Try again later.")
        return self._fields(completion, response.retries_taken)

    def _fields(self, completion: _Completion, retries: int) -> dict[str, object]:
        choice, usage = completion.choices[0], completion.usage or _Usage()
        texts = {
            "model_id": printable(completion.model or ""),
            "fingerprint": printable(completion.system_fingerprint or "") or None,
            "reply": choice.message.text,
            "reasoning": choice.message.thoughts,
            "refusal": choice.message.refusal,
            "finish_reason": choice.finish_reason,
        }
        counts = {"prompt_tokens": usage.prompt_tokens, "reply_tokens": usage.reply_tokens}
        redacted = {name: text and self._address.redact(text) for name, text in texts.items()}
        return {**redacted, **counts, "retries": retries}

    def _explain(self, error: "APIError") -> str:
        import openai

        tries = f"{self._settings.retries + 1} time(s)"
        if isinstance(error, openai.APITimeoutError):
            return f"timed out {tries}. Check the server, raise llm.timeout or lower llm.concurrency."
        if not isinstance(error, openai.APIStatusError):
            cause = self._quote(str(error.__cause__ or error))
            return f"cannot be reached ({cause}). Start the server, or correct --endpoint."
        status, variable = error.status_code, self._address.key_variable
        if status in (401, 403):  # not quoted: servers repeat a part of the key
            if variable:
                return f"rejected the key in {variable} (HTTP {status}). Set a key that may use this model."
            return f"wants a key (HTTP {status}). Put it in the environment variable {KEY_VARIABLES[0]}."
        if status == 429:
            cure = (
                "Wait, lower llm.concurrency or --jobs, or raise llm.retries; or check the account's quota."
            )
        elif status >= 500:
            cure = "Check the server, or raise llm.retries."
        elif status < 400 or status in (404, 405):
            cure = "Check the model's name, and --endpoint, which as a rule ends in /v1."
        else:
            cure = (
                "Check the model's name and context size. "
                "For a parameter, see llm.omit, llm.extra and llm.max_tokens_name."
            )
        cure += " With llm.images, the model must take pictures." * (self._settings.images and status != 429)
        said = error.body.get("message") if isinstance(error.body, dict) else None
        return f"answered HTTP {status}: {self._quote(str(said or error.response.text))}. {cure}"

    def _quote(self, text: str) -> str:
        return f'"{printable(self._address.redact(text, shortest=1)[:LONGEST_QUOTE])}"'

    def _fault(self, what: str) -> StateSpanError:
        return StateSpanError(f"The server at {self._address.origin} {what}\n{RESUME}")
