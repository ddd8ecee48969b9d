"""Language pairs as users write them: en-de, en-zh_CN, pt-BR-en."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from functools import cache, lru_cache
from itertools import product
from typing import NamedTuple

from nmt_cli.errors import NmtError

_SUBTAGS = r"(?:-(?:[A-Z]\w+|\d{3}))*"
_PAIR = re.compile(rf"(\w+{_SUBTAGS})-(\w+{_SUBTAGS})", re.ASCII)
_ROLES = {"source", "src", "original", "input"}, {"target", "tgt", "trg", "translation", "output"}
_FILLERS = {"text", "string", "sentence", "sentences", "segment", "term", "word", "words"}
_FILLERS |= {"language", "lang"}
# What may follow a language, as in "English (UK)", en-GB or zh_Hant_TW.
_QUALIFIER = re.compile(r"\(.*\)|(?<=[a-zA-Z]{2})(?:[-_](?:[a-zA-Z]{2}|\d{3}|[A-Z][a-z]{3}))+$")
_LONGEST_LABEL = 40
SOURCE, TARGET = 0, 1


class Fit(IntEnum):
    """How well a label names a side. The examples are for the target of en-de."""

    NONE = 0
    ROLE = 1  # translation
    VARIETY = 2  # de-AT, German (comment)
    LANGUAGE = 3  # deu, Deutsch, German text
    EXACT = 4  # de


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


def best_sides(labels: Sequence[str], languages: Languages) -> list[tuple[int, int]]:
    """The positions of the two labels that best name the source and the target; several if tied."""
    choices = product(_fitting(labels, languages, SOURCE), _fitting(labels, languages, TARGET))
    merits = {(s, t): s_fit + t_fit for (s_fit, s), (t_fit, t) in choices if s != t}
    best = max(merits.values(), default=0)
    return [sides for sides, merit in merits.items() if merit == best]


def _fitting(labels: Sequence[str], languages: Languages, side: int) -> list[tuple[Fit, int]]:
    """Three are enough to show a tie, even when the other side takes one of them."""
    fits = [(fit(label, languages, side), index) for index, label in enumerate(labels)]
    return sorted((each for each in fits if each[0]), key=lambda each: -each[0])[:3]


@lru_cache(4096)
def fit(label: str, languages: Languages, side: int) -> Fit:
    """How well a tag or a column's title names the `SOURCE` or the `TARGET`."""
    if len(label) > _LONGEST_LABEL:
        return Fit.NONE
    label, wanted = label.strip(), languages[side]
    if _words(label) == _words(wanted):
        return Fit.EXACT
    if _name_in(label, side) in _names(wanted, languages):
        return Fit.LANGUAGE
    if _name_in(_QUALIFIER.sub("", label), side) in _names(wanted, languages):
        return Fit.NONE if _is_other_variety(label, wanted, side) else Fit.VARIETY
    if _ROLES[side].intersection(_words(label)) and not _name_in(label, side):
        return Fit.ROLE
    return Fit.NONE


def _name_in(label: str, side: int) -> str:
    """What is left without words such as "source" and "text", with a code in its standard form."""
    words = [word for word in _words(label) if word not in _FILLERS | _ROLES[side]]
    return standard_code(words[0]) if len(words) == 1 else " ".join(words)


def _is_other_variety(label: str, wanted: str, side: int) -> bool:
    """Whether both name a region, or both a script, and these differ: pt-PT is not pt-BR."""
    # A remark in brackets is free text, as in "English (UK)", so only a tag can rule a label out.
    ours, theirs = _words(wanted)[1:], _words(_name_in(label.partition("(")[0], side))[1:]
    for kind in (r"[a-z]{2}|\d{3}", r"han[st]|latn|cyrl|arab|deva"):
        named = [{tag for tag in tags if re.fullmatch(kind, tag)} for tags in (ours, theirs)]
        if all(named) and named[0].isdisjoint(named[1]):
            return True
    return False


def standard_code(tag: str) -> str:
    """The same for all codes of a language: de for de-AT, deu and ger."""
    from babel.core import get_global

    return base_language(get_global("language_aliases").get(base_language(tag), tag))


def english_name(tag: str) -> str:
    from babel import Locale

    name = Locale("en").languages.get(standard_code(tag), tag)
    return name if tag.isalpha() or name == tag else f"{name} ({tag})"


def own_name(tag: str) -> str:
    """What the language calls itself, or an empty string if that is not known."""
    from babel import Locale, localedata

    code = standard_code(tag)
    return Locale(code).languages.get(code, "") if localedata.exists(code) else ""


@cache
def _names(tag: str, languages: Languages) -> set[str]:
    """The standard code, and what the language is called in English and in the two languages."""
    from babel import Locale, localedata

    speakers = filter(localedata.exists, ["en", *map(standard_code, languages)])
    names = (Locale(speaker).languages.get(standard_code(tag)) for speaker in speakers)
    return {standard_code(tag), *(" ".join(_words(name)) for name in names if name)}


def _words(label: str) -> list[str]:
    return re.findall(r"[^\s_:/()\[\]-]+", unicodedata.normalize("NFC", label).casefold())
