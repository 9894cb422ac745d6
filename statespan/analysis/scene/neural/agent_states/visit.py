"""A visit whose channels are an agent's units. Layers take the place of time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from statespan.analysis.estimators.forward import centre_within
from statespan.analysis.scene.neural.agent_states.by_lot import FlashesByLot
from statespan.analysis.scene.neural.design import check_events, read_design
from statespan.analysis.scene.neural.epoched_visit import EpochedVisit, LockedEpochs, lock_events
from statespan.errors import StateSpanError
from statespan.protocols.scene.schema import SceneProtocol

# Of each unit's variance. Without noise, whitening would make a signal of any rounding error.
NOISE_FLOOR = 0.1
DEAD = 1e-6  # a unit whose range is under this share of its size has only float32's rounding to show
MOST_COMPONENTS = 256
CHANNEL_TYPE = "units"
RunStates = tuple[pd.DataFrame, np.ndarray]  # an events table, and a state for each of its rows


@dataclass(frozen=True)
class StateVisit(EpochedVisit):
    """A state has no time course, so the design's onsets are the numbers of the rows, counted through the runs."""

    events: pd.DataFrame  # the rows of all runs, whose index is that of the tables that were given
    states: list[np.ndarray]  # each run's (rows, layers, units), which may be mapped from the disk
    _cut: dict[str, LockedEpochs] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, events: pd.DataFrame, states: np.ndarray, protocol: SceneProtocol) -> "StateVisit":
        """Return the visit of one table with a `run` column, and its (rows, units) or (rows, layers, units)."""
        if "run" not in events or len(events) != len(states) or np.ndim(states) not in (2, 3):
            raise StateSpanError(
                f"The states have the shape {np.shape(states)}, and the events {len(events)} rows. Give a table "
                "with a column `run`, and for each of its rows a state of (units,) or (layers, units)."
            )
        numbered, states = events.reset_index(drop=True), np.asarray(states)
        return cls.of_runs([(own, states[own.index]) for _, own in numbered.groupby("run")], protocol)

    @classmethod
    def of_runs(cls, runs: Sequence[RunStates], protocol: SceneProtocol) -> "StateVisit":
        """Return the visit of these runs, whose tables have a `run` column."""
        tables, arrays, n_rows, n_unknown = [], [], 0, 0
        for events, states in runs:
            rows = np.arange(n_rows, n_rows + len(states))
            # Rows that a user added come last, and have no state.
            played = events[: len(states)].assign(onset=rows.astype(float))
            if not check_events(played, protocol.design.n_items):
                continue
            if protocol.design.layout == "simultaneous":  # a scene's bindings are one event
                flashes = played[played["trial_type"] == "flash"]
                played.update(flashes.groupby(["episode", "scene"])[["onset"]].transform("min"))
            known = np.array([np.isfinite(state).all() for state in states])
            tables.append(played.assign(recorded=known.astype(int)))
            arrays.append(states if states.ndim == 3 else states[:, None])
            n_rows, n_unknown = n_rows + len(states), n_unknown + (~known).sum()
        if sum((table["trial_type"] == "flash").any() for table in tables) < 2:
            raise StateSpanError("the tests leave one run out, so they need the states of 2 runs")
        if len({states.shape[1:] for states in arrays}) > 1:
            raise StateSpanError("its runs' states differ in size")
        notes = [f"{n_unknown} events have no finite state, and are left out"] if n_unknown else []
        design = read_design(tables, protocol.design.n_items)
        return cls(_for_states(protocol), design, notes, pd.concat(tables), arrays)

    @property
    def n_layers(self) -> int:
        """The number of layers, which is 1 for a plain vector."""
        return self.states[0].shape[1]

    @property
    def channel_types(self) -> list[str]:
        """One for each unit of a layer."""
        return [CHANNEL_TYPE] * self.states[0].shape[2]

    @cached_property
    def kept(self) -> dict[str, np.ndarray]:
        """By lock, a flag for each of its events.

        A scene's delay is left out after a query in that scene: the answer's trace would pass for memory.
        """
        kept = {lock: np.isfinite(lock_events(self.design, lock)[1]) for lock in ("flash", "delay", "ping")}
        queried = self.design.sequence.dropna(subset="queried")["row"].to_numpy()
        kept["delay"][queried] = kept["ping"][queried] = False
        return kept | {"localiser": np.zeros(len(self.design.localiser), bool)}

    @cached_property
    def flash_design(self) -> FlashesByLot:
        """The design of every flash that has a state."""
        return FlashesByLot(self.design, self.design.sequence["usable"].to_numpy())

    @property
    def flash_rows(self) -> np.ndarray:
        """The rows of those flashes."""
        return self.flash_design.flashes["onset"].to_numpy(int)

    def recorded(self, layer: int, rows: np.ndarray) -> np.ndarray:
        """Return a layer's (rows, units) at these rising rows."""
        ends = np.cumsum([len(states) for states in self.states])
        by_run = zip(self.states, np.split(rows, np.searchsorted(rows, ends[:-1])), ends, strict=True)
        return np.vstack([states[own - end, layer] for states, own, end in by_run], dtype=float)

    def layer(self, layer: int, rows: np.ndarray) -> np.ndarray:
        """Return the same as it is analysed, on the `unit_scale` of these rows."""
        return unit_scale(states := self.recorded(layer, rows))(states)

    def epochs(self, lock: str, signal: str = "voltage") -> LockedEpochs:
        """Return (epochs, units, layers) at the kept events of a lock. A narrower layer is padded with zeros."""
        if lock not in self._cut:
            runs, rows = (values[self.kept[lock]] for values in lock_events(self.design, lock))
            layers = [centre_within(self.layer(i, rows.astype(int)), runs) for i in range(self.n_layers)]
            data = np.zeros((len(rows), max(each.shape[1] for each in layers), self.n_layers))
            for index, each in enumerate(layers):
                data[:, : each.shape[1], index] = each
            numbers = np.arange(self.n_layers, dtype=float)
            self._cut[lock] = LockedEpochs(
                data, numbers, np.flatnonzero(self.kept[lock]), runs, True, NOISE_FLOOR
            )
        return self._cut[lock]


