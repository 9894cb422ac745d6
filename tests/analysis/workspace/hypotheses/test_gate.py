"""The gate, and the agreement of a report's tables and charts, on one small study of old and new designs."""

from dataclasses import replace

import pandas as pd
import pytest

from statespan.analysis.loading import load_study
from statespan.analysis.report.parts import Chart, Table
from statespan.analysis.report.results import json_object
from statespan.analysis.workspace import samples as sampling
from statespan.analysis.workspace.gating import gate_verdicts
from statespan.analysis.workspace.hypotheses.diagnosis import GroupResults, diagnose
from statespan.analysis.workspace.hypotheses.foresight import foresight
from statespan.analysis.workspace.hypotheses.gate import gated
from statespan.analysis.workspace.hypotheses.judging import judge_group, verdict_on
from statespan.analysis.workspace.hypotheses.shortcuts import SHORTCUTS, YARDSTICKS, open_shortcuts
from statespan.analysis.workspace.planned_tests import planned_tests
from statespan.analysis.workspace.reporting import hypotheses as reporting
from statespan.analysis.workspace.reporting.behaviour import analyse_workspace_behaviour
from statespan.cli.playing import agent_tables
from statespan.dataset.study.folder import Study
from statespan.experiment.visit.cohort import visits_to_simulate
from statespan.experiment.visit.simulation import Simulation
from statespan.experiment.workspace.agents.shortcuts import SHORTCUTS as AGENTS
from statespan.protocols.catalogue import parse_protocol
from statespan.workers import Workers
from tests.workspace import protocol

