"""Each competing account, on data in which it is true and on data in which it is false."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from statespan.analysis.inference.units import with_players
from statespan.analysis.report.results import json_object
from statespan.analysis.workspace.accounts.catalogue import ACCOUNTS
from statespan.analysis.workspace.accounts.comparison import Group
from statespan.analysis.workspace.accounts.weighing import weigh_account
from statespan.analysis.workspace.hypotheses.comparisons import compare_conditions
from statespan.analysis.workspace.hypotheses.evidence import Gate, Verdict
from statespan.analysis.workspace.hypotheses.judging import judge_group
from statespan.analysis.workspace.recall import Recall
from statespan.analysis.workspace.reporting.accounts import describe_accounts
from statespan.analysis.workspace.samples import Sample
from statespan.cli.playing import agent_tables
from statespan.protocols.catalogue import read_protocol
from tests.made_up import QUICK, draw
from tests.workspace import protocol

MODEL = "llm:made-up"
UNTESTED = {f"H{n}": Verdict("not_tested", "") for n in range(1, 7)}
WRITTEN = pd.DataFrame({"summary": ["V42 contains S17."]})
WHOLE_CURVE = (0.25, 0.5, 0.75)


def sample(table, name, steps=None, agent=MODEL, **more):
    table = table.assign(n_options=6, episode=range(len(table)))
    table = with_players(table.assign(agent=table.agent.where(table.person, agent)))
    steps = pd.DataFrame() if steps is None else steps
    return Sample(table, steps, QUICK, group=agent, protocol=name, experiment=table.experiment[0], **more)


def weigh(account, *samples, **verdicts):
    return weigh_account(ACCOUNTS[account], Group(samples, UNTESTED | verdicts))


def decided(name, verdict="inconclusive", estimate=0.2):
    return Verdict(verdict, "", estimate, (estimate - 0.04, estimate + 0.04), 0.01, {"seeds": 40}, name)


def conditions(experiment, accuracies, agent=MODEL, steps=None, seeds=1000, seed=0, people=0, **columns):
    """Whoever is right held the proof, so that a program counts as a perfect reader."""
    rng = np.random.default_rng(seed)
    table = draw(lambda t: t.condition.map(accuracies), rng, seeds, people, experiment, condition=accuracies)
    searching = table.condition == "retrieval"
    table = table.assign(regime="hybrid", overlap=0.5, supported=table.correct, carried_tokens=40)
    table = table.assign(retrievals=2 * searching, retrieved_tokens=20 * searching, calls=7 + 3 * searching)
    return sample(table.assign(**columns), experiment, steps, agent)


def curves(peaks, oracle=None, stale_cost=0.0, seeds=400, seed=0):
    """Accuracy falls from a peak in each of two regimes. Every other episode of a world ends with a stale fact."""

    def table(peaks, cost, slope=1.0):
        def chance(t):
            return 0.98 - slope * abs(t.overlap - t.volatility.map(dict(enumerate(peaks)))) - cost * t.stale

        rows = draw(chance, rng, seeds, volatility=(0, 1), overlap=WHOLE_CURVE, stale=(0, 1))
        return rows.assign(regime=rows.volatility.map({0: "stable", 1: "volatile"}), supported=1)

    rng = np.random.default_rng(seed)
    own = table(peaks, stale_cost)
    steps = pd.DataFrame({"episode": own.index, "step": 6, "perseveration": own.pop("stale")})
    baseline = table(oracle, 0) if oracle else table(peaks, 0, slope=0)
    return sample(own, "curves", steps, references={"oracle": baseline})


@cache
def played(name, agent, seeds, **changes):
    settings = protocol(name, design={"seeds": seeds}, **{k: dict(v) for k, v in changes.items()})
    episodes, steps = agent_tables(settings, agent, 1)
    return Sample(with_players(episodes), steps, QUICK, {}, agent, name, settings.experiment)


@pytest.mark.parametrize(
    ("design", "verdict", "words"),
    [
        ({"peaks": (0.75, 0.75)}, "supported", "fall for"),
        ({"peaks": (0.75, 0.25)}, "contradicted", "fall against"),
        ({"peaks": (0.75, 0.75), "stale_cost": 0.2}, "contradicted", "stale fact"),
        ({"peaks": (0.75, 0.25), "oracle": (0.75, 0.25)}, "inconclusive", "slots alone"),
        ({"peaks": (0.75, 0.75), "oracle": (0.75, 0.75)}, "inconclusive", "slots alone"),
        ({"peaks": (0.75, 0.25), "seeds": 4}, "inconclusive", "6 seeds"),
    ],
)
def test_maximal_memory(design, verdict, words):
    found = weigh("maximal_memory", curves(**design), H2=decided("curves")).verdict
    assert (found.verdict, words in found.reason) == (verdict, True), found.reason


def test_without_an_oracle_no_curve_decides():
    alone = replace(curves((0.75, 0.25), seeds=40), references={})
    for account in ("maximal_memory", "fixed_compromise"):
        found = weigh(account, alone, H2=decided("curves"))
        assert found.verdict.verdict == "inconclusive"
        assert found.comparisons[found.headline].falls == "against"
        assert "against this account" not in found.verdict.reason


@pytest.mark.parametrize(
    ("history", "workspace", "agent", "verdict", "words"),
    [
        (0.9, 0.6, MODEL, "supported", "may be the ceiling"),
        (0.4, 0.6, MODEL, "contradicted", "fall against"),
        (0.9, 0.6, "reasoner", "inconclusive", "never misread"),
        (0.99, 0.99, MODEL, "inconclusive", "at ceiling"),
        (0.17, 0.17, MODEL, "inconclusive", "near chance"),
    ],
)
def test_full_history(history, workspace, agent, verdict, words):
    own = conditions("controls", {"full-history": history, "workspace": workspace}, agent)
    found = weigh("full_history", own).verdict
    assert (found.verdict, words in found.reason) == (verdict, True), found.reason


def with_look_ups(accuracy=0.95, resumed=0.95, seconds=-10, **design):
    def times(table):
        noise = np.random.default_rng(0).normal(0, 5, len(table))
        return 120 + noise + seconds * (table.condition == "retrieval")

    return [
        conditions(name, {"retrieval": own, "workspace": 0.8}, episode_time=times, retrieval_time=9, **design)
        for name, own in (("controls", accuracy), ("interruption", resumed))
    ]


@pytest.mark.parametrize(
    ("design", "verdict", "against"),
    [
        ({}, "supported", []),
        ({"accuracy": 0.5}, "contradicted", ["accuracy"]),
        ({"seconds": 30}, "contradicted", ["efficiency"]),
        ({"resumed": 0.5}, "contradicted", ["resumption"]),
    ],
)
def test_retrieval_must_match_in_accuracy_time_and_resumption(design, verdict, against):
    found = weigh("retrieval_substitution", *with_look_ups(people=12, seeds=30, **design))
    assert found.verdict.verdict == verdict, found.verdict.reason
    assert [name for name, part in found.comparisons.items() if part.falls == "against"] == against
    assert "2.0 look-ups, 20.0 words and 9.0 seconds" in found.verdict.reason


def test_the_replies_that_look_ups_cost_an_agent_are_shown_and_not_counted():
    found = weigh("retrieval_substitution", *with_look_ups(seeds=200))
    cost = found.comparisons["efficiency"]
    assert (found.verdict.verdict, cost.effect.estimate, cost.counts) == ("inconclusive", 3, False)
    assert "seconds" not in found.verdict.reason


def test_a_player_that_looks_nothing_up_does_not_contradict_retrieval():
    found = weigh("retrieval_substitution", *with_look_ups(0.17, 0.17, seeds=50, retrievals=0)).verdict
    assert (found.verdict, found.estimate) == ("inconclusive", None)
    assert "Nothing was ever looked up" in found.reason


def test_a_loss_in_one_regime_is_not_averaged_away():
    parts = [
        conditions("controls", {"retrieval": own, "workspace": 0.6}, regime=regime).episodes
        for regime, own in (("stable", 0.45), ("volatile", 0.95))
    ]
    both = replace(
        conditions("controls", {"workspace": 1}, seeds=1), episodes=pd.concat(parts, ignore_index=True)
    )
    accuracy = weigh("retrieval_substitution", both).comparisons["accuracy"]
    assert (accuracy.effect.interval[0] > 0, accuracy.falls) == (True, "neither")
    assert "worse in stable" in accuracy.statement


@pytest.mark.parametrize(
    ("agent", "verdict", "by_relevance", "by_age"),
    [
        ("recency", "supported", False, True),
        ("reasoner", "contradicted", True, False),
        ("reasoner:recency=0.15", "contradicted", True, True),
        ("random", "contradicted", False, False),
    ],
)
def test_recency_is_told_from_relevance_by_the_choices(agent, verdict, by_relevance, by_age):
    found = weigh("generic_recency", played("workspace-pilot", agent, 20), H2=decided("workspace-pilot"))
    chooses = found.comparisons["relevance"].falls == "against", found.comparisons["age"].falls == "for"
    assert (found.verdict.verdict, *chooses) == (verdict, by_relevance, by_age), found.verdict.reason


@pytest.mark.parametrize(("h3", "verdict"), [("supported", "contradicted"), ("inconclusive", "inconclusive")])
def test_matched_workspaces_count_against_recency_only_if_h3_stands(h3, verdict):
    pairs = conditions("relational-core", {"preserved": 1, "item-matched": 0}, seeds=6)
    assert weigh("generic_recency", pairs, H3=decided("relational-core", h3)).verdict.verdict == verdict


def summaries(accuracy=0.8, critical=0.2, steps=WRITTEN, **columns):
    def chance(table):
        ablated = np.where(table.memory == "summary", critical, 0.25)
        return np.where(table.condition == "critical", ablated, 0.9)

    factors = {"condition": ("critical", "noncritical"), "memory": ("workspace", "summary"), "lag": (1,)}
    branches = draw(chance, np.random.default_rng(0), 1000, experiment="summary-ablation", **factors)
    branches = sample(branches.assign(critical_id="p1", noncritical_id="p2", substitute_id="p3"), "branches")
    unplayed = steps.assign(participant_id="nobody", episode=0, step=1, held="")
    return [
        conditions("controls", {"summary": accuracy, "workspace": 0.75}, steps=steps, **columns),
        replace(branches, steps=unplayed),
    ]


@pytest.mark.parametrize(
    ("design", "verdict", "words"),
    [
        ({}, "supported", "fall for"),
        ({"accuracy": 0.5}, "contradicted", "fall against"),
        ({"critical": 0.7}, "contradicted", "fall against"),
        ({"steps": pd.DataFrame({"keep": [4]})}, "inconclusive", "alike by construction"),
        ({"overlap": lambda t: t.overlap.mask(t.condition == "summary")}, "inconclusive", "no quota"),
    ],
)
def test_token_budget(design, verdict, words):
    found = weigh("token_budget", *summaries(**design)).verdict
    assert (found.verdict, words in found.reason) == (verdict, True), found.reason


@pytest.mark.parametrize(
    ("peaks", "oracle", "h4", "verdict"),
    [
        ((0.5, 0.5), (0.75, 0.25), "contradicted", "supported"),
        ((0.5, 0.5), (0.75, 0.25), "inconclusive", "inconclusive"),
        ((0.5, 0.5), (0.75, 0.25), "supported", "contradicted"),
        ((0.5, 0.5), (0.5, 0.5), "contradicted", "inconclusive"),  # the regimes ask for no other overlap
        ((0.75, 0.25), None, "inconclusive", "contradicted"),
        ((0.75, 0.25), (0.75, 0.25), "inconclusive", "inconclusive"),  # the slots alone move the optimum
    ],
)
def test_fixed_compromise(peaks, oracle, h4, verdict):
    own = [curves(peaks, oracle, seeds=100), conditions("adaptive", {"commit": 0.5}, seeds=6)]
    found = weigh("fixed_compromise", *own, H2=decided("curves"), H4=decided("adaptive", h4)).verdict
    assert found.verdict == verdict, found.reason


@pytest.mark.slow
def test_a_best_overlap_that_is_chosen_from_noise_is_no_loss():
    """Two overlaps tie at the top in both regimes, which is the worst case for choosing between them."""
    studies = (curves((0.375, 0.375), seeds=20, seed=seed) for seed in range(40))
    found = [weigh("fixed_compromise", own, H2=decided("curves")).verdict.verdict for own in studies]
    assert found.count("contradicted") <= 4


def test_no_verdict_rests_on_unsound_data():
    sound = conditions("controls", {"full-history": 0.4, "workspace": 0.8}, seeds=100)
    unsound = replace(sound, unsound="The leakage audit failed.")
    found = weigh("full_history", unsound).verdict
    assert weigh("full_history", sound).verdict.verdict == "contradicted"
    assert (found.verdict, "leakage audit" in found.reason) == ("inconclusive", True)
    assert [compare_conditions(each).verdict for each in (sound, unsound)] == ["detected", "inconclusive"]


@pytest.mark.parametrize(
    ("failures", "verdict", "words"),
    [([], "contradicted", "open to a shortcut"), (["It foresees."], "inconclusive", "H2 failed the gate")],
)
def test_an_account_claims_no_more_than_the_gate_allows(failures, verdict, words):
    gate = Gate(not failures, failures, "supported", ["It is open to a shortcut."], "", None, [])
    own, h2 = curves((0.75, 0.25), seeds=40), replace(decided("curves"), gate=gate)
    found = weigh("fixed_compromise", own, H2=h2).verdict
    assert (found.verdict, words in found.reason) == (verdict, True), found.reason


@pytest.mark.parametrize(
    ("remembers", "proven", "verdict"),
    [(False, False, "contradicted"), (True, True, "contradicted"), (True, False, "inconclusive")],
)
def test_a_lead_that_people_owe_to_their_own_memory_does_not_count(remembers, proven, verdict):
    """Unless it is `proven`, most of the workspace's right answers have no proof, and the rest are fewer."""
    own = conditions("controls", {"full-history": 0.4, "workspace": 0.8}, people=12, seeds=30)
    recalled = (own.episodes.condition == "workspace") & (np.random.default_rng(1).random(720) < 0.8)
    episodes = own.episodes.assign(proof_valid=own.episodes.correct.mask(recalled & (not proven), 0))
    recall = Recall(0, 0, 0, 1, 0, None, 1, remembers)
    found = weigh("full_history", replace(own, episodes=episodes, recall=recall)).verdict
    assert (found.verdict, "remember" in found.reason) == (verdict, verdict == "inconclusive"), found.reason


