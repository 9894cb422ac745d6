"""What the agents make of the benchmark and of each experiment."""

import threading
import time

import numpy as np
import pandas as pd
import pytest

from benchmarks import experiments, trajectories
from statespan.dataset.study.journal import MemoryJournal
from statespan.errors import StateSpanError
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.task import attempt_of
from statespan.experiment.timeline import Timeline
from statespan.experiment.visit.offline import VirtualClock, make_header, play_in_memory, play_virtually
from statespan.experiment.workspace.agents.adaptive import Adaptive
from statespan.experiment.workspace.agents.catalogue import BUILT_IN
from statespan.experiment.workspace.agents.rankers import Reasoner
from statespan.experiment.workspace.harness import sentences
from statespan.experiment.workspace.replay import Replay, views_of_a_visit
from statespan.experiment.workspace.responder import AgentResponder
from statespan.stimuli.workspace import views
from statespan.tasks.workspace import WorkspaceTask
from tests.workspace import EXPERIMENTS, events_of, protocol, small, tables_of


@pytest.mark.slow
def test_the_oracle_and_the_reasoner_peak_where_the_slots_say_and_chance_stays_low():
    curves = pd.concat(
        {a: trajectories.curves(tables_of(protocol("workspace-pilot"), a)[0]) for a in ("oracle", "reasoner")}
    )
    for regime, peak in {"stable": 0.75, "hybrid": 0.5, "volatile": 0.25}.items():
        assert (curves.loc["oracle", regime][peak], curves.loc["oracle", regime][0]) == (100, 0)
        assert curves.loc["reasoner", regime].idxmax() == peak
    assert trajectories.curves(tables_of(protocol("workspace-confirmatory"), "random")[0]).max(axis=None) < 10


@pytest.mark.parametrize(("hypothesis", "n_seeds"), [("H3", 60), ("H5", 8), ("H6", 6)])
def test_an_effect_needs_its_capacity(hypothesis, n_seeds):
    name, effect, control = experiments.CONTRASTS[hypothesis]
    able, unable = (effect(*tables_of(small(name, n_seeds), agent)) for agent in ("reasoner", control))
    for measure in able:
        assert experiments.interval(able[measure])[1] > 0.1, measure
        assert experiments.interval(unable[measure])[1] <= 0, measure


def test_longer_horizons_need_more_overlap():
    episodes, _ = tables_of(small("horizon", 4), "oracle")
    perfect = episodes.groupby(["horizon", "overlap"]).proof_valid_share.min().loc[lambda share: share == 1]
    assert perfect.reset_index().groupby("horizon").overlap.min().to_dict() == {1: 0.25, 2: 0.5, 3: 0.75}


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_every_agent_plays_every_experiment_and_a_replay_repeats_it(name):
    task = WorkspaceTask(small(name), 1)
    first = {episode.policy: episode.number for episode in task.episodes[::-1]}
    for agent in BUILT_IN:
        events = play_in_memory(
            task, task.agent(AgentChoice(agent)), [task.episodes[n] for n in sorted(set(first.values()))]
        )
        assert "failure" not in events and (events.trial_type == "briefing").any()
    events = play_in_memory(task, task.agent(AgentChoice("reasoner")))
    pd.testing.assert_frame_equal(play_in_memory(task, AgentResponder(Replay(events))), events)


def test_the_controller_keeps_more_in_calm_periods_and_its_yoked_twin_does_not():
    settings = protocol(
        "adaptive", design={"regimes": ["slow-switching"], "seeds": 3}, adaptive={"fixed": "best"}
    )
    _, steps = tables_of(settings, "adaptive")
    quotas = steps.groupby(["seed", "condition"]).keep.apply(sorted).unstack()
    assert list(quotas.commit) == list(quotas.yoked)
    mean = steps.groupby(["condition", "n_new"]).keep.mean().unstack()
    assert (mean[1] - mean[5]).commit > 0.5 > abs(mean[1] - mean[5]).yoked


