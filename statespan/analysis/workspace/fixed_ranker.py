"""What a sequence of quotas is worth in a world, apart from how well the player ranked.

One ranker plays them all. It has no noise and no foresight: it follows each chain from the goal, and where not
all links fit, it serves the chain with the fewest missing links first. So it only ever holds the first so many
links of each chain, and those numbers are all of its state.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

from statespan.stimuli.workspace.world import World

Counts = tuple[int, ...]  # of links, for each chain
Policy = Callable[[int, int], int]  # from a turn's index and the links held before it to the quota


class Course(NamedTuple):
    """All that this ranker's score depends on in a world."""

    lengths: Counts
    capacity: int
    replaced: tuple[Counts, ...]  # at each turn, from the far end of each chain
    asked: tuple[int | None, ...]  # the chain that each turn's question is about


def course_of(world: World) -> Course:
    """Return the course of a world with a standing goal."""
    turns = world.turns
    return Course(
        tuple(map(len, turns[0].chains)),
        len(world.start),
        tuple(tuple(sum(fact.time == t.time for fact in chain) for chain in t.chains) for t in turns),
        tuple(t.chains.index(t.question.proof) if t.question else None for t in turns),
    )


def score(course: Course, policy: Policy) -> float:
    """Return the share of the questions whose proof the ranker holds under this policy."""
    held, proven = course.lengths, []
    for index, (replaced, asked) in enumerate(zip(course.replaced, course.asked, strict=True)):
        keep = policy(index, sum(held))
        held = _next_held(course.lengths, held, replaced, keep, course.capacity - keep)
        if asked is not None:
            proven.append(held[asked] == course.lengths[asked])
    return sum(proven) / len(proven)


def score_quotas(course: Course, quotas: Sequence[int]) -> float:
    """Return the score with a given quota at each turn."""
    return score(course, lambda index, _: quotas[index])


def score_fixed(course: Course, keep: int) -> float:
    """Return the score with one quota throughout."""
    return score(course, lambda *_: keep)


@lru_cache(maxsize=2**16)
def _next_held(lengths: Counts, held: Counts, replaced: Counts, keep: int, admit: int) -> Counts:
    standing = [length - new for length, new in zip(lengths, replaced, strict=True)]
    after = [0] * len(lengths)
    for chain in sorted(range(len(lengths)), key=lambda chain: max(0, standing[chain] - held[chain])):
        old = min(held[chain], standing[chain], keep)
        new = min(replaced[chain], admit) if old == standing[chain] else 0
        after[chain], keep, admit = old + new, keep - old, admit - new
    return tuple(after)
