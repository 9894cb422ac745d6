"""The audit's check of the pictures in a request."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from statespan.analysis.leaks import Problem
from statespan.dataset.study.calls import Call
from statespan.stimuli.prompts.pictures import pixel_digest

# Another computer may round a few pixels otherwise. The smallest difference between two screens has thousands.
LEVELS, PIXELS = 16, 50


def read_picture(path: Path) -> Image.Image | None:
    """Return a stored picture, or None if it is missing or is not the one that its name promises."""
    try:
        with Image.open(path, formats=["PNG"]) as file:
            image = file.convert("RGB")
    except (OSError, SyntaxError, Image.DecompressionBombError):
        return None
    return image if pixel_digest(image) == path.stem else None


def look_alike(one: Image.Image, other: Image.Image) -> bool:
    """Tell whether two pictures are of one screen."""
    if one.size != other.size:
        return False
    difference = np.abs(np.asarray(one, np.int16) - np.asarray(other, np.int16)).max(axis=-1)
    return bool((difference > LEVELS).sum() <= PIXELS)


def unreadable_parts(calls: list[Call], allows_pictures: bool) -> Iterator[Problem]:
    """Yield a problem for each part of a message that is neither text nor a picture that the study holds."""
    intact: dict[Path, bool] = {}
    for call in calls:
        pictures = call.pictures()
        if sum(part.get("type") != "text" for part in call.parts()) > len(pictures) * allows_pictures:
            yield Problem(call.place, "unverified", "a message has a part that the protocol does not ask for")
        for path in pictures:
            if path not in intact:
                intact[path] = read_picture(path) is not None
            if not intact[path]:
                yield Problem(call.place, "unverified", f"the picture {path.name} is missing or was changed")
