"""H2 at a fixed horizon: what its worlds hold, how each side of the optimum fails, and who earns it."""

from functools import cache

import pandas as pd
import pytest

from statespan.analysis.inference.units import with_players
from statespan.analysis.workspace.hypotheses.judging import judge, judge_group
from statespan.analysis.workspace.samples import Sample
from statespan.errors import StateSpanError
from statespan.stimuli.workspace.schedule import make_schedule
from statespan.stimuli.workspace.spells import change_of
from statespan.tasks.workspace import WorkspaceTask
from tests.made_up import QUICK
from tests.workspace import protocol, tables_of

NO_STEPS = pd.DataFrame()


@cache
def played(agent, name="volatility", seeds=16):
    return tables_of(protocol(name, design={"seeds": seeds}), agent)[0].assign(
        agent=agent, participant_id="1"
    )


def sample(agent, name="volatility", seeds=16):
    episodes = with_players(played(agent, name, seeds))
    return Sample(episodes, NO_STEPS, QUICK, protocol=name, experiment=episodes.experiment.iloc[0])


def test_regimes_differ_only_in_how_many_of_the_goals_links_go_stale():
    for episode in make_schedule(protocol("volatility", design={"seeds": 3}), 0).episodes:
        world, question = episode.world, episode.world.turns[-1].question
        assert {change_of(turn) for turn in world.turns} == {8 * episode.labels["volatility"]}
        assert episode.labels["horizon"] == 3 and question.proof[0] in world.start
        blocks = [fact for turn in world.turns for fact in turn.block]
        assert len(blocks) == len(world.superseded_at) == 24
        assert {fact.predicate for fact in blocks} == {world.brief.chain[-1]}
        former = {fact.subject for fact in world.shown(3) if fact.object == question.proof[-1].object}
        assert former <= set(question.options)


def test_too_little_fails_by_fragmentation_and_too_much_by_perseveration():
    found = judge("H2", played("reasoner"), NO_STEPS, QUICK, {"random": played("random")})
    assert found.verdict == "supported" and "confounds" not in found.reason, found.reason
    assert set(played("reasoner").proof_age) == {3}
    below, above = (found.details.errors.query(f"side == '{side}'") for side in ("below", "above"))
    assert below.fragmentation.min() > 0.2 > below.perseveration.max()
    assert above.perseveration.min() > 0.2 > above.fragmentation.max()
    assert "answered wrongly from a stale one" in found.reason


@pytest.mark.parametrize("agent", ["random", "recency", "card-sorter"])
def test_a_player_that_follows_no_chain_does_not_earn_it(agent):
    assert judge("H2", played(agent), NO_STEPS, QUICK, {"random": played("random")}).verdict != "supported"


def test_it_decides_h2_and_the_older_design_names_its_confound():
    found = judge_group([sample("reasoner", "workspace-pilot", 17), sample("reasoner")])
    assert found["H2"].verdict.protocol == "volatility" and found["H1"].verdict.verdict == "not_tested"
    assert "confounds volatility with horizon: a proof's oldest" in found["H2"].other_protocols[0].reason


def test_the_version_for_people_fits_an_hour_and_can_be_practised():
    task = WorkspaceTask(protocol("volatility-people"), 1)
    assert task.audit().facts["minutes"] <= 50
    assert all(task.practice_episode(level, 0).world.turns[-1].question for level in (1, 2))


def test_more_revisions_than_chains_are_refused():
    with pytest.raises(StateSpanError, match="only 4 chains can be revised"):
        protocol("volatility", volatility={"revised": [1, 5]})
