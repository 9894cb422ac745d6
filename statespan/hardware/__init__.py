"""Devices: the window, keys, triggers, streams, the recorder and the simulated amplifier."""
