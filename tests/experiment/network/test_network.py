"""The network's name, training, files and play. These networks are too small to learn anything."""

# ruff: noqa: E402
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")

from statespan.dataset.study.folder import Study, Visit
from statespan.errors import StateSpanError
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.scene.agent_responder import AgentResponder
from statespan.experiment.scene.network import lessons, training
from statespan.experiment.scene.network.agent import NetworkAgent
from statespan.experiment.scene.network.checkpoints import Checkpoint, load_network, write_checkpoint
from statespan.experiment.scene.network.inputs import ABSENT, Kind
from statespan.experiment.scene.network.recipe import TRAINING_SEEDS, Recipe
from statespan.experiment.task import make_task
from statespan.experiment.visit.offline import play_with_states
from statespan.protocols.catalogue import built_in_names, find_protocol, read_protocol
from statespan.protocols.network import NetworkSettings, StoredNetwork, is_one_network, parse_network
from statespan.stimuli.scene import views

PILOT = "scene-places-pilot"
TINY = "network:units=8,updates=1"


def recipe_of(protocol=PILOT, seed=1, **settings):
    return Recipe.of(read_protocol(protocol), seed, NetworkSettings(**{"units": 8, "updates": 1} | settings))


def untrained(protocol=PILOT, **settings):
    return training.starting_point(recipe_of(protocol, **settings), None).network


def lessons_of(protocol=PILOT, **settings):
    recipe = recipe_of(protocol, **settings)
    return lessons.make_lessons(recipe, lessons.training_episodes(recipe, 40), np.random.default_rng(0))


def seat(name, protocol=PILOT):
    return make_task(read_protocol(protocol), 1).agent(AgentChoice(name))


@pytest.fixture
def stored(tmp_path):
    write_checkpoint(path := tmp_path / "net.safetensors", Checkpoint(untrained(), 1))
    return path


@pytest.fixture
def study(tmp_path):
    """One run of the pilot."""
    text = find_protocol(PILOT).read_text(encoding="utf-8").replace("runs = 3", "runs = 1")
    (tmp_path / "short.toml").write_text(text, encoding="utf-8")
    return lambda name: Study.create(tmp_path / name, [tmp_path / "short.toml"])


@pytest.mark.parametrize(
    ("name", "file", "transfer"),
    [
        ("network:a.safetensors", "a.safetensors", False),
        (r"network:C:\my nets\a,b.safetensors, transfer=true", r"C:\my nets\a,b.safetensors", True),
        ("network:noise=0.2/a.safetensors", "noise=0.2/a.safetensors", False),
    ],
)
def test_a_name_with_a_file_is_one_network(name, file, transfer):
    assert parse_network(name) == StoredNetwork(Path(file), transfer)
    assert is_one_network(name)


@pytest.mark.parametrize("name", ["network", "network:units=32, noise=0.2", "network:Mine", "llm:a.b"])
def test_other_names_are_not_one_network(name):
    assert not is_one_network(name)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("network:unit=3", "Did you mean 'units'"),
        ("network:units=100000", "1024"),
        ("network:noise=nan", "noise"),
        ("network:noise=0,2", "each setting once"),
        ("network:units=8,units=9", "each setting once"),
        ("network:targets=all", "'flashes' or 'queries'"),
        ("network:a.safetensors,noise=0.3", "has its noise from its file"),
        ("network:nowhere.safetensors", "There is no file nowhere.safetensors"),
        ("network:nowhere", "a file with its ending, as in network:nowhere.safetensors"),
        ("network:trained_on=scene-short", "6 gratings as keys, and this one has 6 places"),
        ("network:trained_on=workspace-smoke", "only the scene task"),
    ],
)
def test_a_bad_name_is_explained(name, cause):
    with pytest.raises(StateSpanError, match=cause):
        seat(name)


def test_the_workspace_task_has_no_network():
    with pytest.raises(StateSpanError, match="only the scene task"):
        seat("network:a.safetensors", "workspace-smoke")


