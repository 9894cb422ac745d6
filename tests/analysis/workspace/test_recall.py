"""A memory beside the workspace is found, and neither luck, habit nor clever guessing is taken for one."""

from functools import cache

import pandas as pd
import pytest

from statespan.analysis.workspace.choices import Choices, Guess, Pairs, read_choices
from statespan.analysis.workspace.recall import follows_chains, too_lucky, weigh_recall
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.visit.offline import play_in_memory
from statespan.tasks.workspace import WorkspaceTask
from tests.workspace import events_of, protocol, tables_of

NO_PAIRS = pd.DataFrame(columns=Pairs._fields)


@cache
def task():
    return WorkspaceTask(protocol(design={"seeds": 12, "overlaps": [0, 0.5, 0.75]}), 1)


@cache
def choices_of(agent):
    return read_choices(play_in_memory(task(), task().agent(AgentChoice(agent))))


@pytest.mark.parametrize("agent", ["reasoner", "eliminator", "card-sorter", "random", "guesser"])
def test_whoever_goes_by_the_cards_on_view_is_not_flagged(agent):
    recall = weigh_recall([choices_of(agent)])
    assert recall.guesses > 0 and not recall.remembers and str(recall) == ""


def test_answers_from_dropped_cards_are_flagged_whatever_is_cited():
    recall = weigh_recall([choices_of("hoarder:cites=0")])
    assert recall.remembers and recall.right == recall.guesses > 2 * recall.by_chance
    assert f"{recall.right} of {recall.guesses} answers" in str(recall)


def test_ranking_by_dropped_cards_is_flagged_without_one_telling_answer():
    events = events_of(protocol("volatility", design={"seeds": 10}), "hoarder:answers=0,ranks=1")
    recall = weigh_recall([read_choices(events)])
    assert recall.remembers and recall.p_answers > 0.01 and "higher rank" in str(recall)


def test_two_seeds_are_enough_to_flag_a_hoarder():
    assert weigh_recall([read_choices(events_of(protocol(), "hoarder"))]).remembers


def test_right_answers_without_a_proof_are_warned_of_where_blind_guesses_are_few():
    settings = protocol("workspace", design={"seeds": 12})
    assert "answers were right, where guessing gives 17%" in too_lucky(
        tables_of(settings, "hoarder:ranks=1")[0]
    )
    assert not too_lucky(tables_of(settings, "eliminator")[0])


def test_cards_that_the_protocol_leaves_on_view_are_no_hoard():
    settings = protocol("controls", design={"seeds": 3, "overlaps": [0.5]})
    assert not weigh_recall([read_choices(events_of(settings, "reasoner"))]).remembers


def test_one_lucky_guess_counts_once_however_often_its_world_is_met():
    def recall(seeds):
        guesses = pd.DataFrame([Guess(seed, "stable", 6, 4, True, True) for seed in seeds])
        return weigh_recall([Choices(guesses, NO_PAIRS, NO_PAIRS)])

    assert not recall([1] * 20).remembers
    assert recall(range(20)).remembers


def test_a_taste_for_the_kind_of_card_that_is_mostly_critical_is_no_memory():
    def recall(higher_if_not_critical):
        counts = [(True, True, 9), (False, higher_if_not_critical, 1)]
        pairs = pd.DataFrame([Pairs(seed, "old/new", *count) for seed in range(12) for count in counts])
        return weigh_recall([Choices(pd.DataFrame(columns=Guess._fields), pairs, NO_PAIRS)])

    assert not recall(True).remembers
    assert recall(False).remembers and recall(False).preference == pytest.approx(1)


def test_following_chains_is_told_from_sorting_cards():
    assert follows_chains([choices_of("reasoner")])
    assert not follows_chains([choices_of("card-sorter")])


def test_interrupted_episodes_hold_no_choices():
    found = read_choices(events_of(protocol(design={"seeds": 1}), "hoarder").assign(interrupted=1))
    assert all(table.empty for table in found) and not weigh_recall([found]).remembers
