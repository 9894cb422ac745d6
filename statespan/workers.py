"""Independent pieces of work, in this process, on local cores or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import TypeVar

import psutil
from joblib import Parallel, delayed, parallel_config
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from statespan.errors import StateSpanError

Item = TypeVar("Item")
Result = TypeVar("Result")


def require_memory(n_bytes: float, work: str, cure: str) -> None:
    """Refuse `work` at once if it needs more memory than the computer has, or than this process may take."""
    room = psutil.virtual_memory().total
    if hasattr(psutil, "RLIMIT_AS") and (cap := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) > 0:
        room = min(room, cap - psutil.Process().memory_info().vms)
    if n_bytes > room:
        raise StateSpanError(
            f"{work} would take about {n_bytes / 1e9:.1f} GB of memory, and the limit here is "
            f"{room / 1e9:.1f} GB. {cure}"
        )


@dataclass(frozen=True)
class Workers:
    """Where work is done: in `jobs` local processes, or on the cluster at `scheduler`."""

    jobs: int = 1
    scheduler: str | None = None
    ignore_ctrl_c: bool = (
        False  # a terminal sends it to every process, and the caller may stop them more gently
    )

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], label: str) -> Iterator[Result]:
        """Yield `work(item)` in order. A cluster runs a lost worker's item again, so `work` must be repeatable."""
        console = Console(stderr=True)
        if not console.is_terminal:
            console.print(f"{label} ({len(items)})", markup=False, highlight=False)
        results = self._on_cluster(work, items) if self.scheduler else self._on_cores(work, items)
        try:
            yield from track(
                results,
                label,
                total=len(items),
                console=console,
                transient=True,
                disable=not console.is_terminal,
            )
        except MemoryError as error:
            raise StateSpanError(
                f"Memory ran out ({label.lower()}). Lower --jobs, or the sampling rate or the length of a run."
            ) from error

    def _on_cores(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        try:
            with parallel_config(
                "loky",
                inner_max_num_threads=1,
                initializer=_start_worker,
                initargs=(os.getpid(), self.ignore_ctrl_c),
            ):
                pool = Parallel(min(self.jobs, max(len(items), 1)), return_as="generator", max_nbytes=None)
                results = pool(delayed(_on_one_thread)(work, item) for item in items)
            yield from results
        except BrokenExecutor as error:
            raise _lost_worker("Run the command again with fewer --jobs.") from error

    def _on_cluster(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        try:
            from distributed import Client, KilledWorker
        except ImportError as error:
            raise StateSpanError(
                '--scheduler needs Dask. Install it with: pip install ".[cluster]"'
            ) from error
        try:
            client = Client(self.scheduler, timeout=10, set_as_default=False)
        except (OSError, ValueError) as error:
            raise StateSpanError(
                f"No Dask scheduler answers at {self.scheduler}. Start one with `dask scheduler`, or use --jobs."
            ) from error
        with client:
            futures = [client.submit(_on_one_thread, work, item, pure=False) for item in items][::-1]
            try:
                while futures:
                    yield futures.pop().result()
            except KilledWorker as error:
                raise _lost_worker("Give the cluster's workers more memory.") from error


def _lost_worker(cure: str) -> StateSpanError:
    return StateSpanError(
        f"A worker process was killed, as happens when memory runs out. Finished work is kept. {cure}"
    )


def _start_worker(command: int, ignore_ctrl_c: bool) -> None:
    if ignore_ctrl_c:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    _end_with(command)


def _end_with(command: int) -> None:
    """End this worker when the command's process ends. One that was killed cannot do that itself."""

    def watch() -> None:
        try:
            process = psutil.Process(command)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_one_thread(work: Callable[[Item], Result], item: Item) -> Result:
    import scipy.linalg  # noqa: F401  (only libraries that are already loaded can be limited)

    # Sums then round the same way whatever the number of jobs, and cores are not oversubscribed.
    with threadpool_limits(1):
        return work(item)
