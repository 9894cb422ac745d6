"""The design of the adaptive experiment: fresh worlds, a quota in every condition, cues and feedback."""

import tomllib
from itertools import groupby

import numpy as np
import pandas as pd
import pytest

from statespan.dataset.study.journal import MemoryJournal
from statespan.errors import StateSpanError
from statespan.experiment.visit.offline import make_header, play_virtually
from statespan.experiment.workspace.agents.rankers import Reasoner
from statespan.experiment.workspace.audit import SECONDS_PER_CHOICE
from statespan.experiment.workspace.responder import AgentResponder
from statespan.protocols.base import content_hash
from statespan.protocols.catalogue import parse_protocol
from statespan.stimuli.wording import read_wording
from statespan.stimuli.workspace import views
from statespan.stimuli.workspace.board import make_board
from statespan.stimuli.workspace.schedule import make_schedule
from statespan.stimuli.workspace.spells import spell_changes
from statespan.tasks.workspace import WorkspaceTask
from tests.workspace import events_of, protocol, script, tables_of

AS_RELEASED = """
format = 1
task = "workspace"
[design]
regimes = ["fast-switching", "unpredictable"]
overlaps = [0.25, 0.375, 0.5, 0.625]
seeds = 2
first_seed = 1
[world]
transitions = 12
[adaptive]
best_fixed = 0.375
fixed = "best"
"""


def short(**design):
    return protocol(
        "adaptive",
        design={"seeds": 1, "first_seed": 1} | design,
        world={"transitions": 12},
        adaptive={"fixed": "best"},
    )


def test_the_adaptive_agent_plays_a_released_protocol_as_it_did():
    released = parse_protocol(tomllib.loads(AS_RELEASED), "released")
    held = content_hash(list(tables_of(released, "adaptive")[1].held))
    assert (released.settings_hash(), make_schedule(released, 1).hash, held) == (
        "6d79732c59dec5eb",
        "4bcc2885eadbfe1e",
        "e784596d88c1bba3",
    )


def test_nobody_meets_a_world_twice_under_any_names():
    visits = [make_schedule(short(samples=2), participant) for participant in (1, 2)]
    visits.append(make_schedule(short(runs=2), 1))  # a copy of the protocol, in the same study
    episodes = [episode for visit in visits for episode in visit.episodes]
    for disguised in (
        lambda turn: tuple(fact.id for fact in turn.block),
        lambda turn: tuple(fact.predicate for fact in turn.block),
    ):
        assert len({tuple(map(disguised, e.world.turns[:2])) for e in episodes}) == len(episodes)
    unpredictable = [e.world for e in episodes if e.labels["regime"] == "unpredictable"]
    changes = {
        tuple(fact.time for t in w.turns for chain in t.chains for fact in chain) for w in unpredictable
    }
    assert len(changes) == len(unpredictable)
    assert len({episode.seed for episode in episodes}) == len(visits)
    assert all(episode.labels["development"] for episode in episodes)


@pytest.mark.parametrize("gradual", [False, True])
def test_the_age_of_a_spell_does_not_foretell_its_end(gradual):
    changes = spell_changes(np.random.default_rng(0), (1, 5), 6, gradual, 60_000)
    lengths = np.array([len(list(run)) for level, run in groupby(changes) if level in (1, 5)])
    for age in (1, 3, 6):
        assert np.mean(lengths[lengths >= age] == age) == pytest.approx(1 / 6, abs=0.025)
    assert np.abs(np.diff(changes)).max() == (1 if gradual else 4)


def test_a_quota_is_asked_for_in_every_condition_and_followed_in_one():
    _, steps = tables_of(short(), "controller")
    assert steps.chosen_quota.notna().all()
    followed = (steps.keep == steps.chosen_quota).groupby(steps.condition).all()
    assert followed.to_dict() == {"commit": True, "fixed": False, "free": False, "yoked": False}
    quotas = steps.groupby(["regime", "condition"]).keep.apply(list).unstack()
    assert list(quotas.commit) == list(quotas.yoked)
    assert set(steps.keep[steps.condition == "fixed"]) == {4}


