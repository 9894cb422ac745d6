"""An agent's states, from its sittings' files to a file a run."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from statespan.dataset.study.folder import Study, Visit
from statespan.dataset.study.journal import Event, Journal
from statespan.dataset.study.states import Shape, read_sitting_states, write_states


class StatesWriter:
    """Gives each row of a run's events table the state that the agent had at that event."""

    def __init__(self, study: Study, journal: Journal) -> None:
        self._study, self._visit = study, Visit.of(journal.header)
        self._sittings = {event.marker.sitting for event in journal.events}

    def write(self, path: Path, events: Sequence[Event]) -> Shape | None:
        """Write a run's states and return their shape, with the rows first, or None if there are none."""
        # Mapped anew for each run: Windows cannot rename or delete a file while it is mapped.
        found = {
            sitting: states
            for sitting in sorted(self._sittings)
            if (states := read_sitting_states(self._study.states_path(self._visit, sitting))) is not None
        }
        rows: list[np.ndarray | None] = []
        for marker in (event.marker for event in events):
            states = found.get(marker.sitting)
            known = states[marker.index] if states is not None and marker.index < len(states) else None
            rows += [known] * (len(marker.parts) or 1)
        if any(row is None for row in rows) and (stored := self._keep_stored(path, len(rows))):
            return stored
        if not found:
            return None
        shape = next(iter(found.values())).shape[1:]
        write_states(path, rows, shape)
        return (len(rows), *shape)

    def _keep_stored(self, path: Path, n_rows: int) -> Shape | None:
        """The originals are large, and may have been deleted. Storing the run again must not lose its states."""
        for earlier in (self._study.root / self._visit.folder).glob(f"*/{path.name}"):
            if (states := read_sitting_states(earlier)) is not None and len(states) == n_rows:
                shutil.copyfile(earlier, path)
                return states.shape
        return None
