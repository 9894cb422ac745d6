"""Lesions of a network that has learnt to bind, and of a control that cannot. All data are synthetic."""

import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("torch")

from statespan.analysis.scene.lesions.trials import lesion_trials
from statespan.cli import main
from statespan.dataset.study.folder import Study, Visit
from statespan.dataset.study.lesions import LESIONS
from statespan.experiment.scene.network import lesions
from statespan.experiment.scene.network.lessons import training_episodes
from statespan.experiment.scene.network.recipe import Recipe
from statespan.experiment.scene.network.training import starting_point
from statespan.experiment.task import make_task
from statespan.protocols.catalogue import find_protocol, read_protocol
from statespan.protocols.network import NetworkSettings

PILOT = "scene-places-pilot"
BINDER, CONTROL = "network", "network:units=32,updates=100,control=guesser"


def run(*arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    assert not ended.value.code


def changed(name, **design):
    protocol = read_protocol(name)
    return protocol.model_copy(update={"design": protocol.design.model_copy(update=design)})


def untrained_visit(protocol):
    network = starting_point(Recipe.of(protocol, 1, NetworkSettings(units=8)), None).network
    return lesions.lesion_visit(network, make_task(protocol, 1))


@pytest.fixture
def few_episodes(monkeypatch):
    monkeypatch.setattr(lesions, "training_episodes", lambda recipe: training_episodes(recipe, 30))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    opened = Study.create(tmp_path_factory.mktemp("lesions") / "study", [find_protocol(PILOT)])
    for agent in (BINDER, CONTROL):
        run("simulate", opened.root, "--agent", agent)
    run("lesion", opened.root)
    return opened


@pytest.fixture
def groups(study):
    results = json.loads((study.derivatives / "lesions" / "lesions.json").read_text(encoding="utf-8"))
    assert results["synthetic"]
    return {group["agent"]: group for group in results["groups"]}


def means(group, measure):
    return {lesion: row[measure]["estimate"] for lesion, row in group["means"].items()}


@pytest.mark.slow
def test_removing_a_retained_binding_costs_that_answer_alone(groups):
    correct, others = (means(groups[BINDER], measure) for measure in ("correct", "others_correct"))
    assert correct["intact"] > 0.8
    assert correct["retained"] < min(correct["matched"], correct["random"]) - 0.3
    assert others["retained"] > others["intact"] - 0.1
    inheritance = means(groups[BINDER], "inheritance")
    assert inheritance["retained"] > 2 * inheritance["matched"] > inheritance["intact"] == 0


@pytest.mark.slow
def test_the_evidence_falls_with_the_binding_and_predicts_the_errors(groups):
    evidence = means(groups[BINDER], "evidence_recalled")
    assert evidence["retained"] < evidence["matched"] - 0.5
    assert groups[BINDER]["prediction"]["evidence_recalled"]["all"]["auc"]["estimate"] > 0.6


@pytest.mark.slow
def test_a_network_that_cannot_bind_has_no_binding_to_lose(groups):
    differences = groups[CONTROL]["retained_minus_matched"]
    assert means(groups[CONTROL], "correct")["intact"] < 0.5
    assert means(groups[CONTROL], "state_distance")["retained"] > 0
    for measure in ("inheritance", "probability", "evidence_recalled"):
        assert abs(differences[measure]["mean"]["estimate"]) < 0.05


@pytest.mark.slow
def test_the_lesions_read_the_evidence_that_analyze_reports(study):
    run("analyze", study.root)
    verdicts = json.loads((study.derivatives / "results.json").read_text(encoding="utf-8"))["neural_by_agent"]
    binder, control = (verdicts[agent]["relational"]["ways"]["state recalled"] for agent in (BINDER, CONTROL))
    assert binder["estimate"] > 1 > 0.3 > abs(control["estimate"])
    reported, lesioned = (
        pd.read_csv(study.derivatives / name, sep="\t")
        for name in ("state_evidence.tsv", "lesions/lesions.tsv")
    )
    intact = lesioned[lesioned["lesion"] == "intact"]
    both = intact.merge(reported, on=["participant_id", "run", "episode", "scene", "carrier", "key"])
    assert len(both) == len(intact) > 100
    np.testing.assert_allclose(
        both[["evidence_shown", "evidence_recalled"]], both[["shown", "recalled"]], atol=1e-3
    )


@pytest.mark.slow
def test_withdrawing_a_network_removes_the_lesions_that_hold_it(study, tmp_path, cli):
    copy = Study.open(shutil.copytree(study.root, tmp_path / "copy"))
    cli("withdraw", copy.root, "--participant", "network001", "--yes")
    assert not list(copy.derivatives.glob("lesions/*"))


@pytest.mark.slow
def test_lost_weights_and_a_missing_extra_are_named(study, tmp_path, cli, monkeypatch):
    copy = Study.open(shutil.copytree(study.root, tmp_path / "copy"))
    weights = copy.weights_path(Visit("network001", PILOT))
    weights.write_bytes(weights.read_bytes()[:-10])
    assert "cut short" in cli("lesion", copy.root, fails=True)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "needs the extra `networks`" in cli("lesion", copy.root, fails=True)
    weights.unlink()
    assert f"{weights} is missing" in cli("lesion", copy.root, fails=True)


@pytest.mark.parametrize(
    ("agent", "cause"),
    [("oracle", "has no network"), ("network:units=8,updates=1", "no transition both retains")],
)
def test_a_study_with_nothing_to_lesion_is_refused(agent, cause, tmp_path, cli):
    text = find_protocol(PILOT).read_text(encoding="utf-8")
    text = text.replace("runs = 3", "runs = 1\ncells = [[1, 1], [0.5, 0]]")
    (tmp_path / "all.toml").write_text(text, encoding="utf-8")
    opened = Study.create(tmp_path / "study", [tmp_path / "all.toml"])
    cli("simulate", opened.root, "--agent", agent)
    assert cause in cli("lesion", opened.root, fails=True)
    assert not (opened.derivatives / "lesions").exists()


@pytest.mark.usefixtures("few_episodes")
@pytest.mark.parametrize(
    "name", ["scene-places-lure", "scene-places-core", "scene-places-context", "scene-short"]
)
def test_the_intact_replay_of_a_transition_is_the_visit_itself(name):
    protocol = changed(name, runs=4 if "context" in name else 2)
    visit = untrained_visit(protocol)
    np.testing.assert_allclose(visit.flash_states[:, 0], visit.states[visit.flash_rows], atol=1e-5)
    own = visit.events.iloc[visit.flash_rows[np.arange(len(visit.order)), visit.order]]
    assert set(own["key_visible"]) == {0}
    table = lesion_trials(visit, protocol)
    assert table["evidence"].notna().all() == protocol.has_places
    assert (table["state_distance"] > 0).tolist() == (table["lesion"] != "intact").tolist()


@pytest.mark.usefixtures("few_episodes")
def test_the_three_lesions_move_the_state_equally_far(monkeypatch):
    starts, follow = [], lesions.Network.follow

    def spy(network, start, steps, noise):
        if len(start) == len(LESIONS) and len(steps) > 1:
            starts.append(start)
        return follow(network, start, steps, noise)

    monkeypatch.setattr(lesions.Network, "follow", spy)
    visit = untrained_visit(changed("scene-short", runs=1, layout="simultaneous"))
    moved = np.linalg.norm(np.array(starts)[:, 1:] - np.array(starts)[:, :1], axis=-1)
    np.testing.assert_allclose(moved, np.tile(visit.sizes[:, None], 3))
    assert visit.sizes.all()
