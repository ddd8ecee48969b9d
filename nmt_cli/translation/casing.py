"""Words in capitals or in title case, which a model has hardly seen, in their usual case."""

from functools import lru_cache

import regex

from nmt_cli.vocabulary.interface import Vocabulary

_WORD = regex.compile(r"[\p{L}\p{M}]+")
_CAPITAL_WORD = r"\p{Lu}[\p{Lu}\p{M}ß]*+(?!\p{L})"
# A short word by itself is more likely an abbreviation, and one in quotes a name or a sign.
_SHOUTED = regex.compile(
    rf"""(?<![\w"'“„«‘]|\p{{Lu}} )(?=\p{{Lu}}{{2}}|\p{{Lu}} \p{{Lu}}{{2}})"""
    rf"{_CAPITAL_WORD}(?:(?: {_CAPITAL_WORD})+|(?<=\p{{L}}{{5}}))"
)
# Three capitalised words or more, and no long one in lower case.
_TITLE = regex.compile(r"(?!.*\b\p{Ll}{4})(?>.*?\b\p{Lu}\p{Ll}){3}.*")
_SMALL_WORDS = {"A", "An", "And", "At", "For", "In", "Is", "Of", "On", "The", "To", "With"}
_TWO_CAPITALS = regex.compile(r"\p{Lu}\p{Lu}")
_CASELESS = regex.compile(r"[^\P{Lo}ªº]")  # amid Chinese or Arabic, capitals are an abbreviation


def is_in_capitals(text: str) -> bool:
    has_capitals_only = text.replace("ß", "").isupper() and not _CASELESS.search(text)
    return has_capitals_only and _TWO_CAPITALS.search(text) is not None


class Recaser:
    """The spelling with the fewest pieces is the one that was most common in training."""

    def __init__(self, vocabulary: Vocabulary, language: str) -> None:
        self._vocabulary, self._is_english = vocabulary, language == "en"
        self._usual = lru_cache(1 << 14)(self._fewest_pieces)
        self._size = lru_cache(1 << 14)(lambda word: len(vocabulary.encode([word])[0]))

    def __call__(self, text: str) -> str:
        if self._is_english and _TITLE.fullmatch(text):
            text = _with_capital_first(_WORD.sub(self._title_word, text))
        if not _TWO_CAPITALS.search(text):
            return text
        if is_in_capitals(text):
            return _with_capital_first(_WORD.sub(self._word, text))
        recased = _SHOUTED.sub(lambda run: _WORD.sub(self._known_word, run[0]), text)
        return _with_capital_first(recased) if text[0].isupper() else recased

    def _word(self, word: regex.Match[str]) -> str:
        return self._usual(word[0])[0]

    def _known_word(self, word: regex.Match[str]) -> str:
        usual, pieces = self._usual(word[0])
        return usual if pieces == 1 else word[0]

    def _title_word(self, word: regex.Match[str]) -> str:
        own, lower = self._size(word[0]), self._size(word[0].lower())
        is_plain = word[0].istitle() and (lower < own or word[0] in _SMALL_WORDS)
        return word[0].lower() if is_plain else word[0]

    def _fewest_pieces(self, word: str) -> tuple[str, int]:
        if self._is_english and word == "I":
            return word, 1
        spellings = [word.lower(), word.capitalize(), word]
        counts = list(map(len, self._vocabulary.encode(spellings)))
        return spellings[counts.index(min(counts))], min(counts)


def _with_capital_first(text: str) -> str:
    return _WORD.sub(lambda word: word[0][0].upper() + word[0][1:], text, count=1)
