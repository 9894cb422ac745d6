"""Draw the manual's pictures. Usage: python docs/pictures.py [DEMO_STUDY]

The workspace task's screen comes from a real window, so this needs a display (or xvfb-run) and the extra `lab`.
The result is the headline figure of a study made by `statespan demo`, which is run if none is given.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from matplotlib.figure import Figure

from statespan.cli.commands import demo
from statespan.experiment.task import make_task
from statespan.hardware.display.keyboard import Keyboard
from statespan.hardware.display.window import Window
from statespan.protocols.catalogue import read_protocol
from statespan.protocols.rig import DESK
from statespan.stimuli.scene.views import BlinkPause, Flash, Ping, Question
from statespan.stimuli.wording import read_wording
from statespan.stimuli.workspace.board import make_board
from statespan.stimuli.workspace.drawing import draw_board
from statespan.stimuli.workspace.views import Step

FOLDER = Path(__file__).with_name("pictures")
RESULT = "neural-reinstatement.svg"
BUTTONS = (3, 0, 5, 1, 4, 2)
EPISODE = {
    "A scene: four pictures, each with its place": {
        **{f"{1.2 * n:g} s": Flash(*binding) for n, binding in enumerate([(0, 1), (1, 4), (2, 0), (3, 3)])},
        "ping": Ping(),
        "pause to blink": BlinkPause(),
    },
    "The next scene: a picture with no lit circle keeps its place": {
        "retained": Flash(2, None),
        "new place": Flash(1, 3),
        "retained ": Flash(0, None),
        "new picture": Flash(5, 2),
        "pause to blink": BlinkPause(),
        "query": Question("key", 0, BUTTONS),
    },
}


def draw_scenes():
    drawing = make_task(read_protocol("scene-places"), 1).drawing(read_wording("scene"))
    figure = Figure(figsize=(10, 4.3), layout="constrained")
    for part, (title, views) in zip(figure.subfigures(2), EPISODE.items(), strict=True):
        part.suptitle(title, x=0.005, ha="left")
        for panel, (caption, view) in zip(part.subplots(1, len(views)), views.items(), strict=True):
            panel.imshow(drawing.picture(view))
            panel.set(xticks=[], yticks=[], xlabel=caption, frame_on=False)
    figure.savefig(FOLDER / "task.png", dpi=110)


def draw_cards(window):
    task = make_task(read_protocol("workspace"), 1)
    screens = task.screens(window, read_wording("workspace"))
    screens.person(Keyboard(DESK.keys, time.perf_counter))  # puts the keys' names on the cards
    episode = next(each for each in task.episodes if each.keep == 4)
    world, turn = episode.world, episode.world.turns[0]
    draw = screens.painter(
        Step(world.brief, turn.time, world.start, turn.block, len(world.start), episode.keep)
    )
    for fact in (*world.start[1::2], *turn.block[:2]):
        screens.selection.toggle(fact.id)
    draw()
    window.win.getMovieFrame(buffer="back").save(FOLDER / "workspace.png", optimize=True)


def draw_meeting():
    task, wording = make_task(read_protocol("synergy-people"), 1), read_wording("workspace")
    whole = {"condition": "meeting", "removed": "none"}
    episode = next(each for each in task.episodes if whole.items() <= each.labels.items())
    world, turn = episode.world, episode.world.turns[0]
    step = Step(world.brief, turn.time, world.start, turn.block, len(world.start), episode.keep)
    picture = draw_board(make_board(step, wording), 1280, 720, wording, "12345678", {})
    picture.save(FOLDER / "meeting.png", optimize=True)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    window = Window(DESK.display, time.perf_counter)
    draw_scenes()
    draw_meeting()
    draw_cards(window)
    window.close()
    with tempfile.TemporaryDirectory() as scratch:
        study = Path(sys.argv[1] if sys.argv[1:] else scratch)
        if not sys.argv[1:]:
            demo.command(study)
        shutil.copyfile(study / "derivatives" / "statespan" / "figures" / RESULT, FOLDER / "result.svg")