def test_a_resumed_visit_yokes_to_the_journal():
    task = WorkspaceTask(
        protocol("adaptive", design={"regimes": ["fast-switching"], "seeds": 1}, world={"transitions": 12}), 1
    )
    yoked = next(episode for episode in task.episodes if episode.policy == "yoked")
    log = MemoryJournal(make_header(task, participant="0", agent="oracle", synthetic=True, protocol=""))
    for episode in (task.episodes[yoked.yoked_to], yoked):
        fresh = WorkspaceTask(task.protocol, 1)
        play_virtually(fresh, fresh.agent(AgentChoice("oracle")), log, [episode])
    kept = [event.marker.fields["keep"] for event in log.journal.events if "keep" in event.marker.fields]
    assert sorted(kept[:12]) == sorted(kept[12:]) and len(set(kept)) > 1


def test_reinstating_the_relations_restores_the_thread():
    episodes, _ = tables_of(small("interruption", 6), "reasoner:sigma=0")
    means = episodes.groupby("condition")[
        ["proof_valid", "recovery_latency", "reinstatement_similarity"]
    ].mean()
    assert means.loc["workspace"].tolist() == [1, 0, 1]
    assert means.proof_valid[["transcript", "reconstructed"]].min() == 1
    assert means.proof_valid[["goal", "none"]].max() == 0
    assert set(episodes.transitions) == {6} and set(episodes.queries) == {1}


def test_the_controls_give_a_ceiling_a_floor_and_a_price():
    episodes, _ = tables_of(
        protocol("controls", design={"seeds": 3}, controls={"summary": "free"}), "reasoner"
    )
    means = episodes.groupby("condition")[["proof_valid", "carried_tokens", "retrievals"]].mean()
    assert means.proof_valid[["full-history", "no-carryover", "retrieval"]].tolist() == [1, 0, 1]
    assert means.carried_tokens[["workspace", "summary"]].tolist() == [40, 39]
    assert 1 <= means.retrievals["retrieval"] <= 3


class Writer(Reasoner):
    def summarise(self, view):
        self.last = view
        return None if view.time == 2 else f"{sentences(view.incoming)}\t{view.summary}"


def test_a_written_summary_is_cut_to_its_budget_and_is_all_that_is_carried():
    writer = Writer(np.random.default_rng(0))
    episodes, steps = tables_of(
        protocol("controls", design={"seeds": 1}, controls={"conditions": ["summary"], "summary": "free"}),
        writer,
    )
    assert set(steps.carried_tokens) == {40} and steps.failed.tolist() == [0, 1, 0, 0, 0, 0] * 3
    assert steps.summary[0] == steps.summary[1] and writer.last.summary == steps.summary.iloc[-2]
    assert (episodes.proof_valid == episodes.correct * episodes.supported).all()


class Stateless:
    def __init__(self, concurrency, fails_at=None):
        self.concurrency, self.fails_at, self.threads = concurrency, fails_at, set()

    def for_episode(self, number, seed):
        self.threads.add(threading.get_ident())
        time.sleep(0.003 * (number % 3))
        if number == self.fails_at:
            self.fails_at = None  # a second try would hide the fault
            raise StateSpanError("The endpoint is gone.")
        return Adaptive(np.random.default_rng(number))


def test_episodes_played_at_once_leave_the_same_record():
    agent = Stateless(4)
    pd.testing.assert_frame_equal(
        events_of(small("adaptive"), agent), events_of(small("adaptive"), Stateless(1))
    )
    assert len(agent.threads) > 1


def test_a_fault_in_any_thread_stops_the_study_with_its_cause():
    with pytest.raises(StateSpanError, match="endpoint is gone"):
        events_of(small("adaptive"), Stateless(4, fails_at=3))


def test_a_cost_estimate_gets_a_view_for_each_call():
    assert len(views_of_a_visit(WorkspaceTask(protocol(), 1))) == 30 * 7
    kinds = {type(view) for view in views_of_a_visit(WorkspaceTask(small("controls"), 1))}
    assert kinds == {views.Step, views.Notes, views.Search, views.Query}


@pytest.mark.parametrize("name", ["workspace", "horizon-people", "relational-core-people", "synergy-people"])
def test_practice_can_always_be_won(name):
    task = WorkspaceTask(protocol(name, design={"seeds": 3, "runs": 1}), 1)
    log = MemoryJournal(make_header(task, participant="0", agent="oracle", synthetic=True, protocol=""))
    timeline = Timeline("", task.codebook, VirtualClock(), log)
    for number, level in enumerate([*task.practice_levels()] * 3):
        episode = task.practice_episode(level, number)
        with timeline.episode(attempt_of(episode)):
            assert task.play(episode, task.agent(AgentChoice("oracle")), timeline)
