"""What one responder's episodes share: the quotas that it chose, and the threads that play ahead."""

from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np

from statespan.dataset.study.journal import Event
from statespan.experiment.workspace.ahead import Lookahead, Result
from statespan.experiment.workspace.loop import EpisodeLoop
from statespan.experiment.workspace.responder import AgentResponder, Recorder, Responder
from statespan.protocols.workspace.schema import WorkspaceProtocol
from statespan.stimuli.workspace.schedule import Episode


class Player:
    """One responder on one schedule. `earlier` holds the events from before a visit was resumed."""

    def __init__(
        self,
        protocol: WorkspaceProtocol,
        episodes: Sequence[Episode],
        responder: Responder,
        earlier: Iterable[Event],
    ) -> None:
        self._protocol, self._episodes, self.responder = protocol, episodes, responder
        self._ahead: Lookahead | None = None
        self._quotas: dict[int, list[int]] = {}
        for event in earlier:
            # The choice has the quota that held, even where the reply that should have set it failed.
            if event.marker.trial_type == "choice" and "quota" in event.marker.fields:
                self._quotas.setdefault(event.attempt.episode, []).append(
                    cast(int, event.marker.fields["quota"])
                )

    def play(self, episode: Episode, recorder: Recorder) -> bool:
        """Play an episode, and return whether its last answer was right and proven."""
        responder = self.responder
        threads = getattr(responder.agent, "concurrency", 1) if isinstance(responder, AgentResponder) else 1
        if isinstance(threads, int) and threads > 1 and episode.phase == "main":
            if self._ahead is None or self._ahead.closed:
                self._ahead = Lookahead(self._episodes, self._play, threads)
            return self._ahead.play(episode, recorder)[0]
        return self._play(episode, recorder)[0]

    def _play(self, episode: Episode, recorder: Recorder) -> Result:
        responder = self.responder
        if isinstance(responder, AgentResponder):
            responder = responder.for_episode(episode.number, episode.seed)
            recorder.observe(responder.agent)
        loop = EpisodeLoop(self._protocol, episode, responder, recorder, self._yoked(episode))
        if episode.policy == "commit":
            self._quotas[episode.number] = loop.quotas
        return loop.play(), loop.quotas

    def _yoked(self, episode: Episode) -> list[int]:
        """Return the quotas of the twin `commit` episode, out of step with this one's world.

        In another world they keep their order, so that going by the day gains as much here as there. In the same
        world they are shuffled.
        """
        if episode.yoked_to is None or self._protocol.adaptive is None:
            return []
        under_way = self._ahead.quotas(episode.yoked_to) if self._ahead else None
        chosen = under_way or self._quotas.get(episode.yoked_to)
        # An interrupted episode leaves too few, or none.
        chosen = chosen or [self._protocol.slots(self._protocol.adaptive.best_fixed)]
        quotas = np.resize(chosen, len(episode.world.turns))
        if not self._protocol.adaptive.fresh_worlds:
            quotas = np.random.default_rng([episode.seed, episode.count("sample")]).permutation(quotas)
        return list(map(int, quotas))
