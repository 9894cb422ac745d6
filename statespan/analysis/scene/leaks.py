"""The scene task's audit: a prompt may pair a carrier with a key only as on screen, or as the model wrote."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import TypedDict, cast

from statespan.analysis.leaks import Problem, leak, not_found, request_lines
from statespan.analysis.pictures_sent import look_alike, read_picture
from statespan.dataset.study.calls import Call, Place
from statespan.dataset.study.journal import Event
from statespan.protocols.scene.schema import SceneProtocol
from statespan.stimuli.scene import views
from statespan.stimuli.scene.drawing import SceneDrawing
from statespan.stimuli.scene.prompts import Screen, scene_vocabulary
from statespan.stimuli.wording import read_wording

TOKEN = re.compile(r"[a-z]+|\d+(?:\.\d+)?")
Pair = tuple[str, str]


class _Row(TypedDict, total=False):
    trial_type: str
    position: int
    carrier: int
    key: int
    key_visible: int
    mid_episode: int
    grating_phase: float


def _flash(row: _Row) -> views.Flash:
    return views.Flash(
        row["carrier"], row["key"] if row["key_visible"] else None, row.get("grating_phase", 0.0)
    )


class SceneAudit:
    """Checks the prompts of one visit to the scene task."""

    def __init__(self, protocol: SceneProtocol, seed: int) -> None:
        self._shapes, self._keys, self._key_field = scene_vocabulary(protocol, seed)
        self._slots = protocol.llm.state_slots
        self._drawing = SceneDrawing(protocol, read_wording(protocol.task)) if protocol.llm.images else None
        self._is_picture_of = lru_cache(None)(self._compare)

    def episode(
        self, events: Sequence[Event], calls: Mapping[Place, Call]
    ) -> Iterator[tuple[Place, list[Problem]]]:
        """Yield each place at which the journal has a call, and what is wrong with the logged one."""
        notes: set[Pair] = set()
        for place, screens in self._screens(events):
            call = calls.get(place)
            if call and self._drawing:
                yield place, [*self._check(call, notes, []), *self._check_pictures(call, screens)]
            else:
                yield place, list(self._check(call, notes, self._pairs(screens))) if call else []
            if call and place.kind == "update" and not call.failure:
                written = (call.reply_object() or {}).get("notes", [])
                notes = {(pair["shape"], pair[self._key_field]) for pair in written}

    def _screens(self, events: Sequence[Event]) -> Iterator[tuple[Place, list[Screen]]]:
        attempt, scene, position = events[0].attempt, -1, 0
        on_screen: list[Screen] = []
        for event in events:
            *_, row = rows = [cast(_Row, each) for each in event.marker.rows()]
            kind = row["trial_type"].removeprefix(f"{attempt.phase}_")
            position = row.get("position", position)
            if kind == "flash":
                on_screen.append(views.WholeScene(tuple(map(_flash, rows))) if len(rows) > 1 else _flash(row))
            elif kind == "lure":
                on_screen.append(views.LureFlash(row["carrier"], row.get("key")))
            if kind == ("flash" if attempt.phase == "localiser" else "delay"):
                scene += 1
                yield Place(attempt.phase, attempt.episode, scene, "update"), on_screen
                on_screen = []
            elif kind == "response" and row.get("mid_episode"):
                yield (
                    Place(attempt.phase, attempt.episode, scene + 1, "answer", position + 1),
                    list(on_screen),
                )
            elif kind == "response":
                yield Place(attempt.phase, attempt.episode, scene, "answer"), []

    def _pairs(self, screens: list[Screen]) -> list[Pair]:
        flashes = [flash for screen in screens for flash in getattr(screen, "flashes", [screen])]
        return [(self._shapes[f.carrier], self._keys[f.key]) for f in flashes if f.key is not None]

    def _check_pictures(self, call: Call, screens: list[Screen]) -> Iterator[Problem]:
        """Each picture must be what the journal's screen looks like. One that cannot be read is reported elsewhere."""
        pictures = call.pictures()
        for number, path in enumerate(pictures):
            if number >= len(screens) or self._is_picture_of(path, screens[number]) is False:
                yield Problem(call.place, "leak", f"picture {number + 1}, {path.name}, was not on the screen")
        if len(pictures) < len(screens):
            yield not_found(call, f"picture {len(pictures) + 1}")

    def _compare(self, path: Path, screen: Screen) -> bool | None:
        assert self._drawing
        sent = read_picture(path)
        return None if sent is None else look_alike(sent, self._drawing.picture(screen))

    def _check(self, call: Call, notes: set[Pair], on_screen: list[Pair]) -> Iterator[Problem]:
        if len(notes) > self._slots:
            yield Problem(call.place, "leak", f"{len(notes)} pairs are carried in {self._slots} slots")
        left = Counter([*notes, *on_screen])
        for line in request_lines(call):
            tokens = set(TOKEN.findall(line.lower()))
            for pair in product(
                sorted(tokens.intersection(self._shapes)), sorted(tokens.intersection(self._keys))
            ):
                left[pair] -= 1
                if left[pair] < 0:
                    yield leak(
                        call, "{} with key {}, neither on screen nor in the notes, is".format(*pair), line
                    )
        for pair in +left:
            yield not_found(call, "{} with key {}".format(*pair))
