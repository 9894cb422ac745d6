"""Which shortcut agents stand against each hypothesis, and on what measure a group is set beside them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from statespan.analysis.workspace.hypotheses.joint_selection import CUES, by_cues_removed, count_candidates
from statespan.analysis.workspace.hypotheses.relational_core import deciding_pairs
from statespan.analysis.workspace.samples import Sample, without_influx
from statespan.protocols.workspace.schema import WorkspaceProtocol
from statespan.protocols.workspace.structures import EQUAL_FAN_SLOTS, MEETING, ROLES

CARD_SORTER = "card-sorter"
SHORTCUTS = {
    CARD_SORTER: "judges each card by itself and follows no chain to choose",
    "word-matcher": "takes a card for each predicate of the rule and never joins two",
    "role-blind": "joins cards but cannot tell subject from object",
    "nearest": "goes by the one shortest path from the goal",
    "spreader": "sums activation over paths and never combines two cues",
    "two-way-spreader": "sums activation over paths in both directions and never combines two cues",
    "memoriser": "senses no volatility and only recognises a world that it has played",
}


@dataclass(frozen=True)
class Yardstick:
    """The shortcut agents of a hypothesis, and a measure that is 0 for a player who shows nothing of it."""

    agents: tuple[str, ...]
    measure: str
    scored: Callable[[Sample], pd.DataFrame]  # episodes with a `score` and a `condition`
    weights: Mapping[str, float]  # of the conditions' mean scores
    strata: Sequence[str]


def _curves(sample: Sample) -> pd.DataFrame:
    rows, outcome = without_influx(sample.episodes), sample.settings.outcome
    return rows.assign(condition="all", score=rows[outcome] - (outcome == "correct") / rows.n_options)


def _answers(sample: Sample) -> pd.DataFrame:
    return sample.episodes.assign(score=sample.episodes.correct)


def _pairs(sample: Sample) -> pd.DataFrame:
    return deciding_pairs(_answers(sample))


def _policies(sample: Sample) -> pd.DataFrame:
    rows = sample.episodes[sample.episodes.deciding] if "deciding" in sample.episodes else sample.episodes
    condition = rows.condition.where(rows.best_fixed != 1, "best fixed")
    return rows.assign(condition=condition, score=rows[f"{sample.settings.outcome}_share"])


def _updates(sample: Sample) -> pd.DataFrame:
    rows = by_cues_removed(sample.episodes)
    intact = rows[rows.condition == 0]
    return intact.assign(condition="all", score=intact.hit - 1 / count_candidates(intact.family))


_CURVES = Yardstick(
    (CARD_SORTER,), "success beyond guessing, over all overlaps", _curves, {"all": 1}, ["regime", "overlap"]
)
YARDSTICKS = {
    "H1": _CURVES,
    "H2": _CURVES,
    "H3": Yardstick(
        ("word-matcher", "role-blind", "nearest"),
        "right answers, preserved less item-matched",
        _pairs,
        {"preserved": 1, "item-matched": -1},
        ["matching"],
    ),
    "H4": Yardstick(
        ("memoriser",),
        "success, commit less the planned fixed quota",
        _policies,
        {"commit": 1, "best fixed": -1},
        ["regime"],
    ),
    "H5": Yardstick(
        (CARD_SORTER,),
        "right answers, noncritical less critical",
        _answers,
        {"noncritical": 1, "critical": -1},
        ["lag"],
    ),
    "H6": Yardstick(
        ("spreader", "two-way-spreader", "nearest"),
        "right updates beyond guessing, with all cues",
        _updates,
        {"all": 1},
        CUES,
    ),
}


@dataclass(frozen=True)
class Opening:
    """A shortcut that some designs are known to be open to."""

    hypotheses: tuple[str, ...]
    applies: Callable[[WorkspaceProtocol], object]  # true for the protocols that are open
    what: str
    cure: str = ""  # the setting that closes it. With none, it is stated as a limit of the design


# To state a shortcut beside the verdicts that it bears on, add it here.
OPENINGS = (
    Opening(
        ("H1", "H2"),
        lambda p: p.horizon and not p.world.hidden_question,
        "the oldest job is always the one asked about, so a player can foresee the question",
        "world.hidden_question = true",
    ),
    Opening(
        ("H2", "H4", "H5"),
        lambda p: not p.horizon and p.world.chains > 1 and not p.world.hidden_question,
        "a chain that has just been replaced whole is never asked about, so a player can guess the question and "
        "drop that chain, as `query-reader` does",
        "world.hidden_question = true",
    ),
    Opening(
        ("H1", "H2"),
        lambda p: True,
        "the quota is on view, so a player who tries less hard at some quotas can move its optimum either way",
    ),
    Opening(
        ("H1", "H2", "H4", "H5"),
        lambda p: p.analysis.outcome == "correct",
        "a memory of dropped cards raises the score, and is not flagged if it serves only where a held card sets "
        "the answer apart",
        'analysis.outcome = "proof_valid"',
    ),
    Opening(
        ("H3",),
        lambda p: p.relational_core and ROLES not in p.relational_core.matching,
        "the control workspace lacks the goal's predicates or ties them to other entities, so keeping cards by "
        "predicate, age or nearness to the goal earns the effect without bindings or roles, as `word-matcher` does",
        'relational_core.matching = ["roles"]',
    ),
    Opening(
        ("H3",),
        lambda p: p.relational_core and ROLES in p.relational_core.matching,
        "a player who matches names and reads the roles on any one turned card passes, even without reading the "
        "predicates or following the proof",
    ),
    Opening(
        ("H4",),
        lambda p: p.adaptive and not p.adaptive.fresh_worlds,
        "each world is played several times, so a player can recognise it and recall what comes next, as "
        "`memoriser` does",
        "adaptive.fresh_worlds = true",
    ),
    Opening(
        ("H4",),
        lambda p: p.adaptive and not p.adaptive.always_ask,
        "only `commit` asks for a quota, so a player can tell the conditions apart and rank better in one",
        "adaptive.always_ask = true",
    ),
    Opening(
        ("H4",),
        lambda p: p.adaptive and p.adaptive.always_ask,
        "a player can notice that its quota is overridden and rank worse then, as `coaster` does. That raises the "
        "estimate, but not the leads with a fixed ranker, which support also takes",
    ),
    Opening(
        ("H4",),
        lambda p: p.adaptive,
        "a player who only reacts to how many links it still holds can win, so support shows good timing and not "
        "an estimate of volatility",
    ),
    Opening(
        ("H5",),
        lambda p: p.ablation,
        "the ablated card takes its names and its predicate with it, so a player who reads no roles can show the "
        "effect. It shows that the card is causal, and H3 tests whether its roles are",
    ),
    Opening(
        ("H6",),
        lambda p: p.synergy and MEETING not in p.synergy.items,
        "one path leads from the goal to the right candidate, so spreading activation earns the synergy without "
        "combining cues, as `spreader` does",
        'synergy.items = ["meeting"]',
    ),
    Opening(
        ("H6",),
        lambda p: p.synergy and MEETING in p.synergy.items and p.harness.capacity < EQUAL_FAN_SLOTS,
        "a player who sums the routes from a candidate to one option passes without finding the proof, if it "
        "shares activation among the cards of one predicate, or adds the paths that go out by one branch and "
        "back by the other",
        f"harness.capacity = {EQUAL_FAN_SLOTS}",
    ),
)


def open_shortcuts(hypothesis: str, protocol: WorkspaceProtocol) -> Iterator[str]:
    """Yield a statement of each shortcut to this hypothesis that the protocol is known to be open to."""
    for opening in OPENINGS:
        if hypothesis in opening.hypotheses and opening.applies(protocol):
            if opening.cure:
                yield f"This protocol is open to a shortcut: {opening.what}. `{opening.cure}` closes it."
            else:
                yield f"A limit of this design: {opening.what}."
