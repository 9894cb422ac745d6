"""The one error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class StateSpanError(Exception):
    """Bad input or a missing resource. The message names the cause and the cure."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest choice, or all of them if none is near."""
    names = sorted(choices)
    if nearest := get_close_matches(wrong, names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}."
