"""What `simulate` says and asks before a language model's first call."""

import sys
from dataclasses import dataclass

import typer

from statespan.errors import StateSpanError
from statespan.experiment.agents.llm.cost import Cost

LARGE_CALLS, LARGE_TOKENS = 1000, 1_000_000


@dataclass
class Bill:
    """The calls and tokens that a command has yet to pay for."""

    calls: int = 0
    tokens: int = 0

    def add(self, cost: Cost, logged: int) -> None:
        """Add a protocol's visits, of whose calls so many are already made."""
        due = max(cost.calls - logged, 0)
        self.calls += due
        self.tokens += cost.tokens * due // cost.calls

    def confirm(self, most_calls: int | None, most_tokens: int | None) -> None:
        """Ask before a run that is large even under these caps, if somebody is there to answer."""
        caps = ((most_calls, self.calls), (most_tokens, self.tokens))
        share = min([1.0, *(cap / due for cap, due in caps if cap and due)])
        calls, tokens = round(share * self.calls), round(share * self.tokens)
        at_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
        if at_terminal and (calls > LARGE_CALLS or tokens > LARGE_TOKENS):
            question = f"That is about {calls:,} calls and {tokens / 1e6:.1f} million tokens. Start?"
            if not typer.confirm(question, err=True):
                raise StateSpanError(
                    "No call was made. For a smaller run, add --max-calls or --max-tokens, "
                    "or begin with the protocol workspace-first-look."
                )
