"""What the estimators need of a visit, whether its channels are sensors or an agent's units."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from statespan.analysis.scene.neural.design import PlayedScenes
from statespan.protocols.scene.neural import NeuralSettings
from statespan.protocols.scene.schema import SceneProtocol


@dataclass(frozen=True)
class LockedEpochs:
    """The kept epochs after one kind of event, less each run's mean."""

    data: np.ndarray  # (epochs, channels, times)
    times: np.ndarray
    rows: np.ndarray  # of the design's scenes, flashes or localiser
    runs: np.ndarray
    are_layers: bool = False  # the times are an agent's layers, each with channels of its own
    noise_floor: float = 0.0  # as in `ForwardModel`

    def parts(self) -> list["LockedEpochs"]:
        """Return the stretches of time whose channels are the same, and so share their noise."""
        if not self.are_layers:
            return [self]
        return [
            replace(self, data=self.data[..., [i]], times=self.times[[i]]) for i in range(len(self.times))
        ]


@dataclass(frozen=True)
class EpochedVisit(ABC):
    """One visit's design, and its epochs."""

    protocol: SceneProtocol
    design: PlayedScenes
    notes: list[str]

    @property
    def settings(self) -> NeuralSettings:
        """The protocol's [analysis] table."""
        return self.protocol.analysis

    @property
    @abstractmethod
    def kept(self) -> dict[str, np.ndarray]:
        """By lock, a flag for each of its events."""

    @property
    @abstractmethod
    def channel_types(self) -> list[str]:
        """The type of each channel."""

    @property
    def eye_names(self) -> list[str]:
        """The eye channels."""
        return []

    @property
    def high_passed(self) -> bool:
        """Whether the primary signal went through a high-pass filter."""
        return False

    @abstractmethod
    def epochs(self, lock: str, signal: str = "voltage") -> LockedEpochs:
        """Return the kept epochs after a "flash", "delay", "ping" or "localiser" flash."""

    def scaled_for_distances(self, data: np.ndarray) -> np.ndarray:
        """Return (epochs, channels, times) on the scale at which RSA measures distances."""
        return data


def lock_events(design: PlayedScenes, lock: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the run and the onset of each event; the onset is NaN where there is nothing to analyse."""
    table = {"flash": design.flashes, "localiser": design.localiser}.get(lock, design.scenes)
    onsets = table[lock if table is design.scenes else "onset"].to_numpy()
    return table["run"].to_numpy(), np.where(table["usable"], onsets, np.nan)
