"""Numbers in text, and whether a translation has them in any of their rightful forms."""

import re
import unicodedata
from collections import Counter

from nmt_cli.text.locale_words import number_symbols, spelled_numbers

# A number may have parts, as 2,300.50 and 18:45 and 3-1 have.
NUMBER = r"(?:\d{1,3}(?: \d{3})+(?!\d)|\d+)(?:[.,:/'’–-]\d+)*"

_DIGITS = re.compile(r"\d+")
_THOUSANDS_MARK = re.compile(r"(?<=\d)[.,'’٬](?=\d{3}(?!\d))")
_SPACED_THOUSANDS = re.compile(r"(?<!\d)\d{1,3}(?:\s\d{3})+(?!\d)")
_TWELVE_HOUR_CLOCK = re.compile(r"(?i)(?<!\d)(\d\d?)(?:[:.]\d\d)? ?[ap]\.? ?m\b")
_DECADE = re.compile(r"(?<!\d)(?:19|20)(\d0)(?='?[^\W\d])")
# These scripts count in ten thousands, so 1.5 million is 150万.
_MYRIADS = re.compile(r"\d ?[万萬亿億만억]")


class NumberPool:
    """The numbers of one text. Each can stand for one number of another text."""

    def __init__(self, text: str, language: str) -> None:
        self._text, self._language = text, language
        # "5 100" may be one number or two, so both readings count.
        self._groups = Counter(digit_groups(text)) | Counter(digit_groups(text, spaces_join=False))
        self._used_words: Counter[str] = Counter()

    def take(self, number: str, context: str) -> bool:
        """Tells whether this text has a number of the text `context`, and uses it up if so."""
        for spaces_join in (True, False):
            wanted = Counter(digit_groups(number, spaces_join))
            if not wanted - self._groups:
                self._groups -= wanted
                return True
        groups = digit_groups(number)
        if len(groups) > 1:  # 5:00 is 5 o'clock, and $5.00 is $5.
            groups = groups[:1] + [group for group in groups[1:] if group != "0"]
        if all(self._take_group(group, context) for group in groups):
            return True
        if len(groups) == 1 and self._take_word(groups[0]):
            return True
        if _MYRIADS.search(self._text) or _MYRIADS.search(context):
            return _significant(number) in map(_significant, re.findall(NUMBER, self._text))
        return False

    def _take_group(self, group: str, context: str) -> bool:
        for form in (group, *_equivalents(group, context + "\n" + self._text)):
            if self._groups[form]:
                self._groups[form] -= 1
                return True
        return False

    def _take_word(self, group: str) -> bool:
        self._used_words[group] += 1
        return spelled_numbers(self._text, group, self._language) >= self._used_words[group]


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


def _significant(number: str) -> str:
    return "".join(_DIGITS.findall(number)).strip("0")
