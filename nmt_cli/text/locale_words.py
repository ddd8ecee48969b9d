"""How a language writes numbers, currencies and units, by the data of Unicode's CLDR.

It is read only when a translation lacks the digits or the sign itself. A GPU machine may lack the
packages that hold it, and must still validate its training, so every language is then unknown.
"""

from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import regex

from nmt_cli.text.lines import WORD_CHARACTER

if TYPE_CHECKING:
    from babel import Locale
    from unicode_rbnf import RbnfEngine

_UNITS = {
    "%": "concentr-percent",
    "°": "angle-degree",
    "°C": "temperature-celsius",
    "°F": "temperature-fahrenheit",
    "l": "volume-liter",
    "ml": "volume-milliliter",
    "km/h": "speed-kilometer-per-hour",
}
_SYMBOL_UNITS = ("length-", "mass-", "volume-", "power-", "energy-", "frequency-", "digital-")
_MAX_SPELLED_DIGITS = 9
_STEM = 4  # A name may be inflected, so only this many of its letters must be there.
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_STARTS_WORD = rf"(?<!{WORD_CHARACTER})"


def spelled_numbers(text: str, digits: str, language: str, before_noun: bool) -> int:
    """Counts how often a text has the number in words, as in "zwei", "zweite" or "zweimal".

    Unless `before_noun` is set, the forms that stand only before a noun do not count.
    """
    if len(digits) > _MAX_SPELLED_DIGITS or digits != str(int(digits)):
        return 0
    text, own = text.lower(), _spellings(int(digits), language, before_noun)
    if not any(word in text for word in own):
        return 0
    # The longest name at each place counts, or "dreizehn" would pass for a three.
    names = sorted(own | _common_spellings(language), key=len, reverse=True)
    found = regex.findall(rf"{_STARTS_WORD}\L<names>", text, names=names)
    return sum(name in own for name in found)


def names_sign(text: str, sign: str, language: str) -> bool:
    """Tells whether a text has a currency or a unit in words, or by the language's own symbol."""
    words, text = _WORD.findall(text.lower()), text.lower()
    for name in _names_of_sign(sign, language):
        if len(name) >= _STEM or not regex.match(WORD_CHARACTER, name):
            if name[: max(_STEM, len(name) - 2)] in text:
                return True
        elif name in words:
            return True
    return False


def scale_of(word: str, language: str) -> int:
    """Returns 1000 for a word such as "thousand", and 1 for one that is no scale."""
    for stem, scale in _scales(language):
        if word.lower().startswith(stem):
            return scale
    return 1


@cache
def _scales(language: str) -> list[tuple[str, int]]:
    locale, scales = _locale(language), {}
    if locale is None:
        return []
    from babel.numbers import format_compact_decimal

    for scale in (10**power for power in (3, 4, 6, 8, 9, 12)):
        text = format_compact_decimal(2 * scale, format_type="long", locale=locale)
        if match := regex.fullmatch(r"2\s?(\p{L}+)", text):
            # The ending goes, but enough must stay to tell a million from a milliard.
            scales[match[1][:6].lower()] = scale
    return sorted(scales.items(), key=lambda each: -len(each[0]))


@cache
def number_symbols(language: str) -> tuple[str, str] | None:
    """Returns the separator of thousands and the decimal sign, if the language is known."""
    locale = _locale(language)
    if locale is None:
        return None
    from babel.numbers import get_decimal_symbol, get_group_symbol

    return get_group_symbol(locale), get_decimal_symbol(locale)


@lru_cache(1 << 10)
def _names_of_sign(sign: str, language: str) -> frozenset[str]:
    english, locale = _locale("en"), _locale(language)
    if english is None or locale is None:
        return frozenset()
    names = []
    for code, symbol in english.currency_symbols.items():
        if symbol == sign:  # Of "Britisches Pfund", either word will do.
            words = _WORD.findall(locale.currencies.get(code, ""))
            names += [code, *(word for word in words if len(word) >= _STEM or len(words) == 1)]
    for unit in _units_with_symbol(sign, english):
        for name in locale.unit_display_names.get(unit, {}).values():
            names += name.split()[:1]
    return frozenset(name.lower() for name in names)


def _units_with_symbol(sign: str, english: "Locale") -> list[str]:
    from babel.units import format_unit

    if sign in _UNITS:
        return [_UNITS[sign]]
    return [
        unit
        for unit in map(str, english.unit_display_names)
        if unit.startswith(_SYMBOL_UNITS)
        and format_unit(1, unit, "short", locale=english) == f"1 {sign}"
    ]


@cache
def _locale(language: str) -> "Locale | None":
    try:
        from babel import Locale, UnknownLocaleError
    except ImportError:
        return None
    try:
        return Locale.parse(language)
    except (ValueError, UnknownLocaleError):
        return None


@cache
def _common_spellings(language: str) -> frozenset[str]:
    numbers = [*range(100), *range(100, 1000, 100), *range(1000, 10_000, 1000)]
    return frozenset().union(*(_spellings(number, language) for number in numbers))


@lru_cache(1 << 12)
def _spellings(number: int, language: str, before_noun: bool = True) -> frozenset[str]:
    """Returns the number's cardinal and ordinal forms, in lower case."""
    speller = _speller(language)
    if speller is None:
        return frozenset()
    from unicode_rbnf.engine import FormatPurpose, RbnfError

    spellings = []
    for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL):
        with suppress(RbnfError, ValueError):  # Not every language has rules for both.
            for rules, form in speller.format_number(number, purpose).text_by_ruleset.items():
                if before_noun or "cardinal" not in rules:
                    spellings.append(form)
    return frozenset(word.lower() for word in spellings if _WORD.match(word))


@cache
def _speller(language: str) -> "RbnfEngine | None":
    try:
        from unicode_rbnf import RbnfEngine
    except ImportError:
        return None
    if language not in RbnfEngine.get_supported_languages():
        return None
    return RbnfEngine.for_language(language)
