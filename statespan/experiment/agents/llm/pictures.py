"""A request's pictures: sent whole, and stored once beside the log, which names them by a hash."""

import base64
import io
import os
from pathlib import Path

from statespan.dataset.study.calls import picture_path
from statespan.stimuli.prompts.pictures import Picture
from statespan.stimuli.prompts.prompt import Prompt


def messages_to_send(prompt: Prompt) -> list[dict[str, object]]:
    """Return the prompt's messages, with each picture as a data URL."""

    def inline(picture: Picture) -> dict[str, object]:
        url = f"data:image/png;base64,{base64.b64encode(_png(picture)).decode()}"
        return {"type": "image_url", "image_url": {"url": url}}

    return prompt.messages_with(inline)


def store_pictures(log: Path, prompt: Prompt) -> None:
    """Write those that the visit's folder lacks, and wait for the disk. Only one thread may at a time."""
    for picture in prompt.pictures:
        if not (path := picture_path(log, picture.digest)).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(".new")
            with draft.open("wb") as file:
                file.write(_png(picture))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)


def _png(picture: Picture) -> bytes:
    file = io.BytesIO()
    picture.image.save(file, "PNG")
    return file.getvalue()
