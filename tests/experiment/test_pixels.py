"""An agent with `see_pixels` is given what a real window shows. Run as a module, this file does the comparing."""

import json
import os
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab
from scipy.ndimage import minimum_filter

from statespan.errors import StateSpanError
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.task import make_task
from statespan.experiment.visit.offline import play_in_memory
from statespan.hardware.display.window import Window
from statespan.protocols.catalogue import read_protocol
from statespan.protocols.rig import Display
from statespan.stimuli.scene import views
from statespan.stimuli.wording import copy_wording, read_wording
from statespan.stimuli.workspace.views import Answer
from tests.driver import xvfb

MODULE = "tests.experiment.test_pixels"
SIZES = {
    "scene-places-lure": (600, 600),
    "scene-core": (600, 600),
    "workspace-first-look": (1280, 720),
}
LEVELS = 32  # of 255. Up to this, two pixels count as the same


class Watcher:
    """Plays either task badly, and keeps each view with the picture that came just before it."""

    def __init__(self, rng):
        self.seen, self._image = [], None

    def see_pixels(self, image):
        self._image = image

    def see(self, view):
        self.seen.append((view, self._image))
        self._image = None

    def rank(self, step):
        self.see(step)
        return [fact.id for fact in step.held + step.incoming]

    def answer(self, question):
        self.see(question)
        return (
            question.options[0] if isinstance(question, views.Question) else Answer(question.options[0], ())
        )


class Scribbler(Watcher):
    def see_pixels(self, image):
        super().see_pixels(image.copy())
        image[:] = 0


class Unfit(Watcher):
    see_pixels = True


class PlaceReader:
    """Tells carriers and places from the pixels alone. It takes only the kind of screen from a view."""

    def __init__(self, rng):
        self.places = {}

    def see_pixels(self, image):
        self.middle = image[240:360, 240:360].tobytes()
        rows, columns = np.nonzero((image == 255).all(axis=-1))
        outer = np.hypot(rows - 300, columns - 300) > 120
        self.lit = np.arctan2(columns[outer].mean() - 300, 300 - rows[outer].mean()) if outer.any() else None

    def see(self, view):
        if isinstance(view, views.Flash) and self.lit is not None:
            self.places[self.middle] = round(self.lit / (2 * np.pi) * 6) % 6

    def answer(self, question):
        return self.places[self.middle]


def watch(name, agent="Watcher", n_episodes=2, instructions=None):
    task = make_task(read_protocol(name), 1)
    responder = task.agent(AgentChoice(f"{MODULE}:{agent}", instructions=instructions))
    events = play_in_memory(task, responder, [e for e in task.episodes if e.phase == "main"][:n_episodes])
    return task, responder.agent, events


@pytest.mark.parametrize("name", SIZES)
def test_every_view_comes_with_its_picture_and_an_agent_may_change_it(name):
    seen, scribbled = (watch(name, agent, 1)[1].seen for agent in ("Watcher", "Scribbler"))
    assert {(image.shape, image.dtype.name) for _, image in seen} == {((*SIZES[name][::-1], 3), "uint8")}
    assert all(np.array_equal(one, other) for (_, one), (_, other) in zip(seen, scribbled, strict=True))


def test_the_task_can_be_done_from_the_pixels():
    responses = watch("scene-places", "PlaceReader", 3)[2].query("trial_type == 'response'")
    assert len(responses) >= 3 and responses.correct.all()


def test_the_pictures_have_the_studys_own_words(tmp_path):
    copy_wording(["scene"], tmp_path / "own")
    texts = tmp_path / "own" / "scene.toml"
    texts.write_text(texts.read_text("utf-8").replace('which_place = "', 'which_place = "Now: '), "utf-8")
    usual, own = (
        watch("scene-places", n_episodes=1, instructions=each)[1].seen for each in (None, texts.parent)
    )
    changed = {type(view) for (view, a), (_, b) in zip(usual, own, strict=True) if not np.array_equal(a, b)}
    assert changed == {views.Question}


def test_see_pixels_must_be_a_method():
    with pytest.raises(StateSpanError, match="make it a method"):
        watch("scene-places", "Unfit")


def differences(one, other):
    """Return the share of pixels that differ, and how many lie in a patch of 4 × 4, which is more than an edge."""
    differs = np.abs(one.astype(int) - other).max(axis=-1) > LEVELS
    return float(differs.mean()), int(minimum_filter(differs, 4).sum())


def compare_with_the_screen(name):
    task, agent, _ = watch(name, n_episodes=3 if "lure" in name else 1)
    wording = read_wording(task.protocol.task)
    window = Window(Display(width_cm=53, distance_cm=60), time.perf_counter)
    if task.protocol.task == "scene":  # as if the eyes were at the distance from which the stimuli fill it
        window.degree = task.drawing(wording).picture.__self__.layout.degree
    else:  # a board with no choice has frames around its cards and its button
        forced = replace(agent.seen[0][0], keep=0)
        agent.seen.append((forced, np.array(task.drawing(wording).picture(forced))))
    screens, found, before = task.screens(window, wording), [], None
    for view, image in dict(agent.seen).items():
        screens.painter(view)()
        window.win.flip()
        shown = np.array(ImageGrab.grab(xdisplay=os.environ["DISPLAY"]).convert("RGB"))
        found.append([type(view).__name__, *differences(image, shown)])
        if isinstance(view, views.Flash) or task.protocol.task == "workspace":
            found[-1] += differences(before, shown) if before is not None else ()
            before = image
    window.close()
    return found


@pytest.mark.parametrize("name", SIZES)
def test_the_pictures_are_what_the_window_shows(name, display):
    with xvfb(*SIZES[name]) as screen:
        command, root = [sys.executable, "-m", MODULE, name], Path(__file__).parents[2]
        done = subprocess.run(command, cwd=root, env=os.environ | {"DISPLAY": screen}, capture_output=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])
    print(
        f"{name}: {len(found)} screens, with at most {max(row[1] for row in found):.2%} of pixels differing"
    )
    assert len({kind for kind, *_ in found}) >= 2
    assert [row for row in found if row[1] > 0.02 or row[2]] == []
    # The same measure tells a screen from the one before it.
    assert np.mean([row[4] > 0 for row in found if len(row) > 3]) > 0.8


if __name__ == "__main__":
    print(json.dumps(compare_with_the_screen(sys.argv[1])))
