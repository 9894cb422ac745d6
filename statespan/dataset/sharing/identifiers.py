"""Finding dates, machine names, addresses and paths in text."""

import platform
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeAlias

from statespan.dataset.study.folder import Study
from statespan.dataset.study.journal import read_journal
from statespan.errors import StateSpanError

Json: TypeAlias = Any  # the result has the shape of the argument
_DAY, _YEAR = r"(?:0?[1-9]|[12]\d|3[01])", r"(?:19|20)\d\d"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|(?-i:May)|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DATE_FORMS = (
    rf"{_YEAR}\.\d\d\.\d\d",
    rf"{_YEAR}[-/_]{_DAY}[-/_]{_DAY}(?:[T ]\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:\d\d)?)?",
    rf"{_YEAR}(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])",
    rf"{_DAY}[-/.]{_DAY}[-/.]{_YEAR}",
    rf"{_DAY}/{_DAY}/\d\d|\d\d\.\d\d\.\d\d",
    rf"{_DAY}(?:st|nd|rd|th|\.)?[ -](?:of )?{_MONTH}\b(?:[ ,-]+(?:{_YEAR}|\d\d))?",
    rf"\b{_MONTH} {_DAY}(?:st|nd|rd|th)?(?:,? {_YEAR})?",
)
DATE = re.compile(rf"(?<![\d.])(?:{'|'.join(_DATE_FORMS)})(?!\.?\d)", re.IGNORECASE)
PATH = re.compile(r"""(?:\b[A-Za-z]:[\\/]|\\\\|(?<![\w/.)\]<])/(?=[\w.-]+/))[^\s'",;)]+""")
ADDRESS = re.compile(r"(?<![\w.])(?:10|172|192|169)(?:\.\d{1,3}){3}(?!\.?\d)|\b(?:DESKTOP|LAPTOP)-\w+")
# Keys whose words BIDS or StateSpan fixes. They stay, even where a computer is called "eyetrack".
FIXED_WORDS = re.compile(r"TaskName|Columns|HED|RecordedEye|ScreenOrigin|kind|sitting|\w*(Type|Units|System)")
XDF_HEADERS = 2_000_000  # bytes at a file's start, where its streams are described


class Identifiers:
    """What could tell when, or on which computer, a study was recorded."""

    def __init__(self, machines: Iterable[str]) -> None:
        names = {name for machine in machines for name in (machine, machine.partition(".")[0])}
        # A name such as "pc", or the start of an address, would be found in ordinary text.
        names = {name for name in names if len(name) > 3 and name.lower() != "localhost"}
        known = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
        machine = re.compile(rf"(?<![^\W_])(?:{known})(?![^\W_])|{ADDRESS.pattern}", re.IGNORECASE)
        self._patterns = {"[path]": PATH, "[machine]": machine, "[date]": DATE}

    @classmethod
    def of(cls, study: Study) -> "Identifiers":
        """Learn the names of this computer, and of those that the rigs and the XDF recordings mention."""
        return cls([platform.node(), *_peers(study), *_xdf_hosts(study)])

    def find(self, text: str) -> str | None:
        """Return the first one in the text."""
        return next((found[0] for each in self._patterns.values() if (found := each.search(text))), None)

    def remove(self, text: str) -> str:
        """Return the text with a word such as "[date]" in the place of each."""
        for word, pattern in self._patterns.items():
            text = pattern.sub(word, text)
        return text

    def remove_within(self, value: Json) -> Json:
        """Do that to all free text in a JSON value."""
        if isinstance(value, dict):
            return {
                key: item if FIXED_WORDS.fullmatch(key) else self.remove_within(item)
                for key, item in value.items()
            }
        if isinstance(value, list):
            return [self.remove_within(item) for item in value]
        return self.remove(value) if isinstance(value, str) else value


def _peers(study: Study) -> Iterator[str]:
    for path in study.journal_paths():
        with suppress(StateSpanError):
            for sitting in read_journal(path).sittings:
                yield from sitting.get("rig", {}).get("network", {}).get("known_peers", ())


def _xdf_hosts(study: Study) -> Iterator[str]:
    for path in study.root.glob("sourcedata/sub-*/**/*.xdf"):
        with path.open("rb") as file:
            hosts = re.findall(rb"<hostname>([^<]+)</hostname>", file.read(XDF_HEADERS))
        yield from (host.decode("utf-8", "replace") for host in hosts)
