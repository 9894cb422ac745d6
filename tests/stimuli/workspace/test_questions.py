"""Nothing that a player sees tells which chain will be asked about."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import mean

import numpy as np
import pytest

from statespan.experiment.workspace.agents.rankers import Random, beliefs, follow
from statespan.protocols.catalogue import built_in_names, read_protocol
from statespan.stimuli.workspace.schedule import make_schedule
from statespan.stimuli.workspace.spells import change_of
from statespan.stimuli.workspace.world import verify
from tests.workspace import protocol, tables_of

HIDDEN = {"hidden_question": True}
TELLS = {
    "place in the goal": lambda chain, turn: turn.chains.index(chain),
    "age of the first link": lambda chain, turn: chain[0].time,
    "age of the last link": lambda chain, turn: chain[-1].time,
    "links just replaced": lambda chain, turn: sum(fact.time == turn.time for fact in chain),
}


def worlds(settings):
    return [episode.world for episode in make_schedule(settings, 0).episodes]


def lean(settings, tell):
    """Return how much more often than by chance the last question is about a chain with the least `tell`."""
    gains = []
    for *_, turn in (world.turns for world in worlds(settings)):
        values = [tell(chain, turn) for chain in turn.chains]
        gains.append(
            (tell(turn.question.proof, turn) == min(values)) - mean(v == min(values) for v in values)
        )
    return mean(gains)


@pytest.mark.parametrize(
    ("name", "design"), [("workspace-smoke", {"regimes": ["hybrid", "volatile"]}), ("horizon", {})]
)
def test_no_property_of_a_chain_foretells_the_question(name, design):
    def settings(hidden):
        many = design | {"seeds": 10, "samples": 10}
        return protocol(name, design=many, world={"hidden_question": hidden})

    assert max(abs(lean(settings(True), tell)) for tell in TELLS.values()) < 0.05
    assert lean(settings(False), TELLS["age of the first link"]) > 0.15


@pytest.mark.parametrize(
    ("name", "tables"),
    [
        ("workspace-smoke", {}),
        ("workspace-smoke", {"design": {"regimes": ["wild"]}, "regimes": {"wild": {"invalidation": 0.8}}}),
        ("workspace-smoke", {"design": {"regimes": ["unpredictable"]}}),
        ("workspace-smoke", {"world": {"transitions": 1}}),
        ("workspace-smoke", {"world": {"chains": 3, "depth": 2}}),
        ("interruption", {"design": {"regimes": ["volatile"]}}),
        ("adaptive", {"world": {"transitions": 9}, "design": {"overlaps": [0.5]}}),
        ("horizon-surface", {}),
    ],
)
def test_every_chain_is_fit_to_be_asked_about_and_no_draft_is_rejected(name, tables):
    changed = {"design": {"seeds": 4} | tables.get("design", {}), "world": HIDDEN | tables.get("world", {})}
    settings = protocol(name, **tables | changed)
    schedule = make_schedule(settings, 0)
    assert not schedule.rejected
    for world in {episode.world.turns[-1].block: episode.world for episode in schedule.episodes}.values():
        *earlier, last = world.turns
        assert [question.proof for question in last.possible] == list(last.chains)
        for question in last.possible:
            verify(replace(world, turns=(*earlier, replace(last, question=question))), settings.world.depth)


def test_an_earlier_showing_does_not_give_the_question_away():
    asked = defaultdict(list)
    for world in worlds(protocol(design={"seeds": 20})):
        asked[world.turns[-1].block].append(world.turns[-1].question.about)
    assert len(asked) == 60
    assert 0.4 < mean(own[0] == later for own in asked.values() for later in own[1:]) < 0.6


def test_a_volatile_world_changes_as_much_and_any_link_may_be_the_one_that_stays():
    places = set()
    for world in worlds(protocol(design={"regimes": ["volatile"], "seeds": 12, "overlaps": [0.5]})):
        assert list(map(change_of, world.turns)) == [5, 5, 5, 5, 6, 4]
        places |= {n for chain in world.turns[-1].chains for n, fact in enumerate(chain) if fact.time < 6}
    assert places == {0, 1, 2}


@dataclass
class Backer:
    """Ranks whole chains, in the order of a guess at which will be asked about."""

    guess: Callable

    def rank(self, step):
        facts = step.held + step.incoming
        chains = [follow(beliefs(facts), step.brief.chain, goal) for goal in step.brief.goal]
        chains.sort(key=lambda chain: self.guess([fact in step.held for fact in chain]))
        return list(dict.fromkeys(fact.id for facts in (*chains, facts) for fact in facts))

    def answer(self, query):
        return Random(np.random.default_rng(0)).answer(query)


def test_backing_a_chain_does_not_beat_the_oracle_where_not_all_fit():
    def accuracy(agent, hidden=True):
        design = {"regimes": ["stable", "volatile"], "overlaps": [0.25, 0.5, 0.75], "seeds": 60}
        episodes, _ = tables_of(protocol(design=design, world={"hidden_question": hidden}), agent)
        return episodes.groupby(["regime", "overlap"]).proof_valid.mean()

    oldest = Backer(lambda held: (-len(held), -sum(held)))
    oracle = accuracy("oracle")
    assert (accuracy(oldest) - oracle).max() < 0.15
    assert oracle["stable", 0.25] > 0.1 and oracle["volatile", 0.75] > 0.2
    assert oracle["stable", 0.75] == oracle["volatile", 0.25] == 1
    assert (accuracy(oldest, False) - accuracy("oracle", False))["volatile", 0.5] > 0.4


def test_the_built_in_protocols_of_h1_and_h2_hide_the_question():
    names = [
        n for n in built_in_names() if n.startswith(("workspace", "horizon", "volatility", "distractor"))
    ]
    assert len(names) > 10 and all(read_protocol(name).world.hidden_question for name in names)
