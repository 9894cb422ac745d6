"""A user's script, written against StateSpan 0.1.0. It must keep working unchanged.

It is run with a display, in a folder that holds a copy of this one. All data are synthetic.
"""

import json
import shlex
from pathlib import Path

import numpy as np

import statespan
from statespan.analysis import crossnobis, generalizing_auc, sliding_auc, theory
from statespan.errors import StateSpanError
from statespan.stimuli.scene import views as scene
from statespan.stimuli.workspace import views as workspace


class SceneAgent:
    def __init__(self, rng):
        self.keys = {}

    def see(self, view):
        if isinstance(view, scene.Flash) and view.key is not None:
            self.keys[view.carrier] = view.key

    def answer(self, question):
        key = self.keys[question.carrier]
        if question.kind == "key":
            return key
        return int(scene.clockwise_steps(key, self.keys[question.other_carrier], 6) > 0)


class WorkspaceAgent:
    def __init__(self, rng):
        pass

    def rank(self, step):
        facts = sorted(step.held + step.incoming, key=lambda f: (f.predicate in step.brief.chain, f.time))
        return workspace.Ranking([fact.id for fact in reversed(facts)], derived=[])

    def answer(self, query):
        if not query.held:
            raise workspace.Failure("nothing held")
        return workspace.Answer(query.options[0], [f.id for f in query.held if f.object == query.about][:1])


def use_functions():
    assert statespan.__version__
    assert issubclass(StateSpanError, Exception)
    y, folds = np.arange(40) % 2, np.arange(40) // 10
    epochs = np.random.default_rng(0).normal(size=(40, 3, 2)) + 20 * y[:, None, None]
    assert sliding_auc(X=epochs, y=y, folds=folds, shrinkage=0.1).tolist() == [1, 1]
    assert generalizing_auc(X=epochs, y=y, folds=folds, shrinkage=0.1).tolist() == [[1, 1], [1, 1]]
    assert crossnobis(X=epochs, conditions=y, folds=folds).shape == (2, 1)

    assert theory.optimal_retention(r=6, n=2) == 0.75 > theory.optimal_retention(6, 2, volatility=0.5, cost=1)
    assert theory.retention_gradient(retention=0.75, r=6, n=2) == 0
    assert theory.success_probability(retention=0.5, r=1, n=1) == 0.25
    assert (
        theory.turnover(overlap=theory.weighted_overlap(components=[1, 1, 0, 0], weights=[0.25] * 4)) == 0.5
    )
    assert len(theory.COMPONENTS) == 4
    components = np.random.default_rng(0).random((30, 4))
    assert np.allclose(theory.fit_overlap_weights(components, outcome=components[:, 1]), [0, 1, 0, 0])
    assert (theory.jaccard({1, 2}, {2, 3}), theory.shared_fraction({1, 2}, {2, 3})) == (1 / 3, 0.5)
    assert theory.half_life(curve=theory.continuity_curve(states=[{1, 2}, {2, 3}, {3, 4}])) == 1
    assert theory.core_retention(core={1, 2}, next_state={2, 3}) == 0.5
    retention = np.linspace(0.1, 0.9, 9)
    fit = theory.fit_resource_model(retention, volatility=np.zeros(9), accuracy=retention * (1 - retention))
    assert isinstance(fit, theory.ResourceFit)
    assert np.allclose(theory.log_loss(probabilities=[[0.5, 0.5]], choices=[0]), np.log(2))
    assert theory.synergy(additive=[[0.5, 0.5]], joint=[[0.9, 0.1]], choices=[0]) > 0
    assert np.isclose(theory.jensen_shannon([1, 0], [0, 1]), 1)
    assert np.isclose(theory.causal_inheritance(intact=[[1, 0]], ablated=[[0, 1]]), 1)


def use_commands(run):
    """`run(*arguments)` gives what `statespan` prints, and with `fails=True` its error."""

    def command(line, **expectation):
        return run(*shlex.split(line), **expectation)

    xdf = "study/sourcedata/sub-live/sub-live_task-scenes_recording-01.xdf"
    command("init new --protocol study/code/scenes.toml --protocol study/code/cards.toml")
    assert json.loads(command("check study/code/scenes.toml --json"))["schedule_hash"]
    command("freeze new --participants 2")
    command("simulate new --agent interface:SceneAgent --protocol scenes --participants 2 --seed 3 --jobs 1")
    command("simulate new --agent interface:WorkspaceAgent --protocol cards")
    command("episode study --participant reasoner001 --protocol cards --episode 0 --out episode.svg")
    command("analyze new --jobs 1")
    results = json.loads(Path("new/derivatives/statespan/results.json").read_text(encoding="utf-8"))
    assert results["behaviour"]["scene"]["interface:SceneAgent"]["accuracy"] == 1
    assert "no visit to audit" in command("audit new", fails=True)
    command("init planned --protocol scene-short")
    plan = command("power planned --test item --effect item=1 --largest 20 --simulations 40 --json")
    assert json.loads(plan)["tests"]

    assert json.loads(command(f"inspect {xdf} --json --unit uV"))["sfreq"] == 100
    options = "--column key_visible --classes 0 1 --window 0 0.3 --band 1 30 --reject 1000 --json"
    decoded = command(f"decode study/sub-reasoner001 {options}")
    assert {"times", "auc", "peak_auc", "peak_time", "n_trials"} <= json.loads(decoded).keys()
    assert "flash" in command(f"timing {xdf} --channel Cz", fails=True)
    command("rig meg --out example.toml")
    assert "already exists" in command("flash --rig rig.toml --flashes 10 --out example.toml", fails=True)
    assert "not empty" in command("demo --out study", fails=True)
    command("doctor --rig rig.toml")
    command(f"import study {xdf} --participant live --rig rig.toml")
    resumed = command("run study --participant live --protocol scenes --agent oracle --rig rig.toml --resume")
    assert "is complete" in resumed
