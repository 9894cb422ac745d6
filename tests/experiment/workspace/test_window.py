"""The workspace task at a real window, played with xdotool."""

from itertools import cycle

import pandas as pd

from statespan.analysis.loading import visit_tables
from statespan.analysis.workspace.tables import workspace_tables
from statespan.dataset.study.folder import Study, Visit
from statespan.dataset.study.runs import find_runs
from statespan.experiment.visit.offline import play_in_memory
from statespan.experiment.workspace.replay import Replay, recorded_steps
from statespan.experiment.workspace.responder import AgentResponder
from statespan.tasks.workspace import WorkspaceTask
from tests.driver import Run
from tests.workspace import BUTTON_BOX, RIG, Hands, read_instructions, script

SEED = 5
PROTOCOL = """
format = 1
task = "workspace"
[timing]
transition = 0.05
feedback = 0.05
[design]
regimes = ["hybrid"]
seeds = 1
"""
WITH_PRACTICE = "overlaps = [0.5, 0.75]\n[world]\ntransitions = 2\n[practice]\nrounds = 1\nepisodes = 1\n"
COMMITTING = 'overlaps = [0.25, 0.5]\n[world]\ntransitions = 1\n[adaptive]\npolicies = ["commit"]\n'
MEETING = """overlaps = [0.917]
twins = "one"
[world]
depth = 5
transitions = 1
block = 3
[harness]
capacity = 12
[synergy]
items = ["meeting"]
removals = ["none"]
"""


def visit(tmp_path, cli, display, more, rig, devices, *options, head=PROTOCOL):
    (tmp_path / "tiny.toml").write_text(head + more, encoding="utf-8")
    (tmp_path / "rig.toml").write_text(rig, encoding="utf-8")
    cli("init", tmp_path / "study", "--protocol", tmp_path / "tiny.toml")
    study = Study.open(tmp_path / "study")
    task = WorkspaceTask(study.protocol("tiny"), SEED)
    arguments = [
        "run",
        study.root,
        "--participant",
        "01",
        "--seed",
        SEED,
        "--rig",
        tmp_path / "rig.toml",
        *options,
    ]
    with Run(display, *arguments, journal_path=study.journal_path(Visit("01", "tiny"))) as run:
        hands, device = Hands(run), cycle(devices)
        read_instructions(run)
        for number, level in enumerate(task.practice_levels() if task.protocol.practice.rounds else ()):
            run.answer("practice", "space")
            for view, reply in script(task, [task.practice_episode(level, number)], "oracle"):
                hands.play(view, reply, next(device))
            run.answer("practice_passed", "space")
        if task.protocol.practice.rounds:
            run.answer("practice_over", "space")
        run.answer("start", "space")
        for view, reply in script(task, task.episodes, "reasoner:sigma=0.1"):
            hands.play(view, reply, next(device))
        for _ in range(2):
            run.answer("debrief", "3")
        run.answer("end", "space")
        assert run.finish() == 0
    return task, find_runs(study), run.output


def assert_replay_agrees(task, runs):
    events = pd.concat([run.read_events() for run in runs])
    replayed = workspace_tables(play_in_memory(task, AgentResponder(Replay(events))))
    for own, again in zip(visit_tables(runs), replayed, strict=True):
        columns = [name for name in again if name != "response_time"]
        pd.testing.assert_frame_equal(own[columns], again[columns], check_dtype=False)
    return events


def test_a_person_plays_by_mouse_and_keys_and_a_replay_scores_the_same(tmp_path, cli, display):
    task, runs, output = visit(
        tmp_path, cli, display, WITH_PRACTICE, RIG, ["mouse", "keys", "keys"], "--rehearse"
    )
    events = assert_replay_agrees(task, runs)
    episodes, _ = visit_tables(runs)
    assert episodes.set_index("overlap").proof_valid[0.5] == 1
    assert episodes.set_index("overlap").blocked[0.75] > 0
    toggles = events[events.trial_type == "toggle"]
    assert set(toggles.device) == {"mouse", "keys"} and set(toggles.action) == {"select", "undo"}
    assert (events[events.trial_type == "practice_response"].proof_valid == 1).all()
    assert f"{len(events)} sent, {len(events)} matched, 0 missing" in output
    assert [len(step.chosen) for step in recorded_steps(task, events)] == [8] * 4


def test_a_button_box_is_enough(tmp_path, cli, display):
    task, runs, _ = visit(tmp_path, cli, display, COMMITTING, RIG + BUTTON_BOX, ["box"], "--behaviour-only")
    events = assert_replay_agrees(task, runs)
    assert list(events[events.trial_type == "commit_response"].quota) == [4]


def test_a_person_proves_an_answer_whose_branches_meet(tmp_path, cli, display):
    head = PROTOCOL.replace('regimes = ["hybrid"]', "")
    _, runs, _ = visit(tmp_path, cli, display, MEETING, RIG, ["keys"], "--behaviour-only", head=head)
    (episode,) = visit_tables(runs)[0].itertuples()
    assert (episode.chosen, episode.proof_valid, len(episode.cited.split())) == (episode.target, 1, 5)
