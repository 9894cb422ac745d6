"""Recording an agent's `state_vector`: what is stored, what becomes of it, and what is refused."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from statespan.dataset.importing import store_visit
from statespan.dataset.study.folder import Study
from statespan.dataset.study.journal import read_journal
from statespan.dataset.study.runs import find_runs
from statespan.errors import StateSpanError
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.scene.agent_responder import AgentResponder
from statespan.experiment.states import Snapshot, StateRecorder, StatesInMemory
from statespan.experiment.task import make_task
from statespan.experiment.visit.offline import play_with_states
from statespan.hardware.simulated.head.memory import remembered
from statespan.protocols.catalogue import find_protocol, read_protocol
from statespan.stimuli.scene import views
from tests.driver import QUICK_TIMING
from tests.state_agents import Player

TINY = f"""format = 1
task = "scene"
[design]
keys = "places"
runs = 2
repeats = 2
cells = [[0.75, 0.5]]
mean_transitions = 1
[queries]
comparison_share = 0
{QUICK_TIMING}"""
ECHO = f"{__name__}:Echo"


class Echo(Player):
    """Its state spells the carrier on screen and its last answer. It is changed in place."""

    def features(self):
        return np.zeros(1)

    def update(self):
        self.__dict__.setdefault("state_vector", np.zeros((2, 3)))
        self.state_vector[0, 0] = self.flash.carrier if self.flash else -1
        self.state_vector[1] = [self.last_answer or 0, self.rng.random(), 0]


class Faulty(Echo):
    """From its second episode on, its state has the fault that the environment names."""

    episodes = 0

    def take_in(self, view):
        self.episodes += isinstance(view, views.Fixation)

    def update(self):
        super().update()
        fault = os.environ.get("STATE_FAULT")
        if fault == "wide" or (fault == "grows" and self.episodes > 1):
            self.state_vector = np.zeros((4, 3))
        elif fault == "nan" and self.episodes > 1:
            self.state_vector[1, 2] = np.nan


class Whole:
    def __init__(self, rng):
        self.state_vector = [0]

    def see(self, view):
        self.state_vector = [sum(flash.carrier for flash in getattr(view, "flashes", ()))]

    def answer(self, question):
        return 0


def new_study(folder, text=TINY):
    folder.mkdir(exist_ok=True)
    (folder / "tiny.toml").write_text(text, encoding="utf-8")
    return Study.create(folder / "study", [folder / "tiny.toml"])


@pytest.fixture
def study(tmp_path, cli):
    made = new_study(tmp_path)
    cli("simulate", made.root, "--agent", ECHO, "--participants", 2, "--jobs", 1)
    return made


def assert_lined_up(study, n_runs=4):
    runs = find_runs(study)
    assert len(runs) == n_runs
    for run in runs:
        events, states = run.read_events(), np.load(run.states_path, allow_pickle=False)
        assert states.shape == (len(events), 2, 3) and states.dtype == np.float32
        flashes, responses = (events.trial_type == kind for kind in ("flash", "response"))
        assert np.array_equal(states[flashes, 0, 0], events.carrier[flashes])
        assert np.array_equal(states[responses, 1, 0], events.answer[responses])


def bids_errors(root):
    command = [Path(sysconfig.get_path("scripts")) / "bids-validator-deno", root, "--format", "json"]
    environment = os.environ | {"DENO_NO_UPDATE_CHECK": "1"}
    done = subprocess.run(command, capture_output=True, env=environment, check=False)
    return [issue for issue in json.loads(done.stdout)["issues"]["issues"] if issue["severity"] == "error"]


def test_each_row_of_the_events_table_has_its_state(study):
    assert_lined_up(study)


def test_the_rows_of_a_whole_scene_share_its_state(tmp_path, cli):
    study = new_study(
        tmp_path, 'format = 1\ntask = "scene"\n[design]\nlayout = "simultaneous"\nruns = 2\nrepeats = 1'
    )
    cli("simulate", study.root, "--agent", f"{__name__}:Whole")
    run = find_runs(study)[-1]
    flashes = run.read_events().query("trial_type == 'flash'")
    assert np.array_equal(
        run.read_states()[flashes.index, 0], flashes.groupby("onset").carrier.transform("sum")
    )


def test_an_agent_without_states_leaves_no_trace_of_them(tmp_path, cli):
    study = new_study(tmp_path)
    cli("simulate", study.root, "--agent", "reasoner")
    assert not [*study.root.rglob("*.npy"), *study.root.glob(".bidsignore")]
    assert not any(
        "states" in json.loads(p.read_bytes())["StateSpan"] for p in study.root.glob("sub-*/*/*.json")
    )


@pytest.mark.slow
def test_jobs_change_nothing_and_the_study_and_its_export_are_valid_bids(study, tmp_path, cli):
    other = new_study(tmp_path / "other")
    (other.root / ".bidsignore").write_bytes(b"notes/")
    cli("simulate", other.root, "--agent", ECHO, "--participants", 2, "--jobs", 2)
    for one, two in zip(find_runs(study), find_runs(other), strict=True):
        assert one.states_path.read_bytes() == two.states_path.read_bytes()
    assert (other.root / ".bidsignore").read_bytes() == b"notes/\n*_states.npy\n"
    cli("export", study.root, tmp_path / "copy")
    assert bids_errors(study.root) == bids_errors(tmp_path / "copy") == []


def test_states_follow_a_rename_an_export_and_a_withdrawal(study, tmp_path, cli):
    first = find_runs(study)[0].visit.participant
    cli("rename", study.root, "--participant", first, "--to", "new")
    assert len(list(study.root.rglob("sub-new_*_states.npy"))) == 3
    cli("export", study.root, tmp_path / "copy")
    assert_lined_up(Study.open(tmp_path / "copy"))
    cli("withdraw", study.root, "--participant", "new", "--yes")
    assert_lined_up(study, n_runs=2)
    assert len(list(study.root.rglob("*.npy"))) == 3


def test_storing_again_mends_a_lost_file_and_keeps_one_whose_original_is_gone(study, cli):
    run = find_runs(study)[0]
    journal, before = read_journal(run.journal_path), run.states_path.read_bytes()
    run.states_path.write_bytes(before[:-4])
    with pytest.raises(StateSpanError, match="cut short"):
        run.read_states()
    cli("import", study.root, "--participant", run.visit.participant)
    (original,) = study.states_paths(run.visit)
    original.unlink()
    assert not store_visit(study, journal)["changed"] and run.states_path.read_bytes() == before


def test_states_that_a_power_cut_took_are_nan(study):
    run = find_runs(study)[1]
    (original,) = study.states_paths(run.visit)
    original.write_bytes(original.read_bytes()[:-30])
    run.states_path.unlink()
    store_visit(study, read_journal(run.journal_path))
    assert np.flatnonzero(np.isnan(run.read_states()[::-1]).all(axis=(1, 2))).tolist() == [0, 1]


def test_a_pickle_is_never_loaded(study):
    run = find_runs(study)[0]
    np.save(run.states_path, np.full(run.provenance.states, None))
    with pytest.raises(StateSpanError, match=r"no \.npy file of numbers"):
        run.read_states()


@pytest.mark.parametrize(("fault", "message"), [("nan", "NaN in [1, 2]"), ("grows", "from (2, 3) to (4, 3)")])
def test_a_bad_state_stops_a_simulation_that_keeps_its_visits_and_can_go_on(
    fault, message, tmp_path, cli, monkeypatch
):
    study = new_study(tmp_path)
    command = ["simulate", study.root, "--agent", f"{__name__}:Faulty", "--jobs", 1]
    cli(*command)
    before = {path: path.read_bytes() for path in study.root.rglob("sub-*.*")}
    monkeypatch.setenv("STATE_FAULT", fault)
    assert message in cli(*command, "--participants", 2, fails=True)
    assert all(path.read_bytes() == content for path, content in before.items())
    assert_lined_up(study, n_runs=2)
    monkeypatch.delenv("STATE_FAULT")
    cli(*command, "--participants", 2)
    assert_lined_up(study)


def test_a_live_visit_that_a_bad_state_stopped_resumes_at_the_same_size(display, tmp_path, statespan):
    study = new_study(tmp_path)

    def run(fault, *options):
        command = ["run", study.root, "--participant", "e1", "--agent", f"{__name__}:Faulty", *options]
        environment = os.environ | {"DISPLAY": display, "STATE_FAULT": fault}
        return statespan(*command, env=environment, fails=bool(fault))

    assert "holds NaN" in run("nan").stderr
    (first,) = study.root.rglob("*sitting*_states.npy")
    before = first.read_bytes()
    assert "from (2, 3) to (4, 3)" in run("wide", "--resume").stderr
    run("", "--resume")
    assert_lined_up(study, n_runs=2)
    assert first.read_bytes() == before
    assert {run.states_path.parent.name for run in find_runs(study)} == {"eeg"}
    assert bids_errors(study.root) == []


@pytest.mark.parametrize(
    ("states", "message"),
    [
        ([np.zeros(3), np.zeros(4)], r"changed its size from \(3,\) to \(4,\) at event 1"),
        ([[0, np.nan]], r"NaN in \[1\] at event 0"),
        ([[[0], [-np.inf]]], r"infinity.* in \[1, 0\]"),
        ([[1e300]], "too large for float32"),
        ([None, None, [1]], "none at event 0"),
        ([[1], None], "none at event 1"),
        (["text"], "is a str"),
        ([{"h": [1]}], "is a dict"),
        ([[1j]], "complex"),
        ([[[1, 2], [3]]], "cannot read"),
        ([lambda: [1]], "@property"),
        ([0.5], r"shape \(\)"),
        ([[]], r"shape \(0,\)"),
        ([np.zeros((2, 2, 2))], r"shape \(2, 2, 2\)"),
        ([np.broadcast_to(0.0, 10**10)], "16,384 units"),
        ([np.broadcast_to(0.0, (100, 4096))], "262,144 numbers"),
    ],
)
def test_a_bad_state_is_named(states, message):
    recorder = StateRecorder(StatesInMemory())
    with pytest.raises(StateSpanError, match=message):
        for index, state in enumerate(states):
            recorder.observed = AgentResponder(Snapshot(state))
            recorder.record(index, f"event {index}")


def test_a_property_that_fails_does_not_pass_for_no_state():
    class Late:
        state_vector = property(lambda self: self.hidden)

    with pytest.raises(StateSpanError, match="no attribute 'hidden'"):
        StateRecorder(StatesInMemory(), observed=AgentResponder(Late())).record(0, "")


@pytest.mark.parametrize("kind", [int, float])
def test_an_array_of_pairs_may_be_remembered(kind):
    assert AgentResponder(SimpleNamespace(remembered=np.array([[2, 1], [0, 3]], kind))).state() == "0:3 2:1"


@pytest.mark.parametrize(
    "array",
    [
        np.ones(8),
        np.full((3, 2), 0.5),
        np.full((1, 2), np.inf),
        np.ones((2, 2, 1)),
        np.array(1),
        np.ones((2, 5)),
    ],
)
def test_a_remembered_vector_points_to_state_vector(array):
    with pytest.raises(StateSpanError, match="`state_vector`"):
        AgentResponder(SimpleNamespace(remembered=array)).state()


def test_a_simulated_head_names_a_pair_that_is_no_binding():
    with pytest.raises(StateSpanError, match=r"\(0, 250\)"):
        remembered({"remembered": "0:250"})


@pytest.mark.parametrize("agent", ["Counter", "CounterOfEpisodes"])
def test_the_workspace_task_keeps_states_also_of_episodes_played_at_once(agent):
    task = make_task(read_protocol(find_protocol("workspace-smoke")), 1)
    events, states = play_with_states(task, task.agent(AgentChoice(f"tests.state_agents:{agent}")))
    ranked = events.ranking.notna().shift(-1, fill_value=False)  # the transition that follows names it
    apart = agent == "CounterOfEpisodes"
    assert ranked.any() and np.array_equal(states[:, 0], ranked.groupby(events.episode * apart).cumsum())
    assert np.array_equal(states[:, 1], events.episode * apart)
