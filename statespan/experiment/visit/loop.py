"""The one loop that plays a schedule, at the window or on a virtual clock."""

from collections.abc import Iterable
from typing import Protocol

from statespan.experiment.task import E, Episode, P, PlayableTask, R, attempt_of
from statespan.experiment.timeline import Timeline
from statespan.hardware.display.keyboard import Interrupted


class Intervals(Protocol):
    """What happens between episodes. It is all that differs between a live visit and a simulated one."""

    def before(self, episode: Episode, previous: Episode | None) -> None:
        """Fill the time until an episode starts."""

    def after(self, episode: Episode, correct: bool | None) -> None:
        """Take note of an episode's outcome, which is None if the abort key interrupted it."""


def play_schedule(
    task: PlayableTask[P, E, R], episodes: Iterable[E], responder: R, timeline: Timeline, intervals: Intervals
) -> None:
    """Play these episodes of a task in order, and journal each."""
    previous = None
    timeline.observe(responder)
    for episode in episodes:
        intervals.before(episode, previous)
        try:
            with timeline.episode(attempt_of(episode)):
                correct: bool | None = bool(task.play(episode, responder, timeline))
        except Interrupted:
            correct = None
        intervals.after(episode, correct)
        previous = episode
