"""A user's script, written against what StateSpan 0.2.0 added. It must keep working unchanged.

It is run with a display, in a folder that holds a copy of this one. All data are synthetic.
"""

import json
import shlex
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import mne
import numpy as np
import pandas as pd

import statespan
from statespan import plugin
from statespan.analysis import CarryoverResult, carryover
from statespan.stimuli.scene import views as scene
from statespan.stimuli.workspace import views as workspace


class StateAgent:
    """Its state shows the place of the carrier on view, whether that place is shown or retained."""

    def __init__(self, rng):
        self.rng, self.keys, self.state_vector = rng, {}, np.zeros(6)

    def see(self, view):
        self.state_vector = self.rng.normal(0, 0.1, 6)
        if isinstance(view, scene.Flash):
            if view.key is not None:
                self.keys[view.carrier] = view.key
            self.state_vector[self.keys[view.carrier]] += 1

    def answer(self, question):
        return self.keys[question.carrier]


class QuotaAgent:
    """Keeps the newest facts, and chooses the least quota under a cue and the greatest without."""

    def __init__(self, rng):
        pass

    def rank(self, step):
        assert (step.brief.converges, step.plain) == (False, False)
        return workspace.Ranking([fact.id for fact in step.incoming + step.held])

    def commit(self, commit):
        assert commit.binding in (True, False)
        return max(commit.options) if commit.cue is None else min(commit.options)

    def answer(self, query):
        return workspace.Answer(query.options[0])


class Sizes(plugin.Settings):
    trials: int = 4


class ParityProtocol(plugin.Protocol):
    design: Sizes = Sizes()
    simulation: plugin.SimulationSettings = plugin.SimulationSettings()


@dataclass(frozen=True)
class Trial:
    phase: str
    run: int
    number: int
    digit: int


class Divider:
    def __init__(self, rng, slowness=0.5):
        self.slowness = slowness

    def answer(self, digit, onset):
        return digit % 2, onset + self.slowness


class ParityScreens(plugin.Screens):
    def __init__(self, window: plugin.Window):
        self.window = window

    def painter(self, digit):
        return self.window.text(str(digit)).draw

    def person(self, keyboard: plugin.Keyboard):
        self.keyboard = keyboard
        return self

    def answer(self, digit, onset):
        return plugin.choose(self.window, self.keyboard, 2, lambda marked: self.painter(digit)(), onset)


class ParityTask(plugin.Task):
    schema = ParityProtocol
    instructions = Path(__file__).with_name("parity-instructions.toml")
    codebook = plugin.Codebook(codes={"digit": 1, "response": 2})
    agents = {"divider": Divider}
    conditions = ["digit"]

    def schedule(self):
        digits = np.random.default_rng(self.seed).integers(10, size=self.protocol.design.trials)
        return [Trial("main", 1, number, int(digit)) for number, digit in enumerate(digits)]

    def play(self, trial, responder, timeline: plugin.Timeline):
        timeline.show(trial.digit, 0, "digit", {"digit": trial.digit})
        choice, time = responder.answer(trial.digit, timeline.onset)
        timeline.mark("response", time, {"correct": int(choice == trial.digit % 2)})
        return choice == trial.digit % 2

    def screens(self, window, wording: plugin.Wording):
        return ParityScreens(window)

    def simulated_items(self):
        return plugin.ItemColumns(shown=("digit",), held=("digit",))

    @classmethod
    def analyse(cls, data: plugin.StudyData) -> plugin.ReportPart:
        report = super().analyse(data)
        table = plugin.Table("Digits", data.episodes[["group", "digit"]])
        report.sections.append(plugin.Section("What was shown", "detail", [table], synthetic=True))
        report.results["digits"] = len(data.episodes)
        return report


def people_who_keep(n_people=6, n_trials=48):
    rng = np.random.default_rng(0)
    for _ in range(n_people):
        kept = rng.integers(4, size=n_trials)
        labels = pd.DataFrame({"kept": kept, "dropped": (kept + rng.integers(1, 4, n_trials)) % 4})
        data = rng.normal(size=(n_trials, 4, 5)) + 3 * np.eye(4)[kept][..., None]
        yield mne.EpochsArray(data, mne.create_info(4, 10, "misc"), metadata=labels, verbose=False)


def use_functions():
    found = carryover(epochs=people_who_keep(), kept="kept", dropped="dropped", window=(0, 0.4), rate=100)
    assert isinstance(found, CarryoverResult)
    assert (found.verdict, found.conclusion, len(found.participants)) == ("detected", "present", 6)
    assert found.p < 0.05 and found.dz > 1 and found.kept.estimate > found.dropped.estimate
    assert {"time", "effect"} <= set(found.course) and len(found.trials) == 6 * 48 and found.methods

    study = statespan.read_study("study")
    assert study.episodes.query("group == 'interface:StateAgent'").correct.mean() == 1
    assert len(study.participants) and len(study.steps)
    assert all(hasattr(plugin, name) for name in ("Chart", "Finding", "StateSpanError"))


def use_commands(run):
    """`run(*arguments)` gives what `statespan` prints, and with `fails=True` its error."""

    def command(line, **expectation):
        return run(*shlex.split(line), **expectation)

    command(
        "init new --protocol study/code/places.toml --protocol protocols/adaptive.toml --protocol parity.toml"
    )
    command("simulate new --agent interface:StateAgent --protocol places --participants 5")
    command("simulate new --agent interface:QuotaAgent --protocol adaptive")
    command("simulate new --agent divider:slowness=0.3 --protocol parity")
    command("run new --participant watch --agent divider --protocol parity --rig rig.toml --behaviour-only")
    model = "--agent llm:any --endpoint http://127.0.0.1:9/v1 --protocol places"
    assert "calls" in command(f"simulate new {model} --dry-run --max-calls 5 --max-tokens 9000 --yes")
    command("analyze new --out results")
    results = statespan.read_study("new", out="results").results
    assert results["neural_by_agent"]["interface:StateAgent"]["relational"]["verdict"] == "detected"
    assert results["side_by_side"]["places"]["players"]["oracle"]["accuracy"]["estimate"] == 1
    assert results["hypotheses"]["interface:QuotaAgent"]["H4"]["verdict"] != "supported"
    assert results["digits"] == 8

    for number, epochs in enumerate(people_who_keep()):
        epochs.save(f"sub-{number}_epo.fif", verbose=False)
    files = " ".join(f"sub-{number}_epo.fif" for number in range(6))
    assert (
        json.loads(command(f"carryover {files} --kept kept --dropped dropped --json"))["verdict"]
        == "detected"
    )

    if find_spec("torch"):
        command(
            "train study/code/places.toml --units 8 --updates 2 --noise 0.1 --seed 2 --out net.safetensors"
        )
        command("simulate new --agent network:net.safetensors --protocol places")
        assert json.loads(command("lesion study --json"))

    command("audit study")
    assert "reasoner001" in command("participants study --json")
    assert json.loads(command("qc study --participant reasoner001 --json"))
    command("exclude study --participant reasoner002 --undo")
    command("demographics study --participant reasoner002 --age 30 --sex F --handedness R --set site=north")
    command("rename study --participant reasoner002 --to second")
    command("withdraw study --participant second --yes")
    resumed = command("run study --participant live --protocol places --agent oracle --rig rig.toml --resume")
    assert "is complete" in resumed
    command("export study shared")
