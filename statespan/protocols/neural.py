"""Settings of the neural analysis: a scene protocol's [analysis] table."""

from statespan.protocols.base import Settings


class NeuralSettings(Settings):
    pass
