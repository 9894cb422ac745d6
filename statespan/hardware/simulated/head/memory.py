"""What a simulated brain holds of the scene, as a strength for each key and each binding."""

from dataclasses import dataclass
from typing import Required, TypedDict

import numpy as np

from statespan.errors import StateSpanError
from statespan.protocols.simulation import SimulationSettings

MAX_ITEMS = 8


class Row(TypedDict, total=False):
    """The columns of an events table's row that a simulated head reads."""

    trial_type: Required[str]
    scene: int
    carrier: int
    key: int
    key_visible: int
    core: int
    context: str
    remembered: str
    button: int
    mid_episode: int


def event_kind(row: Row) -> str:
    """Return the trial type without its phase: a brain treats practice like the main task."""
    return row["trial_type"].removeprefix("practice_").removeprefix("localiser_")


@dataclass(frozen=True)
class Held:
    """How strongly each key and each binding is held. 1 is in full."""

    keys: np.ndarray  # (keys,)
    bindings: np.ndarray  # (carriers, keys)


def nothing() -> Held:
    """Return an empty memory."""
    return Held(np.zeros(MAX_ITEMS), np.zeros((MAX_ITEMS, MAX_ITEMS)))


def remembered(row: Row) -> Held:
    """Return what the agent says that it holds, from a delay's `remembered`, such as "0:3 ?:1"."""
    if "remembered" not in row:
        raise StateSpanError(
            "The truth `agent` needs an agent that tells what it remembers, and this player does not. "
            "Use a built-in agent, or the truth `binding`."
        )
    held = nothing()
    for carrier, _, key in (pair.partition(":") for pair in row["remembered"].split() if pair != "-"):
        if not all(0 <= int(index) < MAX_ITEMS for index in (key, carrier) if index != "?"):
            raise StateSpanError(
                f"The agent's `remembered` has the pair ({carrier}, {key}), which is no carrier and key of the "
                "task. To record a vector of activity, name it `state_vector`."
            )
        held.keys[int(key)] = 1
        if carrier != "?":
            held.bindings[int(carrier), int(key)] = 1
    return held


class SceneMemory:
    """Holds every binding of the current scene without error, and fades as the settings say."""

    def __init__(self, settings: SimulationSettings) -> None:
        self._settings = settings
        self._retained = 0.5 ** (1 / settings.retained_half_life) if settings.retained_half_life else 1.0
        self._dropped = 0.5 ** (1 / settings.dropped_half_life) if settings.dropped_half_life else 0.0
        self.clear()

    def clear(self) -> None:
        """Forget everything, as at the start of an episode."""
        self._last = nothing()
        self.flashes: list[Row] = []
        self.lure: Row | None = None

    def cued(self, flash: Row) -> np.ndarray:
        """Return (keys,): how strongly a retained flash's carrier brings back each key."""
        return self._last.bindings[flash["carrier"]] * self._retained * self._gain(flash)

    def _gain(self, flash: Row) -> float:
        gain = self._settings.core_gain if flash.get("core") else 1.0
        if not flash["key_visible"]:
            gain *= self._settings.context_gains.get(flash.get("context", ""), 1.0)
        return gain

    def close_scene(self) -> Held:
        """Take in the flashes, and any lure, since the last delay. Return what is held in this one."""
        now = Held(self._last.keys * self._dropped, self._last.bindings * self._dropped)
        gains = Held(np.ones_like(now.keys), np.ones_like(now.bindings))
        for flash in self.flashes:
            carrier, key = flash["carrier"], flash["key"]
            strength = 1.0 if flash["key_visible"] else self._last.bindings[carrier, key] * self._retained
            if self.lure and "key" in self.lure and self.lure["carrier"] == carrier:
                taken = strength * self._settings.lure_intrusion
                now.keys[self.lure["key"]] += taken
                now.bindings[carrier, self.lure["key"]] += taken
                strength -= taken
            now.keys[key] = now.bindings[carrier, key] = strength
            gains.keys[key] = gains.bindings[carrier, key] = self._gain(flash)
        self._last, self.flashes, self.lure = now, [], None
        return Held(now.keys * gains.keys, now.bindings * gains.bindings)
