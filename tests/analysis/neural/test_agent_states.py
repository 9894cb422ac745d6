"""The tests on states, with small agents whose memory is known. Most have no noise at all."""

from functools import cache

import numpy as np
import pytest

from statespan.analysis.estimators.forward import unique_part
from statespan.analysis.scene.neural.agent_states.participant import (
    analyse_states,
    flash_evidence,
    state_tests,
)
from statespan.analysis.scene.neural.agent_states.visit import MOST_COMPONENTS, StateVisit, unit_scale
from statespan.analysis.scene.neural.half_life import group_half_life
from statespan.analysis.scene.neural.results import by_participant, gather
from statespan.analysis.scene.neural.similarity import slopes_by_person
from statespan.analysis.scene.neural.verdicts import reach_verdicts
from statespan.errors import StateSpanError
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.task import make_task
from statespan.experiment.visit.offline import play_with_states
from statespan.protocols.catalogue import find_protocol, read_protocol
from tests.state_agents import Crowd

PEOPLE = range(8)
LAYERS = [kind.__name__ for kind in Crowd.kinds]
WITHOUT_MEMORY = ["Trace", "Reservoirs", "LastAnswer", "Noise"]
WITHOUT_BINDINGS = ["Items", "Guesser", "Cued", *WITHOUT_MEMORY]


@cache
def protocol(name="scene-places"):
    """Return half the protocol. Many nulls are tested here, so the level is 1%."""
    whole = read_protocol(find_protocol(name))
    return whole.model_copy(
        update={
            "design": whole.design.model_copy(update={"runs": 4}),
            "analysis": whole.analysis.model_copy(update={"significance": 0.01}),
        }
    )


@cache
def played(agent, seed, name="scene-places"):
    task = make_task(protocol(name), seed)
    return play_with_states(task, task.agent(AgentChoice(f"tests.state_agents:{agent}")))


def of_crowd(members, seed, name="scene-places"):
    events, states = played("Crowd", seed, name)
    return events, states[:, [LAYERS.index(member) for member in members]]


def verdicts(visits, name="scene-places"):
    results = [state_tests(StateVisit.of(*visit, protocol(name)))[1] for visit in visits]
    return reach_verdicts({str(i): [each] for i, each in enumerate(results)}, protocol(name).analysis)


def outcomes(found):
    return found["item"].verdict, found["relational"].verdict


def effects(events, states):
    found = state_tests(StateVisit.of(events, states, protocol()))[1].effects
    return np.concatenate([found[test].effect for test in ("item", "relational")])


def described(results, table, by):
    return by_participant({str(i): [getattr(each, table)] for i, each in enumerate(results)}, by)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "members", "expected"),
    [
        ("scene-places", ["Binder"], ("detected", "detected")),
        ("scene-places", ["NoisyBinder"], ("detected", "detected")),
        ("scene-places", WITHOUT_BINDINGS, ("detected", "not_detected")),
        ("scene-places", WITHOUT_MEMORY, ("not_detected", "not_detected")),
        ("scene-places", ["Noise"], ("withheld", "withheld")),
        ("scene", ["Items", "Cued", "Trace"], ("detected", "not_detected")),
        ("scene", ["Pairs"], ("detected", "detected")),
        ("scene", WITHOUT_MEMORY, ("not_detected", "not_detected")),
    ],
)
def test_each_kind_of_memory_gets_its_verdicts(name, members, expected):
    assert outcomes(verdicts([of_crowd(members, seed, name) for seed in PEOPLE], name)) == expected


@pytest.mark.slow
def test_the_effect_is_found_in_its_own_layer_beside_dead_ones():
    found = verdicts([played("Layers", seed) for seed in PEOPLE])
    for verdict in (found["item"], found["relational"]):
        assert set(verdict.tested.course.times[verdict.tested.significant]) == {2}
        assert "the effect is in layer 2." in verdict.reason and "eye" not in verdict.reason
    assert set(found.control.course.times[found.control.significant]) == {1, 2}


@pytest.mark.slow
def test_a_state_of_the_screen_alone_has_nothing_in_the_delay():
    visits = [(events, states[:, 1]) for events, states in (played("Layers", seed) for seed in PEOPLE)]
    found = verdicts(visits)
    assert outcomes(found) == ("not_detected", "not_detected")
    assert not found["item"].tested.course.people.any()


