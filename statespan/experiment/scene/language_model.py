"""A language model at the scene task. Between calls it has only the few pairs that it wrote down."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np

from statespan.dataset.study.calls import Place
from statespan.errors import StateSpanError
from statespan.experiment.agents.llm.caller import BadReply, Caller, Content
from statespan.experiment.agents.llm.cost import describe_cost
from statespan.experiment.agents.naming import AgentChoice
from statespan.experiment.scene.agent_responder import AgentResponder
from statespan.experiment.scene.loop import EpisodeLoop
from statespan.experiment.visit.offline import unrecorded_timeline
from statespan.protocols.scene.columns import COLUMNS
from statespan.protocols.scene.schema import SceneProtocol
from statespan.stimuli.prompts.prompt import Prompt
from statespan.stimuli.scene import views
from statespan.stimuli.scene.episodes import Episode
from statespan.stimuli.scene.prompts import ScenePrompts, Screen

Ask = Callable[[Place, Prompt], Content]


class NoteTaker:
    """Plays one episode: a call when each scene is complete, and one for each query."""

    def __init__(self, prompts: ScenePrompts, ask: Ask, episode: Episode) -> None:
        self._prompts, self._ask = prompts, ask
        self._phase, self._number, self._scene = episode.phase, episode.number, -1
        self._cued: tuple[int, ...] = ()
        self._flashes: list[Screen] = []
        self._lures: list[views.LureFlash] = []
        self.remembered: list[tuple[int, int]] = []

    def see(self, view: views.View) -> None:
        """Collect a scene, and ask for new notes at its delay."""
        match view:
            case views.Cue():
                self._cued = view.carriers
            case views.Flash() | views.WholeScene():
                self._flashes.append(view)
            case views.LureFlash():
                self._lures.append(view)
            case views.Delay():
                self._update()

    def answer(self, question: views.Question) -> int | None:
        """Return the model's answer, or None if its reply is unusable."""
        prompt = self._prompts.answer(self.remembered, question, self._flashes)
        # A mid-episode query belongs to the scene that has begun, and its turn counts that scene's flashes.
        scene, turn = self._scene + bool(self._flashes), len(self._flashes)
        try:
            reply = self._ask(Place(self._phase, self._number, scene, prompt.kind, turn), prompt)
        except BadReply:
            return None
        return self._prompts.options(question)[reply["answer"]]

    def _update(self) -> None:
        prompts = self._prompts
        prompt = prompts.update(self._cued, self.remembered, self._flashes, self._lures)
        self._scene, self._flashes, self._lures = self._scene + 1, [], []
        with suppress(BadReply):  # the old notes stay
            notes = self._ask(Place(self._phase, self._number, self._scene, prompt.kind), prompt)["notes"]
            # Sorted, so that their order cannot carry more than the slots allow.
            self.remembered = sorted(
                {
                    (prompts.shapes.index(pair["shape"]), prompts.keys.index(pair[prompts.key_field]))
                    for pair in notes
                }
            )


class OpenNoteTaker(NoteTaker):
    """A local model, whose hidden states are read where its prompt has got to."""

    def __init__(self, prompts: ScenePrompts, caller: Caller, episode: Episode) -> None:
        super().__init__(prompts, self._ask_and_note, episode)
        self._caller = caller
        self._read, self._finished = prompts.so_far((), (), (), ()), False

    @property
    def state_vector(self) -> np.ndarray | None:
        """After a flash, at the end of its line. At a delay or a query, where the reply is about to begin."""
        return self._caller.states(self._read, self._finished)

    def see(self, view: views.View) -> None:
        """Take in a screen. One that adds nothing to the prompt leaves the state as it is."""
        super().see(view)
        if isinstance(view, views.Cue | Screen):
            self._read = self._prompts.so_far(self._cued, self.remembered, self._flashes, self._lures)
            self._finished = False

    def _ask_and_note(self, place: Place, prompt: Prompt) -> Content:
        self._read, self._finished = prompt, True
        return self._caller.ask(place, prompt)


class SceneModel:
    """A language model's visit. Each episode starts with empty notes."""

    def __init__(self, choice: AgentChoice, protocol: SceneProtocol, seed: int) -> None:
        self._protocol, self._prompts = protocol, ScenePrompts(protocol, seed)
        self._caller = Caller(choice, protocol, seed)

    def responder(self, episode: Episode) -> AgentResponder:
        """Return the responder for one episode."""
        if self._caller.is_local:
            return AgentResponder(OpenNoteTaker(self._prompts, self._caller, episode))
        return AgentResponder(NoteTaker(self._prompts, self._caller.ask, episode))

    def call_ahead(self, episodes: Sequence[Episode]) -> None:
        """Make these episodes' calls, several episodes at once. Playing them then only reads the log."""
        if self._caller.is_local:  # it would read every prompt again for its states
            return

        def rehearse(episode: Episode) -> None:
            _play_unrecorded(self._protocol, episode, self.responder(episode))

        with ThreadPoolExecutor(self._protocol.llm.concurrency) as pool:
            try:
                list(pool.map(rehearse, episodes))
            except BaseException:
                self._caller.halt(StateSpanError("The visit was stopped."))
                raise


def scene_cost(
    protocol: SceneProtocol,
    seed: int,
    episodes: Sequence[Episode],
    n_visits: int,
    choice: AgentChoice | None = None,
) -> str:
    """Return a line on the calls and tokens that this many visits will take."""
    prompts = ScenePrompts(protocol, seed)
    asked: list[Prompt] = []
    pairs = [{"shape": shape, prompts.key_field: prompts.keys[0]} for shape in prompts.shapes]

    def note_down(place: Place, prompt: Prompt) -> Content:
        asked.append(prompt)
        if prompt.kind == "answer":
            raise BadReply
        return {"notes": pairs[: protocol.llm.state_slots]}

    for episode in episodes:
        _play_unrecorded(protocol, episode, AgentResponder(NoteTaker(prompts, note_down, episode)))
    return describe_cost(asked, protocol.llm, n_visits, choice)


def _play_unrecorded(protocol: SceneProtocol, episode: Episode, responder: AgentResponder) -> None:
    EpisodeLoop(protocol, episode, responder, unrecorded_timeline(COLUMNS)).play()
