"""What a study will ask of a paid server, worked out before the first call."""

import json
import math
import re
from collections.abc import Sequence

from statespan.dataset.study.calls import LOCAL
from statespan.experiment.agents.llm.editions import FIRST, edition_of, in_edition
from statespan.experiment.agents.naming import AgentChoice
from statespan.protocols.llm import LanguageModel
from statespan.stimuli.prompts.prompt import Prompt, Schema

# Tokenisers differ. Nonce names split finely, so count short runs of letters, digits and signs.
TOKEN = re.compile(r"[A-Za-z]{1,7}|\d|[^\w\s]{1,2}|\n")
FRAMING_TOKENS = 12  # what a chat template puts around two messages
PATCH = 28  # pixels a side for one token of a picture; models differ widely
SAFETY = 2  # what a cap allows for a tokeniser that splits more finely than this estimate


class Cost(str):
    """The line that a task's `cost` returns, with the figures in it."""

    calls: int
    tokens: int  # of prompts and replies
    example: Prompt


def prompt_tokens(prompt: Prompt) -> int:
    """Return an estimate of a prompt's length in tokens."""
    patches = sum(math.prod(math.ceil(side / PATCH) for side in picture.size) for picture in prompt.pictures)
    return len(TOKEN.findall(prompt.text)) + patches + FRAMING_TOKENS


def most_prompt_tokens(prompt: Prompt) -> int:
    """Return what a cap sets aside for a prompt. Some servers charge for the schema too."""
    return SAFETY * prompt_tokens(prompt) + len(TOKEN.findall(json.dumps(prompt.schema)))


def describe_cost(
    prompts: Sequence[Prompt], settings: LanguageModel, n_visits: int, choice: AgentChoice | None = None
) -> Cost:
    """`prompts` are those of one visit."""
    edition = edition_of(choice.call_log if choice else None)
    prompts = [in_edition(prompt, edition) for prompt in prompts]
    calls = len(prompts) * n_visits
    sent = sum(map(prompt_tokens, prompts)) * n_visits
    most = calls * settings.max_tokens
    received = min(sum(len(TOKEN.findall(json.dumps(_longest(p.schema)))) for p in prompts) * n_visits, most)
    pictures = sum(len(prompt.pictures) for prompt in prompts) * n_visits
    local = choice is not None and choice.name.startswith(LOCAL)
    how = "on this computer's processor" if local else f"with up to {settings.concurrency} calls at once each"
    cost = Cost(
        f"about {calls:,} calls, {_rounded(sent):,} prompt tokens and {min(_rounded(received), most):,} reply "
        f"tokens (at most {most:,}), for {n_visits} visit(s) {how}."
        + f" The prompts hold {pictures:,} pictures, whose tokens are a rough guess." * bool(pictures)
        + " The study began with prompts that leave some rules unsaid, and keeps them." * (edition == FIRST)
    )
    cost.calls, cost.tokens, cost.example = calls, sent + received, prompts[0]
    return cost


def _rounded(count: int) -> int:
    return int(float(f"{count:.2g}"))


def _longest(schema: Schema) -> object:
    if schema["type"] == "object":
        return {name: _longest(part) for name, part in schema["properties"].items()}
    if schema["type"] == "array":
        return [_longest(schema["items"])] * schema["maxItems"]
    return schema["enum"][0] if "enum" in schema else "word " * 60