@pytest.mark.slow
@pytest.mark.parametrize(("member", "expected"), [("Binder", "detected"), ("Cued", "not_detected")])
def test_more_units_than_trials(member, expected):
    def wide(seed):
        events, states = of_crowd([member], seed)
        rng = np.random.default_rng(seed)
        scaled = states[:, 0] / states.std()
        return events, scaled @ rng.normal(size=(64, 700)) + rng.normal(size=(len(events), 700))

    assert (wide(0)[0].trial_type == "flash").sum() < 700
    assert outcomes(verdicts(map(wide, PEOPLE))) == ("detected", expected)


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "expected"), [("Attentive", "detected"), ("Binder", "not_detected")])
def test_a_stronger_recall_of_cued_carriers_is_found_only_where_it_is(agent, expected):
    name = "scene-places-core"
    assert verdicts([played(agent, seed, name) for seed in PEOPLE], name)["core"].verdict == expected


@pytest.mark.slow
@pytest.mark.parametrize(("agent", "expected"), [("Distractible", "detected"), ("Binder", "not_detected")])
def test_what_a_lure_takes_is_found_only_where_it_is(agent, expected):
    name = "scene-places-lure"
    assert verdicts([played(agent, seed, name) for seed in PEOPLE], name)["lure"].verdict == expected


@pytest.mark.slow
@pytest.mark.parametrize(("gain", "expected"), [(1, "detected"), (0, "not_detected")])
def test_a_stronger_recall_in_one_context_is_found_only_where_it_is(gain, expected):
    name = "scene-places-context"

    def planted(seed):
        events, states = played("Binder", seed, name)
        return events, states * (1 + gain * (events.context == "stable").to_numpy()[:, None])

    found = verdicts(map(planted, range(10)), name)  # two-sided and corrected, so 8 could not reach the level
    assert found["context stable volatile"].verdict == expected


@pytest.mark.slow
def test_half_life_and_similarity_follow_what_the_state_holds():
    def found(visits):
        results = [analyse_states(*visit, protocol()) for visit in visits]
        curves = by_participant(
            {str(i): [each.continuity] for i, each in enumerate(results)},
            ["test", "condition", "curve", "lag"],
        )
        similarity = described(results, "similarity", ["test", "measure", "overlap"])
        slopes = slopes_by_person(similarity.query("test == 'relational' and measure == 'memory'"))
        return group_half_life(curves.query("test == 'relational'")), slopes

    fading, _ = found(played("Fading", seed) for seed in PEOPLE)
    lasting, rising = found(of_crowd(["Binder"], seed) for seed in PEOPLE)
    nothing, flat = found(of_crowd(["LastAnswer"], seed) for seed in PEOPLE)
    assert fading.transitions == pytest.approx(1, rel=0.25)
    assert lasting.status == "no reliable decay" and nothing.transitions is None
    assert rising.min() > 0 and abs(flat.mean()) < rising.mean() / 10


