"""H3 takes bindings and roles, and H6 cues that meet: each with agents that have them and agents that do not."""

from dataclasses import replace
from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

from benchmarks.relations import PROTOCOLS, accuracies, on_chains
from statespan.analysis.workspace.hypotheses.joint_selection import ADDITIVE_CEILINGS
from statespan.analysis.workspace.hypotheses.judging import judge
from statespan.cli.playing import agent_tables
from statespan.experiment.workspace.agents.rankers import Reasoner
from tests.made_up import QUICK
from tests.workspace import protocol, tables_of

SEEDS = {"H3": 60, "H6": 10}
FEW_REMOVALS = {"synergy": {"removals": ["none", "a", "b", "ab"]}}


@cache
def design(hypothesis):
    fewer = FEW_REMOVALS if hypothesis == "H6" else {}
    return protocol(PROTOCOLS[hypothesis], design={"seeds": SEEDS[hypothesis]}, **fewer)


def verdict(hypothesis, settings, agent):
    return judge(hypothesis, *agent_tables(settings, agent, 1), QUICK)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hypothesis", "agent"),
    [("H3", "word-matcher"), ("H3", "role-blind"), ("H3", "nearest"), ("H6", "spreader")],
)
def test_a_shortcut_that_chains_allowed_earns_nothing(hypothesis, agent):
    assert verdict(hypothesis, on_chains(PROTOCOLS[hypothesis]), agent).verdict == "supported"
    assert verdict(hypothesis, design(hypothesis), agent).verdict != "supported"


class Alphabetical(Reasoner):
    """Reasons soundly and without noise, from cards whose two names it has put in alphabetical order."""

    def _read(self, facts):
        return tuple(
            f._replace(subject=min(f[2:4]), object=max(f[2:4])) if f[5] == f[6] else f for f in facts
        )

    def rank(self, step):
        self.rng = np.random.default_rng(0)
        return super().rank(replace(step, held=self._read(step.held), incoming=self._read(step.incoming)))

    def answer(self, query):
        return super().answer(replace(query, held=self._read(query.held)))


def test_a_player_who_is_blind_to_roles_gives_the_same_answer_in_both_twins():
    episodes, _ = tables_of(design("H3"), Alphabetical(np.random.default_rng(0)))
    answers = episodes.pivot(index="seed", columns="condition", values="correct")
    assert answers.preserved.equals(answers["item-matched"]) and set(answers.preserved) == {0, 1}


def test_the_twins_alone_decide_h3_and_cited_proofs_do_not_stand_in_for_answers():
    mixed = protocol("relational-core", design={"seeds": 40}, relational_core={"matching": ["age", "roles"]})
    found = verdict("H3", mixed, "role-blind")
    assert found.details.by_matching["matched_on_age"].estimate > 0.3
    assert QUICK.outcome == "proof_valid" and found.interval[0] > 0
    assert found.verdict == "inconclusive" and "may be luck" in found.reason


@pytest.mark.slow
def test_counting_routes_solves_the_meetings_and_is_caught_by_the_doubled_items():
    episodes, steps = agent_tables(design("H6"), "benchmarks.relations:RouteCounter", 1)
    assert accuracies(episodes).meeting == 1
    found = judge("H6", episodes, steps, QUICK)
    assert found.verdict == "inconclusive" and "counting routes" in found.reason
    assert judge("H6", episodes[episodes.condition == "meeting"], steps, QUICK).verdict == "inconclusive"


@pytest.mark.slow
@pytest.mark.parametrize(("hypothesis", "shortcut"), [("H3", "word-matcher"), ("H6", "spreader")])
def test_the_versions_for_people_tell_reasoning_from_a_shortcut(hypothesis, shortcut):
    settings = protocol(f"{PROTOCOLS[hypothesis]}-people")
    for agent in ("reasoner", shortcut):
        visits = (tables_of(settings, agent, n)[0].assign(agent="human", participant_id=n) for n in range(12))
        found = judge(hypothesis, pd.concat(visits, ignore_index=True), pd.DataFrame(), QUICK)
        assert (found.verdict == "supported") == (agent == "reasoner"), found.reason


@pytest.mark.parametrize(("candidates", "n_cues"), [(2, 3), (3, 2)])
def test_the_additive_ceiling_is_the_most_that_any_sum_of_cues_gets_right(candidates, n_cues):
    patterns, unit = list(product(range(candidates), repeat=n_cues)), np.eye(candidates)

    def can_be_right_on(some):
        leads = [
            np.kron(unit[sum(cues) % candidates] - unit[wrong], unit[list(cues)].ravel())
            for cues in some
            for wrong in set(range(candidates)) - {sum(cues) % candidates}
        ]
        return linprog(0 * leads[0], -np.array(leads), -np.ones(len(leads)), bounds=(None, None)).success

    most = round(ADDITIVE_CEILINGS[candidates] * len(patterns))
    assert any(map(can_be_right_on, combinations(patterns, most)))
    assert not any(map(can_be_right_on, combinations(patterns, most + 1)))
