import numpy as np
import pandas as pd
import pytest

from benchmarks.recovery import fit_simulated_person
from statespan.analysis.comparison.cohort import best_agent
from statespan.analysis.comparison.fitting import error_consistency
from statespan.analysis.loading import load_study
from statespan.analysis.report.results import json_object
from statespan.cli.comparison import people_beside_agents
from statespan.dataset.study.folder import Study
from statespan.experiment.scene.agents import Reasoner
from statespan.experiment.scene.beliefs import ReasonerBeliefs
from statespan.experiment.scene.prediction import views_of
from statespan.experiment.task import make_task
from statespan.experiment.workspace.prediction import top_set_chance
from statespan.protocols.catalogue import read_protocol
from statespan.workers import Workers
from tests.analysis.rehearsals import add_rehearsal


@pytest.mark.slow
@pytest.mark.parametrize("name", ["scene-short", "scene-core", "scene-lure", "scene-places-lure"])
def test_the_reasoners_computed_chances_are_those_of_the_agent_itself(name):
    task, setting = (
        make_task(read_protocol(name), 1),
        {"capacity": 2.6, "decay": 0.2, "swap": 0.3, "inertia": 0.3},
    )
    beliefs = ReasonerBeliefs({key: np.array([value]) for key, value in setting.items()}, 6)
    agent, errors = Reasoner(np.random.default_rng(0), **setting), []
    main = [episode for episode in task.episodes if episode.phase == "main"]
    for episode in sorted(main, key=lambda e: not any(scene.lure for scene in e.scenes))[:6]:
        seen, question, answers = views_of(task, episode), episode.query.question, []
        for mind in [beliefs, *[agent] * 600]:
            for view in seen:
                mind.see(view)
            answers += [agent.answer(question)] if mind is agent else []
        (chances,) = beliefs.chances(question)
        assert chances.sum() == pytest.approx(1)
        errors.append(np.abs(chances - np.bincount(answers, minlength=len(chances)) / 600).max())
    assert np.mean(errors) < 0.05


def test_the_chance_of_a_set_of_cards_is_that_of_noisy_ranking():
    scores, taken, passed = np.array([2.0, 0.6, -1.0]), np.array([2, 1, 0]), np.array([1, 2, 2])
    noisy = np.random.default_rng(0).normal(
        np.repeat(np.tile(scores, 2), np.ravel([taken, passed])), size=(100_000, 8)
    )
    simulated = np.mean(noisy[:, :3].min(axis=1) > noisy[:, 3:].max(axis=1))
    assert top_set_chance(scores[None], taken, passed)[0] == pytest.approx(simulated, rel=0.05)
    assert top_set_chance(0 * scores[None], taken, passed)[0] == pytest.approx(1 / 56, rel=0.01)


@pytest.mark.slow
def test_workspace_parameters_are_recovered():
    fits = fit_simulated_person("workspace", "reasoner:sigma=0.5,lookalike=0.7,stale=0.1", 1)
    assert max(fits, key=lambda name: fits[name].held_out) == "reasoner"
    means = [fits["reasoner"].parameters[name][0] for name in ("sigma", "lookalike", "stale")]
    assert means == pytest.approx([0.5, 0.7, 0.1], abs=0.15)


@pytest.mark.slow
@pytest.mark.parametrize("protocol", ["scene", "workspace"])
def test_no_agent_explains_random_responses(protocol):
    assert max(fit.held_out for fit in fit_simulated_person(protocol, "random", 1).values()) < 0.04


def test_agreement_is_zero_for_independent_responders_of_any_accuracy():
    first, second = np.random.default_rng(0).random((2, 5000)) < 0.9
    assert (error_consistency(first, second), error_consistency(first, first)) == pytest.approx(
        (0, 1), abs=0.04
    )


def test_an_agent_is_called_best_only_when_it_is():
    def verdicts(lead, people):
        tables = (np.random.default_rng(seed).normal([lead, 0, 0], size=(people, 3)) for seed in range(20))
        return sum(best_agent(pd.DataFrame(table, columns=list("abc")))[0] == "detected" for table in tables)

    assert verdicts(0, 8) <= 2
    assert (verdicts(4, 8), verdicts(4, 5)) == (20, 0)


def test_people_who_guess_are_explained_by_no_agent():
    held_out = pd.DataFrame({"random": 1e-16, "reasoner": np.linspace(-0.03, -0.01, 8)})
    assert best_agent(held_out)[0] == "not_detected"


@pytest.mark.slow
def test_people_are_set_beside_every_agent_in_both_tasks(tmp_path):
    study = Study.create(tmp_path, ["scene-short", "workspace"])
    add_rehearsal(study, "1", "scene-short", "recency")
    add_rehearsal(study, "1", "workspace", "perseverator")
    report = people_beside_agents(load_study(study, Workers()))
    results = json_object(report.results)["people_beside_agents"]
    assert [results[task]["best"] for task in ("scene", "workspace")] == ["recency", "perseverator"]
    assert {results[task]["verdict"] for task in results} == {"inconclusive"}
    assert (
        results["scene"]["agreement"]["sub-1"]["recency"] == 1
    )  # the same name and seed give the same guesses
    assert results["scene"]["agreement"]["sub-1"]["oracle"] == 0
    curves = report.sections[0].content[0].table
    assert curves.groupby("group").episodes.sum().to_dict() == dict.fromkeys(
        ["people", "oracle", "reasoner", "item-only", "recency", "random", "fitted reasoner"], 44
    )
