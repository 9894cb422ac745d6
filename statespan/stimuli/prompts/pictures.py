"""A screen as part of a prompt."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from PIL.Image import Image

HERE = "<picture>"  # stands in a prompt's text where its next picture goes


@dataclass(frozen=True)
class Picture:
    """It is drawn only when it is needed, so that a cost is estimated quickly."""

    draw: Callable[[], Image]
    size: tuple[int, int]
    shows: tuple[str, ...] = ()  # the propositions that it is drawn from, for the audit. They are never sent

    @cached_property
    def image(self) -> Image:
        """The screen."""
        return self.draw()

    @cached_property
    def digest(self) -> str:
        """What names it in the call log."""
        return pixel_digest(self.image)


def pixel_digest(image: Image) -> str:
    """Return a hash of the size and the pixels, which does not depend on how a file is compressed."""
    return hashlib.sha256(f"{image.size}".encode() + image.convert("RGB").tobytes()).hexdigest()[:32]
