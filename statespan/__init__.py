"""StateSpan: how much of a working-memory state should survive into the next?"""

__version__ = "0.2.0"


def __getattr__(name: str) -> object:
    if name == "read_study":  # on first use, so that the command starts without loading pandas
        from importlib import import_module

        return import_module("statespan.analysis.reading").read_study
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
