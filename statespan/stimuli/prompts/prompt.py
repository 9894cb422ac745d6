"""A prompt, the schema of its reply, and the paraphrases that it is worded from."""

import json
import tomllib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from string import Template
from typing import Required, TypedDict

from statespan.protocols.llm import LanguageModel
from statespan.stimuli.prompts.pictures import HERE, Picture


class Schema(TypedDict, total=False):
    """The part of JSON Schema that servers agree on."""

    type: Required[str]
    properties: dict[str, "Schema"]
    required: list[str]
    additionalProperties: bool
    items: "Schema"
    minItems: int
    maxItems: int
    enum: list[object]


@dataclass(frozen=True)
class Prompt:
    """One stateless request, with the schema of its reply."""

    kind: str
    system: str
    user: str
    schema: Schema
    rules: str = ""  # of the world; they end the system message
    pictures: tuple[Picture, ...] = ()  # one for each HERE that begins a line of `user`

    @property
    def text(self) -> str:
        """All its words."""
        return f"{self.instructions}\n\n{self.user}"

    @property
    def instructions(self) -> str:
        """The system message."""
        return f"{self.system}\n{self.rules}" if self.rules else self.system

    @property
    def messages(self) -> list[dict[str, object]]:
        """The two chat messages, as the call log keeps them."""
        return self.messages_with(lambda p: {"type": "picture", "sha256": p.digest, "shows": list(p.shows)})

    def messages_with(self, part_for: Callable[[Picture], dict[str, object]]) -> list[dict[str, object]]:
        """Return the two chat messages, with this part for each picture."""
        content: object = self.user
        if self.pictures:
            first, *rest = self.user.split(f"\n{HERE}")
            content = parts = [dict[str, object](type="text", text=first)]
            for picture, text in zip(self.pictures, rest, strict=True):
                parts.append(part_for(picture))
                if text:
                    parts.append({"type": "text", "text": text})
        return [{"role": "system", "content": self.instructions}, {"role": "user", "content": content}]


class Paraphrase:
    """One wording of a task's prompts, chosen by the settings or the seed."""

    def __init__(self, task: str, settings: LanguageModel, seed: int) -> None:
        wordings = _read_wordings(task)
        chosen = settings.paraphrase
        self._texts = wordings[(seed - 1) % len(wordings) if chosen == "rotate" else chosen - 1]

    def say(self, name: str, **values: object) -> str:
        """Return a text with its values filled in."""
        return Template(self._texts[name].strip()).substitute(values)

    def __contains__(self, name: str) -> bool:
        return name in self._texts

    def block(self, name: str, lines: Iterable[str], **values: object) -> str:
        """Return a heading, and under it one thing a line."""
        return "\n".join([self.say(name, **values), *(list(lines) or [self.say("nothing")])])


@cache
def _read_wordings(task: str) -> list[dict[str, str]]:
    text = (Path(__file__).parent / f"{task}.toml").read_text(encoding="utf-8")
    return list(tomllib.loads(text)["paraphrase"])


def quoted(values: Iterable[object]) -> str:
    """Return values as JSON, with commas between them."""
    return ", ".join(json.dumps(value) for value in values)


def record(**properties: Schema) -> Schema:
    """Return the schema of an object with exactly these keys."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def one_of(values: Iterable[str] | Iterable[int]) -> Schema:
    """Return the schema of a choice among these values."""
    choices: list[object] = list(dict.fromkeys(values))
    kind = "integer" if choices and isinstance(choices[0], int) else "string"
    return {"type": kind, "enum": choices} if choices else {"type": kind}


def list_of(item: Schema, most: int, least: int = 0) -> Schema:
    """Return the schema of a list of bounded length."""
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


def conforms(value: object, schema: Schema) -> bool:
    """Tell whether a reply fits a schema made by the functions above. Further keys are ignored."""
    if type(value) is not {"object": dict, "array": list, "string": str, "integer": int}[schema["type"]]:
        return False
    if isinstance(value, dict):
        return all(conforms(value.get(name), part) for name, part in schema["properties"].items())
    if isinstance(value, list):
        fits = schema["minItems"] <= len(value) <= schema["maxItems"]
        return fits and all(conforms(item, schema["items"]) for item in value)
    return "enum" not in schema or value in schema["enum"]
