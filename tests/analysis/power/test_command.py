import json
from contextlib import redirect_stdout

import pandas as pd
import pytest

from statespan.cli import main

QUICK = ("--simulations", 40, "--largest", 16)


def make(root, *commands):
    for name, *options in commands:
        with pytest.raises(SystemExit) as ended, redirect_stdout(None):
            main([name, str(root), *options])
        assert not ended.value.code
    return root


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    return make(tmp_path_factory.mktemp("power") / "a&b", ["init", "--protocol", "scene-short"])


@pytest.mark.slow
def test_with_no_data_the_effects_are_called_assumptions(empty, cli):
    printed = " ".join(cli("power", empty, *QUICK).split())
    folder = empty / "derivatives" / "statespan" / "power"
    stored, page = json.loads((folder / "power.json").read_text()), (folder / "power.html").read_text("utf-8")
    assert (stored["format"], stored["synthetic"], list(stored["tests"])) == (1, True, ["item", "relational"])
    assert (stored["tests"]["item"]["basis"], stored["tests"]["item"]["size"]) == ("assumed", None)
    assert "assumptions" in printed
    assert "no size in range reaches 90%" in printed
    assert "a&amp;b" in page
    assert "://" not in page
    assert "synthetic" in page
    assert "synthetic data" in (folder / "power-item.svg").read_text("utf-8")
    table = pd.read_csv(folder / "power-item.tsv", sep="\t")
    assert table.studies.sum() == pytest.approx(40, abs=4)  # each round of each curve rounds its share
    assert (set(table.basis), table.trials.nunique(), set(table.synthetic)) == (
        {"assumed", "half_strength"},
        3,
        {1},
    )


@pytest.mark.slow
def test_a_seed_gives_one_answer_whatever_the_jobs_and_old_figures_go(empty, cli):
    # The true size is 12. A range that ends at 16 is too tight for so few studies: one seed in ten names none.
    enough = ("--simulations", 240, "--largest", 60)
    stated = ("power", empty, "--json", "--test", "Item", "--effect", "item = 1.2", *enough)
    once = json.loads(cli(*stated))
    assert once == json.loads(cli(*stated, "--jobs", 2))
    assert once["tests"] != json.loads(cli(*stated, "--seed", 1))["tests"]
    assert once["tests"]["item"]["basis"] == "stated"
    assert 8 <= once["tests"]["item"]["size"] <= 24
    assert not list(empty.rglob("power-relational.*"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--effect", "item=0,5"], "decimal point"),
        (["--effect", "item=nan"], "a number"),
        (["--effect", "item=1", "--effect", "ITEM=2"], "twice"),
        (["--effect", "item=-1"], "from 0 to 5"),
        (["--effect", "H2=0.1"], "item, relational"),
        (["--power", "90"], "such as 0.9"),
        (["--group", "reasoner"], "no data of"),
        (["--protocol", "scene"], "no protocol"),
        (["--smallest"], "H1 to H5"),
    ],
)
def test_bad_requests_name_their_cause(empty, cli, options, cause):
    assert cause in cli("power", empty, *options, fails=True)


def test_a_study_with_no_test_says_so(tmp_path, cli):
    study = make(tmp_path / "study", ["init", "--protocol", "interruption"])
    assert "no confirmatory test" in cli("power", study, fails=True)


@pytest.mark.slow
def test_a_pilot_is_not_pooled_over_edited_conditions(tmp_path, cli):
    protocol = tmp_path / "own.toml"
    text = 'format = 1\ntask = "workspace"\n[design]\nseeds = {}\nregimes = ["stable", "volatile"]\noverlaps = {}'
    protocol.write_text(text.format(6, [0.25, 0.75]), encoding="utf-8")
    study = make(tmp_path / "study", ["init", "--protocol", str(protocol)], ["simulate", "--agent", "oracle"])
    (study / "code" / "own.toml").write_text(text.format(4, [0.25, 0.5, 0.75]), encoding="utf-8")
    cli("simulate", study, "--agent", "oracle", "--participants", 2, "--seed", 2)
    plan = json.loads(cli("power", study, "--json", "--simulations", 40))
    assert plan["tests"]["H2"]["pilot"]["seeds"] == 4
    assert any("were edited" in warning for warning in plan["warnings"])


@pytest.mark.slow
def test_people_come_before_agents_and_are_never_pooled_with_them(tmp_path, cli):
    study = make(
        tmp_path / "study",
        ["init", "--protocol", "relational-core-people"],
        ["simulate", "--agent", "reasoner", "--participants", "4"],
        ["simulate", "--agent", "guesser", "--participants", "3"],
    )

    def h3(*options):
        return json.loads(cli("power", study, "--json", "--simulations", 40, *options))["tests"]["H3"]

    agent = h3()
    assert (agent["group"], agent["unit"], agent["basis"]) == ("reasoner", "seeds", "safeguard")
    assert agent["pilot"]["synthetic"]
    assert agent["size"] <= 20
    for sidecar in study.glob("sub-*/beh/*_events.json"):  # the guessers now pass for people
        content = json.loads(sidecar.read_text("utf-8"))
        if (own := content["StateSpan"])["header"]["agent"] == "guesser":
            own["header"] |= {"agent": "human", "synthetic": False}
            own["synthetic"] = False
            sidecar.write_text(json.dumps(content), "utf-8")
    people = h3()
    assert (people["group"], people["pilot"]["people"], people["size"]) == ("human", 3, None)
    smallest = h3("--group", "reasoner", "--smallest")
    assert (smallest["basis"], smallest["curves"][0]["effect"]) == ("stated", 0.05)


@pytest.mark.slow
def test_a_recorded_pilot_gives_a_size(tmp_path, cli):
    protocol = tmp_path / "brief.toml"
    protocol.write_text(
        'format = 1\ntask = "scene"\n[design]\nruns = 3\nrepeats = 1\n'
        "[simulation]\neeg_channels = 32\nsampling_rate = 100\namplitude = 2\n"
    )
    simulate = ["simulate", "--agent", "reasoner", "--participants", "5", "--eeg", "item"]
    study = make(tmp_path / "study", ["init", "--protocol", str(protocol)], simulate)
    tests = json.loads(cli("power", study, "--json", "--simulations", 120, "--largest", 20))["tests"]
    assert (tests["item"]["basis"], tests["item"]["pilot"]["participants"]) == ("safeguard", 5)
    assert tests["item"]["size"] <= 20
    assert (tests["relational"]["basis"], tests["relational"]["size"]) == ("no_effect", None)
