"""The one error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module


class StateSpanError(Exception):
    """Bad input or a missing resource. The message names the cause and the cure."""


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest choice, or all of them if none is near."""
    names = sorted(choices)
    if nearest := get_close_matches(wrong, names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names)}."


def require_extra(extra: str, user: str, *modules: str) -> None:
    """Import an extra's modules, or say that `user`, such as "hf:MODEL", needs the extra."""
    for module in modules:
        try:
            import_module(module)
        except ImportError as error:
            raise StateSpanError(
                f'{user} needs the extra `{extra}` ({error}). Install it with: pip install ".[{extra}]"'
            ) from error