def unit_scale(states: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Return what turns (events, units) into the z scores of the living units, or their largest components.

    It is learnt from these states, with no label. Where every unit is dead, it gives one column of zeros.
    """
    if not len(states) or not (alive := np.ptp(states, axis=0) > DEAD * np.abs(states).max(axis=0)).any():
        return lambda other: np.zeros((len(other), 1))
    mean, spread = states[:, alive].mean(axis=0), states[:, alive].std(axis=0)

    def scores(other: np.ndarray) -> np.ndarray:
        return (other[:, alive] - mean) / spread

    if alive.sum() <= MOST_COMPONENTS:
        return scores
    axes = _principal_axes(scores(states))
    return lambda other: scores(other) @ axes


def _principal_axes(scores: np.ndarray) -> np.ndarray:
    """Return (units, components), from the smaller of the two matrices of products."""
    if scores.shape[1] <= len(scores):
        return np.linalg.eigh(scores.T @ scores)[1][:, -MOST_COMPONENTS:]
    squares, directions = (each[..., -MOST_COMPONENTS:] for each in np.linalg.eigh(scores @ scores.T))
    real = squares > DEAD * squares[-1]
    return scores.T @ (directions[:, real] / np.sqrt(squares[real]))


def _for_states(protocol: SceneProtocol) -> SceneProtocol:
    """States have no alpha band, no filter that smears later scenes backwards, and no use for a localiser."""
    patterns = "hidden" if protocol.analysis.patterns == "hidden" else "visible"
    settings = protocol.analysis.model_copy(update={"signal": "voltage", "leads": 0, "patterns": patterns})
    return protocol.model_copy(update={"analysis": settings})
