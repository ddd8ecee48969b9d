"""What a translation must have as the source has it: numbers, codes and foreign characters."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

import regex

from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import UNSPACED
from nmt_cli.text.locale_words import names_sign
from nmt_cli.text.numbers import NUMBER, NumberPool, with_separators_of
from nmt_cli.text.placeholder_tokens import TOKENS
from nmt_cli.text.words import has_letter
from nmt_cli.vocabulary.interface import Vocabulary

_UNIT = (
    r"km/h|°[CF]?|[kMGT]?(?:Hz|Wh|Pa)|[kKMGT](?:i?B|W|V|J)|[kcmµμn][mglLsMAVW]"
    r"|(?<=\d )[mglLVW](?![.'’]\w)"  # Without the space, 5m may be five million.
)
_QUANTITY = regex.compile(
    rf"(?:(?P<sign>\p{{Sc}}) ?)?(?P<number>{NUMBER})"
    rf"(?: ?(?P<sign>[%‰]|\p{{Sc}}(?! ?\d)|(?:{_UNIT})(?![\w'’-])))?"
)
# A chunk lies between spaces, less the punctuation around it. What is in brackets is one by itself.
_IN_CHUNK = rf"""[^\s{TOKENS}{UNSPACED}\p{{Hangul}}\u3000-\u303f\uff01-\uff1f\[\]"“”„«»—–…]"""
_CHUNK = regex.compile(
    rf"\[++{_IN_CHUNK}++\]++|(?![(*_~'‘¿¡,;!?-]){_IN_CHUNK}+(?<![)*_~'’.,;:!?-])(?:\(\))?"
)
_IS_CODE = regex.compile(
    r"""
      \p{L}\d | \p{Lu}-\d | \d\p{Lu}     # MP3, COVID-19, 4K
    | [_\\#@$%=^~|<>{}+*&²³₀-₉]          # a_b, #tag, $USER$, AT&T, m², H₂O
    | ^[.:/] | /.*[/.]\w+\.\w            # :count, /home/dog, src/text/words.py
    | \w\w\.[a-z]{2,4}$                  # photo.jpg
    | ^\[[\[/]                           # [[name]], [/b]
    """,
    regex.VERBOSE,
)
_IS_POWER_OR_FRACTION = regex.compile(r"\d+⁻?\p{No}+")  # 10², 1½
# These are words with a number in them, and only the number must stay: US$5, 50%-share, $9/month.
_IS_WORD_WITH_NUMBER = regex.compile(
    rf"(?:\p{{Lu}}{{1,2}}(?=\p{{Sc}}))?(?:{_QUANTITY.pattern})"
    r"(?:\+|[-/]?[\p{Ll}.-]*|ST|[NR]D|TH|[AP]M)"
)
_WORD_OR_SYMBOL = regex.compile(
    rf"[{UNSPACED}]+|(?:(?![{UNSPACED}])[\p{{L}}\p{{M}}])+|[\p{{S}}\p{{No}}{{}}\\]+"
)
_MAY_HAVE_LITERAL = re.compile(rf"""[^A-Za-z ,;!?"'()\-.:{TOKENS}]|[.:]\w""")
_LEAST_PIECES_OF_A_SCRIPT = 100  # With fewer, a vocabulary has only met stray letters of it.


class LiteralKind(Enum):
    QUANTITY = auto()  # A number, with its currency sign or unit.
    CODE = auto()  # Letters that are mixed with digits or symbols.
    FOREIGN = auto()  # A symbol or a script that the model does not know.
    NAME = auto()  # A capitalised word with a letter that the model does not know.


class Literal(NamedTuple):
    start: int
    text: str
    kind: LiteralKind

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Literals:
    """Finds the literals of a sentence, and tells which of them a translation has lost."""

    def __init__(self, vocabulary: Vocabulary, languages: Languages) -> None:
        self._vocabulary, self._languages = vocabulary, languages

    def find(self, text: str) -> list[Literal]:
        """Returns the literals in order. Where two overlap, a code wins, and then a quantity."""
        if not _MAY_HAVE_LITERAL.search(text):
            return []
        found: list[Literal] = []
        for finder in (_codes, _quantities, self._unknown):
            if literals := list(finder(text)):
                found += literals
                text = without_literals(text, literals)
        return sorted(found, key=lambda literal: literal.start)

    def lost(self, literals: Sequence[Literal], source: str, translation: str) -> list[Literal]:
        if not literals:
            return []
        lost, rest = [], translation
        # The longest goes first, so that a literal is not found within another one.
        for literal in sorted(literals, key=lambda literal: -len(literal.text)):
            if literal.kind == LiteralKind.QUANTITY:
                continue
            place = _place_of(literal.text, rest)
            if place is not None:
                rest = f"{rest[:place]} {rest[place + len(literal.text) :]}"
            elif literal.kind != LiteralKind.NAME or _has_script_of(literal.text, translation):
                lost.append(literal)
        numbers = NumberPool(rest, self._languages.target, source, self._languages.source)
        for literal in literals:
            if literal.kind == LiteralKind.QUANTITY:
                number, signs = _number_and_signs(literal)
                has_number = numbers.take(number)
                if not has_number or not all(self._has_sign(rest, sign) for sign in signs):
                    lost.append(literal)
        return sorted(lost, key=lambda literal: literal.start)

    def invented_numbers(self, source: str, translation: str) -> list[str]:
        numbers = re.findall(NUMBER, translation)
        if not numbers:
            return []
        pool = NumberPool(source, self._languages.source, translation, self._languages.target)
        return [number for number in numbers if not pool.take(number)]

    def in_target_language(self, literal: Literal) -> str:
        """Returns what to write for a literal that the model is not asked to translate."""
        if literal.kind != LiteralKind.QUANTITY:
            return literal.text
        number, signs = _number_and_signs(literal)
        source, target = self._languages
        return literal.text.replace(number, with_separators_of(number, source, target, bool(signs)))

    def _has_sign(self, translation: str, sign: str) -> bool:
        if sign.isalpha():
            words = regex.findall(r"\p{Latin}+|[µμ]\p{Latin}+", translation)
            if sign in words:
                return True
        elif sign in translation:
            return True
        return names_sign(translation, sign, self._languages.target)

    def _unknown(self, text: str) -> Iterator[Literal]:
        if self._familiar.issuperset(text):
            return
        previous = None
        for word in _WORD_OR_SYMBOL.finditer(text):
            if self._familiar.issuperset(word[0]):
                continue
            if not word[0][0].isalpha() or _script(word[0][0]) not in self._scripts:
                literal = Literal(word.start(), word[0], LiteralKind.FOREIGN)
            elif word[0][0].isupper():
                literal = Literal(word.start(), word[0], LiteralKind.NAME)
            else:
                continue
            if (
                previous
                and previous.kind == literal.kind
                and text[previous.end : word.start()] == " "
            ):
                literal = previous._replace(text=text[previous.start : literal.end])
            elif previous:
                yield previous
            previous = literal
        if previous:
            yield previous

    @cached_property
    def _scripts(self) -> set[str]:
        """These are the scripts that the model has learnt to read or to write."""
        names, pieces = self._vocabulary.names, Counter[str]()
        for letter, count in Counter(name[-1:] for name in names).items():
            if letter.isalpha():
                pieces[_script(letter)] += count
        least = min(_LEAST_PIECES_OF_A_SCRIPT, pieces.total() / 10)
        return {script for script, count in pieces.items() if count >= least}

    @cached_property
    def _familiar(self) -> frozenset[str]:
        # Pieces such as </s> and the byte <0x3C> say nothing of the characters in their names.
        vocabulary = self._vocabulary
        no_text = {*vocabulary.banned, *vocabulary.typed_tags, vocabulary.special.end}
        names = [name for piece, name in enumerate(vocabulary.names) if piece not in no_text]
        characters = set("".join(name for name in names if not name.startswith("<0x")))
        characters.update(string.ascii_letters)  # A small corpus may lack a capital by chance.
        known = {
            each for each in characters if not each.isalpha() or _script(each) in self._scripts
        }
        return frozenset(known | {" ", "\t", *TOKENS})


def without_literals(text: str, literals: Sequence[Literal]) -> str:
    """Writes tabs over the literals, so that all else keeps its place."""
    characters = list(text)
    for literal in literals:
        characters[literal.start : literal.end] = "\t" * len(literal.text)
    return "".join(characters)


def _codes(text: str) -> Iterator[Literal]:
    for chunk in _CHUNK.finditer(text):
        if _IS_POWER_OR_FRACTION.fullmatch(chunk[0]):
            yield Literal(chunk.start(), chunk[0], LiteralKind.CODE)
        if chunk[0].isalpha() or not has_letter(chunk[0]):
            continue
        # A word in brackets is an editor's note, unless it touches another word, as [b] does.
        is_attached = chunk[0][0] == "[" and text[chunk.end() : chunk.end() + 1].isalnum()
        if is_attached or (
            _IS_CODE.search(chunk[0]) and not _IS_WORD_WITH_NUMBER.fullmatch(chunk[0])
        ):
            # In "CO2-free" and "G20's", the rest is a word to translate.
            code = regex.sub(r"(?<=[\d\p{Lu}])(?:(?:-\p{Ll}{3,})+|['’]s)$", "", chunk[0])
            yield Literal(chunk.start(), code, LiteralKind.CODE)


def _quantities(text: str) -> Iterator[Literal]:
    return (
        Literal(match.start(), match[0], LiteralKind.QUANTITY) for match in _QUANTITY.finditer(text)
    )


def _number_and_signs(quantity: Literal) -> tuple[str, list[str]]:
    match = _QUANTITY.match(quantity.text)
    return match["number"], match.captures("sign")


def _place_of(literal: str, text: str) -> int | None:
    """Finds a literal, but not as the start of a longer number."""
    place = text.find(literal)
    while place >= 0 and literal[-1].isdigit() and text[place + len(literal) :][:1].isdigit():
        place = text.find(literal, place + 1)
    return place if place >= 0 else None


def _has_script_of(name: str, translation: str) -> bool:
    """In a translation that has another script, a name is rightly spelled in that script."""
    scripts = Counter(_script(letter) for letter in translation if letter.isalpha())
    return not scripts or scripts.most_common(1)[0][0] == _script(name[0])


def _script(letter: str) -> str:
    """The name of a letter starts with its script, as "GREEK SMALL LETTER PI" does."""
    plain = unicodedata.normalize("NFKC", letter)[0]
    return re.split("[ -]", unicodedata.name(plain, ""))[0]
