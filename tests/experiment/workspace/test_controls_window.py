"""A person makes the look-ups after an interruption, at a real window."""

import pytest

from statespan.analysis.loading import visit_tables
from tests.experiment.workspace.test_window import visit
from tests.workspace import RIG

LOOKING_UP = """overlaps = [0.5]
[world]
transitions = 2
[interruption]
conditions = ["retrieval"]
after = 1
length = 1
"""


@pytest.mark.slow
def test_a_person_resumes_by_look_ups_and_their_time_is_measured(tmp_path, cli, display):
    _, runs, _ = visit(tmp_path, cli, display, LOOKING_UP, RIG, ["mouse"], "--behaviour-only")
    (episode,) = visit_tables(runs)[0].itertuples()
    assert (episode.proof_valid, episode.retrievals, episode.recovered) == (1, 6, 1)
    assert 0 < episode.retrieval_time < episode.episode_time
