"""Language pairs as users write them: en-de, en-zh_CN, pt-BR-en."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from nmt_cli.errors import NmtError

_SUBTAGS = r"(?:-(?:[A-Z]\w+|\d{3}))*"
_PAIR = re.compile(rf"(\w+{_SUBTAGS})-(\w+{_SUBTAGS})", re.ASCII)
_ROLES = {"source", "src", "original", "input"}, {"target", "tgt", "trg", "translation", "output"}
_FILLERS = {"text", "sentence", "sentences", "segment", "term", "word", "language", "lang"}


class Languages(NamedTuple):
    source: str
    target: str

    @staticmethod
    def parse(text: str) -> "Languages":
        match = _PAIR.fullmatch(text)
        if not match or match[1].lower() == match[2].lower():
            raise NmtError(f"'{text}' is not a pair of two languages, such as en-de or en-zh_CN.")
        return Languages(match[1], match[2])

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"


def base_language(tag: str) -> str:
    """The tag without its case, script or region: zh-CN is zh."""
    return re.split(r"[-_]", tag)[0].lower()


def find_sides(labels: Sequence[str], languages: Languages) -> tuple[int, int] | None:
    """Which two labels stand for the source and the target, if two do."""
    fits = [[fit(label, languages, side) for label in labels] for side in (0, 1)]
    sources, targets = ([index for index, value in enumerate(side) if value] for side in fits)
    choices = [(source, target) for source in sources for target in targets if source != target]
    return max(choices, key=lambda pair: fits[0][pair[0]] + fits[1][pair[1]], default=None)


@lru_cache(4096)
def fit(label: str, languages: Languages, side: int) -> int:
    """How well a tag or a column's title names the source (0) or the target (1), from 0 to 4."""
    if len(label) > 40:
        return 0
    words, wanted = _words(label), languages[side]
    if words == _words(wanted):
        return 4
    # A region may follow the language, as in en-GB or "English (UK)".
    core = _words(
        re.sub(r"\(.*\)|(?<=[a-zA-Z]{2})(?:[-_](?:[a-zA-Z]{2}|\d{3}|[A-Z][a-z]{3}))+$", "", label)
    )
    for reading in (words, core):
        rest = [word for word in reading if word not in _FILLERS and word not in _ROLES[side]]
        if len(rest) == 1 and standard_code(rest[0]) == standard_code(wanted):
            return 3
        if " ".join(rest) in _names(wanted, languages):
            return 2
    return int(bool(_ROLES[side].intersection(words)) and set(words) <= _ROLES[side] | _FILLERS)


def standard_code(tag: str) -> str:
    """The same for all codes of a language: de for de-AT, deu and ger."""
    from babel.core import get_global

    return base_language(get_global("language_aliases").get(base_language(tag), tag))


def english_name(tag: str) -> str:
    from babel import Locale

    name = Locale("en").languages.get(standard_code(tag), tag)
    return name if tag.isalpha() or name == tag else f"{name} ({tag})"


@cache
def _names(tag: str, languages: Languages) -> set[str]:
    """What the language is called in English and in the two languages."""
    from babel import Locale, localedata

    speakers = filter(localedata.exists, ["en", *map(standard_code, languages)])
    names = (Locale(speaker).languages.get(standard_code(tag)) for speaker in speakers)
    return {" ".join(_words(name)) for name in names if name}


def _words(label: str) -> list[str]:
    return re.findall(r"[^\s_:()\[\]-]+", unicodedata.normalize("NFC", label).casefold())
