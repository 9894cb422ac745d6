"""Independent pieces of work, in this process, on local cores or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import Parallel, delayed, parallel_config
from rich.console import Console
from rich.progress import track
from threadpoolctl import threadpool_limits

from statespan.errors import StateSpanError

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Workers:
    jobs: int = 1
    scheduler: str | None = None

    def map(self, work: Callable[[Item], Result], items: Sequence[Item], label: str) -> Iterator[Result]:
        """Yield `work(item)` in order. A lost worker's item is run again, so `work` must be repeatable."""
        console = Console(stderr=True)
        if not console.is_terminal:
            console.print(f"{label} ({len(items)})", markup=False, highlight=False)
        results = self._on_cluster(work, items) if self.scheduler else self._on_cores(work, items)
        yield from track(
            results, label, total=len(items), console=console, transient=True, disable=not console.is_terminal
        )

    def _on_cores(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        with parallel_config("loky", inner_max_num_threads=1):
            pool = Parallel(min(self.jobs, max(len(items), 1)), return_as="generator", max_nbytes=None)
            results = pool(delayed(_on_one_thread)(work, item) for item in items)
        yield from results

    def _on_cluster(self, work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        with _connect(str(self.scheduler)) as client:
            futures = [client.submit(_on_one_thread, work, item, pure=False) for item in items][::-1]
            while futures:
                yield futures.pop().result()


def _on_one_thread(work: Callable[[Item], Result], item: Item) -> Result:
    import scipy.linalg  # noqa: F401  (only libraries that are already loaded can be limited)

    # Sums then round the same way whatever the number of jobs, and cores are not oversubscribed.
    with threadpool_limits(1):
        return work(item)


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise StateSpanError('--scheduler needs Dask. Install it with: pip install ".[cluster]"') from error
    try:
        return Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise StateSpanError(
            f"No Dask scheduler answers at {scheduler}. Start one with `dask scheduler`, or use --jobs."
        ) from error
