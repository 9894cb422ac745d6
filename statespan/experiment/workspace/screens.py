"""The workspace task in the window. A board is one picture, made before its onset; a press only moves marks."""

from collections.abc import Callable
from functools import partial

from PIL import Image

from statespan.errors import StateSpanError
from statespan.experiment.workspace.person import HumanResponder
from statespan.experiment.workspace.responder import PlayableWorkspace
from statespan.hardware.display.keyboard import Keyboard
from statespan.hardware.display.window import Window
from statespan.stimuli.wording import Wording
from statespan.stimuli.workspace import views
from statespan.stimuli.workspace.board import DONE, MOST_CARDS, UNDO, Box, lay_out, make_board
from statespan.stimuli.workspace.drawing import draw_board
from statespan.stimuli.workspace.illustrations import illustration
from statespan.stimuli.workspace.marks import COUNT_ROOM, COUNT_SIZE, Frame, counts, frames
from statespan.stimuli.workspace.selection import Selection

SMALLEST_WINDOW = (800, 600)
EXAMPLE = 10**6  # a practice episode that nobody reaches
CURSOR = "#00204a"


class WorkspaceScreens:
    """Draws boards, and the marks of a person's selection."""

    selection: Selection
    boxes: dict[str, Box]

    def __init__(self, window: Window, task: PlayableWorkspace, wording: Wording) -> None:
        if window.width < SMALLEST_WINDOW[0] or window.height < SMALLEST_WINDOW[1]:
            raise StateSpanError("The cards need a window of {} × {} or more.".format(*SMALLEST_WINDOW))
        self.window, self.task, self.wording = window, task, wording
        self.shows_cursor = False
        self._labels: tuple[str, ...] = ()
        self._buttons: dict[str, str] = {}
        self._picture: str | None = None
        size = (window.width, window.height)
        self._image = window.visual.ImageStim(window.win, size=size, interpolate=False)
        self._mark = window.visual.Rect(window.win)

    def person(self, keyboard: Keyboard) -> HumanResponder:
        """Label the board with this keyboard's keys, and return the person's responder."""
        self._refuse_crowded_boards()
        keys = keyboard.keys
        self.shows_cursor = keys.cursor is not None
        if keys.cursor is None:
            self._labels = tuple(map(keys.label, keys.options))
            self._buttons = {UNDO: keys.label(keys.back), DONE: keys.label(keys.next)}
            self.window.win.mouseVisible = True
        return HumanResponder(self, keyboard)

    def _refuse_crowded_boards(self) -> None:
        for episode in self.task.episodes:
            world = episode.world
            everything = episode.labels.get("condition") in ("full-history", "transcript")
            until = world.aside.start_time if world.aside else world.turns[-1].time
            if everything and (n_cards := len(list(world.shown(until)))) > MOST_CARDS:
                raise StateSpanError(
                    f"A person would have to be shown {n_cards} cards at once, and {MOST_CARDS} fit. "
                    "Lower world.transitions or world.block."
                )

    def illustrate(self, picture: str) -> None:
        """Draw a picture of the instructions."""
        if picture != self._picture:
            size, example = (self.window.width, self.window.height), self.task.practice_episode(1, EXAMPLE)
            self._load(
                illustration(picture, example, size, self.wording, self._labels, self._buttons), picture
            )
        self._image.draw()

    def painter(self, view: views.View) -> Callable[[], None]:
        """Make a view's board, and return what draws it."""
        board, size = make_board(view, self.wording), (self.window.width, self.window.height)
        self.selection, self.boxes = Selection(board), lay_out(board, *size)
        self._load(draw_board(board, *size, self.wording, self._labels, self._buttons), None)
        return self._draw

    def redraw(self, notice: str | None) -> None:
        """Show the marks as they now are, with the text of this name beside the count."""
        self.window.timer.present(partial(self._draw, notice), 0)

    def _load(self, image: Image.Image, picture: str | None) -> None:
        self._image.image, self._picture = image, picture

    def _draw(self, notice: str | None = None) -> None:
        selection, window = self.selection, self.window
        self._image.draw()
        for frame in frames(selection, self.boxes):
            self._frame(frame)
        for place, text in counts(selection, self.boxes, self.wording, notice):
            window.text(
                text, *self._position(place), COUNT_SIZE, place.width / window.width, COUNT_ROOM
            ).draw()
        if not selection.board.asks:
            return
        if selection.columns and self._labels:
            first, last = (self.boxes[selection.columns[selection.column].items[end].key] for end in (0, -1))
            self._frame(Frame(first._replace(height=last.top + last.height - first.top), CURSOR, 2), margin=5)
        if self.shows_cursor:
            self._frame(Frame(self.boxes[selection.cursor], CURSOR, 6))

    def _position(self, box: Box) -> tuple[float, float]:
        x, y = box.centre
        return round(x - self.window.width / 2), round(self.window.height / 2 - y)

    def _frame(self, frame: Frame, margin: float = 0) -> None:
        mark, box = self._mark, frame.box
        mark.pos, mark.size = self._position(box), (box.width + 2 * margin, box.height + 2 * margin)
        if frame.fill:
            mark.lineColor, mark.fillColor, mark.opacity = None, frame.colour, frame.fill
            mark.draw()
        mark.opacity = 1
        mark.lineColor, mark.fillColor, mark.lineWidth = (
            frame.colour,
            None,
            frame.line_width(self.window.height),
        )
        mark.draw()
