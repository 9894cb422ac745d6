"""Boards as pictures. The window only shows them, and lays its marks on top."""

import math
import zlib
from collections.abc import Mapping, Sequence

from PIL import Image, ImageDraw

from statespan.lettering.typeface import Typeface, stamp
from statespan.stimuli.wording import Wording
from statespan.stimuli.workspace.board import (
    DONE,
    UNDO,
    Board,
    Box,
    Item,
    columns_of,
    goal_words,
    lay_out,
    word,
)
from statespan.stimuli.workspace.facts import Fact
from statespan.stimuli.workspace.views import Brief, Commit

BACKGROUND, PANEL, CARD, INK, FAINT = "#808080", "#d4d4d4", "#fafafa", "#111111", "#555555"
# Colour only helps the eye to find an entity again. The name alone identifies it.
BADGES = ("#0072B2", "#D55E00", "#007A59", "#B0568C", "#9A6B00", "#2F8FC4", "#5E3C99", "#8C2D19")
CUES = {"calm": "#005A8C", "hectic": "#A63A00"}  # behind the words of the forecast
ICONS = {
    **{"person": "☻", "town": "⌂", "guild": "⚑", "sample": "⚗", "vault": "▣", "key": "⚷", "job": "⚒"},
    **{"step": "➤", "alarm": "♫", "detector": "◉", "fuse": "⚡", "letter": "✉", "crate": "▦", "dock": "⚓"},
}
LINE_ROOM = 1.6  # the height that a text may take, in font sizes
NARROW = 6.0  # a card that is less than this many times as wide as high has its names under its icons


class Canvas:
    """A picture of a board while it is drawn. Sizes are in pixels."""

    def __init__(self, width: int, height: int, wording: Wording) -> None:
        self.image = Image.new("RGB", (width, height), BACKGROUND)
        self._pen, self._wording = ImageDraw.Draw(self.image), wording

    def text(
        self, x: float, y: float, text: str, size: float, room: float, colour: str = INK, bold: bool = False
    ) -> None:
        """Write a line about its centre, smaller or as two if it would be wider than `room`."""
        mask = self._wording.typeface.draw(" ".join(text.split()), size, room, LINE_ROOM * size, bold)
        stamp(self.image, mask, x, y, colour)

    def panel(self, box: Box, colour: str) -> None:
        """Fill a box with rounded corners."""
        corners = (box.left, box.top, box.left + box.width, box.top + box.height)
        self._pen.rounded_rectangle(corners, min(8, box.height / 5), colour)

    def entity(
        self, box: Box, name: str, kind: str, stacked: bool = False, colour: str | None = None
    ) -> None:
        """Draw an entity of a kind, with its name."""
        (x, y), h = box.centre, box.height
        radius = (0.26 if stacked else 0.34) * h
        centre = (x, box.top + 0.33 * h) if stacked else (box.left + radius, y)
        self._pen.circle(centre, radius, colour or BADGES[zlib.crc32(name.encode()) % len(BADGES)])
        stamp(self.image, Typeface().draw(ICONS.get(kind, ""), 1.5 * radius, 2 * radius), *centre, "white")
        if stacked:
            self.text(x, box.top + 0.78 * h, name, 0.29 * h, box.width, bold=True)
        else:
            self.text(x + radius, y, name, 0.38 * h, box.width - 2.3 * radius, bold=colour is None)

    def arrow(self, box: Box, predicate: str) -> None:
        """Draw an arrow with its predicate."""
        (x, _), h, right = box.centre, box.height, box.left + box.width
        y = box.top + 0.62 * h
        self._pen.line((box.left, y, right - 0.1 * h, y), INK, max(2, round(h / 28)))
        self._pen.polygon([(right, y), (right - 0.2 * h, y - 0.1 * h), (right - 0.2 * h, y + 0.1 * h)], INK)
        self.text(x, box.top + 0.33 * h, word(self._wording, predicate), 0.33 * h, box.width)

    def card(self, box: Box, fact: Fact, margin: float = 0) -> None:
        """Draw a fact."""
        self.panel(box, CARD)
        h, stacked = box.height, box.width < NARROW * box.height
        when = self._wording.say("card_time", time=fact.time)
        left, room = box.left + margin + 0.1 * h, box.width - margin - (0.2 if stacked else 1.15) * h
        subject, link, object_ = (
            Box(left + start * room, box.top, share * room, h)
            for start, share in ((0, 0.33), (0.34, 0.32), (0.68, 0.32 if stacked else 0.31))
        )
        self.entity(subject, fact.subject, fact.subject_kind, stacked)
        self.entity(object_, fact.object, fact.object_kind, stacked)
        if stacked:
            self.arrow(link._replace(height=0.8 * h), fact.predicate)
            self.text(link.centre[0], box.top + 0.8 * h, when, 0.25 * h, link.width, FAINT)
        else:
            self.arrow(link, fact.predicate)
            self.text(box.left + box.width - 0.55 * h, box.centre[1], when, 0.28 * h, h, FAINT)

    def item(self, box: Box, item: Item, label: str | None, wordy: bool) -> None:
        """Draw a card or an option, with the label of its key. `wordy` labels get a wider margin."""
        h = box.height
        margin = min(1.1 * h, 0.18 * box.width) if label and wordy else min(0.55 * h, 0.1 * box.width)
        if item.fact and not item.text:
            self.card(box, item.fact, margin)
        elif item.kind:
            self.panel(box, CARD)
            width = min(2.6 * h, box.width - 2 * margin)
            self.entity(Box(box.centre[0] - width / 2, box.top, width, h), item.key, item.kind)
        else:
            self.panel(box, CARD)
            self.text(*box.centre, item.text or "", 0.38 * h, box.width - 2 * margin)
        if label:
            self.panel(box._replace(width=margin), PANEL)
            self.text(box.left + margin / 2, box.centre[1], label, 0.34 * h, margin - 4)

    def rule(self, box: Box, brief: Brief) -> None:
        """Draw the chain of kinds and arrows that a proof must follow."""
        if brief.converges:
            self._converging_rule(box, brief)
            return
        unit = min(2.6 * box.height, box.width / (2 * len(brief.chain) + 1))
        left = box.centre[0] - unit * (len(brief.chain) + 0.5)
        for index, kind in enumerate(brief.kinds[::-1]):
            place = Box(left + 2 * index * unit, box.top, unit, box.height)
            self.entity(place, word(self._wording, kind), kind, colour=FAINT)
        for index, predicate in enumerate(brief.chain[::-1]):
            self.arrow(Box(left + (2 * index + 1.08) * unit, box.top, 0.8 * unit, box.height), predicate)

    def _converging_rule(self, box: Box, brief: Brief) -> None:
        """Draw the goal, the fork, a row for each branch, and the answer in which they meet."""
        h, middle = 0.8 * box.height, box.centre[1]
        unit = min(2.6 * box.height, box.width / 7)
        left = box.centre[0] - 3.5 * unit
        goal, fork, upper, _, lower, answer = brief.kinds
        rows = middle - 0.38 * h, middle + 0.38 * h
        places = [
            (0, middle, goal),
            (2, middle, fork),
            (4, rows[0], upper),
            (4, rows[1], lower),
            (6, middle, answer),
        ]
        for column, y, kind in places:
            place = Box(left + column * unit, y - h / 2, 0.9 * unit, h)
            self.entity(place, word(self._wording, kind), kind, colour=FAINT)
        arrows = [(0.92, 1.95, middle), *((a, b, y) for y in rows for a, b in ((2.92, 3.95), (5.95, 4.92)))]
        for (tail, tip, y), predicate in zip(arrows, brief.chain, strict=True):
            self._thin_arrow(left + tail * unit, left + tip * unit, y, h, predicate)

    def _thin_arrow(self, tail: float, tip: float, y: float, h: float, predicate: str) -> None:
        """Draw an arrow to either side, with its predicate in a gap of the shaft."""
        step = (tip - tail) / 10
        name = self._wording.typeface.draw(word(self._wording, predicate), 0.4 * h, 6 * abs(step), 0.64 * h)
        x, gap = tail + 4.6 * step, math.copysign(name.width / 2 + 0.06 * h, step)
        for start, end in ((tail, x - gap), (x + gap, tip - step / 2)):
            self._pen.line((start, y, end, y), INK, max(2, round(h / 22)))
        self._pen.polygon([(tip, y), (tip - step, y - 0.13 * h), (tip - step, y + 0.13 * h)], INK)
        stamp(self.image, name, x, y, INK)


