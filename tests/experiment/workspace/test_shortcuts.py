"""The shortcut agents play every experiment, and each has the shortcut that its name says."""

import numpy as np
import pytest

from statespan.errors import StateSpanError
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.visit.offline import play_in_memory
from statespan.experiment.workspace.agents.shortcuts import SHORTCUTS, Hoarder
from statespan.stimuli.workspace.facts import Fact
from statespan.stimuli.workspace.views import Brief, Query
from statespan.tasks.workspace import WorkspaceTask
from tests.workspace import EXPERIMENTS, protocol, small, tables_of

BRIEF = Brief(("g",), "gets", ("in", "opens"), ("", "", ""), ())


def answers(agent, *cards):
    held = tuple(Fact(f"p{n}", *card.split(), 0) for n, card in enumerate(cards))
    player = SHORTCUTS[agent](np.random.default_rng(0))
    return {player.answer(Query(BRIEF, 1, "g", held, ("x", "y"))).choice for _ in range(30)}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_reply_is_valid(name):
    task = WorkspaceTask(small(name), 1)
    for agent in SHORTCUTS:
        events = play_in_memory(task, task.agent(AgentChoice(agent)), task.episodes[:6])
        assert events.failed_calls.max() == 0, agent


def test_each_is_blind_to_what_it_is_said_to_be_blind_to():
    two_chains = ("in v g", "opens x v", "in w h", "opens y w")
    turned_round = ("in v g", "opens x v", "opens v y")
    other_predicate = ("in v g", "opens x v", "sees y v")
    assert answers("word-matcher", *two_chains) == {"x", "y"}
    assert answers("role-blind", *two_chains) == answers("role-blind", *other_predicate) == {"x"}
    assert answers("role-blind", *turned_round) == answers("two-way-spreader", *turned_round) == {"x", "y"}
    assert answers("spreader", *turned_round) == {"x"}
    assert answers("nearest", *other_predicate) == {"x", "y"}


def test_a_spreader_adds_paths_and_the_nearest_does_not():
    two_paths_to_x = ("in v g", "near w g", "opens x v", "opens x w", "sees y v")
    assert answers("spreader", *two_paths_to_x) == {"x"}
    assert answers("nearest", *two_paths_to_x) == {"x", "y"}


def test_the_hoarder_is_right_with_nothing_kept_and_proves_nothing():
    episodes, _ = tables_of(protocol(design={"overlaps": [0]}), "hoarder")
    assert episodes.correct.all() and not episodes.proof_valid.any()
    with pytest.raises(StateSpanError, match="0 to 1"):
        Hoarder(np.random.default_rng(0), answers=2)
