"""From simulated visits on disk to tables, charts and a drawn episode."""

import pandas as pd
import pytest

from statespan.analysis.loading import load_study
from statespan.analysis.report.parts import Chart
from statespan.analysis.report.results import json_object
from statespan.analysis.workspace.reporting.behaviour import analyse_workspace_behaviour
from statespan.analysis.workspace.reporting.episode import holdings
from statespan.analysis.workspace.tables import workspace_tables
from statespan.cli.commands.episode import command
from statespan.cli.playing import agent_tables
from statespan.dataset.study.folder import Study
from statespan.errors import StateSpanError
from statespan.experiment.visit.cohort import visits_to_simulate
from statespan.experiment.visit.simulation import Simulation
from statespan.protocols.columns import COMMON
from statespan.protocols.workspace.columns import COLUMNS
from statespan.stimuli.workspace.views import Failure, Ranking
from statespan.workers import Workers
from tests.workspace import events_of, protocol

CONTROLS = 'format = 1\ntask = "workspace"\n[design]\nseeds = 1\noverlaps = [0.5]\n[controls]\n'
HOSTILE = '=1+1\t"\x00\ud800\n'


class Unruly:
    def __init__(self, rng):
        pass

    def rank(self, step):
        return Ranking([fact.id for fact in step.held + step.incoming][step.time % 2 :], [(HOSTILE,) * 3])

    def summarise(self, view):
        return HOSTILE

    def search(self, view):
        raise Failure(HOSTILE)

    def answer(self, query):
        return query.options[0], [HOSTILE]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace")
    (folder / "few-controls.toml").write_text(CONTROLS, encoding="utf-8")
    study = Study.create(
        folder / "study", ["workspace-smoke", "interruption-people", folder / "few-controls.toml"]
    )
    protocols = {name: study.protocol(name) for name in study.protocol_paths()}
    for agent in ("reasoner", f"{__name__}:Unruly"):
        for seat in visits_to_simulate(study, agent, [1], list(protocols)):
            Simulation(study, protocols, agent)(seat)
    return load_study(study, Workers())


@pytest.mark.parametrize("name", ["workspace-smoke", "interruption-people", "few-controls"])
def test_tables_in_memory_equal_those_from_the_files(data, name):
    in_memory = agent_tables(data.study.protocol(name), "reasoner", 1, name)
    for stored, expected in zip((data.episodes, data.steps), in_memory, strict=True):
        own = stored[(stored.agent == "reasoner") & (stored.protocol == name)].reset_index(drop=True)
        columns = [c for c in expected if c != "participant_id" and expected[c].notna().any()]
        pd.testing.assert_frame_equal(own[columns], expected[columns], check_dtype=False)


def test_every_column_and_trial_type_is_described(data):
    described = {"onset", "duration", "trial_type", *COMMON, *COLUMNS.always, *COLUMNS.optional}
    for events in (run.read_events() for run in data.runs):
        assert set(events) <= described and set(events.trial_type) <= set(COLUMNS.trial_types)


def test_the_report_keeps_failures_in_its_denominators(data):
    report = analyse_workspace_behaviour(data)
    sound, unruly = (
        json_object(report.results)["behaviour"]["workspace"][g] for g in ("reasoner", f"{__name__}:Unruly")
    )
    assert (
        sound["episodes"]
        == unruly["episodes"]
        == sum(data.study.protocol(name).n_episodes for name in data.study.protocol_paths())
    )
    assert sound["failure_rate"] == 0 and unruly["failure_rate"] > 0.3
    assert report.warnings and all("Unruly" in warning for warning in report.warnings)
    charts = {c.name: c.table for s in report.sections for c in s.content if isinstance(c, Chart)}
    accuracy = charts["accuracy-workspacesmoke"].query("group == 'reasoner' and measure == 'proof_valid'")
    own = data.episodes.query("group == 'reasoner' and protocol == 'workspace-smoke'")
    assert list(accuracy["mean"]) == list(own.groupby(["regime", "overlap"]).proof_valid.mean())
    assert {"errors-workspacesmoke-1", "conditions-fewcontrols", "episode-interruptionpeople"} <= set(charts)


def test_any_episode_can_be_drawn(data, cli, tmp_path):
    who = ["--participant", "reasoner001", "--protocol", "few-controls"]
    cli("episode", data.study.root, *who, "--episode", 14, "--out", tmp_path / "one.svg")
    assert "synthetic data" in (tmp_path / "one.svg").read_text(encoding="utf-8")
    with pytest.raises(StateSpanError, match=r"no episode 15\. It has 0 to 14"):
        command(data.study.root, "reasoner001", 15, "few-controls")


def test_the_drawing_shows_eight_cards_at_each_step():
    table = holdings(
        events_of(protocol(design={"seeds": 1, "overlaps": [0], "regimes": ["stable"]}), "oracle")
    )
    missing = table.role == "critical, not held"
    assert table[~missing].groupby("step").size().tolist() == [8] * 7
    assert table[missing].groupby("step").size().tolist() == [5] * 6


@pytest.mark.parametrize("n_events", [1, 5])
def test_an_interrupted_episode_is_listed_and_not_scored(n_events):
    events = events_of(protocol(), "oracle").head(n_events).dropna(axis=1, how="all").assign(interrupted=1)
    episodes, steps = workspace_tables(events)
    assert episodes[["interrupted", "correct", "proof_valid", "queries"]].to_numpy().tolist() == [
        [1, 0, 0, 0]
    ]
    assert len(steps) == n_events // 5
    assert workspace_tables(events.assign(trial_type="practice_" + events.trial_type))[0].empty
