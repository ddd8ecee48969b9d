"""Numbers in text, and whether a translation has them in any of their rightful forms."""

import re
import unicodedata
from collections import Counter
from decimal import Decimal

from nmt_cli.text.locale_words import number_symbols, scale_of, spelled_numbers

# A number may have parts, as 2,300.50 and 18:45 and 3-1 have.
NUMBER = r"(?:\d{1,3}(?: \d{3})+(?!\d)|\d+)(?:[.,:/'’–-]\d+)*"

_DIGITS = re.compile(r"\d+")
_THOUSANDS_MARK = re.compile(r"(?<=\d)[.,'’٬](?=\d{3}(?!\d))")
_SPACED_THOUSANDS = re.compile(r"(?<!\d)\d{1,3}(?:\s\d{3})+(?!\d)")
_TWELVE_HOUR_CLOCK = re.compile(r"(?i)(?<!\d)(\d\d?)(?:[:.]\d\d)? ?[ap]\.? ?m\b")
_DECADE = re.compile(r"(?<!\d)(?:19|20)(\d0)(?='?[^\W\d])")
_AMOUNT = re.compile(rf"({NUMBER})(?=[ -]?([^\W\d]*))")
_COUNTS_ONE = re.compile(r"(?<![\d.,])1[ -]?[^\W\dA-Z]")


class NumberPool:
    """The numbers of one text. Each can stand for one number of another text."""

    def __init__(self, text: str, language: str, other_text: str, other_language: str) -> None:
        self._text, self._language = text, language
        self._other_text, self._other_language = other_text, other_language
        self._groups = Counter(digit_groups(text))
        self._used_words: Counter[str] = Counter()

    def take(self, number: str) -> bool:
        """Tells whether this text has a number of the other text, and uses it up if so."""
        for spaces_join in (True, False):  # "5 100" may be one number or two.
            wanted = Counter(digit_groups(number, spaces_join))
            if not wanted - self._groups:
                self._groups -= wanted
                return True
        first, *rest = digit_groups(number)
        rest = [group for group in rest if group != "0"]  # 5:00 is 5 o'clock, and $5.00 is $5.
        if all(self._take_equivalent(group) for group in [first, *rest]):
            return True
        if not rest and self._take_word(first):
            return True
        return self._has_amount(number)

    def _take_equivalent(self, group: str) -> bool:
        for form in (group, *_equivalents(group, self._other_text + "\n" + self._text)):
            if self._groups[form]:
                self._groups[form] -= 1
                return True
        return False

    def _take_word(self, group: str) -> bool:
        # In many languages the article is a form of "one". It passes for "1 dog", not for "May 1".
        before_noun = group != "1" or _COUNTS_ONE.search(self._other_text) is not None
        self._used_words[group] += 1
        count = spelled_numbers(self._text, group, self._language, before_noun)
        return count >= self._used_words[group]

    def _has_amount(self, number: str) -> bool:
        """Compares values where a word gives the scale: 1.5 million is 1,500,000 and 150万."""
        wanted = [
            amount
            for written, amount in _amounts(self._other_text, self._other_language)
            if written == number
        ]
        return any(
            value == other_value and scale != other_scale
            for _, (value, scale) in _amounts(self._text, self._language)
            for other_value, other_scale in wanted
        )


def digit_groups(text: str, spaces_join: bool = True) -> list[str]:
    """Returns the runs of digits, which separators of thousands do not interrupt."""
    if spaces_join:
        text = _SPACED_THOUSANDS.sub(lambda number: "".join(number[0].split()), text)
    groups = []
    for digits in _DIGITS.findall(_THOUSANDS_MARK.sub("", text)):
        if not digits.isascii():
            digits = "".join(str(unicodedata.decimal(digit)) for digit in digits)
        # A day or an hour may be padded with a zero. In a longer number, that zero matters.
        groups.append(digits[1] if len(digits) == 2 and digits[0] == "0" else digits)
    return groups


def set_apart(translation: str, source: str) -> str:
    """Puts a comma between two numbers of the source that would be read as one, as 171 270 is."""
    known = set(digit_groups(source))

    def apart(number: re.Match[str]) -> str:
        parts = number[0].split()
        is_two = known.issuperset(parts) and "".join(parts) not in known
        return ", ".join(parts) if is_two else number[0]

    return _SPACED_THOUSANDS.sub(apart, translation)


def with_separators_of(number: str, source: str, target: str, is_amount: bool) -> str:
    """Writes a number with the target language's separators, where its reading is beyond doubt.

    Without separators of thousands, 3.5 may be a version or a section, unless it `is_amount`.
    """
    if number.isdigit():
        return number
    ours, theirs = number_symbols(source), number_symbols(target)
    if not ours or not theirs:
        return number
    thousands, decimal = map(re.escape, ours)
    is_grouped = re.fullmatch(rf"\d{{1,3}}(?:{thousands}\d{{3}})+(?:{decimal}\d+)?", number)
    if is_grouped or (is_amount and re.fullmatch(rf"\d+{decimal}\d+", number)):
        return number.translate(str.maketrans(dict(zip(ours, theirs, strict=True))))
    return number


def _equivalents(group: str, text: str) -> list[str]:
    """Lists what else the digits may rightly become: 5 p.m. is 17:00, and the 1990s the 90s."""
    forms = []
    for hour in map(int, _TWELVE_HOUR_CLOCK.findall(text)):
        both = [str(hour), str((hour + 12) % 24)]
        if group in both:
            forms += both
    for decade in _DECADE.finditer(text):
        if group in (decade[0], decade[1]):
            forms += [decade[0], decade[1]]
    return forms


def _amounts(text: str, language: str) -> list[tuple[str, tuple[Decimal, int]]]:
    """Lists each number with its value and with the scale that the word after it gives."""
    amounts = []
    for number, word in _AMOUNT.findall(text):
        plain = _THOUSANDS_MARK.sub("", number.replace(" ", "")).replace(",", ".")
        if re.fullmatch(r"\d+(?:\.\d+)?", plain):
            scale = scale_of(word, language)
            amounts.append((number, (Decimal(plain) * scale, scale)))
    return amounts
