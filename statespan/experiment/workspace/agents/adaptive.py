"""The retention controller of the paper's equation 11."""

import math
from typing import NamedTuple

from numpy.random import Generator

from statespan.errors import StateSpanError
from statespan.experiment.workspace.agents.rankers import Reasoner, beliefs, follow
from statespan.stimuli.workspace.views import Commit

UNKNOWN = 0.5


class Estimates(NamedTuple):
    """Each is 0 to 1, and comes from the goal and the held cards alone."""

    horizon: float  # age / (age + 1) of the links held, on average
    volatility: float  # share of them that came with the last block
    saturation: float  # share of the slots that they take
    goal_stability: float  # share of the goal's entities whose first link is older than the last block
    uncertainty: float  # share of the goal's links that are not held


def estimate(view: Commit) -> Estimates:
    """Return the controller's five inputs."""
    believed, brief = beliefs(view.held), view.brief
    paths = [follow(believed, brief.chain, entity) for entity in brief.goal]
    ages = [view.time - 1 - fact.time for path in paths for fact in path]
    n_links = max(len(ages), 1)
    return Estimates(
        sum(age / (age + 1) for age in ages) / n_links,
        ages.count(0) / n_links,
        len(ages) / view.capacity,
        sum(path[0].time < view.time - 1 for path in paths if path) / len(paths),
        1 - len(ages) / (len(paths) * len(brief.chain)),
    )


class Adaptive(Reasoner):
    """Ranks as the reasoner, and keeps sigmoid(b0 + bh H - bv V - bq Q + bg G + bu U) of the slots.

    Its weights are those of 0.1.0, which were fitted with free signs to worlds that switch without warning. It
    takes no notice of a cue. They stay as they are, so that stored studies can be played again.
    """

    def __init__(
        self,
        rng: Generator,
        sigma: float = 0.25,
        b0: float = -0.52,
        bh: float = 0.87,
        bv: float = 0.23,
        bq: float = -0.43,
        bg: float = -0.17,
        bu: float = -0.39,
    ) -> None:
        if not all(abs(weight) <= 100 for weight in (b0, bh, bv, bq, bg, bu)):
            raise StateSpanError("The adaptive agent's weights must be -100 to 100.")
        super().__init__(rng, sigma)
        self.bias, self.weights = b0, (bh, -bv, -bq, bg, bu)

    def inputs(self, view: Commit) -> Estimates:
        """Return what the weights apply to."""
        return estimate(view)

    def commit(self, view: Commit) -> int:
        """Return the quota that is nearest to the controller's target."""
        drive = self.bias + sum(w * x for w, x in zip(self.weights, self.inputs(view), strict=True))
        target = view.capacity / (1 + math.exp(-drive))
        return min(view.options, key=lambda keep: abs(keep - target))


class Controller(Adaptive):
    """Equation 11 with the paper's signs. A cue, where there is one, takes the place of its estimate of volatility.

    The weights were fitted on development seeds, by `python benchmarks/controller.py`.
    """

    def __init__(
        self,
        rng: Generator,
        sigma: float = 0.25,
        b0: float = 0.67,
        bh: float = 0.46,
        bv: float = 2.3,
        bq: float = 0.17,
        bg: float = 0.63,
        bu: float = 0.27,
    ) -> None:
        super().__init__(rng, sigma, b0, bh, bv, bq, bg, bu)

    def inputs(self, view: Commit) -> Estimates:
        """Return the estimates. Before the first block, the cards' ages say nothing."""
        found = estimate(view)
        if view.time == 1:
            found = found._replace(horizon=UNKNOWN, volatility=UNKNOWN, goal_stability=UNKNOWN)
        return found._replace(volatility=float(view.cue == "hectic")) if view.cue else found
