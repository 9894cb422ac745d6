"""A simulation whose language model may make only so many calls."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from statespan.dataset.study.folder import Visit
from statespan.experiment.agents.llm.allowance import Allowance, CapReached, Ledger
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.visit.cohort import PlannedVisit, id_stem
from statespan.experiment.visit.simulation import Simulation
from statespan.workers import Workers


@dataclass(frozen=True)
class CappedSimulation(Simulation):
    """Use it while holding the agent's lock on the study: commands of one agent share a ledger's name."""

    most_calls: int | None = None
    most_tokens: int | None = None

    @property
    def _allowance(self) -> Allowance:
        return Allowance(self.study.root / f".simulate-{id_stem(self.agent)}.allowance")

    def play_all(self, planned: Sequence[PlannedVisit], workers: Workers, label: str) -> Ledger:
        """Play these visits as far as the caps allow, and return what was spent."""
        self._allowance.start(self.most_calls, self.most_tokens)
        try:
            for _ in workers.map(self, planned, label):
                pass
            return self._allowance.read()
        finally:
            self._allowance.path.unlink(missing_ok=True)

    def choice(self, visit: Visit) -> AgentChoice:
        """Return the agent, with the ledger that grants its calls."""
        return replace(super().choice(visit), allowance=self._allowance.path)

    def __call__(self, plan: PlannedVisit) -> None:
        """Simulate a visit up to the cap. An error here would kill other workers in the middle of a paid call."""
        if not self._allowance.read().stopped:
            with suppress(CapReached):
                super().__call__(plan)
