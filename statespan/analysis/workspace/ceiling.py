"""How far a policy without foresight can beat a fixed quota: the best of a class of rules, on development seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import product
from statistics import fmean
from typing import NamedTuple

from statespan.analysis.workspace.fixed_ranker import Course, course_of, score, score_fixed
from statespan.protocols.workspace.cells import Recipe, recipes
from statespan.protocols.workspace.schema import WorkspaceProtocol
from statespan.stimuli.workspace.schedule import Plan, make_world, plan_of
from statespan.stimuli.workspace.spells import forecast_of

# The rule is chosen on some development seeds and its lead is measured on others, where luck cannot swell it.
CHOOSING_SEEDS, MEASURING_SEEDS = range(1, 51), range(51, 101)
PER_CHANGE, PER_LINK = (0, 0.5, 1, 2, -1), (0, 0.5, 1)
ROOM = 2  # times the smallest effect that matters, since no player is as good as the ceiling


class Rule(NamedTuple):
    """Keep the quota nearest to base − per_change × expected change + per_link × links held.

    The expected change is the cue's number of replaced links, or with no cue that of the last block.
    """

    base: int
    per_change: float
    per_link: float


class Setting(NamedTuple):
    """One regime of a protocol, as far as the ceiling depends on it."""

    recipe: Recipe
    plan: Plan
    options: tuple[int, ...]
    cued: bool

    def expected_changes(self, course: Course) -> list[float]:
        """Return what can be expected of each block before it is seen."""
        changes, levels = [sum(replaced) for replaced in course.replaced], self.recipe.replaced
        if self.cued:
            return [
                max(levels) if forecast_of(change, levels) == "hectic" else min(levels) for change in changes
            ]
        return [self.recipe.volatility * sum(course.lengths), *changes[:-1]]

    def score(self, rule: Rule, course: Course) -> float:
        """Return the fixed ranker's score under a rule."""
        return _score(self.options, rule, course, self.expected_changes(course))


@dataclass(frozen=True)
class Ceiling:
    """A regime's best rule, and what it and the best fixed quota score on further development seeds."""

    rule: Rule
    score: float
    fixed: float


def setting_of(protocol: WorkspaceProtocol, regime: str) -> Setting:
    """Return a regime of an adaptive protocol."""
    options = tuple(sorted(map(protocol.slots, protocol.design.overlaps)))
    cued = protocol.known_regimes[regime].cue
    return Setting(recipes(protocol)[regime], plan_of(protocol, regime, {}), options, cued)


@lru_cache(maxsize=64)
def find_ceiling(setting: Setting) -> Ceiling:
    """Try every rule of the class, which includes the fixed quotas. The simplest wins a tie."""
    choosing, measuring = (
        [course_of(make_world(setting.recipe, seed, setting.plan)[0]) for seed in seeds]
        for seeds in (CHOOSING_SEEDS, MEASURING_SEEDS)
    )
    expected = [setting.expected_changes(course) for course in choosing]
    rules = _distinct_rules(setting, sorted({change for own in expected for change in own}))
    best = max(rules, key=lambda rule: fmean(map(partial(_score, setting.options, rule), choosing, expected)))
    fixed = max(fmean(score_fixed(course, keep) for course in measuring) for keep in setting.options)
    return Ceiling(best, fmean(setting.score(best, course) for course in measuring), fixed)


def regimes_with_room(protocol: WorkspaceProtocol) -> list[str]:
    """Return the regimes in which a controller can win, judged on development seeds."""
    ceilings = {regime: find_ceiling(setting_of(protocol, regime)) for regime in recipes(protocol)}
    least = ROOM * protocol.analysis.smallest_effect
    return [regime for regime, ceiling in ceilings.items() if ceiling.score - ceiling.fixed >= least]


def deciding_regimes(protocol: WorkspaceProtocol) -> list[str]:
    """Return the regimes that H4's verdict rests on: those with room, and of them those without a cue, if any.

    A protocol without fresh worlds was planned as a test over all its regimes, with room or not.
    """
    fresh = protocol.adaptive and protocol.adaptive.fresh_worlds
    regimes = (fresh and regimes_with_room(protocol)) or list(recipes(protocol))
    return [regime for regime in regimes if not protocol.known_regimes[regime].cue] or regimes


def _distinct_rules(setting: Setting, changes: Sequence[float]) -> list[Rule]:
    """Return the class, simplest first, less the rules that always choose as an earlier one does."""
    capacity = setting.recipe.capacity
    cases, rules = list(product(changes, range(capacity + 1))), dict[tuple[int, ...], Rule]()
    for per_link, per_change, base in product(PER_LINK, PER_CHANGE, range(-capacity, 2 * capacity + 1)):
        rule = Rule(base, per_change, per_link)
        rules.setdefault(tuple(_quota(setting.options, rule, *case) for case in cases), rule)
    return list(rules.values())


def _score(options: tuple[int, ...], rule: Rule, course: Course, expected: Sequence[float]) -> float:
    return score(course, lambda turn, links: _quota(options, rule, expected[turn], links))


@lru_cache(maxsize=4096)
def _quota(options: tuple[int, ...], rule: Rule, change: float, links: int) -> int:
    target = rule.base - rule.per_change * change + rule.per_link * links
    return min(options, key=lambda keep: abs(keep - target))
