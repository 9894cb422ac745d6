"""A view as a person meets it: groups of cards or options, each with a quota, and where they lie."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from textwrap import wrap
from typing import NamedTuple

from statespan.stimuli.wording import Wording
from statespan.stimuli.workspace import views
from statespan.stimuli.workspace.facts import Fact

UNDO, DONE = "undo", "done"
ROWS, MOST_COLUMNS, MOST_ROWS = 8, 8, 12
MOST_CARDS = (MOST_COLUMNS - 1) * MOST_ROWS  # one column is the options'
TOP, BOTTOM = 0.27, 0.895  # of the cards, as shares of the window's height


class Item(NamedTuple):
    """A card or an option on the board."""

    key: str  # a card's id, or the option itself
    fact: Fact | None = None
    text: str | None = None  # shown in place of a card
    kind: str | None = None  # of an entity on offer


@dataclass(frozen=True)
class Group:
    """Items under one title, of which `least` to `most` must be chosen."""

    title: str
    items: tuple[Item, ...]
    least: int = 0
    most: int = 0

    @property
    def open(self) -> bool:
        """Tell whether there is anything to choose."""
        return self.most > 0 and self.least < len(self.items)


@dataclass(frozen=True)
class Board:
    """All that is on the screen for one view."""

    view: views.View
    heading: str
    groups: tuple[Group, ...]
    total: int | None = None  # how many must be taken of all groups together
    asks: bool = True  # False: it goes by itself
    marked: tuple[str, ...] = ()


def make_board(view: views.View, wording: Wording) -> Board:
    """Return the board that shows a view to a person."""
    say = wording.say

    def cards(title: str, facts: Iterable[Fact], least: int = 0, most: int = 0) -> Group:
        plain = title == "held" and getattr(view, "plain", False)
        texts = [
            (f, f"{f.subject} {word(wording, f.predicate)} {f.object}." if plain else None) for f in facts
        ]
        items = tuple(Item(fact.id, fact, text) for fact, text in texts)
        return Group(say("summary" if plain else title), items, least, most)

    def board(heading: str, *groups: Group, total: int | None = None, asks: bool = True) -> Board:
        return Board(view, heading, tuple(group for group in groups if group.items), total, asks)

    match view:
        case views.Step(keep=None):
            groups = cards("held", view.held, 0, view.capacity), cards("new", view.incoming, 0, view.capacity)
            return board(say("choose_freely", total=view.capacity), *groups, total=view.capacity)
        case views.Step(keep=int(keep)):
            admit = view.capacity - keep
            groups = cards("held", view.held, keep, keep), cards("new", view.incoming, admit, admit)
            return board(say("choose", keep=keep, admit=admit), *groups)
        case views.Query():
            options = tuple(Item(name, kind=view.brief.kinds[-1]) for name in view.options)
            proof = cards("held", view.held, 0, len(view.brief.chain))
            heading = say("question", about=view.about, **goal_words(view.brief, wording))
            return board(heading, Group(say("answer"), options, 1, 1), proof, _written(view.summary, wording))
        case views.Feedback():
            groups_asked = make_board(view.query, wording).groups
            return Board(view, say(view.verdict), groups_asked, asks=False, marked=(view.answer, *view.proof))
        case views.Commit():
            texts = [say("quota", keep=keep, admit=view.capacity - keep) for keep in view.options]
            quotas = tuple(Item(str(keep), text=text) for keep, text in zip(view.options, texts, strict=True))
            heading = say(f"commit_{view.cue}" if view.cue else "commit")
            return board(heading, cards("held", view.held), Group(say("quotas"), quotas, 1, 1))
        case views.Search():
            kinds = {fact.subject: fact.subject_kind for fact in view.held}
            names = tuple(Item(name, kind=kinds.get(name, view.brief.kinds[0])) for name in view.options)
            heading = say(
                "search_on_return" if view.returning else "search", about=view.about, left=view.left
            )
            return board(heading, Group(say("look_up"), names, 0, 1), cards("held", view.held))
        case views.Notes():
            return board(say("read"), _written(view.summary, wording), cards("new", view.incoming))
        case views.Reading():
            return board(say("read"), cards("held", view.held), cards("new", view.incoming))
    assert isinstance(view, views.Outcome)
    return board(say("outcome"), cards("held", view.held), asks=False)


def _written(summary: str | None, wording: Wording) -> Group:
    lines = tuple(Item(f"line {n}", text=line) for n, line in enumerate(wrap(summary or "", 34)))
    return Group(wording.say("summary"), lines)


def word(wording: Wording, name: str) -> str:
    """Return a predicate or a kind in the study's language."""
    return wording.texts.get(f"word_{name}", name)


def goal_words(brief: views.Brief, wording: Wording) -> dict[str, str]:
    """Return the kind and the verb of the question, in the study's language."""
    return {"kind": word(wording, brief.kinds[-1]), "verb": word(wording, brief.asks)}


class Box(NamedTuple):
    """In pixels from the top left."""

    left: float
    top: float
    width: float
    height: float

    @property
    def centre(self) -> tuple[float, float]:
        """Its x and y."""
        return self.left + self.width / 2, self.top + self.height / 2

    def holds(self, x: float, y: float) -> bool:
        """Tell whether a point lies in the box."""
        return 0 <= x - self.left <= self.width and 0 <= y - self.top <= self.height


class Column(NamedTuple):
    """The items of one group that stand under each other."""

    group: int
    items: Sequence[Item]


def columns_of(board: Board) -> list[Column]:
    """Split the groups into columns, made taller until they fit."""
    rows = ROWS
    while sum(math.ceil(len(group.items) / rows) for group in board.groups) > MOST_COLUMNS:
        rows += 1
    return [
        Column(index, group.items[start : start + rows])
        for index, group in enumerate(board.groups)
        for start in range(0, len(group.items), rows)
    ]


def lay_out(board: Board, width: int, height: int) -> dict[str, Box]:
    """Return the place of each item and button."""
    columns, boxes = columns_of(board), {}
    gap, between_groups = 0.01 * height, 0.045 * height
    gaps = gap * len(columns) + between_groups * (len(board.groups) - 1)
    column_width = min(0.66 * height, (0.98 * width - gaps) / max(len(columns), 1))
    pitch = (BOTTOM - TOP) * height / max([ROWS, *(len(column.items) for column in columns)])
    first = (width - column_width * len(columns) - gaps + gap) / 2
    for index, column in enumerate(columns):
        left = first + index * (column_width + gap) + column.group * between_groups
        for row, item in enumerate(column.items):
            boxes[item.key] = Box(left, TOP * height + row * pitch, column_width, pitch - 0.8 * gap)
    has_choice = any(group.open for group in board.groups)
    buttons = ([UNDO, DONE] if has_choice else [DONE]) if board.asks else []
    for index, name in enumerate(buttons):
        left = width / 2 + (index - len(buttons) / 2) * 0.4 * height + 0.02 * height
        boxes[name] = Box(left, 0.915 * height, 0.36 * height, 0.062 * height)
    return boxes