START = 'format = 1\ntask = "workspace"\n[analysis]\nresamples = 200\nrandom_slopes = false\n'
PAIRS = "[design]\noverlaps = [0.75]\nseeds = {}\n[world]\ntransitions = 1\n"
PROTOCOLS = {  # but for the twins, these leave every setting at what 0.1.0 had
    "curves": '[design]\nseeds = 20\nregimes = ["stable", "volatile"]\noverlaps = [0.25, 0.5, 0.75]\n',
    "pairs": PAIRS.format(14) + '[relational_core]\nmatching = ["age"]\n',
    "twins": 'outcome = "correct"\n'
    + PAIRS.format(40)
    + 'options = 2\n[relational_core]\nmatching = ["roles", "age"]\n',
    "quotas": '[design]\nseeds = 2\nregimes = ["fast-switching"]\noverlaps = [0.25, 0.5]\n'
    "[world]\ntransitions = 9\n[adaptive]\nbest_fixed = 0.5\nquery_every = 3\n",
}
PLAYS = {
    "reasoner": list(PROTOCOLS),
    "hoarder": ["curves"],
    "query-reader": ["curves"],
    "word-matcher": ["pairs", "twins"],
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gate")
    for name, text in PROTOCOLS.items():
        (folder / f"{name}.toml").write_text(START + text, encoding="utf-8")
    study = Study.create(folder / "study", [folder / f"{name}.toml" for name in PROTOCOLS])

    def play(agent, seed, names):
        protocols = {name: study.protocol(name) for name in names}
        for seat in visits_to_simulate(study, agent, [seed], names):
            Simulation(study, protocols, agent)(seat)

    for agent, names in PLAYS.items():
        play(agent, 1, names)
    # Some seeds are met twice, so that a mean over episodes is not the mean over seeds.
    path = study.protocol_paths()["twins"]
    path.write_text(path.read_text(encoding="utf-8").replace("seeds = 40", "seeds = 9"), encoding="utf-8")
    play("reasoner", 2, ["twins"])
    return load_study(study, Workers())


@pytest.fixture(scope="module")
def samples(data):
    return {(s.group, s.protocol): s for s in sampling.gather_samples(data, agent_tables)[0]}


@pytest.fixture(scope="module")
def report(data):
    with pytest.MonkeyPatch.context() as patch:  # the models take long, and decide nothing
        patch.setattr(reporting, "fit_models", lambda sample: reporting.Fits())
        return reporting.analyse_hypotheses(data, agent_tables)


@pytest.fixture(scope="module")
def behaviour(data):
    return analyse_workspace_behaviour(data)


@pytest.fixture(scope="module")
def charts(report, behaviour):
    return {chart.name: chart.table for part in (report, behaviour) for chart in contents(part, Chart)}


def verdict_in(report, group, hypothesis, name):
    found = json_object(report.results)["hypotheses"][group][hypothesis]
    return next(each for each in (found, *found["other_protocols"]) if each["protocol"] == name)


def contents(report, kind):
    return [item for section in report.sections for item in section.content if isinstance(item, kind)]


@pytest.mark.slow
class TestGate:
    def test_the_reasoner_passes_where_no_shortcut_wins(self, report):
        for hypothesis, name in (("H2", "curves"), ("H3", "twins")):
            found = verdict_in(report, "reasoner", hypothesis, name)
            assert found["verdict"] == "supported" and found["gate"]["passed"]
            assert {each["agent"] for each in found["gate"]["shortcuts"]} == {*YARDSTICKS[hypothesis].agents}
        assert verdict_in(report, "word-matcher", "H3", "twins")["verdict"] != "supported"

    @pytest.mark.parametrize("group", ["word-matcher", "reasoner"])
    def test_nobody_is_supported_where_a_shortcut_does_as_well(self, report, group):
        found = verdict_in(report, group, "H3", "pairs")
        assert (found["verdict"], found["gate"]["ungated"]) == ("inconclusive", "supported")
        assert "A shortcut explains it" in found["reason"]
        assert 'relational_core.matching = ["roles"]' in found["reason"]

    def test_a_shortcut_that_just_misses_its_verdict_still_explains_an_equal_score(self, samples):
        own = samples["reasoner", "pairs"]
        uncited = replace(own, episodes=own.episodes.assign(proof_valid=0))
        found = gated("H3", verdict_on("H3", own), own, dict.fromkeys(YARDSTICKS["H3"].agents, uncited))
        assert found.gate.shortcuts[0].verdict == found.verdict == "inconclusive"

    @pytest.mark.parametrize(
        ("group", "why"), [("hoarder", "cards that it has dropped"), ("query-reader", "foresee the question")]
    )
    def test_what_the_workspace_cannot_explain_costs_the_verdict(self, report, group, why):
        found = verdict_in(report, group, "H2", "curves")
        assert (found["verdict"], found["gate"]["ungated"]) == ("inconclusive", "supported")
        assert why in found["gate"]["failures"][0] and why in found["reason"]
        warned = [text for text in report.warnings if "cannot explain" in text]
        assert len(warned) == 2 and any(f"of {group} in curves" in text for text in warned)

    def test_no_pattern_is_read_from_a_hoarder(self, samples):
        own = samples["hoarder", "curves"]
        verdicts = {name: each.verdict for name, each in judge_group([own]).items()}
        answers = [
            diagnose(GroupResults(verdicts, [sample])).disconfirmation["persistence_wins"]
            for sample in (own, replace(own, unsound=""))
        ]
        assert answers == [None, False]

    def test_luck_is_no_foresight(self, samples):
        assert not foresight(samples["reasoner", "curves"])

    def test_quotas_far_above_the_ceiling_are_foresight_where_worlds_come_again(self, samples):
        own = samples["reasoner", "quotas"]
        rows = pd.concat(own.episodes.assign(seed=own.episodes.seed + 2 * n) for n in range(6))
        found = [
            foresight(replace(own, episodes=rows.assign(ceiling=0.5, replayed=score))) for score in (0.5, 0.9)
        ]
        assert not found[0] and "foresee the blocks" in found[1]

    def test_a_failed_audit_costs_the_verdict(self, data, monkeypatch):
        monkeypatch.setattr(sampling, "failed_audits", lambda data: {"reasoner": "A leak."})
        own = [s for s in sampling.gather_samples(data, agent_tables)[0] if s.group == "reasoner"]
        judged = gate_verdicts({"reasoner": judge_group(own)}, own, data, agent_tables)["reasoner"]
        assert [judged[name].verdict.verdict for name in ("H2", "H3")] == ["inconclusive"] * 2
        assert judged["H2"].verdict.reason.startswith("A leak. Otherwise it would be supported")

    def test_people_may_remember_unless_the_verdict_rests_on_it(self, samples):
        own = samples["reasoner", "twins"]
        rows = own.episodes.assign(person=True, player=own.episodes.seed)  # a person a seed
        people = replace(own, episodes=rows, recall=samples["hoarder", "curves"].recall)
        unproven = replace(people, episodes=rows.assign(proof_valid=0))
        found = []
        for sample in (people, unproven):
            guessing = replace(sample, episodes=sample.episodes.assign(correct=0))
            agents = dict.fromkeys(YARDSTICKS["H3"].agents, guessing)
            found.append(gated("H3", verdict_on("H3", sample), sample, agents))
        assert [each.verdict for each in found] == ["supported", "inconclusive"]
        assert all("remember dropped cards" in each.reason for each in found)

    def test_the_report_sets_each_group_beside_the_best_shortcut(self, report):
        table = next(each.table for each in contents(report, Table) if "best shortcut" in each.table)
        row = table.set_index(["group", "protocol"]).loc["reasoner, synthetic", "twins"]
        best = verdict_in(report, "reasoner", "H3", "twins")["gate"]["shortcuts"][0]
        assert (row["best shortcut"], row["its score"]) == (best["agent"], f"{100 * best['score']:.1f}")


@pytest.mark.slow
def test_what_the_oracle_is_told_is_no_hoard(tmp_path, cli):
    study = Study.create(tmp_path / "study", ["volatility"])
    path = study.protocol_paths()["volatility"]
    path.write_text(path.read_text(encoding="utf-8").replace("seeds = 40", "seeds = 12"), encoding="utf-8")
    for agent in ("oracle", "hoarder:answers=0,ranks=1"):
        cli("simulate", study.root, "--agent", agent)
    found = sampling.gather_samples(load_study(study, Workers()), agent_tables)[0]
    assert [sample.group for sample in found if sample.unsound] == ["hoarder:answers=0,ranks=1"]


@pytest.mark.slow
class TestAgreement:
    def test_a_curve_has_the_same_points_and_bars_in_both_its_charts(self, charts):
        described = charts["accuracy-curves"].query("measure == 'proof_valid'")
        both = described.merge(charts["optimum-curves-agents"], on=["group", "regime", "overlap"])
        assert len(both) == 18
        assert both[["mean", "low_x", "high_x"]].to_numpy() == pytest.approx(
            both[["accuracy", "low_y", "high_y"]].to_numpy()
        )

    @pytest.mark.parametrize(
        ("name", "chart"), [("quotas", "conditions"), ("twins", "conditions"), ("curves", "accuracy")]
    )
    def test_the_table_of_means_has_the_points_of_its_chart(self, behaviour, charts, name, chart):
        section = next(s for s in behaviour.sections if s.title == f"Behaviour in {name}")
        table = next(item.table for item in section.content if isinstance(item, Table))
        drawn = charts[f"{chart}-{name}"]
        both = drawn.merge(table)
        assert len(both) == len(drawn) > 0
        listed = [row[row.measure.removesuffix("_share")] for _, row in both.iterrows()]
        assert listed == pytest.approx(list(both["mean"]), abs=0.0051)

    def test_a_reason_quotes_the_points_of_its_charts(self, report, charts):
        drawn = charts["conditions-twins-agents"].query("group == 'reasoner'").set_index("condition").accuracy
        described = charts["conditions-twins"].query("group == 'reasoner' and matching == 'roles'")
        pd.testing.assert_series_equal(described.set_index("condition")["mean"], drawn, check_names=False)
        found = verdict_in(report, "reasoner", "H3", "twins")
        assert f"{drawn['preserved']:.0%}, against {drawn['item-matched']:.0%}" in found["reason"]
        assert found["estimate"] == pytest.approx(drawn["preserved"] - drawn["item-matched"])


@pytest.mark.parametrize(
    ("hypothesis", "name", "old", "cure"),
    [
        ("H1", "horizon", {"horizon": {}, "world": {"depth": 2}}, "hidden_question"),
        ("H2", "workspace-confirmatory", {}, "hidden_question"),
        ("H3", "relational-core", {"relational_core": {}}, "matching"),
        ("H4", "adaptive", {"adaptive": {"best_fixed": 0.5}}, "fresh_worlds"),
        ("H5", "ablation", {"ablation": {}}, "hidden_question"),
        (
            "H6",
            "synergy",
            {
                "synergy": {},
                "world": {"depth": 4, "transitions": 1, "block": 2},
                "design": {"overlaps": [0.875]},
            },
            "items",
        ),
    ],
)
def test_an_old_file_names_its_shortcut_and_the_built_in_one_has_none(hypothesis, name, old, cure):
    released = parse_protocol({"format": 1, "task": "workspace", **old}, "test")
    statement = next(text for text in open_shortcuts(hypothesis, released) if cure in text)
    assert "open to a shortcut" in statement and statement in " ".join(planned_tests(released))
    assert "open to a shortcut" not in " ".join(open_shortcuts(hypothesis, protocol(name)))


def test_every_agent_of_a_yardstick_exists_and_is_described():
    assert {agent for stick in YARDSTICKS.values() for agent in stick.agents} == set(SHORTCUTS) <= set(AGENTS)
