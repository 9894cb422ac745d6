"""What `analyze` makes of a study whose agents expose states."""

import json
import re
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from statespan.cli import main
from statespan.dataset.study.folder import Study
from statespan.dataset.study.runs import find_runs

SMALL = """format = 1
task = "scene"
[design]
keys = "places"
runs = 3
repeats = 1
[queries]
comparison_share = 0
[simulation]
eeg_channels = 32
sampling_rate = 100
[analysis]
secondary = { generalization = false, searchlight = false, states = false, decoding = false }
"""
LAYERS, ITEMS = "tests.state_agents:Layers", "tests.state_agents:Items"

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("states")
    (folder / "small.toml").write_text(SMALL, encoding="utf-8")
    root = Study.create(folder / "study", [folder / "small.toml"]).root
    with pytest.raises(SystemExit) as ended:
        main(["simulate", str(root), "--agent", LAYERS, "--participants", "6", "--jobs", "1"])
    assert not ended.value.code
    return root


@pytest.fixture
def study(original, tmp_path):
    return Study.open(shutil.copytree(original, tmp_path / "study"))


def analysed(study, cli):
    cli("analyze", study.root, "--jobs", 1)
    return json.loads((study.derivatives / "results.json").read_bytes())


def test_the_report_gives_verdicts_by_layer_and_forgets_who_withdrew(study, cli):
    results = analysed(study, cli)
    assert results["neural"] == results["neural_by_agent"][LAYERS]
    assert {results["neural"][test]["verdict"] for test in ("item", "relational")} == {"detected"}
    (figure,) = study.derivatives.glob("figures/states-*-reinstatement.tsv")
    assert set(pd.read_csv(figure, sep="\t").query("significant == 1").layer) == {2}
    evidence = pd.read_csv(study.derivatives / "state_evidence.tsv", sep="\t")
    assert evidence.groupby("layer").recalled.mean().tolist()[0] == 0 and evidence.synthetic.all()
    assert evidence.participant_id.nunique() == len(list(study.derivatives.rglob("*delay_rdms.h5"))) == 6

    gone = find_runs(study)[0].visit.participant
    cli("withdraw", study.root, "--participant", gone, "--yes")
    files = [path for path in study.root.rglob("*") if path.is_file()]
    assert not [path for path in files if gone in str(path.relative_to(study.root))]
    assert not [path for path in files if "derivatives" in path.parts and gone.encode() in path.read_bytes()]


def test_a_damaged_file_costs_one_visit_and_agents_keep_their_own_verdicts(study, cli):
    damaged = find_runs(study)[-1]
    damaged.states_path.write_bytes(damaged.states_path.read_bytes()[:-8])
    cli("simulate", study.root, "--agent", ITEMS, "--participants", 2, "--jobs", 1)
    results = analysed(study, cli)
    (warning,) = (each for each in results["warnings"] if "left out of the analysis of states" in each)
    assert damaged.states_path.name in warning and "cut short" in warning
    sizes = {agent: each["item"]["n_participants"] for agent, each in results["neural_by_agent"].items()}
    assert sizes == {LAYERS: 5, ITEMS: 2}
    assert results["neural"]["item"]["verdict"] == "withheld"
    assert "different numbers of layers" in results["neural"]["item"]["reason"]


def test_states_are_never_pooled_with_a_recording(study, cli):
    cli("simulate", study.root, "--agent", "reasoner", "--eeg", "none", "--jobs", 1)
    results = analysed(study, cli)
    assert [each["id"] for each in results["neural"]["item"]["participants"]] == ["sub-reasoner001"]
    assert results["neural_by_agent"][LAYERS]["item"]["n_participants"] == 6


def test_the_manuals_example_does_what_it_says(cli, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs" / "states.md").read_text(encoding="utf-8")
    agent, reading = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("recaller.py").write_text(agent, encoding="utf-8")
    Path("scene-places.toml").write_text(SMALL, encoding="utf-8")
    cli("init", "study", "--protocol", "scene-places.toml")
    cli("simulate", "study", "--agent", "recaller:Recaller", "--participants", 6, "--jobs", 1)
    verdicts = analysed(Study.open(Path("study")), cli)["neural"]
    assert "is in layer 0." in verdicts["item"]["reason"]
    assert "is in layer 1." in verdicts["relational"]["reason"]
    exec(reading, found := {})
    flashes = found["events"].query("trial_type == 'flash'")
    assert found["at_flashes"][:, 1].argmax(axis=1).tolist() == flashes.key.tolist()