@pytest.mark.slow
def test_rsa_finds_held_bindings_only_in_the_layer_that_has_them():
    results = [analyse_states(*of_crowd(["Items", "Pairs"], seed), protocol()) for seed in PEOPLE]
    held = [each.result.secondary.rsa["held"].factors for each in results]
    keys, bindings = (
        np.array([each[name].after("delay").effect for each in held]) for name in ("key", "binding")
    )
    assert keys.min() > 0 and np.abs(bindings[:, 0]).max() < bindings[:, 1].min() / 10
    assert results[0].rdms["delay"].shape == (2, 36 * 35 // 2)


def test_no_contrast_reads_an_answer_or_what_a_condition_does_to_all_places():
    design = StateVisit.of(*played("Binder", 0), protocol()).flash_design
    retained, young = design.hidden[:, 0] > 0, design.ages == 1
    after_query = design.flashes.groupby("row").queried.transform(lambda own: own.shift().notna().cummax())
    assert (after_query & retained).any()
    for weights in design.weights([young, design.ages == 2], same_ages=False):
        assert not weights[after_query | ~retained].any()
        assert np.allclose(design.within_scene(weights) * np.sqrt(3 / 4), weights)
    # All the scene's retained places are stirred alike, but only at young carriers.
    places = design.flashes.assign(x=design.own[:, 0], y=design.own[:, 1])[design.compared]
    stirred = np.zeros_like(design.own)
    stirred[design.compared] = places.groupby("row")[["x", "y"]].transform("mean")
    (weights,) = design.weights([young], same_ages=False)
    assert np.vdot(weights, design.within_scene(design.recalled * young[:, None])) == pytest.approx(
        1, abs=0.1
    )
    assert abs(np.vdot(weights, stirred * young[:, None])) < 0.1


def test_dead_units_and_the_units_scales_change_nothing():
    events, states = played("Binder", 0)
    rescaled = states * np.logspace(-6, 6, states.shape[1]) + np.logspace(-5, 7, states.shape[1])
    padded = np.hstack([np.zeros((len(states), 5)), rescaled, np.full((len(states), 5), 1e9)])
    assert effects(events, padded) == pytest.approx(effects(events, states), rel=1e-6)


@pytest.mark.parametrize("n_events", [100, 400])
def test_a_wide_layer_keeps_its_largest_components(n_events):
    states = np.random.default_rng(0).normal(size=(n_events, 300))
    scores = (states - states.mean(axis=0)) / states.std(axis=0)
    kept = np.linalg.svd(scores, compute_uv=False)[: min(MOST_COMPONENTS, n_events - 1)]
    assert np.linalg.svd(unit_scale(states)(states), compute_uv=False) == pytest.approx(kept)


def test_events_without_a_state_are_left_out_and_counted():
    events, states = played("Binder", 0)
    holed = np.where(np.arange(len(states))[:, None] % 50, states, np.nan)
    found = analyse_states(events, holed, protocol()).result
    assert f"{np.isnan(holed[:, 0]).sum()} events have no finite state" in found.notes[0]
    assert gather({"one": [found]}, "relational").people.min() > 1


def test_an_altered_state_is_read_with_the_intact_filters():
    events, states = played("Binder", 0)
    intact, same, halved = flash_evidence(events, states, protocol(), [states, states / 2])
    assert intact.equals(same) and intact.recalled.mean() > 1
    assert halved.recalled.to_numpy() == pytest.approx(intact.recalled.to_numpy() / 2, abs=1e-5)
    assert (events.key_visible[intact.row] == 0).all() and (events.key[intact.row] == intact.key.values).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda events, states: (events, np.ones_like(states)), "the same at every flash"),
        (lambda events, states: (events, states * np.nan), "no finite state"),
        (lambda events, states: (events, states[1:]), "for each of its rows"),
        (lambda events, states: (events.drop(columns="run"), states), "a column `run`"),
        (lambda events, states: (events[events.run == 1], states[events.run == 1]), "2 runs"),
    ],
)
def test_states_that_allow_no_test_are_named(change, message):
    with pytest.raises(StateSpanError, match=message):
        analyse_states(*change(*played("Binder", 0)), protocol())


def test_reinstatement_is_withheld_where_no_scene_retains_two_bindings():
    single = protocol().design.model_copy(update={"cells": ((0.75, 0.25),), "repeats": 8})
    sparse = protocol().model_copy(update={"design": single})
    task = make_task(sparse, 0)
    visit = play_with_states(task, task.agent(AgentChoice("tests.state_agents:Binder")))
    verdict = reach_verdicts({"one": [analyse_states(*visit, sparse).result]}, sparse.analysis)["relational"]
    assert verdict.verdict == "withheld" and "No transition sets retained" in verdict.reason


def test_similarity_stays_bounded_where_a_short_visit_can_estimate_only_one_axis_of_place():
    cells = ((1, 0.5), (1, 1), (0.75, 0.5), (0.75, 0.75), (0.5, 0.5))
    changes = {"runs": 3, "repeats": 1, "cells": cells, "mean_transitions": 2.5}
    short = protocol().model_copy(update={"design": protocol().design.model_copy(update=changes)})
    ranks = []
    for seed in range(12):
        task = make_task(short, seed)
        visit = play_with_states(task, task.agent(AgentChoice("tests.state_agents:NoisyBinder")))
        design = StateVisit.of(*visit, short).flash_design
        ranks.append(
            np.linalg.matrix_rank(unique_part(design.recalled_design.roles[0], design.controls), 1e-4)
        )
        assert analyse_states(*visit, short).similarity.value.abs().max() < 1000
    assert 1 in ranks
