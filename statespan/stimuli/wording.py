"""The words that a person reads. A study keeps its own copies, to edit or translate."""

import shutil
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from string import Template
from typing import Annotated, Literal

from pydantic import Field, PrivateAttr

from statespan.errors import StateSpanError, suggest
from statespan.lettering.fonts import Family, families_with, find_family
from statespan.lettering.lines import is_mostly_right_to_left
from statespan.lettering.typeface import Typeface
from statespan.protocols.base import Settings
from statespan.protocols.rig import Keys
from statespan.protocols.task import DescribedTask, file_stem, find_task
from statespan.protocols.toml import read_toml, validate

INSTRUCTIONS = Path(__file__).parent / "instructions"
COMMON = "visit.toml"
CONTROLS = ("next", "back", "pause", "abort", "confirm")
CURSOR = ("move_left", "move_right", "select")
LONGEST_TEXT = 5000
UNMARKED_IN_OLD_COPIES = {"gratings", "chains", "sometimes-ask"}  # 0.1.0 explains these without `only`
MOST_NAMED = 8  # characters or fonts in one message


class Page(Settings):
    """A page of the instructions."""

    text: str = Field(max_length=1500)
    picture: str | None = None
    only: str | None = None  # a topic, such as "lure", without which the page is left out
    buttons: Literal["options", "cursor"] | None = None  # the page is only for rigs that answer with these


class DebriefQuestion(Settings):
    """A question that is put after the last episode."""

    name: str = Field(max_length=40)
    text: str = Field(max_length=500)
    choices: tuple[str, ...] = Field(min_length=2, max_length=6)


class Wording(Settings):
    """The content of an instructions file."""

    font: str | tuple[str, ...] = ()  # installed families, or files beside the instructions
    align: Literal["centre", "start"] = "centre"
    texts: dict[str, Annotated[str, Field(max_length=LONGEST_TEXT)]] = {}
    pages: tuple[Page, ...] = Field((), max_length=100)
    debrief: tuple[DebriefQuestion, ...] = Field((), max_length=100)
    _buttons: dict[str, str] = PrivateAttr({})
    _typeface: Typeface = PrivateAttr(Typeface())
    _warnings: list[str] = PrivateAttr([])
    _unexplained: set[str | None] = PrivateAttr(set())  # topics that only the built-in pages have

    @property
    def typeface(self) -> Typeface:
        """How these texts are set."""
        return self._typeface

    def warnings(self, topics: Iterable[str] = ()) -> list[str]:
        """Return what a participant would read that was probably not meant, or not be told of these topics."""
        return self._warnings + [
            f'The study\'s instructions have no page with only = "{topic}", so this part of the protocol may go '
            "unexplained. Copy that page from a new study's code/instructions."
            for topic in sorted(self._unexplained.intersection(topics), key=str)
        ]

    def say(self, name: str, **values: object) -> str:
        """Return the text of this name, with its $values and the names of buttons filled in."""
        return Template(self.texts[name]).safe_substitute(self._buttons, **values)

    def fill(self, text: str) -> str:
        """Return the text of a page or a debrief question, with the names of buttons filled in."""
        return Template(text).safe_substitute(self._buttons)


def read_wording(task: str, folder: Path | None = None, keys: Keys | None = None) -> Wording:
    """Return a task's wording from `folder`, with the built-in text for whatever is not there.

    It has the pages for a rig with these `keys`, and its fonts can draw every text and every key's name.
    """
    keys, originals = keys or Keys(), _files(task)
    paths = [folder / name if folder and (folder / name).is_file() else originals[name] for name in originals]
    built_in = [validate(Wording, read_toml(path), path) for path in originals.values()]
    common, own = (_edited(*pair) for pair in zip(built_in, paths, strict=True))
    files = dict(zip(paths, (common, own), strict=True))
    buttons = "cursor" if keys.cursor else "options"
    wording = Wording(
        texts=common.texts | own.texts,
        pages=tuple(page for page in common.pages + own.pages if page.buttons in (None, buttons)),
        debrief=own.debrief + common.debrief,
    )
    roles = {role: getattr(keys, role) for role in CONTROLS} | dict(
        zip(CURSOR, keys.cursor or (), strict=False)
    )
    wording._buttons = {role: keys.name(key) for role, key in roles.items()}
    wording._typeface = _typeface(files)
    wording._warnings = list(_doubts(wording, built_in[0].texts | built_in[1].texts))
    explained = UNMARKED_IN_OLD_COPIES | {page.only for page in wording.pages}
    wording._unexplained = {page.only for file in built_in for page in file.pages} - explained
    named = [called(key) for key in (*keys.options, *roles.values()) for called in (keys.name, keys.label)]
    sources = {str(path): "".join(_all_texts(file)) for path, file in files.items()}
    _refuse_boxes(wording.typeface, sources | {"The rig's [keys]": "".join(named)})
    return wording


