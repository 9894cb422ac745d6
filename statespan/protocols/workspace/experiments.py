"""The tables that turn a workspace protocol into one of the experiments."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, Field

from statespan.protocols.base import Settings, Share
from statespan.protocols.settings import added_later


def _distinct(values: tuple[object, ...]) -> tuple[object, ...]:
    if repeated := [value for value in values if values.count(value) > 1]:
        raise ValueError(f"{repeated[0]!r} is listed twice. Remove one.")
    return values


Distinct = AfterValidator(_distinct)
Lags = Annotated[tuple[Annotated[int, Field(ge=0, le=199)], ...], Distinct]
Horizons = Annotated[tuple[Annotated[int, Field(ge=1, le=15)], ...], Distinct]
Matching = Literal["age", "degree", "frequency", "roles"]
Policy = Literal["free", "commit", "yoked", "fixed"]
Item = Literal["parity", "reversal", "meeting"]
Removal = Literal["none", "a", "b", "c", "ab", "ac", "bc", "abc"]
Reinstatement = Literal["transcript", "summary", "goal", "workspace", "reconstructed", "none", "retrieval"]
Control = Literal["workspace", "full-history", "no-carryover", "summary", "retrieval"]


class Horizon(Settings):
    horizons: Horizons = Field((1, 2, 3), min_length=1)
    """Transitions from the arrival of a job's facts to its query. A job starts at every transition."""
    volatilities: Annotated[tuple[Share, ...], Distinct] = Field((0.0,), min_length=1, max_length=16)
    """Chances that a link of an open job is superseded at a transition. The first link never is."""


class RelationalCore(Settings):
    matching: Annotated[tuple[Matching, ...], Distinct] = Field(("age", "degree", "frequency"), min_length=1)
    """What the paired workspaces share beyond entities, count and length. Each includes those before it.
    With `roles` they are the same cards, three of them turned round. Only that needs bindings and roles."""


class Adaptive(Settings):
    policies: Annotated[tuple[Policy, ...], Distinct] = Field(get_args(Policy), min_length=1)
    """How the quota is set. `commit` chooses among design.overlaps before the block is seen."""
    fixed: Literal["all", "best"] = "all"
    """Play the `fixed` policy at all of design.overlaps, or at `best_fixed` alone."""
    best_fixed: Share = 0.5
    """The fixed overlap that did best on development seeds. Find it anew if you change the regimes."""
    query_every: int = Field(3, ge=1, le=200)
    """Transitions between queries."""
    fresh_worlds: bool = added_later(False)
    """Give every episode of every participant a world of its own, so that none can be recognised."""
    always_ask: bool = added_later(False)
    """Ask for a quota in every condition, and follow it in `commit` alone."""


class Ablation(Settings):
    lags: Lags = Field((1, 3, 5), min_length=1, max_length=32)
    """Ages, in transitions, at which the relation is removed."""
    summary: bool = added_later(False)
    """Play every branch with a matched summary too. The experiment is then `summary-ablation`, and not H5."""


class Synergy(Settings):
    items: Annotated[tuple[Item, ...], Distinct] = Field(("parity", "reversal"), min_length=1)
    """In `parity` the middle cue pairs entities; in `reversal` it only says which way round they stand.
    One path solves both. In `meeting`, which is listed alone, the proof has two branches that must meet."""
    removals: Annotated[tuple[Removal, ...], Distinct] = Field(get_args(Removal), min_length=1)
    """Sets of the cues a, b and c that are replaced by fillers."""


class Interruption(Settings):
    conditions: Annotated[tuple[Reinstatement, ...], Distinct] = Field(
        ("transcript", "summary", "goal", "workspace", "reconstructed", "none"), min_length=1
    )
    """What is offered on the return. With `retrieval`, it is whatever the player looks up."""
    after: int = Field(3, ge=1, le=199)
    """Transitions before the problem is suspended. The rest of world.transitions follow the return."""
    length: int = Field(2, ge=1, le=50)
    """Transitions of the intervening task."""
    searches: int = added_later(12, ge=1, le=100)
    """Most look-up screens on the return in the `retrieval` condition, for all the goal's entities together."""


class Controls(Settings):
    conditions: Annotated[tuple[Control, ...], Distinct] = Field(get_args(Control), min_length=1)
    """`workspace` is the usual harness, at each of design.overlaps."""
    searches: int = Field(6, ge=1, le=20)
    """Most look-ups before an answer in the `retrieval` condition."""
    summary: Literal["free", "matched"] = added_later("free")
    """A `matched` summary holds as many facts as the workspace, under the same quotas. A `free` one holds more."""
