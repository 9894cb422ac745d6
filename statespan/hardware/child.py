"""A process that serves the task, and ends by itself when the task is gone."""

import multiprocessing
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from statespan.errors import StateSpanError

SPAWN = multiprocessing.get_context("spawn")
START_UP = 120.0  # imports can be slow on a cold disk
WIND_DOWN = 15.0


class Link:
    """The child's end."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def ready(self, report: Any = None) -> None:
        self._connection.send(("ready", report))

    def stopping(self, wait: float) -> bool:
        """Wait a little, and return whether the task has said stop or has died."""
        try:
            return bool(self._connection.poll(wait))
        except OSError:  # how Windows reports a closed pipe
            return True


class Child:
    def __init__(self, name: str, serve: Callable[..., None], *arguments: Any) -> None:
        """Start `serve(link, *arguments)`."""
        self.name = name
        self._connection, far_end = SPAWN.Pipe()
        self._process = SPAWN.Process(target=_main, args=(far_end, serve, arguments), name=name, daemon=True)
        self._process.start()
        far_end.close()
        self._failure: str | None = None

    @property
    def pid(self) -> int | None:
        return self._process.pid

    def wait_until_ready(self, wait: float = 0) -> Any:
        kind, content = self._receive(START_UP + wait)
        if kind != "ready":
            self.stop()
            raise StateSpanError(content or f"The {self.name} did not start. Try `statespan doctor`.")
        return content

    def failure(self) -> str | None:
        if self._failure is None and not self._process.is_alive():
            self._failure = self._receive(0)[1] or f"The {self.name} has stopped."
        return self._failure

    def stop(self) -> None:
        self._connection.close()
        self._process.join(WIND_DOWN)
        self._process.kill()

    def _receive(self, wait: float) -> tuple[str, Any]:
        with suppress(EOFError, OSError):
            if self._connection.poll(wait):
                return self._connection.recv()
        return "silent", None


def _main(connection: Any, serve: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the task, which then stops us in order
    try:
        serve(Link(connection), *arguments)
    except (StateSpanError, OSError) as error:
        text = (
            f"Recording failed: {error}. Check the free disk space." if isinstance(error, OSError) else error
        )
        with suppress(OSError):
            connection.send(("failed", str(text)))
