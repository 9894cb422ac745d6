"""Each agent of tests/rivals.py loses `supported`, or its shortcut is named beside the verdict."""

import pytest

from statespan.analysis.loading import load_study
from statespan.analysis.workspace.gating import gate_verdicts
from statespan.analysis.workspace.hypotheses.judging import judge_group
from statespan.analysis.workspace.samples import gather_samples
from statespan.cli.playing import agent_tables
from statespan.dataset.study.folder import Study
from statespan.experiment.visit.cohort import visits_to_simulate
from statespan.experiment.visit.simulation import Simulation
from statespan.workers import Workers

pytestmark = pytest.mark.slow


@pytest.fixture
def verdicts(tmp_path):
    def play(hypothesis, name, rivals, smaller):
        """Return each rival's gated verdict on a built-in protocol, with the lines in `smaller` replaced."""
        study = Study.create(tmp_path / "study", [name])
        path = study.protocol_paths()[name]
        text = path.read_text(encoding="utf-8")
        for old, new in smaller.items():
            assert old in text
            text = text.replace(old, new)
        path.write_text(text, encoding="utf-8")
        agents = [f"tests.rivals:{rival}" for rival in rivals]
        for agent in agents:
            for seat in visits_to_simulate(study, agent, [1], [name]):
                Simulation(study, {name: study.protocol(name)}, agent)(seat)
        data = load_study(study, Workers())
        samples = gather_samples(data, agent_tables)[0]
        tested = {sample.group: {hypothesis: judge_group([sample])[hypothesis]} for sample in samples}
        judged = gate_verdicts(tested, samples, data, agent_tables)
        return [judged[agent][hypothesis].verdict for agent in agents]

    return play


TWO_REGIMES = {'"hybrid", ': "", "[0, 0.25, 0.5, 0.75, 1]": "[0.25, 0.5, 0.75]"}


def test_knowing_a_world_again_costs_the_verdict_and_following_chains_does_not(verdicts):
    rehearser, follower = verdicts("H2", "workspace-confirmatory", ["Rehearser", "Follower"], TWO_REGIMES)
    assert (rehearser.verdict, rehearser.gate.ungated) == ("inconclusive", "supported")
    assert "know worlds again" in rehearser.reason
    assert follower.verdict == "supported"


def test_an_unflagged_hoard_is_named_where_it_can_raise_the_score(verdicts):
    smaller = {"seeds = 80": "seeds = 12", "[harness]": '[analysis]\noutcome = "correct"\n[harness]'}
    (found,) = verdicts("H2", "workspace-confirmatory", ["QuietHoarder"], TWO_REGIMES | smaller)
    assert "a memory of dropped cards raises the score" in found.reason


def test_trying_less_hard_at_some_quotas_is_named(verdicts):
    (found,) = verdicts("H2", "volatility", ["Actor"], {"seeds = 40": "seeds = 12", "[1, 2, 4]": "[1, 4]"})
    assert "tries less hard at some quotas" in found.reason


def test_twins_take_roles_but_those_of_one_card_are_named_as_enough(verdicts):
    blind, loose = verdicts(
        "H3", "relational-core", ["TwinSpotter", "LooseEnd"], {"seeds = 150": "seeds = 60"}
    )
    assert blind.gate.ungated != "supported"
    assert loose.verdict == "supported" and "any one turned card" in loose.reason


def test_a_clock_loses_and_reacting_to_losses_is_named(verdicts):
    smaller = {', "cued", "unpredictable"': "", '"free", ': "", "seeds = 30": "seeds = 10"}
    clock, stocktaker = verdicts("H4", "adaptive", ["Clock", "Stocktaker"], smaller)
    assert clock.estimate > 0.1 and clock.verdict != "supported"
    assert "how many links it still holds" in stocktaker.reason


def test_held_cards_must_guide_what_is_admitted(verdicts):
    loner, follower = verdicts("H5", "ablation", ["Loner", "Follower"], {"samples = 3": "samples = 1"})
    assert (loner.verdict, loner.gate.ungated) == ("inconclusive", "supported")
    assert "which new cards are admitted" in loner.reason
    assert follower.verdict == "supported"


@pytest.mark.parametrize(("slots", "overlap", "wins"), [(20, 0.95, False), (12, 0.917, True)])
def test_a_sum_of_paths_shared_by_fan_loses_or_is_named(verdicts, slots, overlap, wins):
    sizes = {"seeds = 16": "seeds = 8", "capacity = 20": f"capacity = {slots}", "[0.95]": f"[{overlap}]"}
    (found,) = verdicts("H6", "synergy", ["FanSpreader"], sizes)
    assert (found.verdict == "supported", "shares activation" in found.reason) == (wins, wins)
