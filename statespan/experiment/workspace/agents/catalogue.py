"""The built-in agents of the workspace task, by name."""

from collections.abc import Callable

from statespan.experiment.workspace.agents import rankers
from statespan.experiment.workspace.agents.adaptive import Adaptive, Controller

BUILT_IN: dict[str, Callable[..., rankers.Ranker | rankers.Guesser]] = {
    "oracle": rankers.Oracle,
    "reasoner": rankers.Reasoner,
    "item-only": rankers.ItemOnly,
    "recency": rankers.Recency,
    "perseverator": rankers.Perseverator,
    "random": rankers.Random,
    "adaptive": Adaptive,
    "controller": Controller,
    "additive": rankers.Additive,
    "guesser": rankers.Guesser,
}
