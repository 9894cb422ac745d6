"""Playing a slow, stateless agent's episodes ahead of the journal, several at a time."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event

from statespan.experiment.states import Snapshot, state_of
from statespan.experiment.workspace.responder import Recorder
from statespan.protocols.columns import Fields
from statespan.stimuli.workspace.schedule import Episode

Result = tuple[bool, list[int]]  # whether the episode was won, and the quotas that were chosen in it


class _Abandoned(Exception):
    """Another episode has stopped the study."""


class Tape:
    """Takes a sitting's place, and repeats later what was shown and done."""

    def __init__(self, stop: Event) -> None:
        self.onset = 0.0
        self._stop = stop
        self._entries: list[tuple[Snapshot, Callable[[Recorder], None]]] = []
        self._agent: object = None

    def observe(self, agent: object) -> None:
        """Keep this agent's state with each entry, since it will have moved on when they are repeated."""
        self._agent = agent

    def _keep(self, entry: Callable[[Recorder], None]) -> None:
        self._entries.append((Snapshot(state_of(self._agent)), entry))

    def show(
        self,
        view: object,
        duration: float,
        trial_type: str | None = None,
        fields: Fields | None = None,
    ) -> None:
        """Keep a view for later, unless the study has been stopped."""
        if self._stop.is_set():
            raise _Abandoned
        columns = dict(fields or {})
        self._keep(lambda recorder: recorder.show(view, duration, trial_type, columns))

    def mark(self, trial_type: str, time: float, fields: Fields) -> None:
        """Keep a response for later. Its time counts from the view's onset."""
        self._keep(lambda recorder: recorder.mark(trial_type, recorder.onset + time, fields))

    def repeat(self, recorder: Recorder) -> None:
        """Show and record all that was kept, in order."""
        for agent, entry in self._entries:
            recorder.observe(agent)
            entry(recorder)


class Lookahead:
    """Episodes start in the schedule's order and are journalled in it, so the tables never depend on timing."""

    def __init__(
        self, episodes: Sequence[Episode], play: Callable[[Episode, Recorder], Result], n_threads: int
    ) -> None:
        self._episodes, self._play, self._window = episodes, play, 2 * n_threads
        self._pool, self._stop = ThreadPoolExecutor(n_threads), Event()
        self._futures: dict[int, Future[tuple[Tape, Result]]] = {}
        self._cause: BaseException | None = None
        self.closed = False

    def quotas(self, number: int) -> list[int] | None:
        """Wait for an earlier episode that is under way, and return its quotas."""
        future = self._futures.get(number)
        return future.result()[1][1] if future else None

    def play(self, episode: Episode, recorder: Recorder) -> Result:
        """Start the coming episodes, wait for this one, and journal it."""
        for coming in self._episodes[episode.number : episode.number + self._window]:
            if coming.number not in self._futures:
                self._futures[coming.number] = self._pool.submit(self._record, coming)
        try:
            tape, result = self._futures[episode.number].result()
            tape.repeat(recorder)
        except BaseException as error:
            self.closed = True
            self._stop.set()
            self._pool.shutdown(cancel_futures=True)
            if isinstance(error, _Abandoned) and self._cause:
                raise self._cause from None
            raise
        del self._futures[episode.number]
        if episode is self._episodes[-1]:
            self.closed = True
            self._pool.shutdown()
        return result

    def _record(self, episode: Episode) -> tuple[Tape, Result]:
        tape = Tape(self._stop)
        try:
            return tape, self._play(episode, tape)
        except Exception as error:
            if not isinstance(error, _Abandoned):
                self._cause = self._cause or error
            self._stop.set()
            raise
