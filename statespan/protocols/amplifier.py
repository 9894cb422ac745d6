"""Settings that describe a lab's recordings: a rig's [amplifier] table."""

from statespan.protocols.base import Settings


class AmplifierSettings(Settings):
    pass
