"""A prompt, the schema of its reply, and the paraphrases that it is worded from."""

import json
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from string import Template
from typing import Any

from statespan.protocols.llm import LanguageModel

Schema = dict[str, Any]


@dataclass(frozen=True)
class Prompt:
    kind: str
    system: str
    user: str
    schema: Schema

    @property
    def messages(self) -> list[dict[str, Any]]:
        return [{"role": "system", "content": self.system}, {"role": "user", "content": self.user}]


class Paraphrase:
    def __init__(self, task: str, settings: LanguageModel, seed: int) -> None:
        wordings = _read_wordings(task)
        chosen = settings.paraphrase
        self._texts = wordings[(seed - 1) % len(wordings) if chosen == "rotate" else chosen - 1]

    def say(self, name: str, **values: object) -> str:
        return Template(self._texts[name].strip()).substitute(values)

    def block(self, name: str, lines: Iterable[str], **values: object) -> str:
        """Return a heading, and under it one thing a line."""
        return "\n".join([self.say(name, **values), *(list(lines) or [self.say("nothing")])])


@cache
def _read_wordings(task: str) -> list[dict[str, str]]:
    text = (Path(__file__).parent / f"{task}.toml").read_text(encoding="utf-8")
    return list(tomllib.loads(text)["paraphrase"])


def quoted(values: Iterable[object]) -> str:
    return ", ".join(json.dumps(value) for value in values)


# Only the part of JSON Schema that servers agree on is used.
def record(**properties: Schema) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def one_of(values: Iterable[str] | Iterable[int]) -> Schema:
    choices = list(dict.fromkeys(values))
    kind = "integer" if choices and isinstance(choices[0], int) else "string"
    return {"type": kind, "enum": choices} if choices else {"type": kind}


def list_of(item: Schema, most: int, least: int = 0) -> Schema:
    return {"type": "array", "items": item, "minItems": least, "maxItems": most}


def conforms(value: Any, schema: Schema) -> bool:
    """Tell whether a reply fits a schema made by the functions above. Further keys are ignored."""
    if type(value) is not {"object": dict, "array": list, "string": str, "integer": int}[schema["type"]]:
        return False
    if isinstance(value, dict):
        return all(conforms(value.get(name), part) for name, part in schema["properties"].items())
    if isinstance(value, list):
        fits = schema["minItems"] <= len(value) <= schema["maxItems"]
        return fits and all(conforms(item, schema["items"]) for item in value)
    return "enum" not in schema or value in schema["enum"]
