"""The pictures in the instructions, made from a real world of the protocol's kind."""

from collections.abc import Mapping, Sequence

from PIL import Image, ImageOps

from statespan.errors import StateSpanError
from statespan.stimuli.wording import Wording
from statespan.stimuli.workspace import views
from statespan.stimuli.workspace.board import Box, make_board
from statespan.stimuli.workspace.drawing import INK, PANEL, Canvas, draw_board
from statespan.stimuli.workspace.schedule import Episode

SMALL = 0.53  # the scale of a whole screen in a picture


def illustration(
    name: str,
    example: Episode,
    size: tuple[int, int],
    wording: Wording,
    labels: Sequence[str],
    buttons: Mapping[str, str],
) -> Image.Image:
    """Return a picture of the window's size, which leaves the lower part empty."""
    (width, height), world = size, example.world
    canvas, turn, question = Canvas(width, height, wording), world.turns[0], world.turns[-1].question
    assert question
    if name in ("choice", "query", "commit", "forecast"):
        rest = [fact for fact in world.start if fact not in question.proof]
        held = (*rest[len(question.proof) - len(world.start) :], *question.proof)
        capacity = len(world.start)
        quotas = tuple(range(capacity // 4, capacity * 3 // 4 + 1))
        view = {
            "choice": views.Step(world.brief, turn.time, world.start, turn.block, capacity, example.keep),
            "query": views.Query(world.brief, world.turns[-1].time, question.about, held, question.options),
            "commit": views.Commit(world.brief, turn.time, world.start, capacity, quotas),
            "forecast": views.Commit(world.brief, turn.time, world.start, capacity, quotas, "hectic"),
        }[name]
        screen = draw_board(make_board(view, wording), width, height, wording, labels, buttons)
        small = ImageOps.expand(ImageOps.scale(screen, SMALL, Image.Resampling.LANCZOS), 2, INK)
        canvas.image.paste(small, ((width - small.width) // 2, round(0.02 * height)))
        return canvas.image
    if name == "chain" and world.brief.converges:
        raise StateSpanError(
            "The study's code/instructions/workspace.toml explains chains, and this protocol's proofs branch. Move "
            'that file away to use the built-in text, or give its page on chains only = "chains" and add your own.'
        )
    older = question.proof[-1]
    successor = next(option for option in question.options if option != older.subject)
    newer = older._replace(subject=successor, time=older.time + 1)
    proofs = {"chain": question.proof[::-1], "branches": question.proof}
    facts = {"card": [older], "newest": [older, newer], **proofs}[name]
    for row, fact in enumerate(facts):
        top = (0.35 + 0.08 * (row - len(facts) / 2)) * height
        canvas.card(Box(width / 2 - 0.33 * height, top, 0.66 * height, 0.071 * height), fact)
    if name in proofs:
        strip = Box(0.1 * width, 0.05 * height, 0.8 * width, 0.07 * height)
        canvas.panel(strip._replace(top=0.04 * height, height=0.09 * height), PANEL)
        canvas.rule(strip, world.brief)
    return canvas.image
