"""Words in capitals or in title case, which a model has hardly seen, in their usual case."""

from functools import lru_cache

import regex

from nmt_cli.vocabulary.interface import Vocabulary

_REMEMBERED_WORDS = 50_000
_LETTERS_IN_A_KNOWN_PIECE = 3  # An unknown name falls into shorter pieces, in either case.
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_CAPITAL_WORD = r"\p{Lu}[\p{Lu}\p{M}ß]*+(?!\p{L})"
# A short word by itself is more likely an abbreviation, and one in quotes a name or a sign.
_SHOUTED = regex.compile(
    rf"""(?<![\w"'“„«‘]|\p{{Lu}} )(?=\p{{Lu}}{{2}}|\p{{Lu}} \p{{Lu}}{{2}})"""
    rf"{_CAPITAL_WORD}(?:(?: {_CAPITAL_WORD})+|(?<=\p{{L}}{{5}}))"
)
# Three capitalised words or more, and no long one in lower case.
_MAY_BE_TITLE = regex.compile(r"(?!.*\b\p{Ll}{4})(?>.*?\b\p{Lu}\p{Ll}){3}.*")
_WHOLE_WORD = regex.compile(r"(?<![\p{L}'’-])[\p{L}\p{M}]+")  # It skips the s of "Tom's".
# An English title may leave these in lower case, and no name consists of them.
_MINOR_WORDS = {"a", "an", "and", "as", "at", "but", "by", "for", "in", "is", "of", "off", "on"}
_MINOR_WORDS |= {"or", "out", "the", "to", "up", "via", "vs", "with"}
_TWO_CAPITALS = regex.compile(r"\p{Lu}\p{Lu}")
_CASELESS = regex.compile(r"[^\P{Lo}ªº]")  # Amid Chinese or Arabic, capitals are an abbreviation.


def is_in_capitals(text: str) -> bool:
    has_capitals_only = text.replace("ß", "").isupper() and not _CASELESS.search(text)
    return has_capitals_only and _TWO_CAPITALS.search(text) is not None


class Recaser:
    """The spelling with the fewest pieces is the one that was most common in training."""

    def __init__(self, vocabulary: Vocabulary, language: str) -> None:
        self._vocabulary, self._is_english = vocabulary, language == "en"
        self._piece_count = lru_cache(_REMEMBERED_WORDS)(self._count_pieces)

    def __call__(self, text: str) -> str:
        if self._is_english and self._is_title(text):
            text = _with_capital_first(_WORD.sub(self._title_word, text))
        if not _TWO_CAPITALS.search(text):
            return text
        if is_in_capitals(text):
            return _with_capital_first(_WORD.sub(lambda word: self._usual(word[0]), text))
        recased = _SHOUTED.sub(lambda run: _WORD.sub(self._usual_if_known, run[0]), text)
        return _with_capital_first(recased) if text[0].isupper() else recased

    def _is_title(self, text: str) -> bool:
        """Tells a title from a sentence that is full of names: "Ask Tom Cook in New York"."""
        if not _MAY_BE_TITLE.fullmatch(text):
            return False
        words = _WHOLE_WORD.findall(text)[1:]
        if any(word.islower() and word not in _MINOR_WORDS for word in words):
            return False
        capitalised = [word for word in words if word.istitle() and word != "I"]
        if any(word.lower() in _MINOR_WORDS for word in capitalised):
            return True
        ordinary = sum(self._is_known(word) and self._is_ordinary(word) for word in capitalised)
        if text.endswith("."):  # Few titles do, so every word must speak for it.
            return ordinary == len(capitalised)
        return ordinary > len(capitalised) / 2

    def _is_ordinary(self, word: str) -> bool:
        """Tells whether a capitalised word is more usual in lower case."""
        lower = word.lower()
        return lower in _MINOR_WORDS or self._piece_count(lower) < self._piece_count(word)

    def _is_known(self, word: str) -> bool:
        pieces = self._piece_count(word.lower())
        return pieces == 1 or len(word) >= _LETTERS_IN_A_KNOWN_PIECE * pieces

    def _title_word(self, match: regex.Match[str]) -> str:
        word = match[0]
        return word.lower() if word.istitle() and self._is_ordinary(word) else word

    def _usual_if_known(self, match: regex.Match[str]) -> str:
        """Leaves a word that the vocabulary does not hold whole, which may be an abbreviation."""
        usual = self._usual(match[0])
        return usual if self._piece_count(usual) == 1 else match[0]

    def _usual(self, word: str) -> str:
        if self._is_english and word == "I":
            return word
        return min(word.lower(), word.capitalize(), word, key=self._piece_count)

    def _count_pieces(self, word: str) -> int:
        [pieces] = self._vocabulary.encode([word])
        return len(pieces)


def _with_capital_first(text: str) -> str:
    return _WORD.sub(lambda word: word[0][0].upper() + word[0][1:], text, count=1)