@pytest.mark.parametrize(
    ("name", "searches", "verdict"),
    [
        ("controls", 2, "inconclusive"),
        ("controls", 3, "contradicted"),
        ("interruption", 3, "inconclusive"),
        ("interruption", 4, "contradicted"),
    ],
)
def test_a_loss_that_the_limit_on_look_ups_could_explain_does_not_count(name, searches, verdict, monkeypatch):
    monkeypatch.setattr(Sample, "played", protocol(name, **{name: {"searches": searches}}))
    own = conditions(name, {"retrieval": 0.3, "workspace": 0.9}, seeds=40)  # two look-ups an episode
    found = weigh("retrieval_substitution", own).verdict
    assert (found.verdict, f"{name}.searches" in found.reason) == (verdict, verdict == "inconclusive")


@pytest.mark.slow
def test_a_built_in_agent_decides_no_account_that_rests_on_reading():
    own = [played(name, "reasoner", 6) for name in ("controls", "interruption", "summary-ablation")]
    report = describe_accounts(own, {"reasoner": judge_group(own)}, {"reasoner": True})
    found = json_object(report.results)["accounts"]["reasoner"]
    tested = ["full_history", "retrieval_substitution", "token_budget"]
    assert {key: each["verdict"] for key, each in found.items()} == {
        key: "inconclusive" if key in tested else "not_tested" for key in ACCOUNTS
    }
    assert [finding.topic for finding in report.findings] == [ACCOUNTS[key].title for key in tested]
    for key in tested:
        assert found[key]["reason"].startswith("Nothing here counts")
        assert found[key]["interval"][0] <= found[key]["estimate"] <= found[key]["interval"][1]
        assert not any(part["counts"] for part in found[key]["comparisons"].values()), found[key]["reason"]
    assert (
        found["retrieval_substitution"]["comparisons"]["resumption"]["further"]["retrievals"]["estimate"] == 6
    )
    assert "`adaptive` would test" in found["fixed_compromise"]["reason"]


@pytest.mark.slow
def test_the_protocols_for_people_give_every_comparison():
    def rehearsed(name):
        settings = protocol(f"{name}-people")
        visits = [agent_tables(settings, "reasoner", number) for number in range(1, 9)]
        episodes, steps = (
            pd.concat(
                [own.assign(participant_id=f"sub-{n}", agent="human") for n, own in enumerate(tables)],
                ignore_index=True,
            )
            for tables in zip(*visits, strict=True)
        )
        return Sample(with_players(episodes), steps, QUICK, {}, "human", name, settings.experiment)

    own = list(map(rehearsed, ("controls", "interruption", "summary-ablation")))
    for key in ("full_history", "retrieval_substitution", "token_budget"):
        found = weigh(key, *own)
        assert list(found.comparisons) == list(ACCOUNTS[key].predictions), found.verdict.reason
        assert all(part.effect.units["people"] == 8 for part in found.comparisons.values())
    assert "seconds" in weigh("retrieval_substitution", *own).verdict.reason


def test_the_protocols_that_a_line_recommends_exist():
    for name in {each.protocol for account in ACCOUNTS.values() for each in account.predictions.values()}:
        assert read_protocol(name).task == "workspace"
