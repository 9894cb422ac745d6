"""A command's caps on calls and tokens. Threads, processes and a cluster's workers share one ledger file."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel

from statespan.errors import StateSpanError

POLL_SECONDS = 0.02


class CapReached(StateSpanError):
    """The next call would go beyond a cap, or the ledger is stopped. The argument says why."""


class Ledger(BaseModel):
    """What a command may spend, and what it has."""

    most_calls: int | None = None
    most_tokens: int | None = None
    calls: int = 0
    tokens: int = 0
    reserved: int = 0  # tokens, for the calls in flight
    margin: int = 0  # the most by which a call has cost more than was expected
    stopped: str | None = None  # why no further call may start


@dataclass(frozen=True)
class Allowance:
    """Grants each call before it is sent, for the most that it could cost."""

    path: Path

    def start(self, most_calls: int | None, most_tokens: int | None) -> None:
        """Begin a ledger, in place of any that a killed command left."""
        self._write(Ledger(most_calls=most_calls, most_tokens=most_tokens))

    def read(self) -> Ledger:
        """Return the ledger as it stands."""
        with self._opened() as ledger:
            return ledger

    def stop(self, reason: str) -> None:
        """Grant no further call."""
        with self._opened() as ledger:
            ledger.stopped = ledger.stopped or reason

    def reserve(self, expected: int, patience: float) -> int:
        """Return the tokens set aside for a call, or raise CapReached.

        Calls in flight give back most of theirs, so wait for them, for up to `patience` seconds.
        """
        deadline = time.monotonic() + patience
        while True:
            with self._opened() as ledger:
                needed = expected + ledger.margin
                left = needed if ledger.most_tokens is None else ledger.most_tokens - ledger.tokens
                if ledger.stopped:
                    break
                if ledger.calls == ledger.most_calls:
                    ledger.stopped = f"--max-calls is {ledger.most_calls:,}"
                elif ledger.most_tokens is None or needed <= left - ledger.reserved:
                    ledger.calls, ledger.reserved = ledger.calls + 1, ledger.reserved + needed
                    return needed
                elif needed > left or time.monotonic() > deadline:
                    ledger.stopped = (
                        f"--max-tokens is {ledger.most_tokens:,}, and the next call could take {needed:,}"
                    )
            time.sleep(POLL_SECONDS)
        raise CapReached(ledger.stopped)

    def settle(self, reserved: int, expected: int, used: int) -> None:
        """Charge what a call took, in place of what was set aside for it."""
        with self._opened() as ledger:
            ledger.reserved -= reserved
            ledger.tokens += used
            ledger.margin = max(ledger.margin, used - expected)

    @contextmanager
    def _opened(self) -> Iterator[Ledger]:
        with FileLock(f"{self.path}.lock").acquire(poll_interval=POLL_SECONDS / 4):
            ledger = Ledger.model_validate_json(self.path.read_bytes())
            before = ledger.model_copy()
            yield ledger
            if ledger != before:
                self._write(ledger)

    def _write(self, ledger: Ledger) -> None:
        draft = self.path.with_name(f"{self.path.name}.new")
        draft.write_text(ledger.model_dump_json(), encoding="utf-8")
        draft.replace(self.path)
