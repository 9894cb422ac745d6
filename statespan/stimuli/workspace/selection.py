"""What a person has marked on a board so far. The quota can be undershot for a while, never overshot."""

from statespan.stimuli.workspace import views
from statespan.stimuli.workspace.board import DONE, UNDO, Board, columns_of


class Selection:
    """The chosen cards, the cursor, and the history for undoing."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.columns = [column for column in columns_of(board) if board.groups[column.group].open]
        self._group_of = {item.key: column.group for column in self.columns for item in column.items}
        self._forced = [
            item.key for group in board.groups if group.most and not group.open for item in group.items
        ]
        self.chosen: list[str] = []
        self._history: list[tuple[list[str], str]] = []
        self.targets = [*self._group_of, UNDO, DONE] if self.columns else [DONE]
        self.cursor = self.targets[0]

    @property
    def marked(self) -> list[str]:
        """The cards that are chosen, with those that leave no choice."""
        return self._forced + self.chosen

    @property
    def column(self) -> int:
        """Return the open column that the cursor is in, to which the row keys apply."""
        places = (
            n for n, column in enumerate(self.columns) if any(i.key == self.cursor for i in column.items)
        )
        return next(places, len(self.columns) - 1)

    def count(self, group: int) -> int:
        """Return how many cards of a group are chosen."""
        return sum(self._group_of[key] == group for key in self.chosen)

    @property
    def complete(self) -> bool:
        """Whether the choice may be confirmed."""
        enough = all(
            self.count(column.group) >= self.board.groups[column.group].least for column in self.columns
        )
        return enough and self.board.total in (None, len(self.chosen))

    @property
    def full(self) -> bool:
        """Whether no further card can be taken."""
        filled = all(
            self.count(column.group) == self.board.groups[column.group].most for column in self.columns
        )
        return filled or len(self.chosen) == self.board.total

    def toggle(self, key: str) -> str | None:
        """Return "select" or "deselect", or None if the quota is full."""
        group, before = self._group_of[key], self.chosen
        most = self.board.groups[group].most
        if key in before:
            after = [other for other in before if other != key]
        elif most == 1:
            after = [*(other for other in before if self._group_of[other] != group), key]
        elif self.count(group) < most and len(before) != self.board.total:
            after = [*before, key]
        else:
            return None
        self._history.append((before, key))
        self.chosen, self.cursor = after, key
        if self.count(group) == most:
            unfilled = (c for c in self.columns if self.count(c.group) < self.board.groups[c.group].most)
            self.cursor = next((column.items[0].key for column in unfilled), key)
        return "select" if key in after else "deselect"

    def undo(self) -> str | None:
        """Take back the last change, and return what it was about."""
        if not self._history:
            return None
        self.chosen, self.cursor = self._history.pop()
        return self.cursor

    def move(self, steps: int) -> None:
        """Move the cursor through the cards and buttons."""
        self.cursor = self.targets[(self.targets.index(self.cursor) + steps) % len(self.targets)]

    def switch_column(self, steps: int) -> None:
        """Put the cursor at the top of another column."""
        if self.columns:
            self.cursor = self.columns[(self.column + steps) % len(self.columns)].items[0].key

    def key_in_row(self, row: int) -> str | None:
        """Return the card in this row of the cursor's column, if there is one."""
        items = self.columns[self.column].items if self.columns else ()
        return items[row].key if row < len(items) else None

    def value(self) -> object:
        """Return the reply that an agent would give for this choice."""
        match view := self.board.view:
            case views.Step():
                return self.marked + [f.id for f in view.held + view.incoming if f.id not in self.marked]
            case views.Query():
                choice = next(key for key in self.chosen if key in view.options)
                return views.Answer(choice, [key for key in self.chosen if key != choice])
            case views.Commit():
                return int(self.marked[0])
        return next(iter(self.chosen), None)
