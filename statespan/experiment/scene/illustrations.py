"""The pictures in the scene task's instructions, made of the task's own stimuli."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from statespan.experiment.scene.screens import SceneScreens

EXAMPLE_SCENE = ((0, 1), (1, 4), (2, 0), (3, 3))


def illustrate(screens: "SceneScreens", picture: str) -> None:
    window, design = screens.window, screens.protocol.design
    y, size = 0.2 * window.height, min(0.3 * window.height, 0.18 * window.width)

    def row(*bindings: tuple[int, int | None]) -> None:
        for index, (carrier, key) in enumerate(bindings):
            screens.binding(carrier, key, 0, (index - (len(bindings) - 1) / 2) * 1.2 * size, y, size)

    rows = {
        "binding": EXAMPLE_SCENE[:1],
        "scene": EXAMPLE_SCENE[: design.set_size],
        "retained": ((0, None), (1, 2)),
        "clockwise": ((4, 1), (5, 0)),
    }
    if picture in rows:
        row(*rows[picture])
    elif picture == "keys":
        screens.key_row(tuple(range(design.n_items)), y, labelled=False)
    elif picture == "key-query":
        screens.carrier(0, 0, 0.38 * window.height, size)
        screens.key_row((3, 0, 5, 1, 4, 2, 7, 6)[: design.n_items], 0.15 * window.height)
    elif picture == "ping":
        screens.place(screens.ping, 0, y, size)
    elif picture == "lure":
        screens.lure(0, 5, y, size)
    elif picture == "cue":
        screens.carrier(0, -0.35 * size, y, size)
        screens.carrier(2, 0.35 * size, y, size)
    else:
        screens.fixation(y)