def copy_wording(tasks: Iterable[str], folder: Path) -> None:
    """Give a study its own copies of these tasks' instructions."""
    folder.mkdir()
    for task in tasks:
        for name, original in _files(task).items():
            shutil.copyfile(original, folder / name)


def _files(task: str) -> dict[str, Path]:
    """Return what every task shares and then the task's own, by the name of a study's copy."""
    own = find_task(task, DescribedTask).instructions
    return {COMMON: INSTRUCTIONS / COMMON, f"{file_stem(task)}.toml": own}


def _edited(built_in: Wording, path: Path) -> Wording:
    edited = validate(Wording, read_toml(path), path)
    for setting in sorted({"font", "align"} & (set(edited.texts) - set(built_in.texts))):
        raise StateSpanError(f"{path}: move `{setting}` to the top of the file, above [texts].")
    known = {
        "text": (edited.texts, built_in.texts),
        "picture": ({page.picture for page in edited.pages}, {page.picture for page in built_in.pages}),
        "topic": ({page.only for page in edited.pages}, {page.only for page in built_in.pages}),
    }
    for kind, (used, allowed) in known.items():
        for unknown in sorted(filter(None, set(used) - set(allowed))):
            raise StateSpanError(
                f"{path}: there is no {kind} '{unknown}'. {suggest(unknown, filter(None, allowed))}"
            )
    changes = {field: getattr(edited, field) for field in edited.model_fields_set}
    return built_in.model_copy(update=changes | {"texts": built_in.texts | edited.texts})


def _all_texts(wording: Wording) -> Iterator[str]:
    yield from wording.texts.values()
    yield from (page.text for page in wording.pages)
    for question in wording.debrief:
        yield from (question.text, *question.choices)


def _typeface(files: dict[Path, Wording]) -> Typeface:
    """The task's own file comes last, and overrules the common one."""
    families: tuple[Family, ...] = ()
    centred = True
    for path, file in files.items():
        try:
            names = [file.font] if isinstance(file.font, str) else file.font
            families = tuple(find_family(name.strip(), path.parent) for name in names if name) or families
        except StateSpanError as error:
            raise StateSpanError(f"{path}: {error}") from error
        centred = file.align == "centre" if "align" in file.model_fields_set else centred
    texts = (Template.pattern.sub("", text) for file in files.values() for text in _all_texts(file))
    return Typeface(families, any(map(is_mostly_right_to_left, texts)), centred)


def _refuse_boxes(typeface: Typeface, sources: dict[str, str]) -> None:
    for source, text in sources.items():
        if not (missing := typeface.lacking(text)):
            continue
        named = [
            f"{each if each.isprintable() else ''} (U+{ord(each):04X} {unicodedata.name(each, 'with no name')})"
            for each in missing[:MOST_NAMED]
        ]
        more = f" and {len(missing) - MOST_NAMED} more" if len(missing) > MOST_NAMED else ""
        able = families_with("".join(missing))[:MOST_NAMED]
        raise StateSpanError(
            f"{source} has characters that cannot be drawn with {' or '.join(typeface.names)}: "
            f'{", ".join(named)}{more}. Remove them, or name a font that has them, with font = "NAME" at the top of '
            f"the study's code/instructions/{COMMON}. "
            + (f"These installed fonts do: {', '.join(able)}." if able else "No installed font has them all.")
        )


def _doubts(wording: Wording, built_in_texts: dict[str, str]) -> Iterator[str]:
    shown = [(f"The text '{name}'", text, built_in_texts[name]) for name, text in wording.texts.items()]
    shown += [(f"The page that starts '{page.text.strip()[:30]}'", page.text, "") for page in wording.pages]
    shown += [(f"The question '{question.name}'", question.text, "") for question in wording.debrief]
    for where, text, original in shown:
        known = {*wording._buttons, *Template(original).get_identifiers()}
        for unknown in sorted(set(Template(text).get_identifiers()) - known):
            cure = "The rig has no keys.cursor." if unknown in CURSOR else suggest(unknown, known)
            yield f"{where} would show ${unknown} as it stands. {cure}"
    if "select" in wording._buttons and not any(
        "select" in Template(page.text).get_identifiers() for page in wording.pages
    ):
        yield (
            "The rig answers with a cursor, and no page of the instructions names its buttons. Explain them "
            "yourself, or add a page with $move_left, $move_right and $select."
        )
