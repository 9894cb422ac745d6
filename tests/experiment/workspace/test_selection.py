"""A person's board, without a window."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from statespan.experiment.workspace import harness
from statespan.experiment.workspace.replay import views_of_a_visit
from statespan.stimuli.wording import read_wording
from statespan.stimuli.workspace import views
from statespan.stimuli.workspace.board import lay_out, make_board
from statespan.stimuli.workspace.drawing import draw_board
from statespan.stimuli.workspace.selection import Selection
from statespan.tasks.workspace import WorkspaceTask
from tests.workspace import EXPERIMENTS, items_to_mark, protocol, script, small

WORDING = read_wording("workspace")


@given(st.sampled_from([0, 2, 6, 8, None]), st.lists(st.integers(-1, 15), max_size=40))
def test_whatever_is_pressed_the_quota_holds_and_undo_leads_back(keep, presses):
    world = WorkspaceTask(protocol(), 1).episodes[0].world
    step = views.Step(world.brief, 1, world.start, world.turns[0].block, 8, keep)
    selection = Selection(make_board(step, WORDING))
    cards = selection.targets[:-2]
    for press in presses if cards else ():
        selection.undo() if press < 0 else selection.toggle(cards[press % len(cards)])
        assert len(selection.marked) <= 8 and selection.complete == (len(selection.marked) == 8)
    for card in cards:
        if card not in selection.chosen:
            selection.toggle(card)
    order = harness.checked_ranking(selection.value(), step).order
    assert {fact.id for fact in harness.next_workspace(step, order, {})} == set(selection.marked)
    while selection.undo():
        pass
    assert not selection.chosen


@pytest.mark.parametrize("name", ["distractor", *EXPERIMENTS])
def test_a_person_can_give_each_reply_on_a_board_that_fits_the_window(name):
    task = WorkspaceTask(small(name), 1)
    episodes = {(e.labels["regime"], e.labels.get("condition")): e for e in task.episodes}.values()
    boards = {}
    for view, reply in script(task, episodes, "reasoner"):
        board = make_board(view, WORDING)
        selection = Selection(board)
        assert all(selection.toggle(key) == "select" for key in items_to_mark(board, reply))
        assert selection.complete
        if isinstance(view, views.Step):
            given_, taken = (harness.next_workspace(view, order, {}) for order in (reply, selection.value()))
            assert given_ == taken
        else:
            assert selection.value() == reply
        boards[type(view), sum(len(group.items) for group in board.groups) // 16] = board
    for board in boards.values():
        assert draw_board(board, 800, 600, WORDING, "12345678", {}).size == (800, 600)
        boxes = lay_out(board, 800, 600).values()
        assert all(
            box.left >= 0 and box.left + box.width <= 800 and box.top + box.height <= 600 for box in boxes
        )
        assert not any(one.holds(*other.centre) for one, other in combinations(boxes, 2))


def test_a_written_summary_can_be_watched_in_the_window():
    seen = views_of_a_visit(WorkspaceTask(small("controls"), 1))
    written = {type(view): view for view in seen if getattr(view, "summary", None)}
    assert set(written) == {views.Notes, views.Query}
    for view in written.values():
        board = make_board(view, WORDING)
        assert " ".join(i.text for group in board.groups for i in group.items if i.text) == view.summary
        assert draw_board(board, 800, 600, WORDING, (), {}).size == (800, 600)
