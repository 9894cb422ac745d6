"""Sampling a local model's reply, held to its schema as a server's JSON mode would hold it."""

import json
from collections.abc import Sequence
from itertools import takewhile
from typing import Protocol

import numpy as np
from numpy.random import Generator

from statespan.errors import StateSpanError
from statespan.stimuli.prompts.prompt import Schema

OPENINGS = {"object": '{"', "array": "[", "string": '"', "integer": ""}


class Reader(Protocol):
    """What is used of a model. `LocalModel` describes each method."""

    def encode(self, text: str) -> list[int]: ...
    def decode(self, tokens: Sequence[int]) -> str: ...
    def ends_turn(self, token: int) -> bool: ...
    def logits(self, tokens: Sequence[int]) -> np.ndarray: ...


def shared_start(*texts: Sequence[int]) -> list[int]:
    """Return the tokens with which all these texts begin."""
    return [same[0] for same in takewhile(lambda tokens: len(set(tokens)) == 1, zip(*texts, strict=False))]


class ReplyWriter:
    """Writes what the schema dictates by itself, and runs the model only where there is a choice."""

    def __init__(
        self, reader: Reader, prompt: str, rng: Generator, temperature: float, most_tokens: int
    ) -> None:
        self._reader, self._prompt, self._rng, self._temperature = reader, prompt, rng, temperature
        self._start, self._most = len(reader.encode(prompt)), most_tokens
        self._cut_off = False
        self.reply = ""

    @property
    def n_tokens(self) -> int:
        """The reply's length."""
        return len(self._tokens()) - self._start

    def write(self, schema: Schema | None) -> bool:
        """Write `reply`, freely if there is no schema, and return whether it ended within the limit."""
        if schema:
            self._value(schema, "")
        else:
            self.reply = self._words(until="")
        if self.n_tokens > self._most:
            self.reply, self._cut_off = self._reader.decode(self._tokens()[self._start :][: self._most]), True
        return not self._cut_off

    def _tokens(self, more: str = "") -> list[int]:
        # Always from the whole text, since a token can span the seam.
        return self._reader.encode(self._prompt + self.reply + more)

    def _value(self, schema: Schema, after: str) -> None:
        """`after` is what will follow. It shares a token with the value's end."""
        if schema["type"] == "object":
            for index, (name, part) in enumerate(schema["properties"].items(), start=1):
                self.reply += f"{'{' if index == 1 else ', '}{json.dumps(name)}: "
                self._value(part, "}" if index == len(schema["properties"]) else ",")
            self.reply += "}"
        elif schema["type"] == "array":
            self._list(schema, after)
        elif "enum" in schema:
            self._one_of(schema["enum"], after)
        else:
            self.reply += '"'
            self.reply += json.dumps(self._words(until='"'), ensure_ascii=False)[1:]

    def _list(self, schema: Schema, after: str) -> None:
        """No list in a reply may name a choice twice."""
        item, left = schema["items"], list(schema["items"].get("enum", ()))
        self.reply += "["
        for count in range(min(schema["maxItems"], len(left) or schema["maxItems"])):
            comma = ", " * bool(count)
            if count >= schema["minItems"] and self._choose([comma + OPENINGS[item["type"]], f"]{after}"]):
                break
            self.reply += comma
            if left:
                left.remove(self._one_of(left, ","))
            else:
                self._value(item, ",")
        self.reply += "]"

    def _one_of(self, values: Sequence[object], after: str) -> object:
        value = values[self._choose([json.dumps(value) + after for value in values])]
        self.reply += json.dumps(value)
        return value

    def _choose(self, texts: Sequence[str]) -> int:
        """Return which text the model goes on with. It is asked at each token where those left part."""
        left = dict(enumerate(map(self._tokens, texts)))
        while len(left) > 1:
            shared = shared_start(*left.values())
            if any(len(tokens) == len(shared) for tokens in left.values()):
                raise StateSpanError(
                    f"The model's tokenizer cannot tell {texts!a:.100} apart. Choose another model."
                )
            allowed = sorted({tokens[len(shared)] for tokens in left.values()})
            token = allowed[self._sample(self._reader.logits(shared)[allowed])]
            left = {index: tokens for index, tokens in left.items() if tokens[len(shared)] == token}
        return next(iter(left))

    def _words(self, until: str) -> str:
        """Return free text, up to the sign `until` or the end of the model's turn."""
        tokens = self._tokens()
        before, text = len(self._reader.decode(tokens)), ""
        while len(tokens) - self._start < self._most:
            token = self._sample(self._reader.logits(tokens))
            if self._reader.ends_turn(token):
                return text
            tokens.append(token)
            text = self._reader.decode(tokens)[before:]
            if until and until in text:
                return text.partition(until)[0]
        self._cut_off = True
        return text

    def _sample(self, logits: np.ndarray) -> int:
        if np.isnan(logits).any():
            raise StateSpanError("The model's scores hold NaN, so its weights are damaged. Copy it again.")
        return int(np.argmax(logits + self._temperature * self._rng.gumbel(size=len(logits))))
