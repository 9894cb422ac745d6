from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from statespan.analysis.planning.power.effects import Shift
from statespan.analysis.planning.power.scene import scene_targets
from statespan.analysis.planning.power.targets import scenarios
from statespan.analysis.planning.power.workspace import Pilot, hypotheses_of, workspace_target
from statespan.analysis.planning.power.workspace_cells import read_cells, resized
from statespan.analysis.scene.behaviour_contrasts import scene_contrasts
from statespan.analysis.workspace.models.optimum import centroid
from statespan.cli.playing import agent_episodes, agent_tables
from statespan.protocols.catalogue import read_protocol
from tests.workspace import protocol as changed_protocol

NOTHING = pd.DataFrame()


def few_seeds(protocol, agent, seed):
    return agent_episodes(resized(protocol, seeds=6), agent, seed)


def target_of(name, group, seeds=0):
    protocol = read_protocol(name)
    tables = (
        agent_tables(resized(protocol, seeds=seeds, samples=1), group, 1) if seeds else (NOTHING, NOTHING)
    )
    return workspace_target(hypotheses_of(protocol)[0], name, protocol, Pilot(group, *tables), 1, few_seeds)


def detections(population, size, trials, studies):
    return sum(population.detects(size, trials, np.random.default_rng(n)) for n in range(studies))


@pytest.mark.parametrize(
    ("name", "hypotheses"),
    [
        ("horizon", ["H1"]),
        ("horizon-surface", ["H1", "H2"]),
        ("workspace", ["H2"]),
        ("volatility", ["H2"]),
        ("interruption", []),
    ],
)
def test_a_protocol_is_planned_for_what_it_tests(name, hypotheses):
    assert hypotheses_of(read_protocol(name)) == hypotheses


@pytest.mark.parametrize(
    ("name", "without"),
    [("adaptive", {"policies": ("commit", "fixed")}), ("synergy", {"removals": ("none",)})],
)
def test_a_hypothesis_whose_control_is_not_played_is_not_planned_for(name, without):
    protocol = read_protocol(name)
    assert hypotheses_of(protocol)
    assert not hypotheses_of(
        protocol.model_copy(update={name: getattr(protocol, name).model_copy(update=without)})
    )


@pytest.mark.parametrize("name", ["workspace", "volatility-people", "synergy-people", "adaptive-people"])
def test_simulated_people_meet_the_cells_of_the_real_schedule(name):
    protocol, design = read_protocol(name), target_of(name, "human").model.design
    played = agent_episodes(protocol, "random", 2)
    real = read_cells(protocol).coded(played).join(played.seed)
    rows = design.rows(3, protocol.design.seeds, None).query("player == 2")
    met = [sorted(zip(own.seed - own.seed.min(), own.cell, strict=True)) for own in (rows, real)]
    assert met[0] == met[1]


def test_with_fresh_worlds_one_seed_a_person_is_enough_and_only_deciding_regimes_count():
    target = target_of("adaptive-people", "human")
    assert list(target.model.design.cells.strata) == ["sensed"]
    assert (target.trials[0], target.ceiling) == (1, 1) and "design.seeds" not in "".join(target.notes)
    assert [detections(target.model.with_effect(effect), 30, 1, 2) for effect in (0.4, 0)] == [2, 0]


def test_where_there_are_role_twins_the_other_pairs_are_not_planned_on():
    both = changed_protocol("relational-core", relational_core={"matching": ["age", "roles"]})
    assert list(read_cells(both).strata) == ["roles 0.7500"]


