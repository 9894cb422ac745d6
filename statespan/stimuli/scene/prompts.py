"""The scene task's prompts."""

from collections.abc import Sequence
from typing import NamedTuple

from statespan.protocols.scene.schema import SceneProtocol
from statespan.stimuli.prompts.labels import Labels
from statespan.stimuli.prompts.prompt import Paraphrase, Prompt, list_of, one_of, quoted, record
from statespan.stimuli.scene import views
from statespan.stimuli.scene.images import key_angle
from statespan.stimuli.scene.silhouettes import CARRIER_NAMES

Notes = Sequence[tuple[int, int]]  # (carrier, key)


class Vocabulary(NamedTuple):
    shapes: list[str]  # by carrier
    keys: list[str]  # by key
    key_field: str  # what a note calls its key


def scene_vocabulary(protocol: SceneProtocol, seed: int) -> Vocabulary:
    """Return what a participant's prompts call things. A model sees no pictures, so a lab's own change nothing."""
    n_items, labels = protocol.design.n_items, Labels(protocol.llm, seed)
    shapes = [labels.entity(name) for name in CARRIER_NAMES[:n_items]]
    angle, field = (views.place_angle, "place") if protocol.has_places else (key_angle, "key")
    return Vocabulary(shapes, [f"{angle(key, n_items):g}" for key in range(n_items)], field)


class ScenePrompts:
    """One participant's wording of the task."""

    def __init__(self, protocol: SceneProtocol, seed: int) -> None:
        self.shapes, self.keys, self.key_field = scene_vocabulary(protocol, seed)
        self._words = Paraphrase("scene-places" if protocol.has_places else "scene", protocol.llm, seed)
        self._holds = Labels(protocol.llm, seed).predicate("holds")
        self._slots = protocol.llm.state_slots
        self._system = self._words.say("system", holds=self._holds, slots=self._slots)
        self._rules = self._state_rules(protocol, seed)

    def update(
        self,
        cued: Sequence[int],
        notes: Notes,
        flashes: Sequence[views.Flash],
        lures: Sequence[views.LureFlash],
    ) -> Prompt:
        """Return the prompt that shows a complete scene, and asks for new notes."""
        words = self._words
        parts = [words.say("cue", shapes=", ".join(self.shapes[c] for c in cued))] if cued else []
        parts += [self._notes(notes), words.block("scene", (self._line(f.carrier, f.key) for f in flashes))]
        if lures:
            parts.append(words.block("lure", (self._line(lure.carrier, lure.key) for lure in lures)))
        parts.append(words.say("update", slots=self._slots))
        pair = record(shape=one_of(self.shapes), **{self.key_field: one_of(self.keys)})
        schema = record(notes=list_of(pair, self._slots))
        return Prompt("update", self._system, "\n\n".join(parts), schema, self._rules)

    def answer(self, notes: Notes, question: views.Question, so_far: Sequence[views.Flash] = ()) -> Prompt:
        """Return a query's prompt. In mid-scene, `so_far` has the flashes that the notes do not cover yet."""
        words, options = self._words, self.options(question)
        other = "" if question.other_carrier is None else self.shapes[question.other_carrier]
        asked = words.say(question.kind, shape=self.shapes[question.carrier], other=other)
        begun = [words.block("so_far", (self._line(f.carrier, f.key) for f in so_far)), ""] if so_far else []
        lines = [self._notes(notes), "", *begun, asked, words.say("options", options=quoted(options))]
        user = "\n".join([*lines, words.say("answer")])
        return Prompt("answer", self._system, user, record(answer=one_of(options)), self._rules)

    def options(self, question: views.Question) -> dict[str, int]:
        """Return the answers by their names, in the query's own order."""
        names = self.keys if question.kind == "key" else ["no", "yes"]
        return {names[option]: option for option in question.options}

    def _state_rules(self, protocol: SceneProtocol, seed: int) -> str:
        words = Paraphrase("scene-rules", protocol.llm, seed)
        listed = {"shapes": ", ".join(self.shapes), "keys": ", ".join(self.keys)}
        rules = [words.say("world", key=self.key_field, size=protocol.design.set_size, **listed)]
        return "\n".join(rules + [words.say("mid_query")] * bool(protocol.queries.mid_episode_share))

    def _notes(self, notes: Notes) -> str:
        return self._words.block("notes", (self._line(*pair) for pair in notes))

    def _line(self, carrier: int, key: int | None) -> str:
        names = {"shape": self.shapes[carrier], "holds": self._holds}
        if key is None:
            return self._words.say("retained", **names)
        return self._words.say("pair", key=self.keys[key], **names)
