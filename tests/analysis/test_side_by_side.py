"""People, rule agents and networks are compared on the same schedules, or not at all."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from statespan.analysis.scene.neural.results import Geometry
from statespan.analysis.scene.side_by_side.summary import model_fits
from statespan.dataset.study.folder import Study
from statespan.protocols.scene.neural import NeuralSettings
from tests.analysis.rehearsals import add_rehearsal

BINDER, ITEMS, LATE = (f"tests.state_agents:{name}" for name in ("Binder", "Items", "NoisyBinder"))
PROTOCOL = """
format = 1
task = "scene"
[design]
keys = "places"
runs = 3
repeats = 2
[queries]
comparison_share = 0
[timing]
flash = 0.4
gap = 0.8
[analysis.secondary]
rsa = false
"""
PAIRS = 36 * 35 // 2


@pytest.fixture
def study(tmp_path):
    (tmp_path / "short.toml").write_text(PROTOCOL, encoding="utf-8")
    return Study.create(tmp_path / "study", [tmp_path / "short.toml"])


def analysed(study, cli):
    cli("analyze", study.root)
    results = json.loads((study.derivatives / "results.json").read_text(encoding="utf-8"))
    return results["side_by_side"]["short"], (study.derivatives / "report.html").read_text(encoding="utf-8")


def figure_table(study, name):
    return pd.read_csv(study.derivatives / "figures" / f"side-by-side-short-{name}.tsv", sep="\t")


@pytest.mark.slow
def test_similarity_rises_only_for_those_who_keep_bindings(study, cli):
    for agent in (BINDER, ITEMS):
        cli("simulate", study.root, "--agent", agent, "--participants", 3)
    cli("simulate", study.root, "--agent", LATE, "--participants", 2, "--seed", 3)
    found, page = analysed(study, cli)
    rise = {name: each["similarity_slope"]["estimate"] for name, each in found["players"].items()}
    assert (found["schedules_of"], found["schedules"]) == (BINDER, 3)
    assert rise[BINDER] > 2 and abs(rise[ITEMS]) < 0.5
    assert (rise["oracle"], rise["item-only"]) == pytest.approx((1, 0))
    assert found["players"]["oracle"]["half_life"]["status"] == "no reliable decay"
    assert pd.Series(found["players"]["item-only"]["errors"]).idxmax() == "swap"

    assert LATE not in rise
    assert f"{LATE} is not compared on short, since it has not played every schedule" in page
    accuracy = figure_table(study, "accuracy")
    assert accuracy.groupby("group").episodes.sum().nunique() == 1
    assert set(accuracy.group) == set(figure_table(study, "retention").player) == set(rise)


@pytest.mark.slow
def test_a_network_plays_each_persons_schedule_as_it_would_in_a_visit(study, cli):
    pytest.importorskip("torch")
    network = "network:units=8,updates=1"
    cli("simulate", study.root, "--agent", network, "--seed", 9)
    add_rehearsal(study, "1", "short", "recency")
    (weights,) = study.root.rglob("*.safetensors")
    cli("simulate", study.root, "--agent", f"network:{weights}", "--seed", 1)
    found, _ = analysed(study, cli)
    players = found["players"]
    assert (found["schedules_of"], found["schedules"], found["rsa"]) == ("rehearsals", 1, {})
    assert players["rehearsals"]["errors"] == players["recency"]["errors"]
    assert "half_life" not in players["rehearsals"]
    (visited,) = (name for name in players if name.startswith("network:") and name != network)
    assert players[network]["errors"] == players[visited]["errors"] != players["random"]["errors"]


def played(who, schedule, distances):
    geometry = Geometry({}, distances, pd.DataFrame({"model": ["key"], "value": [0.0]}))
    return SimpleNamespace(
        header=SimpleNamespace(participant=who, schedule_hash=schedule),
        job=SimpleNamespace(settings=NeuralSettings()),
        result=SimpleNamespace(secondary=SimpleNamespace(rsa={"held": geometry})),
    )


def test_a_network_fits_a_recording_by_its_geometry_and_not_by_a_shared_schedule():
    rng = np.random.default_rng(0)
    common, of_schedule = rng.normal(size=PAIRS), rng.normal(size=(6, PAIRS))
    people = [played(i, i, common + own) for i, own in enumerate(of_schedule)]
    agents = {
        "alike": [played(0, "another", common)],
        "same schedules": [played(i, i, own) for i, own in enumerate(of_schedule)],
    }
    found = model_fits(people, agents, "held")
    low, high = found.noise_ceiling
    assert low < found.fits["states of alike"].estimate < high
    assert abs(found.fits["states of same schedules"].estimate) < 0.1
    assert model_fits(people, agents, "seen") is None
