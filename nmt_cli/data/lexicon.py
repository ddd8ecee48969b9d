"""Which words of a sentence pair translate each other, as a sample of the corpus suggests."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import regex

from nmt_cli.text.lines import UNSPACED, WORD_CHARACTER

# In scripts without spaces, a character stands for a word.
_WORD = regex.compile(rf"{WORD_CHARACTER}+|(?=[{UNSPACED}])\X")
_MAX_WORDS = 60  # The rest of a longer sentence is left unaligned.
_LEAST_DICE = 0.35
_DICE_OF_EQUAL_WORDS = 0.9  # A word that stands on both sides is all but sure to be itself.
_SMOOTHING = 2  # It keeps words that met only once or twice from looking certain.
_MAX_MEETINGS = 8_000_000  # Of a source word and a target word. This bounds the memory.
_SHARE_OF_A_COMMON_WORD = 0.1  # Of the sentences. Articles and prepositions are this frequent.


class AlignedPair(NamedTuple):
    source: str
    target: str
    source_words: list[regex.Match[str]]
    target_words: list[regex.Match[str]]
    links: dict[int, int]  # From the number of a source word to that of its translation.


class Lexicon:
    """Words that translate each other, judged by how often they share a pair (Dice's measure)."""

    def __init__(self, pairs: Sequence[tuple[str, str]]) -> None:
        self._numbers: dict[str, int] = {}
        numbered = [(self._number(source), self._number(target)) for source, target in pairs]
        meetings = sum(len(source) * len(target) for source, target in numbered)
        numbered = numbered[:: 1 + meetings // _MAX_MEETINGS]
        self.words = list(self._numbers)  # Of both sides, in lower case.
        size = len(self.words)

        in_sources = _occurrences([source for source, _ in numbered], size)
        in_targets = _occurrences([target for _, target in numbered], size)
        is_common = np.maximum(in_sources, in_targets) > _SHARE_OF_A_COMMON_WORD * len(numbered)
        self.common_words = {self.words[number] for number in np.flatnonzero(is_common)}

        # Each meeting of two words is written as one number, so that numpy can count them.
        together = [np.add.outer(source * size, target).ravel() for source, target in numbered]
        keys, counts = np.unique(np.concatenate(together), return_counts=True)
        sources, targets = np.divmod(keys, size)
        dice = 2 * counts / (in_sources[sources] + in_targets[targets] + _SMOOTHING)
        strong = dice >= _LEAST_DICE
        self._translations: dict[str, dict[str, float]] = {}
        for source, target, value in zip(
            sources[strong], targets[strong], dice[strong], strict=True
        ):
            self._translations.setdefault(self.words[source], {})[self.words[target]] = value

    def _number(self, sentence: str) -> np.ndarray:
        words = {word.lower() for word in _WORD.findall(sentence)[:_MAX_WORDS]}
        numbers = self._numbers
        return np.array([numbers.setdefault(word, len(numbers)) for word in sorted(words)], int)

    def align(self, source: str, target: str) -> AlignedPair:
        source_words = list(_WORD.finditer(source, concurrent=False))[:_MAX_WORDS]
        target_words = list(_WORD.finditer(target, concurrent=False))[:_MAX_WORDS]
        links = self.links(
            [word[0].lower() for word in source_words], [word[0].lower() for word in target_words]
        )
        return AlignedPair(source, target, source_words, target_words, links)

    def links(self, source: list[str], target: list[str]) -> dict[int, int]:
        """Pairs off the words that stand once in their sentence, the surest first."""
        target_places = _places_of_single(target)
        candidates = []
        for word, place in _places_of_single(source).items():
            translations = {word: _DICE_OF_EQUAL_WORDS} | self._translations.get(word, {})
            for translation, dice in translations.items():
                if translation in target_places:
                    candidates.append((dice, place, target_places[translation]))
        links: dict[int, int] = {}
        for _, place, target_place in sorted(candidates, reverse=True):
            if place not in links and target_place not in links.values():
                links[place] = target_place
        return links


def _occurrences(sentences: list[np.ndarray], size: int) -> np.ndarray:
    return np.bincount(np.fromiter(chain.from_iterable(sentences), int), minlength=size)


def _places_of_single(words: list[str]) -> dict[str, int]:
    counts = Counter(words)
    return {word: place for place, word in enumerate(words) if counts[word] == 1}