def test_the_cue_is_true_and_only_cued_worlds_show_it():
    _, steps = tables_of(short(), "reasoner")
    cued = steps[steps.regime == "cued"]
    assert list(cued.cue) == ["hectic" if n_new > 3 else "calm" for n_new in cued.n_new]
    assert cued.cue.nunique() == 2 and steps.cue[steps.regime != "cued"].isna().all()
    task, wording = WorkspaceTask(short(), 1), read_wording("workspace")
    asked = [view for view, _ in script(task, task.episodes, "reasoner") if isinstance(view, views.Commit)]
    headings = {view.cue: make_board(view, wording).heading for view in asked}
    assert "CALM" in headings["calm"] and "HECTIC" in headings["hectic"] and "Forecast" not in headings[None]
    assert not any(view.binding for view in asked)


class Faltering(Reasoner):
    def commit(self, view):
        return None if view.time == 2 else view.options[view.time % 5]


def test_a_failed_quota_keeps_its_place_in_the_yoked_episode_after_a_resume():
    task = WorkspaceTask(short(regimes=["sensed"]), 1)
    yoked = next(episode for episode in task.episodes if episode.policy == "yoked")
    log = MemoryJournal(make_header(task, participant="0", agent="x", synthetic=True, protocol=""))
    for episode in (task.episodes[yoked.yoked_to], yoked):
        responder = AgentResponder(Faltering(np.random.default_rng(0)))
        play_virtually(WorkspaceTask(task.protocol, 1), responder, log, [episode])
    kept = [event.marker.fields["keep"] for event in log.journal.events if "keep" in event.marker.fields]
    assert kept[:12] == kept[12:] and kept[:3] == [3, 4, 5]


def test_feedback_follows_each_answer_only_where_it_is_set():
    settings = {"design": {"seeds": 1, "first_seed": 1}}
    without = events_of(protocol(**settings), "reasoner")
    given = events_of(protocol(**settings, feedback={"after_answers": True}), "reasoner")
    assert "feedback" not in set(without.trial_type)
    shown = given.trial_type == "feedback"
    assert list(shown[1:]) == list(given.trial_type[:-1] == "response")
    pd.testing.assert_frame_equal(given[~shown].reset_index(drop=True), without)


def test_people_are_done_within_the_hour_and_told_what_they_will_meet():
    task = WorkspaceTask(protocol("adaptive-people", design={"first_seed": 1}), 1)
    settings, topics = task.protocol, task.topics()
    # At worst every round of practice is needed.
    practice = [task.practice_episode(level, 0) for level in task.practice_levels()]
    episodes = [*task.episodes, *practice * settings.practice.rounds * settings.practice.episodes]
    turns = [turn for episode in episodes for turn in episode.world.turns]
    pages = [page for page in read_wording("workspace").pages if page.only in (None, *topics)]
    seconds = SECONDS_PER_CHOICE * (len(script(task, episodes, "controller")) + len(pages))
    seconds += sum(settings.timing.transition + settings.timing.feedback * bool(t.question) for t in turns)
    assert task.audit().facts["minutes"] < seconds / 60 < 57
    assert topics >= {"adaptive", "always-ask", "cue", "feedback"}
    assert topics <= {page.only for page in read_wording("workspace").pages}


@pytest.mark.parametrize(
    ("regime", "cure"),
    [
        ({"replaced": 3, "cue": True}, "two numbers"),
        ({"replaced": [1, 5], "spell": 4, "period": 4}, "Keep one"),
        ({"replaced": [1, 5], "gradual": True}, "Give `spell`"),
    ],
)
def test_a_regime_that_cannot_switch_as_asked_is_refused(regime, cure):
    with pytest.raises(StateSpanError, match=cure):
        protocol("adaptive", design={"regimes": ["own"]}, regimes={"own": regime})
