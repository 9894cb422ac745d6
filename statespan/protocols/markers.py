"""The marker codebook: an 8-bit code for trigger lines, and a text that names its event beyond doubt."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

STREAM_NAME = "StateSpan markers"

CODES = {
    "fixation": 1,
    "delay": 2,
    "ping": 3,
    "query": 4,
    "response": 5,
    "cue": 6,
    "lure": 7,
    "flash": 8,  # a whole scene at once; single flashes use BINDING_CODES
    "localiser_fixation": 10,
    "localiser_query": 11,
    "localiser_response": 12,
    "practice_fixation": 20,
    "practice_flash": 21,
    "practice_delay": 22,
    "practice_ping": 23,
    "practice_query": 24,
    "practice_response": 25,
    "practice_feedback": 26,
    "timing_flash": 30,
    "briefing": 40,
    "choice": 41,
    "toggle": 42,
    "transition": 43,
    "briefing_response": 44,
    "choice_response": 45,
    "commit": 46,
    "commit_response": 47,
    "search": 48,
    "search_response": 49,
    "practice_briefing": 50,
    "practice_choice": 51,
    "practice_toggle": 52,
    "practice_transition": 53,
    "practice_briefing_response": 54,
    "practice_choice_response": 55,
}
# (trial type, key_visible) -> the code of carrier 0 with key 0. Add 8 * carrier + key.
BINDING_CODES = {("flash", 1): 64, ("flash", 0): 128, ("localiser_flash", 1): 192}


def trigger_code(trial_type: str, fields: Mapping[str, Any]) -> int:
    if base := BINDING_CODES.get((trial_type, fields.get("key_visible", -1))):
        return int(base + 8 * fields["carrier"] + fields["key"])
    return CODES[trial_type]


@dataclass(frozen=True)
class Marker:
    """One event. `sitting` and `index` identify it; the rest lets a recording be read without its journal."""

    sitting: str  # random; new each time a visit is started or resumed
    index: int  # counts from 0 in a sitting
    trial_type: str
    value: int
    fields: dict[str, Any] = field(default_factory=dict)
    parts: tuple[dict[str, Any], ...] = ()  # what shares this onset, such as the bindings of a whole scene

    def rows(self) -> list[dict[str, Any]]:
        """Return this event's rows of the events table, without their times."""
        common = {"trial_type": self.trial_type, "value": self.value, **self.fields}
        return [common | part for part in self.parts or ({},)]

    def encode(self) -> str:
        return json.dumps({"statespan": 1, **vars(self)}, separators=(",", ":"))

    @classmethod
    def decode(cls, text: str) -> "Marker | None":
        """Return the marker in a text, or None if another program sent it."""
        if not text.startswith('{"statespan":'):
            return None
        try:
            return cls.from_record(json.loads(text))
        except (ValueError, KeyError, TypeError):
            return None

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Marker":
        plain = {name: record[name] for name in ("sitting", "index", "trial_type", "value", "fields")}
        return cls(**plain, parts=tuple(record["parts"]))