def test_a_pilot_that_counting_routes_explains_gives_no_size():
    protocol = read_protocol("synergy")
    episodes, steps = agent_tables(resized(protocol, seeds=5), "reasoner", 1)
    lost = (episodes.condition == "doubled") & (episodes.cue_b == 0)
    counting = episodes.assign(chosen=episodes.chosen.mask(lost, (episodes.target + 1) % 3))
    targets = [
        workspace_target("H6", "", protocol, Pilot("reasoner", own, steps), 1, few_seeds)
        for own in (episodes, counting)
    ]
    assert [scenarios(target, None)[-1].basis for target in targets] == ["safeguard", "no_effect"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "effect"),
    [
        ("horizon", 0.5),
        ("workspace-pilot", 0.5),
        ("volatility", 0.25),
        ("relational-core", 0.4),
        ("adaptive", 0.4),
        ("ablation", 0.4),
        ("synergy", 0.2),
    ],
)
def test_each_hypothesis_is_supported_with_its_effect_and_not_without(name, effect):
    model = target_of(name, "an agent").model
    present, absent = model.with_effect(effect), model.with_effect(0)
    planted = model.shape.parts(present.chances)["the effect"]
    if isinstance(model.shape, Shift):
        planted = np.ptp(centroid(present.chances[model.shape.cells, 0], model.shape.overlaps, 0.8))
    assert planted == pytest.approx(effect)
    assert (detections(present, 60, 1, 2), detections(absent, 60, 1, 2)) == (2, 0)


def test_with_no_effect_a_hypothesis_is_supported_no_more_often_than_alpha():
    assert detections(target_of("relational-core-people", "human").model.with_effect(0), 8, 10, 25) <= 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "agent", "basis"),
    [
        ("relational-core", "reasoner", "safeguard"),
        ("relational-core", "guesser", "no_effect"),
        ("workspace-pilot", "reasoner", "safeguard"),
        ("workspace-pilot", "random", "no_effect"),
        ("synergy", "additive", "no_effect"),
    ],
)
def test_only_an_agent_with_the_effect_can_be_planned_on(name, agent, basis):
    target = target_of(name, agent, seeds=4 if name == "synergy" else 15)
    last = scenarios(target, None)[-1]
    assert last.basis == basis
    assert detections(last.population, 40, 1, 2) == 2 * (basis == "safeguard")


def test_a_weaker_causal_effect_weakens_the_next_state_too():
    model = target_of("ablation", "reasoner", seeds=15).model
    assert [each.value > 0 for each in model.estimates] == [True] * 3
    answers_alone = replace(model, design=model.diluted(0).design)
    assert (detections(model, 80, 1, 2), detections(answers_alone, 80, 1, 2)) == (2, 0)


def test_no_number_of_people_makes_up_for_too_few_seeds():
    protocol, pilot = (
        resized(read_protocol("relational-core-people"), seeds=4),
        Pilot("human", NOTHING, NOTHING),
    )
    target = workspace_target("H3", "", protocol, pilot, 1, few_seeds)
    assert "Raise design.seeds" in target.notes[0]
    assert [detections(target.model.with_effect(0.9), 30, seeds, 1) for seeds in target.trials] == [0, 1, 1]


def test_a_pilot_that_lacks_a_condition_is_not_used():
    protocol = read_protocol("relational-core")
    episodes, steps = agent_tables(resized(protocol, seeds=5), "reasoner", 1)
    pilot = Pilot("reasoner", episodes[episodes.condition != "preserved"], steps)
    target = workspace_target("H3", "", protocol, pilot, 1, few_seeds)
    assert not target.pilot
    assert "lacks" in target.notes[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["scene-core", "scene-lure", "scene-context"])
def test_scene_contrasts_are_those_of_the_report(name):
    visits = [agent_episodes(read_protocol(name), "reasoner", seed) for seed in range(3)]
    pilot = pd.concat(visits, ignore_index=True).assign(protocol=name)
    targets = list(scene_targets(name, pilot, pilot))
    reported = {f"accuracy_{each.name}": each.difference.estimate for each in scene_contrasts(pilot)}
    assert {t.name: t.model.estimates[0].value for t in targets} == pytest.approx(reported, abs=0.06)
    model, trials = targets[0].model, targets[0].trials[0]
    assert detections(model.with_effect(0.5), 16, trials, 5) == 5
    assert detections(model.with_effect(0), 8, trials, 30) <= 4
