"""What lies on top of a board: a selection's frames and counts. The window and an agent's picture share them."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from PIL import Image, ImageColor, ImageDraw

from statespan.lettering.typeface import stamp
from statespan.stimuli.wording import Wording
from statespan.stimuli.workspace import views
from statespan.stimuli.workspace.board import DONE, Box, lay_out, make_board
from statespan.stimuli.workspace.drawing import INK, draw_board, title_places
from statespan.stimuli.workspace.selection import Selection

PICTURE_SIZE = (1280, 720)  # pixels
SELECTED, READY = "#ffc400", "#2fd27a"
COUNT_SIZE, COUNT_ROOM = 0.028, 0.045  # shares of the window's height


class Frame(NamedTuple):
    """An outline, with a tint inside it."""

    box: Box
    colour: str
    line: float  # pixels in a window 900 high
    fill: float = 0  # the tint's opacity

    def line_width(self, height: int) -> float:
        """Return the outline's pixels in a window of this height."""
        return self.line * height / 900


def frames(selection: Selection, boxes: Mapping[str, Box]) -> Iterator[Frame]:
    """Yield those around the marked cards, and around the button once the choice may be confirmed."""
    board = selection.board
    for key in selection.marked if board.asks else board.marked:
        yield Frame(boxes[key], SELECTED, 7, 0.15)
    if board.asks and selection.complete:
        yield Frame(boxes[DONE], READY, 5, 0.3)


def counts(
    selection: Selection, boxes: Mapping[str, Box], wording: Wording, notice: str | None = None
) -> Iterator[tuple[Box, str]]:
    """Yield the title of each group to choose from. The text named `notice` follows the one with the cursor."""
    board = selection.board
    active = selection.columns[selection.column].group if selection.columns else None
    for index, (group, place) in enumerate(zip(board.groups, title_places(board, boxes), strict=True)):
        if board.asks and group.open:
            taken = len(selection.chosen) if board.total else selection.count(index)
            form = "count_all" if board.total else "count" if group.least else "count_up_to"
            count = wording.say(form, title=group.title, taken=taken, quota=group.most)
            yield place, f"{count}  {wording.say(notice)}" if notice and index == active else count


def picture_at_onset(view: views.View, wording: Wording) -> Image.Image:
    """Return what the window shows of a view before anything is pressed, without the labels of keys."""
    board, height = make_board(view, wording), PICTURE_SIZE[1]
    selection, boxes = Selection(board), lay_out(board, *PICTURE_SIZE)
    picture = draw_board(board, *PICTURE_SIZE, wording, (), {})
    pen = ImageDraw.Draw(picture, "RGBA")
    for frame in frames(selection, boxes):
        (x, y), line = map(round, frame.box.centre), frame.line_width(height)
        across, down = (frame.box.width + line) / 2, (frame.box.height + line) / 2
        corners = [round(edge) for edge in (x - across, y - down, x + across - 1, y + down - 1)]
        tint = (*ImageColor.getrgb(frame.colour), round(255 * frame.fill))
        pen.rectangle(corners, tint, frame.colour, round(line))
    for place, text in counts(selection, boxes, wording):
        ink = wording.typeface.draw(text, COUNT_SIZE * height, place.width, COUNT_ROOM * height)
        x, y = map(round, place.centre)
        stamp(picture, ink, x, y, INK)
    return picture
