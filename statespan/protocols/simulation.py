"""Settings of the simulated head: a protocol's [simulation] table."""

from typing import Literal

from pydantic import Field

from statespan.protocols.base import Settings

Truth = Literal["none", "trace", "item", "binding", "gaze", "agent"]


class SimulationSettings(Settings):
    eeg_channels: Literal[32, 64] = 64
    """EEG channels of the simulated cap. Two EOG channels come on top."""
    sampling_rate: float = Field(250, ge=100, le=5000)
    """Samples a second."""
