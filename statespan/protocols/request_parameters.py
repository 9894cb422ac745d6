"""Which further parameters a protocol may add to a language model's requests."""

import json
import re
from collections.abc import Iterator, Mapping

from pydantic import JsonValue

LONGEST_TEXT, LONGEST_TABLE = 64, 2000  # characters
REFUSED = {
    "would give the model words or a memory that the task does not": """
        messages message prompt system system_prompt system_instruction instructions input inputs content contents
        context documents prefix suffix prefill prediction template chat_template grammar guided_grammar tools
        functions plugins web_search_options search_parameters data_sources mcp_servers previous_response_id
        conversation conversation_id thread_id session_id chat_id cached_content history chat_history""",
    "would get past the limit on a reply, which is llm.max_tokens": """
        max_tokens max_completion_tokens max_new_tokens max_output_tokens max_length n_predict num_predict
        n n_cmpl best_of candidate_count num_return_sequences""",
    "is set by StateSpan; see llm.temperature and llm.omit": """
        model models seed temperature response_format json_schema guided_json stream stream_options""",
    "would be stored in the study; put a key in the variable STATESPAN_API_KEY": "api_key authorization password",
}
WITHIN_THE_REPLY = ("reasoning", "max_tokens")  # a share of the reply's own limit


def _plain(name: str) -> str:
    """Servers write one name as max_tokens, maxTokens or max-tokens."""
    return re.sub(r"[\W_]", "", name).lower()


_REASONS = {_plain(name): reason for reason, names in REFUSED.items() for name in names.split()}


def objections(value: JsonValue, path: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield what is wrong with these parameters, at any depth."""
    if isinstance(value, dict):
        for name, part in value.items():
            if (reason := _REASONS.get(_plain(name))) and (*path, name) != WITHIN_THE_REPLY:
                yield f"{'.'.join([*path, name])!a} {reason}"
            yield from objections(name, path)
            yield from objections(part, (*path, name))
    elif isinstance(value, list):
        for part in value:
            yield from objections(part, path)
    elif isinstance(value, str) and (len(value) > LONGEST_TEXT or len(value.split()) > 1):
        yield f"{value!a:.40} could reach the model as words. A text here is one word, of up to {LONGEST_TEXT} signs"


def checked_parameters(parameters: Mapping[str, JsonValue]) -> dict[str, JsonValue]:
    """Return the parameters, or raise a ValueError that names one to remove."""
    if len(json.dumps(parameters, allow_nan=False)) > LONGEST_TABLE:
        raise ValueError(f"these parameters take more than {LONGEST_TABLE:,} characters. Remove some.")
    for objection in objections(dict(parameters)):
        raise ValueError(f"{objection}. Remove it.")
    return dict(parameters)
