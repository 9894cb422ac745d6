"""StateSpan: how much of a working-memory state should survive into the next?"""

__version__ = "0.1.0"
