"""Finding the JSON object in a language model's reply."""

import json
import re

from statespan.dataset.study.journal import Record

# Only the end is looked for: a chat template that opens the block itself leaves the opening out of the reply.
END_OF_REASONING = re.compile(
    r"</(?:\w+:)?(?:think|thinking|thought|reasoning)>|\[/think\]|◁/think▷|<channel\|>"
    r"|<\|channel\|>final(?: ?<\|constrain\|> ?\w+)?<\|message\|>",
    re.IGNORECASE,
)
END_OF_TURN = re.compile(r"<\|(?:return|end)\|>$")
MOST_ENDS = 20  # a model may quote the mark while it reasons


def reply_object(reply: str) -> Record | None:
    """Return the object that a reply is, after any reasoning block, with or without a Markdown fence.

    A draft inside the reasoning never counts, and neither does an object amid prose.
    """
    ends = [mark.end() for mark in END_OF_REASONING.finditer(reply)]
    for start in [0, *ends[-MOST_ENDS:]]:
        text = END_OF_TURN.sub("", reply[start:].strip()).strip().removeprefix("```json").strip("`")
        try:
            content = json.loads(text)
        except (ValueError, RecursionError):
            continue
        return content if isinstance(content, dict) else None
    return None
