"""Reading an agent's `state_vector` at each event, and refusing one that could not be analysed."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from statespan.dataset.study.states import DTYPE, Shape
from statespan.errors import StateSpanError

MOST_UNITS, MOST_LAYERS, MOST_NUMBERS = 16_384, 256, 262_144
WANTED = "Make it an array of numbers, shaped (units,) or (layers, units)."


@dataclass(frozen=True)
class Snapshot:
    """Stands in for an agent as it was at one moment."""

    state_vector: np.ndarray | None


class StateStore(Protocol):
    """Where a sitting's states go."""

    def put(self, index: int, state: np.ndarray) -> None:
        """Keep the state of the event with this index. An event that never happened leaves it to the next."""

    def sync(self) -> None:
        """Wait for the disk, if there is one."""


class StatesInMemory(dict[int, np.ndarray]):
    """States by the index of their event."""

    def put(self, index: int, state: np.ndarray) -> None:
        """Keep a state."""
        self[index] = state

    def sync(self) -> None:
        """Do nothing, since there is no disk to wait for."""


def state_of(agent: object) -> np.ndarray | None:
    """Return a copy of an agent's `state_vector` as float32, or None if it has none."""
    try:
        value = agent.state_vector  # type: ignore[attr-defined]
    except AttributeError as error:
        if isinstance(getattr(type(agent), "state_vector", None), property):
            raise StateSpanError(
                f"The agent's `state_vector` cannot be read: {error}. It is read from the first screen on, so "
                "set what it needs in `__init__`."
            ) from error
        return None
    return None if value is None else _as_state(value)


def _as_state(value: object) -> np.ndarray:
    if callable(value):
        raise StateSpanError("The agent's `state_vector` is a method. Put `@property` above it.")
    try:
        state = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:  # ragged lists, or a tensor with a gradient
        raise StateSpanError(
            f"The agent's `state_vector` is a {type(value).__name__} that NumPy cannot read ({error!s:.120}). {WANTED}"
        ) from error
    if state.dtype.kind not in "biuf":
        held = f" of {state.dtype.name}" if state.ndim else ""
        raise StateSpanError(f"The agent's `state_vector` is a {type(value).__name__}{held}. {WANTED}")
    if state.ndim not in (1, 2) or not state.size:
        raise StateSpanError(f"The agent's `state_vector` has the shape {state.shape}. {WANTED}")
    units = state.shape[-1]
    if units > MOST_UNITS or state.size // units > MOST_LAYERS or state.size > MOST_NUMBERS:
        raise StateSpanError(
            f"The agent's `state_vector` has the shape {state.shape}. The limits are {MOST_LAYERS} layers, "
            f"{MOST_UNITS:,} units in a layer and {MOST_NUMBERS:,} numbers in all. Expose fewer layers or units."
        )
    with np.errstate(over="ignore"):  # such a number is named where it is recorded
        return np.array(state, DTYPE, order="C")


@dataclass
class StateRecorder:
    """Keeps the state of whoever is `observed` at every event of a sitting, or at none."""

    store: StateStore
    shape: Shape | None = None  # of the states so far, in earlier sittings too
    observed: object = None
    _first_without: str | None = field(default=None, init=False)

    def record(self, index: int, event: str) -> None:
        """Keep the present state for the event with this index. `event` names it in a message."""
        state = state_of(self.observed)
        if state is None:
            self._first_without = self._first_without or event
        if self._first_without and (state is not None or self.shape):
            raise StateSpanError(
                f"The agent has a `state_vector` at some screens, and none at {self._first_without}. Give it one "
                "at every screen: set it in `__init__`, to zeros if need be."
            )
        if state is None:
            return
        if self.shape not in (None, state.shape):
            raise StateSpanError(
                f"The agent's `state_vector` changed its size from {self.shape} to {state.shape} at {event}. "
                "Keep one size through a visit, and pad it with zeros if need be."
            )
        if not np.isfinite(state).all():
            what = "NaN" if np.isnan(state).any() else "infinity, or a number too large for float32,"
            where = np.argwhere(np.isnan(state) if what == "NaN" else np.isinf(state))[0].tolist()
            raise StateSpanError(
                f"The agent's `state_vector` holds {what} in {where} at {event}. Look for a division by zero or "
                "an overflow in the agent."
            )
        self.shape = state.shape
        self.store.put(index, state)
