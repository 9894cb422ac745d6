"""The scene task's screens as pictures, with no window: for previews, the manual and agents."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from statespan.lettering.typeface import stamp
from statespan.protocols.scene.schema import SceneProtocol
from statespan.stimuli.scene import views
from statespan.stimuli.scene.episodes import Episode
from statespan.stimuli.scene.layout import DARK, Element, SceneLayout, Shape, Sprite, moved, scene_layout
from statespan.stimuli.scene.silhouettes import CARRIER_NAMES
from statespan.stimuli.wording import Wording

BACKGROUND = "#808080"
PIXELS = 600
MARGIN = 1.3  # the picture's width, in widths of what it shows


def richest_episode(episodes: Sequence[Episode]) -> Episode:
    """Return the shortest of the main episodes that show the most kinds of event."""

    def richness(episode: Episode) -> tuple[bool, ...]:
        scenes = episode.scenes
        return (
            not episode.gaze_targets,  # they would fill the page
            any(scene.lure for scene in scenes),
            any(scene.mid_queries for scene in scenes),
            any(scene.cell and 0 < scene.cell.bindings < len(scene.bindings) for scene in scenes),
            any(scene.ping for scene in scenes),
        )

    return max((e for e in episodes if e.phase == "main"), key=lambda e: (richness(e), -len(e.scenes)))


class SceneDrawing:
    """Draws the middle of the screen, cut so that the stimuli fill it."""

    def __init__(self, protocol: SceneProtocol, wording: Wording) -> None:
        sizes = protocol.sizes
        degrees = 2 * sizes.ring + sizes.mark if protocol.has_places else 1.6 * sizes.key
        if protocol.design.layout == "simultaneous":
            degrees = sizes.key + 2 * sizes.eccentricity
        self.layout: SceneLayout = scene_layout(protocol, wording, PIXELS, PIXELS, PIXELS / MARGIN / degrees)

    def picture(self, view: views.View) -> Image.Image:
        """Return what a view shows."""
        return self.draw(self.layout.elements(view))

    def extras(self) -> list[tuple[str, Image.Image]]:
        """Return each carrier close up, and a gaze target, with captions."""
        protocol, layout = self.layout.protocol, self.layout
        names = (
            list(protocol.pictures.sha256) if protocol.pictures else CARRIER_NAMES[: protocol.design.n_items]
        )
        zoom = PIXELS / layout.carrier(0).size
        extras = [
            (f"carrier {number}\n{name[:24]}", self.draw(moved([layout.carrier(number)], 0, 0, zoom)))
            for number, name in enumerate(names)
        ]
        if calibration := protocol.gaze_calibration:
            n_targets = 2 * calibration.repeats * protocol.design.n_items + 1
            caption = f"gaze_target\n{n_targets} a run, {calibration.duration:g} s each"
            extras.append((caption, self.picture(views.GazeTarget(1))))
        return extras

    def draw(self, elements: list[Element]) -> Image.Image:
        """Return these elements on the task's background."""
        image = Image.new("RGB", (PIXELS, PIXELS), BACKGROUND)
        pen = ImageDraw.Draw(image)
        for element in elements:
            x, y, half = PIXELS / 2 + element.x, PIXELS / 2 - element.y, element.size / 2
            if isinstance(element, Shape) and element.kind != "disc":
                half += (
                    element.line_width / 2
                )  # the window centres a line on the edge, and Pillow draws it inside
            box = (x - half, y - half, x + half, y + half)
            if isinstance(element, Sprite):
                levels, cover = self.layout.texture(element.texture)
                size = (max(1, round(element.size)),) * 2
                picture, mask = (
                    Image.fromarray(np.round(255 * values).astype(np.uint8)).resize(size)
                    for values in ((levels + 1) / 2, cover)
                )
                image.paste(picture, (round(box[0]), round(box[1])), mask)
            elif isinstance(element, Shape):
                outline = pen.rectangle if element.kind == "frame" else pen.ellipse
                outline(
                    (round(box[0]), round(box[1]), round(box[2]) - 1, round(box[3]) - 1),
                    element.colour if element.kind == "disc" else None,
                    element.colour,
                    element.line_width,
                )
            else:
                em = element.size * PIXELS
                room = min(0.95 * PIXELS, element.width * em), element.height * em
                stamp(image, self.layout.wording.typeface.draw(element.text, em, *room), x, y, DARK)
        return image
