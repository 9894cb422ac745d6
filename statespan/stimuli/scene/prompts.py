"""The scene task's prompts."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from statespan.errors import StateSpanError
from statespan.protocols.scene.schema import SceneProtocol
from statespan.stimuli.prompts.labels import Labels
from statespan.stimuli.prompts.pictures import HERE, Picture
from statespan.stimuli.prompts.prompt import Paraphrase, Prompt, list_of, one_of, quoted, record
from statespan.stimuli.scene import views
from statespan.stimuli.scene.drawing import PIXELS, SceneDrawing
from statespan.stimuli.scene.images import key_angle
from statespan.stimuli.scene.silhouettes import CARRIER_NAMES
from statespan.stimuli.wording import read_wording

Notes = Sequence[tuple[int, int]]  # (carrier, key)
Screen = views.Flash | views.WholeScene | views.LureFlash
SCREENS_KEPT = 64


class Vocabulary(NamedTuple):
    shapes: list[str]  # by carrier
    keys: list[str]  # by key
    key_field: str  # what a note calls its key


def scene_vocabulary(protocol: SceneProtocol, seed: int) -> Vocabulary:
    """Return what a participant's prompts call things. In words, a lab's own pictures change nothing."""
    n_items, labels = protocol.design.n_items, Labels(protocol.llm, seed)
    shapes = [labels.entity(name) for name in CARRIER_NAMES[:n_items]]
    angle, field = (views.place_angle, "place") if protocol.has_places else (key_angle, "key")
    return Vocabulary(shapes, [f"{angle(key, n_items):g}" for key in range(n_items)], field)


def _picture_maker(protocol: SceneProtocol) -> Callable[[Screen], Picture]:
    if protocol.pictures:
        raise StateSpanError(
            "A language model has no names for a lab's own pictures. Remove llm.images or [pictures]."
        )
    draw = SceneDrawing(protocol, read_wording(protocol.task)).picture
    return lru_cache(SCREENS_KEPT)(lambda screen: Picture(partial(draw, screen), (PIXELS, PIXELS)))


class ScenePrompts:
    """One participant's wording of the task."""

    def __init__(self, protocol: SceneProtocol, seed: int) -> None:
        self.shapes, self.keys, self.key_field = scene_vocabulary(protocol, seed)
        self._words = Paraphrase("scene-places" if protocol.has_places else "scene", protocol.llm, seed)
        self._holds = Labels(protocol.llm, seed).predicate("holds")
        self._slots = protocol.llm.state_slots
        self._system = self._words.say("system", holds=self._holds, slots=self._slots)
        rule_words = Paraphrase("scene-rules", protocol.llm, seed)
        self._rules = self._state_rules(protocol, rule_words)
        self._legend = [rule_words.say(f"pictured_{self.key_field}")] * protocol.llm.images
        self._picture = _picture_maker(protocol) if protocol.llm.images else None

    def so_far(
        self, cued: Sequence[int], notes: Notes, screens: Sequence[Screen], lures: Sequence[views.LureFlash]
    ) -> Prompt:
        """Return how the next `update` begins, up to the end of the line of the latest flash or lure."""
        text = "\n\n".join(self._shown(cued, notes, screens, lures))
        return Prompt("update", self._system, f"{text}\n", record(), self._rules)

    def update(
        self, cued: Sequence[int], notes: Notes, screens: Sequence[Screen], lures: Sequence[views.LureFlash]
    ) -> Prompt:
        """Return the prompt that shows a complete scene, and asks for new notes."""
        parts = [*self._shown(cued, notes, screens, lures), self._words.say("update", slots=self._slots)]
        pair = record(shape=one_of(self.shapes), **{self.key_field: one_of(self.keys)})
        schema, pictures = record(notes=list_of(pair, self._slots)), self._pictures([*screens, *lures])
        return Prompt("update", self._system, "\n\n".join(parts), schema, self._rules, pictures)

    def answer(self, notes: Notes, question: views.Question, so_far: Sequence[Screen] = ()) -> Prompt:
        """Return a query's prompt. In mid-scene, `so_far` has the flashes that the notes do not cover yet."""
        words, options = self._words, self.options(question)
        other = "" if question.other_carrier is None else self.shapes[question.other_carrier]
        asked = words.say(question.kind, shape=self.shapes[question.carrier], other=other)
        begun = [*self._legend, words.block("so_far", self._lines(so_far)), ""] if so_far else []
        lines = [self._notes(notes), "", *begun, asked, words.say("options", options=quoted(options))]
        user, schema = "\n".join([*lines, words.say("answer")]), record(answer=one_of(options))
        return Prompt("answer", self._system, user, schema, self._rules, self._pictures(so_far))

    def options(self, question: views.Question) -> dict[str, int]:
        """Return the answers by their names, in the query's own order."""
        names = self.keys if question.kind == "key" else ["no", "yes"]
        return {names[option]: option for option in question.options}

    def _state_rules(self, protocol: SceneProtocol, words: Paraphrase) -> str:
        listed = {"shapes": ", ".join(self.shapes), "keys": ", ".join(self.keys)}
        rules = [words.say("world", key=self.key_field, size=protocol.design.set_size, **listed)]
        return "\n".join(rules + [words.say("mid_query")] * bool(protocol.queries.mid_episode_share))

    def _shown(
        self, cued: Sequence[int], notes: Notes, screens: Sequence[Screen], lures: Sequence[views.LureFlash]
    ) -> list[str]:
        words = self._words
        parts = [words.say("cue", shapes=", ".join(self.shapes[c] for c in cued))] if cued else []
        parts += [self._notes(notes), *self._legend]
        blocks = {"scene": screens, "lure": lures}
        return parts + [words.block(name, self._lines(shown)) for name, shown in blocks.items() if shown]

    def _lines(self, screens: Sequence[Screen]) -> list[str]:
        if self._picture:
            return [HERE] * len(screens)
        flashes = [flash for screen in screens for flash in getattr(screen, "flashes", [screen])]
        return [self._line(flash.carrier, flash.key) for flash in flashes]

    def _pictures(self, screens: Sequence[Screen]) -> tuple[Picture, ...]:
        return tuple(map(self._picture, screens)) if self._picture else ()

    def _notes(self, notes: Notes) -> str:
        return self._words.block("notes", (self._line(*pair) for pair in notes))

    def _line(self, carrier: int, key: int | None) -> str:
        names = {"shape": self.shapes[carrier], "holds": self._holds}
        if key is None:
            return self._words.say("retained", **names)
        return self._words.say("pair", key=self.keys[key], **names)
