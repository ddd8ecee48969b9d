"""Copy examples: pairs with random numbers and names, the same on both sides.

A small model learns the few names of its corpus by heart. These it cannot guess, so it learns to
copy them from the source.
"""

import random
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import regex

from nmt_cli.data.lexicon import AlignedPair, Lexicon

_DIGITS = re.compile(r"[0-9]+")
_SHORTEST_WORD = 3  # Shorter words are seldom names or nouns.

# One item of each list is drawn, so repeats make it likelier.
_INVENTIONS = [1, 1, 2]  # In a pair that has no number or name of its own.
_DIGIT_COUNTS = [1, 2, 2, 2, 2, 3, 3, 4, 4, 5, 6]
_WORDS_IN_A_NAME = [1, 1, 1, 2]
_PARTS_IN_A_WORD = [2, 2, 3]
_LETTERS_IN_A_PART = [2, 3, 3, 4]

_CHANCE_OF_A_NAME = 0.65  # Otherwise a number is invented.
_CHANCE_OF_AN_ACRONYM = 0.05
_CHANCE_OF_A_COUNT = 0.5  # It is a number before a word, and not in the word's place.


class _Edit(NamedTuple):
    in_source: tuple[int, int]
    in_target: tuple[int, int]
    text: str


class CopyExamples:
    """Makes copy examples. Names are spliced from the corpus's words, so they suit its script."""

    def __init__(self, lexicon: Lexicon, rng: random.Random) -> None:
        self._common_words, self._rng = lexicon.common_words, rng
        self._words_by_script: dict[str, list[str]] = {}
        for word in lexicon.words:
            if len(word) >= _SHORTEST_WORD and word.isalpha():
                self._words_by_script.setdefault(_script(word[0]), []).append(word)

    def make(self, pair: AlignedPair) -> tuple[str, str] | None:
        """Exchanges the pair's own numbers and names or, if it has none, a word or two."""
        material = self._material_for_names(pair)
        edits = self._own_numbers(pair)
        if material:
            edits += self._own_names(pair, material)
        if not edits:
            edits = self._inventions(pair, material)
        if not edits:
            return None
        source = _edited(pair.source, [(edit.in_source, edit.text) for edit in edits])
        target = _edited(pair.target, [(edit.in_target, edit.text) for edit in edits])
        return source, target

    def _material_for_names(self, pair: AlignedPair) -> list[str]:
        """There is none where the scripts differ, since a name is then to be transliterated."""
        script = _main_script(pair.source_words)
        if script != _main_script(pair.target_words):
            return []
        return self._words_by_script.get(script, [])

    def _own_numbers(self, pair: AlignedPair) -> list[_Edit]:
        """Leaves a number that the translation changed, as in "5 p.m." and "17 Uhr"."""
        in_source = _single_numbers(pair.source)
        in_target = _single_numbers(pair.target) if in_source else {}
        return [
            _Edit(place, in_target[number], self._number(len(number)))
            for number, place in in_source.items()
            if number in in_target
        ]

    def _own_names(self, pair: AlignedPair, material: list[str]) -> list[_Edit]:
        """A name is a word with a capital, which is spelt alike on both sides."""
        edits = []
        for place, target_place in pair.links.items():
            word, translation = pair.source_words[place], pair.target_words[target_place]
            text = word[0]
            if text != translation[0] or not text[0].isupper() or not text.isalpha():
                continue
            if len(text) >= _SHORTEST_WORD and text.lower() not in self._common_words:
                edits.append(_Edit(word.span(), translation.span(), self._name_word(material)))
        return edits

    def _inventions(self, pair: AlignedPair, material: list[str]) -> list[_Edit]:
        """Puts names and numbers where a word and its translation stand."""
        rng = self._rng
        edits: list[_Edit] = []
        places = sorted(pair.links)
        if material:
            places = [p for p in places if len(pair.source_words[p][0]) >= _SHORTEST_WORD]
        for place in rng.sample(places, min(len(places), rng.choice(_INVENTIONS))):
            target_place = pair.links[place]
            word, translation = pair.source_words[place], pair.target_words[target_place]
            # A name or a count also takes the place of an article: "A man" becomes "Maria".
            start, target_start = word.start(), translation.start()
            if self._follows_common_word(pair.source_words, place) and self._follows_common_word(
                pair.target_words, target_place
            ):
                start = pair.source_words[place - 1].start()
                target_start = pair.target_words[target_place - 1].start()

            if material and rng.random() < _CHANCE_OF_A_NAME:
                words = [self._name_word(material) for _ in range(rng.choice(_WORDS_IN_A_NAME))]
                edit = _Edit(
                    (start, word.end()), (target_start, translation.end()), " ".join(words)
                )
            elif rng.random() < _CHANCE_OF_A_COUNT:
                count = self._number(rng.choice(_DIGIT_COUNTS)) + " "
                edit = _Edit((start, word.start()), (target_start, translation.start()), count)
            else:
                number = self._number(rng.choice(_DIGIT_COUNTS))
                edit = _Edit(word.span(), translation.span(), number)
            if not any(_touch(edit, other) for other in edits):
                edits.append(edit)
        return edits

    def _follows_common_word(self, words: list[regex.Match[str]], place: int) -> bool:
        if place == 0:
            return False
        before = words[place - 1]
        is_next_to_it = before.end() + 1 == words[place].start()
        return is_next_to_it and before[0].lower() in self._common_words

    def _number(self, digits: int) -> str:
        return str(self._rng.randrange(10 ** (digits - 1), 10**digits))

    def _name_word(self, material: list[str]) -> str:
        rng, name = self._rng, ""
        for _ in range(rng.choice(_PARTS_IN_A_WORD)):
            word, size = rng.choice(material), rng.choice(_LETTERS_IN_A_PART)
            # The first part is the start of a word, so that the name starts as words do.
            start = rng.randrange(len(word) - 1) if name else 0
            name += word[start : start + size]
        return name.upper() if rng.random() < _CHANCE_OF_AN_ACRONYM else name.capitalize()


def _single_numbers(text: str) -> dict[str, tuple[int, int]]:
    """Finds where each run of digits stands that comes only once."""
    runs = list(_DIGITS.finditer(text))
    counts = Counter(run[0] for run in runs)
    return {run[0]: run.span() for run in runs if counts[run[0]] == 1}


def _script(letter: str) -> str:
    """Unicode's name for a letter starts with its script: LATIN SMALL LETTER A."""
    return unicodedata.name(letter, "").partition(" ")[0]


def _main_script(words: Sequence[regex.Match[str]]) -> str:
    initials = sorted(word[0][0] for word in words if word[0][0].isalpha())
    # A script's letters have neighbouring codes, so the median letter is in the most used one.
    return _script(initials[len(initials) // 2]) if initials else ""


def _touch(first: _Edit, second: _Edit) -> bool:
    sides = (first.in_source, second.in_source), (first.in_target, second.in_target)
    return any(start <= other[1] and other[0] <= end for (start, end), other in sides)


def _edited(text: str, edits: list[tuple[tuple[int, int], str]]) -> str:
    for (start, end), replacement in sorted(edits, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text
