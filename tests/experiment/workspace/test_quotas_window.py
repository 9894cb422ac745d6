"""A person is asked for quotas, sees the cue and gets feedback, at a real window."""

from statespan.analysis.loading import visit_tables
from tests.experiment.workspace.test_window import PROTOCOL, assert_replay_agrees, visit
from tests.workspace import RIG

OVERRULED = """overlaps = [0.375, 0.5]
[world]
transitions = 2
[adaptive]
policies = ["fixed"]
fixed = "best"
best_fixed = 0.375
query_every = 1
fresh_worlds = true
always_ask = true
[feedback]
after_answers = true
"""


def test_a_person_is_overruled_and_told_each_answer(tmp_path, cli, display):
    head = PROTOCOL.replace("hybrid", "cued")
    task, runs, _ = visit(tmp_path, cli, display, OVERRULED, RIG, ["mouse"], "--behaviour-only", head=head)
    events, (_, steps) = assert_replay_agrees(task, runs), visit_tables(runs)
    assert (list(steps.chosen_quota), list(steps.keep)) == ([4, 4], [3, 3])
    assert steps.cue.isin(["calm", "hectic"]).all()
    assert list(events.trial_type).count("feedback") == 2
