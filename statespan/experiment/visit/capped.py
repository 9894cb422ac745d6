"""A simulation whose language model asks a ledger before each call, so that all workers can stop cleanly."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace

from statespan.dataset.study.folder import Visit
from statespan.errors import StateSpanError
from statespan.experiment.agents.llm.allowance import Allowance, CapReached, Ledger
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.visit.cohort import PlannedVisit, id_stem
from statespan.experiment.visit.simulation import Simulation
from statespan.workers import Workers


@dataclass(frozen=True)
class CappedSimulation(Simulation):
    """Use it while holding the agent's lock on the study: commands of one agent share a ledger's name.

    A cap, a fault and Ctrl+C all close the ledger. Raising them would kill workers in the middle of a paid call.
    """

    most_calls: int | None = None
    most_tokens: int | None = None

    @property
    def _allowance(self) -> Allowance:
        return Allowance(self.study.root / f".simulate-{id_stem(self.agent)}.allowance")

    def play_all(
        self, planned: Sequence[PlannedVisit], workers: Workers, label: str, say: Callable[[str], None]
    ) -> Ledger:
        """Play these visits as far as the caps allow, and return what was spent."""

        def wind_down() -> None:
            self._allowance.stop("Ctrl+C was pressed")
            say("Waiting for the calls in flight. Press Ctrl+C again to give them up.")

        # In this process, a visit waits for its own calls.
        elsewhere = workers.scheduler or min(workers.jobs, len(planned)) > 1
        self._allowance.start(self.most_calls, self.most_tokens)
        try:
            with _putting_off_ctrl_c(wind_down) if elsewhere else nullcontext():
                outcomes = list(replace(workers, ignore_ctrl_c=True).map(self._attempt, planned, label))
            if fault := next(filter(None, outcomes), None):
                raise fault
            return self._allowance.read()
        finally:
            self._allowance.path.unlink(missing_ok=True)

    def choice(self, visit: Visit) -> AgentChoice:
        """Return the agent, with the ledger that grants its calls."""
        return replace(super().choice(visit), allowance=self._allowance.path)

    def _attempt(self, plan: PlannedVisit) -> Exception | None:
        try:
            if not self._allowance.read().stopped:
                with suppress(CapReached):
                    self(plan)
        except (StateSpanError, OSError) as fault:
            self._allowance.stop("another visit met a fault")
            return fault
        return None


@contextmanager
def _putting_off_ctrl_c(meanwhile: Callable[[], None]) -> Iterator[None]:
    """Raise the first Ctrl+C when the block has ended, and a second one at once."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    helper = threading.Thread(target=meanwhile)  # the code that is interrupted may hold the ledger's lock

    def first(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        helper.start()

    signal.signal(signal.SIGINT, first)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if helper.ident is not None:
        helper.join()
        raise KeyboardInterrupt