def title_places(board: Board, boxes: Mapping[str, Box]) -> list[Box]:
    """Return the strip above each group."""
    ends = [(boxes[group.items[0].key], boxes[group.items[-1].key]) for group in board.groups]
    return [Box(a.left, 0.83 * a.top, b.left + b.width - a.left, 0.14 * a.top) for a, b in ends]


def draw_board(
    board: Board, width: int, height: int, wording: Wording, labels: Sequence[str], buttons: Mapping[str, str]
) -> Image.Image:
    """`labels` name the keys of a column's rows, and `buttons` those of undo and done."""
    canvas, boxes = Canvas(width, height, wording), lay_out(board, width, height)
    _draw_brief(canvas, board, wording)
    if isinstance(board.view, Commit) and board.view.cue:
        canvas.panel(Box(0.01 * width, 0.156 * height, 0.98 * width, 0.058 * height), CUES[board.view.cue])
    canvas.text(width / 2, 0.185 * height, board.heading, 0.034 * height, 0.96 * width, "white", bold=True)
    for group, place in zip(board.groups, title_places(board, boxes), strict=True):
        if not (board.asks and group.open):  # the window writes these, with a count
            canvas.text(*place.centre, group.title, 0.028 * height, place.width)
    wordy = any(len(label) > 1 for label in labels)
    for column in columns_of(board):
        keyed = board.asks and board.groups[column.group].open
        for row, item in enumerate(column.items):
            canvas.item(boxes[item.key], item, labels[row] if keyed and row < len(labels) else None, wordy)
    for name in (UNDO, DONE):
        if box := boxes.get(name):
            canvas.panel(box, PANEL)
            key = f"  ({buttons[name]})" if name in buttons else ""
            canvas.text(*box.centre, wording.say(name) + key, 0.028 * height, 0.9 * box.width)
    return canvas.image


def _draw_brief(canvas: Canvas, board: Board, wording: Wording) -> None:
    (width, height), brief = canvas.image.size, board.view.brief
    room = min(width - 160, 1.5 * height)  # the corners are the photodiode's
    left = (width - room) / 2
    canvas.panel(Box(left, 0.012 * height, room, 0.135 * height), PANEL)
    about = wording.say("or").join(brief.goal)
    goal = wording.say("goal", about=about, **goal_words(brief, wording)) if about else wording.say("no_goal")
    canvas.text(width / 2, 0.044 * height, goal, 0.031 * height, 0.74 * room, bold=True)
    now = wording.say("now", time=board.view.time)
    canvas.text(left + 0.935 * room, 0.044 * height, now, 0.026 * height, 0.11 * room, FAINT)
    canvas.text(left + 0.05 * room, 0.108 * height, wording.say("rule"), 0.026 * height, 0.08 * room, FAINT)
    canvas.rule(Box(left + 0.1 * room, 0.074 * height, 0.8 * room, 0.068 * height), brief)
