"""Each verdict on data with the effect, and on data that only look as if they had it."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from statespan.analysis.workspace.hypotheses.comparisons import compare_conditions
from statespan.analysis.workspace.hypotheses.diagnosis import GroupResults, diagnose
from statespan.analysis.workspace.hypotheses.judging import judge, judge_group
from statespan.analysis.workspace.samples import Sample
from statespan.cli.playing import agent_tables
from statespan.protocols.catalogue import read_protocol
from tests.made_up import OVERLAPS, QUICK, curves, draw

NO_STEPS = pd.DataFrame()
PROTOCOLS = {
    "H1": ("horizon", 30),
    "H2": ("workspace-pilot", 12),
    "H3": ("relational-core", 15),
    "H5": ("ablation", 15),
    "H6": ("synergy", 8),
}


def rng():
    return np.random.default_rng(0)


@cache
def played(hypothesis, agent):
    name, seeds = PROTOCOLS[hypothesis]
    protocol = read_protocol(name)
    smaller = protocol.model_copy(update={"design": protocol.design.model_copy(update={"seeds": seeds})})
    return agent_tables(smaller, agent, 1)


def verdict_on(hypothesis, agent, copies=1):
    references = {"random": played(hypothesis, "random")[0]} if hypothesis in ("H1", "H2") else None
    tables = (
        pd.concat(table.assign(participant_id=f"sub-{i}") for i in range(copies))
        for table in played(hypothesis, agent)
    )
    return judge(hypothesis, *tables, QUICK, references)


@pytest.mark.slow
@pytest.mark.parametrize("hypothesis", PROTOCOLS)
def test_the_reasoner_supports_it_and_no_more_for_playing_thrice(hypothesis):
    once, thrice = verdict_on(hypothesis, "reasoner"), verdict_on(hypothesis, "reasoner", copies=3)
    assert once.verdict == "supported", once.reason
    assert once.interval[0] <= once.estimate <= once.interval[1]
    assert (thrice.p, *thrice.interval) == pytest.approx((once.p, *once.interval))


@pytest.mark.slow
@pytest.mark.parametrize("hypothesis", PROTOCOLS)
@pytest.mark.parametrize("agent", ["random", "guesser", "additive", "item-only"])
def test_an_agent_without_the_capacity_does_not_support_it(hypothesis, agent):
    found = verdict_on(hypothesis, agent)
    assert found.verdict in ("inconclusive", "contradicted"), found.reason


@pytest.mark.parametrize(
    ("design", "verdict", "reason"),
    [
        ({"shift": -0.5}, "supported", "Corrected p"),
        ({"shift": -0.5, "people": 8, "seeds": 9}, "supported", "8 people and 9 seeds"),
        ({"shift": 0.5}, "contradicted", "against the prediction"),
        ({"shift": 0, "width": 0.15}, "contradicted", "ruled out"),
        ({"shift": -0.5, "height": (0.02, 0.02), "seeds": 80}, "inconclusive", "floor"),
        ({"shift": 0, "height": (1, 1), "width": 100}, "inconclusive", "ceiling"),
        ({"shift": -0.5, "people": 1, "seeds": 200}, "inconclusive", "6 people"),
        ({"shift": -0.5, "people": 20, "seeds": 2}, "inconclusive", "only 2 seed"),
        ({"shift": -0.5, "seeds": 2}, "inconclusive", "6 seeds"),
        ({"shift": -0.14, "width": 0.15, "seeds": 200}, "inconclusive", "too coarse"),
    ],
)
def test_h2(design, verdict, reason):
    found = judge("H2", curves(rng(), **design), NO_STEPS, QUICK)
    assert found.verdict == verdict
    assert reason in found.reason


def test_a_regime_that_is_only_harder_is_no_shift():
    studies = (curves(each, 0, height=(0.9, 0.4), width=0.4) for each in rng().spawn(30))
    assert sum(judge("H2", table, NO_STEPS, QUICK).verdict == "supported" for table in studies) <= 2


def test_seeds_may_differ_between_regimes():
    table = curves(rng(), -0.5)
    assert (
        judge("H2", table.assign(seed=table.seed + 100 * table.volatility), NO_STEPS, QUICK).verdict
        == "supported"
    )


@pytest.mark.parametrize(("height", "verdict"), [(0.5, "inconclusive"), (1, "supported")])
def test_where_chance_shows_the_same_shift_the_verdict_says_so(height, verdict):
    own, chance = (
        curves(r, -0.5, (h, h), seeds=60) for r, h in zip(rng().spawn(2), (height, 0.5), strict=True)
    )
    found = judge("H2", own, NO_STEPS, QUICK, {"random": chance})
    assert found.verdict == verdict
    assert "Chance alone shows the same shift" in found.reason


def core(preserved, matched):
    conditions = {"preserved": preserved, "item-matched": matched}
    table = draw(
        lambda t: t.condition.map(conditions), rng(), 200, experiment="relational-core", condition=conditions
    )
    return table.assign(overlap=0.75, core_retention=1.0)


def test_h3_is_not_won_by_lucky_citations_or_blind_retention():
    assert judge("H3", core(0.3, 0), NO_STEPS, QUICK).verdict == "supported"
    for reason, change in {
        "may be luck": {"correct": 0.3},
        "random selection": {"core_retention": 0.75},
    }.items():
        found = judge("H3", core(0.3, 0).assign(**change), NO_STEPS, QUICK)
        assert found.verdict == "inconclusive"
        assert reason in found.reason


def policy_table(commit, yoked, strongest):
    means = {
        ("commit", np.nan): commit,
        ("yoked", np.nan): yoked,
        ("fixed", 0.25): strongest,
        ("fixed", 0.5): 0.3,
    }
    random = rng()
    table = draw(lambda t: 0, random, 30, experiment="adaptive", policy=range(4))
    rows = [(*key, mean) for key, mean in means.items()]
    table[["condition", "overlap", "mean"]] = pd.DataFrame([rows[i] for i in table.policy])
    share = random.binomial(50, table["mean"]) / 50
    # The fixed ranker does as the player did, under a ceiling that leaves room.
    table = table.assign(**{"replayed": share, "replayed at 0.25": strongest, "ceiling": 1.0})
    return table.assign(proof_valid_share=share, queries=50, regime="mixed", best_fixed=table.overlap == 0.5)


@pytest.mark.parametrize(
    ("scores", "verdict", "reason"),
    [
        ((0.7, 0.4, 0.5), "supported", "fixed 0.25"),
        (
            (0.5, 0.4, 0.7),
            "contradicted",
            "fixed 0.25",
        ),  # though it beats the one picked on development seeds
        ((0.7, 0.7, 0.5), "inconclusive", "yoked"),
    ],
)
def test_h4_takes_a_lead_over_every_fixed_quota_and_the_yoked_sequence(scores, verdict, reason):
    found = judge("H4", policy_table(*scores), NO_STEPS, QUICK)
    assert found.verdict == verdict
    assert reason in found.reason


def test_h4_is_not_put_to_the_test_by_a_quota_that_never_changes():
    steps = pd.DataFrame({"condition": ["commit", "commit", "fixed"], "keep": [4, 4, 2]})
    table = policy_table(0.5, 0.4, 0.7)
    assert "no adaptive policy" in judge("H4", table, steps, QUICK).reason
    assert judge("H4", table, steps.assign(keep=[4, 5, 2]), QUICK).verdict == "contradicted"


def test_a_control_that_was_not_played_is_not_passed():
    policies = policy_table(0.7, 0.4, 0.5).query("condition != 'yoked'")
    cues = played("H6", "reasoner")[0].query("removed == 'none'")
    for hypothesis, table, reason in (("H4", policies, "`yoked` was not"), ("H6", cues, "two cues removed")):
        found = judge(hypothesis, table, NO_STEPS, QUICK)
        assert found.verdict == "inconclusive" and reason in found.reason


@pytest.mark.parametrize("accuracy", [0, 0.5])
def test_a_verdict_that_rests_on_failed_replies_says_so(accuracy):
    table = core(accuracy, accuracy).assign(calls=4, failed_calls=1)
    assert "25% of the replies failed" in judge("H3", table, NO_STEPS, QUICK).reason


def test_h5_takes_a_next_state_that_differs_in_more_than_the_swapped_facts():
    episodes, steps = played("H5", "reasoner")
    swapped = episodes.set_index("episode").critical_id[steps.episode].to_numpy()
    held = np.where(steps.condition == "critical", "x y", "x y " + swapped)
    found = judge("H5", episodes, steps.assign(held=held), QUICK)
    assert found.verdict == "inconclusive"
    assert "no reliable effect on the next state" in found.reason


def test_h6_is_not_won_by_an_additive_player_who_lapses():
    random = rng()
    cues = {f"cue_{name}": (0, 1) for name in "abc"}
    table = draw(
        lambda t: 0.1 + 0.8 * expit(20 * (t.cue_a + t.cue_b + t.cue_c - 0.5)),
        random,
        400,
        experiment="synergy",
        **cues,
    )
    target = (table.cue_a + table.cue_b + table.cue_c) % 2
    table = table.assign(chosen=table.correct, target=target, removed="none", condition="parity")
    found = judge("H6", table, NO_STEPS, QUICK)
    assert found.interval[0] > 0, "the joint model does gain"
    assert found.verdict != "supported"


def test_the_influx_alone_says_nothing_on_the_optimum():
    assert set(diagnosis(sample(curves(rng(), 0).assign(regime="influx"))).values()) == {None}


def sample(table, protocol="main", **more):
    return Sample(table, NO_STEPS, QUICK, protocol=protocol, experiment=table.experiment.iloc[0], **more)


def test_a_group_is_corrected_over_its_hypotheses_and_judged_on_its_largest_protocol():
    small, large, pair = curves(rng(), -0.5, seeds=10), curves(rng(), 0.5, seeds=30), core(1, 0)
    judged = judge_group([sample(small, "small"), sample(large, "large"), sample(pair)])
    assert (judged["H2"].verdict.protocol, judged["H2"].verdict.verdict) == ("large", "contradicted")
    assert [other.protocol for other in judged["H2"].other_protocols] == ["small"]
    assert judged["H3"].verdict.p == pytest.approx(2 * judge("H3", pair, NO_STEPS, QUICK).p, abs=0)
    assert judged["H1"].verdict.verdict == "not_tested"


def diagnosis(*samples):
    found = diagnose(
        GroupResults({name: each.verdict for name, each in judge_group(samples).items()}, samples)
    )
    return found.disconfirmation | found.patterns


def controls(**accuracies):
    means = {name.replace("_", "-"): value for name, value in accuracies.items()}
    table = draw(lambda t: t.condition.map(means), rng(), 60, experiment="controls", condition=means)
    return sample(table.assign(regime="hybrid", overlap=0.5, retrievals=3 * (table.condition == "retrieval")))


def test_an_exploratory_comparison_decides_nothing_at_floor_or_on_a_few_shared_worlds():
    assert compare_conditions(controls(full_history=0, workspace=0)).verdict == "inconclusive"
    clear = controls(full_history=1, workspace=0)
    assert compare_conditions(clear).verdict == "detected"
    people = clear.episodes.assign(person=True, player=clear.episodes.seed, seed=1)
    assert compare_conditions(sample(people)).verdict == "inconclusive"


def test_nothing_is_called_undetected_where_no_difference_could_have_been():
    table = controls(full_history=0, summary=0, retrieval=0, workspace=0).episodes
    alike = table.assign(correct=table.seed % 2)
    samples = (sample(alike[alike.seed.isin(alike.seed.unique()[:n])]) for n in (6, 7))
    assert [compare_conditions(each).verdict for each in samples] == ["inconclusive", "not_detected"]


def test_a_pattern_blames_capacity_or_selection_only_on_evidence():
    bounded_fails = controls(full_history=1, workspace=0.2)
    oracles = [], [beside_oracle(0.2)], [beside_oracle(0.2, best=0.2)]
    assert [diagnosis(bounded_fails, *each)["capacity_too_small"] for each in oracles] == [None, False, True]
    poor = beside_oracle(0.2)
    holds_the_proof = poor.episodes.assign(supported=1)
    assert diagnosis(sample(holds_the_proof, references=poor.references))["weak_selection"] is False


def rising():
    table = draw(lambda t: t.overlap**3, rng(), 100, regime=("stable", "volatile"), overlap=OVERLAPS)
    return sample(table.assign(volatility=(table.regime == "volatile") * 1.0))


def beside_oracle(height, best=1):
    oracle = curves(rng(), -0.5, (best, best), seeds=60)
    return sample(curves(rng(), -0.5, (height, height), seeds=60), references={"oracle": oracle})


@pytest.mark.parametrize(
    ("make", "met", "not_met"),
    [
        (
            lambda: beside_oracle(0.9),
            "",
            "optimum_is_still persistence_wins same_curve fixed_compromise weak_selection",
        ),
        (lambda: beside_oracle(0.2), "weak_selection", ""),
        (
            lambda: sample(curves(rng(), 0, width=0.15, seeds=100)),
            "optimum_is_still same_curve fixed_compromise",
            "",
        ),
        (rising, "persistence_wins", ""),
        (lambda: sample(core(1, 0)), "", "relations_add_nothing entities_suffice"),
        (lambda: sample(core(0.4, 0.6)), "relations_add_nothing entities_suffice", ""),
        (lambda: sample(policy_table(0.7, 0.4, 0.5)), "adaptive_wins", "no_adaptive_gain"),
        (lambda: sample(policy_table(0.5, 0.4, 0.7)), "no_adaptive_gain", "adaptive_wins"),
        (lambda: controls(full_history=1, workspace=0.2, retrieval=0.1), "", "retrieval_substitutes"),
        (
            lambda: controls(full_history=1, workspace=0.9, retrieval=0.9),
            "retrieval_substitutes",
            "capacity_too_small",
        ),
    ],
)
def test_disconfirmation_conditions_and_table_5(make, met, not_met):
    found = diagnosis(make())
    expected = dict.fromkeys(met.split(), True) | dict.fromkeys(not_met.split(), False)
    assert {name: found[name] for name in expected} == expected
    assert found["equal_ablations"] is None