def test_a_users_own_network_module_still_plays(tmp_path, monkeypatch):
    source = "from statespan.experiment.scene.agents import Oracle\nclass Mine(Oracle): pass\n"
    (tmp_path / "network.py").write_text(source, encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        assert type(seat("network:Mine").agent).__name__ == "Mine"
    finally:
        sys.modules.pop("network", None)


def test_a_missing_extra_is_named(monkeypatch, cli, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.chdir(tmp_path)
    assert "needs the extra `networks`" in cli("train", PILOT, fails=True)
    with pytest.raises(StateSpanError, match="needs the extra `networks`"):
        seat("network")


def test_no_visit_can_have_a_training_schedule(monkeypatch):
    seeds, draw = [], lessons.make_schedule
    monkeypatch.setattr(
        lessons, "make_schedule", lambda protocol, seed: seeds.append(seed) or draw(protocol, seed)
    )
    for seed in (0, 1):
        lessons.training_episodes(recipe_of(seed=seed), 40)
    assert len(set(seeds)) == len(seeds) > 2
    assert min(seeds) == TRAINING_SEEDS
    with pytest.raises(StateSpanError, match="kept for training"):
        NetworkAgent(untrained(), min(seeds))


@pytest.mark.parametrize("protocol", [PILOT, "scene-lure"])
def test_renamed_lessons_teach_what_the_screens_showed(protocol):
    batch, taught = lessons_of(protocol).batch(np.random.default_rng(0), 100), set()
    for steps, targets in zip(batch.steps.swapaxes(0, 1), batch.targets.T, strict=True):
        keys = {}
        for (kind, carrier, other, key), target in zip(steps, targets, strict=True):
            if kind == Kind.NEW_FLASH:
                keys[carrier] = key
            if kind in (Kind.RETAINED_FLASH, Kind.KEY_QUERY):
                assert (key, target) == (ABSENT, keys[carrier])
            elif kind == Kind.COMPARISON:
                assert target == 6 + (views.clockwise_steps(keys[carrier], keys[other], 6) > 0)
            else:
                assert target == ABSENT
            taught.add(kind)
    assert (Kind.COMPARISON in taught) == (protocol == "scene-lure")


def test_it_can_be_taught_at_the_queries_alone():
    taught = lessons_of(targets="queries")
    assert set(taught.steps[taught.targets != ABSENT][:, 0]) == {Kind.KEY_QUERY}


@pytest.mark.parametrize(("control", "alike"), [("none", False), ("item-only", True), ("guesser", True)])
def test_a_controls_state_does_not_depend_on_any_carrier(control, alike):
    agents = [NetworkAgent(untrained(control=control), 1) for _ in range(2)]
    for carrier, agent in enumerate(agents):
        for view in (views.Cue((carrier, 5)), views.Fixation(), views.Flash(carrier, 3), views.Delay()):
            agent.see(view)
        agent.answer(views.Question("clockwise", carrier, (0, 1), 1 - carrier))
    assert np.array_equal(*(agent.state_vector for agent in agents)) == alike
    assert (agents[0].remembered[0][0] is None) == alike


def test_a_cue_lasts_into_its_episode_and_nothing_into_the_next():
    def state_after(*screens):
        agent = NetworkAgent(untrained(noise=0), 1)
        for view in screens:
            agent.see(view)
        return agent.state_vector.tolist()

    cue, start = views.Cue((0, 1)), views.Fixation()
    assert state_after(cue, start) != state_after(start) == state_after(cue, start, views.Flash(0, 1), start)
    assert state_after(cue, start) == state_after(views.Cue((2, 3)), cue, start, views.Gap(), views.Ping())


@pytest.mark.parametrize(
    "name", [*(name for name in built_in_names() if name.startswith("scene")), "at once"]
)
def test_it_plays_every_scene_protocol(name):
    protocol = read_protocol("scene-short" if name == "at once" else name)
    if name == "at once":
        design = protocol.design.model_copy(update={"layout": "simultaneous", "n_items": 8})
        protocol = protocol.model_copy(update={"design": design})
    task = make_task(protocol, 1)
    network = training.starting_point(Recipe.of(protocol, 1, NetworkSettings(units=8)), None).network
    episodes = [task.episodes[0], *task.episodes[-5:]]
    events, states = play_with_states(task, AgentResponder(NetworkAgent(network, 1)), episodes)
    assert events.loc[events["trial_type"] == "response", "answer"].notna().all()
    assert states.shape == (len(events), 8)
    assert states[events["trial_type"] == "delay"].std(axis=0).all()


def test_a_stopped_training_resumes_to_the_same_file(tmp_path, monkeypatch, cli):
    def stop(progress):
        raise KeyboardInterrupt

    monkeypatch.setattr(training, "CHECKPOINT_EVERY", 2)
    whole, stopped = tmp_path / "whole.safetensors", tmp_path / "stopped.safetensors"
    training.train(recipe_of(updates=4), whole)
    with pytest.raises(KeyboardInterrupt):
        training.train(recipe_of(updates=4), stopped, stop)
    with pytest.raises(StateSpanError, match="stopped after 2 of 4 updates"):
        load_network(stopped)
    monkeypatch.setattr(training, "_update", counted := _Counted(training._update))
    assert "never saw" in cli("train", PILOT, "--units", 8, "--updates", 4, "--out", stopped)
    assert counted.calls == 2
    assert stopped.read_bytes() == whole.read_bytes()
    assert sorted(tmp_path.iterdir()) == [stopped, whole]


class _Counted:
    def __init__(self, function):
        self.function, self.calls = function, 0

    def __call__(self, *arguments):
        self.calls += 1
        return self.function(*arguments)


def test_training_overwrites_no_other_file(stored, cli):
    before, command = stored.read_bytes(), ("train", "--out", stored, "--units", 8, "--updates", 1)
    assert "seed 1" in cli(*command, PILOT, "--seed", 2, fails=True)
    assert "noise = 0.1" in cli(*command, PILOT, "--noise", 0.3, fails=True)
    assert "another protocol, which differs in design.runs" in cli(*command, "scene-places", fails=True)
    assert stored.read_bytes() == before
    stored.write_bytes(b"my thesis")
    assert "no network of StateSpan's" in cli(*command, PILOT, fails=True)
    assert stored.read_bytes() == b"my thesis"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "Name one protocol"),
        (("workspace-smoke",), "only the scene task"),
        ((PILOT, "--units", 5000), "1024"),
        ((PILOT, "--out", "net.pt"), "ends in .safetensors"),
    ],
)
def test_train_explains_bad_arguments(arguments, cause, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cause in cli("train", *arguments, fails=True)
    assert not any(tmp_path.iterdir())


def test_the_help_gives_the_real_defaults(cli):
    printed = " ".join(cli("train", "--help").split())
    assert all(
        f"if not {getattr(NetworkSettings(), name)}." in printed for name in ("units", "noise", "updates")
    )


def test_another_protocol_is_played_only_on_request_and_with_the_same_stimuli(stored):
    with pytest.raises(
        StateSpanError, match=r"another protocol, which differs in design.runs.*transfer=true"
    ):
        seat(f"network:{stored}", "scene-places")
    assert seat(f"network:{stored},transfer=true", "scene-places").state_vector.shape == (8,)
    with pytest.raises(StateSpanError, match="6 places as keys, and this one has 6 gratings"):
        seat(f"network:{stored},transfer=true", "scene-short")


class _Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_damaged_files_are_named_and_nothing_in_them_is_run(stored):
    good, touched = stored.read_bytes(), stored.with_name("touched")
    network = load_network(stored)
    network.readout.bias.data[0] = float("nan")
    write_checkpoint(stored, Checkpoint(network, 1))
    for content, cause in [
        (stored.read_bytes(), "NaN"),
        (b"", "cut short"),
        (good[:-10], "cut short"),
        (good[:-1] + bytes([good[-1] ^ 1]), "not those that were saved"),
        (good.replace(rb"units\":8", rb"units\":9"), "not those that were saved"),
        (good.replace(rb"{\"format\":1,\"recipe", rb"{\"format\":2,\"recipe"), "later StateSpan"),
        (safetensors.save({"w": torch.zeros(1)}), "another program's"),
        (pickle.dumps(_Touches(touched)), "pickles are never loaded"),
    ]:
        stored.write_bytes(content)
        with pytest.raises(StateSpanError, match=cause):
            load_network(stored)
    assert not touched.exists()


def test_one_file_as_several_participants_is_said_and_kept(stored, study, cli):
    opened, agent = study("study"), f"network:{stored},transfer=true"
    assert "one network on 2 schedules" in make_task(opened.protocol("short"), 1).cost(AgentChoice(agent), 2)
    cli("simulate", opened.root, "--agent", agent)
    assert opened.weights_path(Visit("network001", "short")).read_bytes() == stored.read_bytes()


def test_a_file_that_was_trained_anew_is_not_pooled_with_its_earlier_self(stored, study, cli):
    opened = study("study")
    arguments = ("simulate", opened.root, "--agent", f"network:{stored},transfer=true")
    cli(*arguments)
    write_checkpoint(stored, Checkpoint(untrained(seed=2), 1))
    said = cli(*arguments, "--seed", 2, fails=True)
    assert "the two would be pooled" in said and "as you typed it, with its path" in said
    assert not list(opened.root.rglob("sub-network002*"))
    stored.write_bytes(opened.weights_path(Visit("network001", "short")).read_bytes())
    assert "Added 1" in cli(*arguments, "--seed", 2)


@pytest.mark.slow
def test_each_participant_has_its_own_weights_whatever_the_jobs(study, cli):
    def simulated(jobs):
        opened = study(f"jobs{jobs}")
        cli("simulate", opened.root, "--agent", TINY, "--participants", 2, "--jobs", jobs)
        patterns = ("*.safetensors", "*_events.tsv", "*_run-01_states.npy")
        return [path.read_bytes() for pattern in patterns for path in sorted(opened.root.rglob(pattern))]

    files = simulated(1)
    assert len(set(files)) == 6
    assert files == simulated(2)
