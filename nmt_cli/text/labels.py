"""Which labels stand for the source and the target: language tags, and the titles of columns."""

import re
import unicodedata
from collections.abc import Sequence
from enum import IntEnum
from functools import cache, lru_cache
from itertools import product

from nmt_cli.text.languages import Languages, standard_code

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


def best_sides(labels: Sequence[str], languages: Languages) -> list[tuple[int, int]]:
    """The positions of the two labels that best name the source and the target; several if tied."""
    choices = product(_fitting(labels, languages, SOURCE), _fitting(labels, languages, TARGET))
    merits = {
        (source, target): source_fit + target_fit
        for (source_fit, source), (target_fit, target) in choices
        if source != target
    }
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
    tag = _name_in(label.partition("(")[0], side)
    code = standard_code(wanted)
    parts = zip(_region_and_script(code, tag), _region_and_script(code, wanted), strict=True)
    return any(theirs and ours and theirs != ours for theirs, ours in parts)


def _region_and_script(code: str, tag: str) -> tuple[str, str]:
    subtags = _words(tag)[1:]
    region = next((each for each in subtags if re.fullmatch(r"[a-z]{2}|\d{3}", each)), "")
    script = next((each for each in subtags if len(each) == 4), "")
    if code == "zh" and region and not script:  # Chinese is tagged either way.
        script = "hant" if region in ("tw", "hk", "mo") else "hans"
    return region, script


@cache
def _names(tag: str, languages: Languages) -> set[str]:
    """The standard code, and what the language is called in English and in the two languages."""
    from babel import Locale, localedata

    speakers = filter(localedata.exists, ["en", *map(standard_code, languages)])
    names = (Locale(speaker).languages.get(standard_code(tag)) for speaker in speakers)
    return {standard_code(tag), *(" ".join(_words(name)) for name in names if name)}


def _words(label: str) -> list[str]:
    return re.findall(r"[^\s_:/()\[\]-]+", unicodedata.normalize("NFC", label).casefold())
