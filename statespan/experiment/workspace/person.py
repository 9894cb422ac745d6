"""A person as the workspace task's responder, with a mouse, a keyboard or a button box."""

import time
from collections import deque
from typing import NamedTuple, Protocol

from statespan.experiment.workspace.responder import Pressed, Reply
from statespan.hardware.display.keyboard import POLL, Keyboard
from statespan.hardware.display.window import Window
from statespan.stimuli.workspace import views
from statespan.stimuli.workspace.board import DONE, UNDO, Box
from statespan.stimuli.workspace.selection import Selection
from statespan.stimuli.workspace.world import Turn

ARROWS = ("up", "down", "left", "right", "return")
LEFT_BUTTON = 1


class BoardOnScreen(Protocol):
    """The part of the screens that a person's presses act on."""

    window: Window
    selection: Selection
    boxes: dict[str, Box]
    shows_cursor: bool

    def redraw(self, notice: str | None) -> None:
        """Show the marks as they now are, with the text of this name beside the count."""


class Input(NamedTuple):
    """A key press or a click, with the card or button that it means."""

    target: str | None  # None where only the cursor moved
    time: float
    device: str


class HumanResponder:
    """Reads a person's choices from the board."""

    writes_summaries = False

    def __init__(self, screens: BoardOnScreen, keyboard: Keyboard) -> None:
        self.screens, self.keyboard = screens, keyboard
        self._clicks: deque[tuple[float, float, float]] = deque(maxlen=64)
        # Polling the button's state would miss a click that begins and ends between two polls.
        screens.window.win.winHandle.push_handlers(on_mouse_press=self._click)

    def confide(self, turn: Turn) -> None:
        """A person is told nothing."""

    def respond(self, view: views.View, onset: float, pressed: Pressed) -> Reply:
        """Follow the presses until a complete choice is confirmed."""
        selection = self.screens.selection
        while True:
            target, moment, device = self._wait(onset)
            if target == DONE and selection.complete:
                return Reply(selection.value(), moment - onset)
            item, action = target, None
            if target == UNDO:
                item = selection.undo()
                action = item and "undo"
            elif target and target != DONE:
                action = selection.toggle(target)
            if action:
                pressed(moment, {"action": action, "item": item, "device": device})
            if action and device == "keys" and self.screens.shows_cursor and selection.full:
                selection.cursor = DONE
            refused = target not in (None, UNDO) and not action
            self.screens.redraw(("incomplete" if target == DONE else "full") if refused else None)

    def _click(self, x: float, y: float, button: int, modifiers: int) -> None:
        if button == LEFT_BUTTON:
            self._clicks.append((x, self.screens.window.height - y, self.keyboard.clock()))

    def _wait(self, since: float) -> Input:
        keys = self.keyboard.keys
        allowed = keys.cursor or (*keys.options, keys.next, keys.back, *ARROWS)
        while True:
            if press := self.keyboard.take(allowed, since):
                return Input(self._meaning(press.key), press.time, "keys")
            while self._clicks:
                x, y, moment = self._clicks.popleft()
                hit = [key for key in self.screens.selection.targets if self.screens.boxes[key].holds(x, y)]
                if hit and moment >= since:
                    return Input(hit[0], moment, "mouse")
            time.sleep(POLL)

    def _meaning(self, key: str) -> str | None:
        keys, selection = self.keyboard.keys, self.screens.selection
        if keys.cursor:
            key = ("up", "down", "return")[keys.cursor.index(key)]
        elif key in (keys.next, keys.back):
            return DONE if key == keys.next else UNDO
        elif key in keys.options:
            return selection.key_in_row(keys.options.index(key))
        if key in ("left", "right"):
            selection.switch_column(1 if key == "right" else -1)
            return None
        was_shown, self.screens.shows_cursor = self.screens.shows_cursor, True
        if was_shown and key == "return":
            return selection.cursor
        if was_shown:
            selection.move(1 if key == "down" else -1)
        return None
