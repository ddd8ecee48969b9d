"""Training pairs with placeholder tokens, which teach a model to carry spans across."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
import regex

from nmt_cli.text.lines import UNSPACED, WORD_CHARACTER
from nmt_cli.text.placeholder_tokens import SLOTS, replace_spans, tokens_for
from nmt_cli.text.segment import Kind, Span
from nmt_cli.text.spans import find_spans

# In scripts without spaces, a character stands for a word.
_WORD = regex.compile(rf"{WORD_CHARACTER}+|(?=[{UNSPACED}])\X")
_MAX_WORDS = 60
_LEAST_DICE = 0.35
_MAX_MEETINGS = 8_000_000  # of a source word and a target word, which bounds the memory


def with_tokens_for_own_spans(
    source: str, target: str, rng: random.Random
) -> tuple[str, str] | None:
    """Returns the pair with placeholder tokens, if it has spans and both sides have the same."""
    ours = find_spans(source)
    theirs = find_spans(target) if ours else []
    if not ours or Counter(map(_identity, ours)) != Counter(map(_identity, theirs)):
        return None
    tokens, unused = tokens_for(ours, rng.randrange(SLOTS)), ours[:]
    matched: dict[Span, Span] = {}
    for span in theirs:
        if span.closes and span.partner:
            twin = matched[span.partner].partner
        else:
            twin = next(each for each in unused if _identity(each) == _identity(span))
            unused.remove(twin)
        assert twin
        matched[span] = twin
    target_tokens = {span: tokens[twin] for span, twin in matched.items()}
    return replace_spans(source, tokens), replace_spans(target, target_tokens)


def _identity(span: Span) -> tuple[bool, bool, str]:
    """A tag counts by its name alone, since a link's target may be translated."""
    return span.opens, span.closes, span.data or span.text


class Lexicon:
    """Words that translate each other, judged by how often they share a pair (Dice's measure)."""

    def __init__(self, pairs: Sequence[tuple[str, str]]) -> None:
        self._numbers: dict[str, int] = {}
        sides = [[self._number(set(_words(side))) for side in pair] for pair in pairs]
        meetings = sum(len(source) * len(target) for source, target in sides)
        sides, size = sides[:: 1 + meetings // _MAX_MEETINGS], len(self._numbers)
        seen = [
            np.bincount(np.fromiter(chain.from_iterable(side), int), minlength=size)
            for side in zip(*sides, strict=True)
        ]
        together = [np.add.outer(source * size, target).ravel() for source, target in sides]
        keys, counts = np.unique(np.concatenate(together), return_counts=True)
        sources, targets = np.divmod(keys, size)
        # The 2 keeps words that met once or twice from looking certain.
        dice = 2 * counts / (seen[0][sources] + seen[1][targets] + 2)
        strong, words = dice >= _LEAST_DICE, list(self._numbers)
        self._translations: dict[str, dict[str, float]] = {}
        for source, target, value in zip(
            sources[strong], targets[strong], dice[strong], strict=True
        ):
            self._translations.setdefault(words[source], {})[words[target]] = value

    def _number(self, words: set[str]) -> np.ndarray:
        numbers = self._numbers
        return np.array([numbers.setdefault(word, len(numbers)) for word in sorted(words)], int)

    def links(self, source: list[str], target: list[str]) -> dict[int, int]:
        """Pairs off the words that stand once in their sentence, the surest first."""
        ours, theirs = _places_of_single(source), _places_of_single(target)
        offers = [
            (value, place, theirs[other])
            for word, place in ours.items()
            for other, value in ({word: 0.9} | self._translations.get(word, {})).items()
            if other in theirs
        ]
        links: dict[int, int] = {}
        for _, place, other_place in sorted(offers, reverse=True):
            if place not in links and other_place not in links.values():
                links[place] = other_place
        return links

    def invent_spans(self, source: str, target: str, rng: random.Random) -> tuple[str, str] | None:
        """Puts tags around a few words and their translations, or placeholders in their place."""
        words = [
            list(_WORD.finditer(side, concurrent=False))[:_MAX_WORDS] for side in (source, target)
        ]
        links = self.links(*([word[0].lower() for word in side] for side in words))
        unused = dict(links)
        ours: list[Span] = []
        twins: dict[Span, Span] = {}
        for first in rng.sample(sorted(links), min(len(links), rng.choice([1, 1, 2, 2, 3, 5]))):
            if first not in unused:
                continue
            kind, phrase = rng.choice([Kind.PLACEHOLDER, Kind.TAG]), [first]
            while kind == Kind.TAG and phrase[-1] + 1 in unused and rng.random() < 0.6:
                others = [links[place] for place in [*phrase, phrase[-1] + 1]]
                if max(others) - min(others) > len(phrase):
                    break
                phrase.append(phrase[-1] + 1)
            others = [unused.pop(place) for place in phrase]
            here = _spans_at(words[0][first], words[0][phrase[-1]], kind)
            there = _spans_at(words[1][min(others)], words[1][max(others)], kind)
            ours += here
            twins |= dict(zip(there, here, strict=True))
        if not ours:
            return None
        tokens = tokens_for(sorted(ours, key=_reading_order), rng.randrange(SLOTS))
        theirs = {span: tokens[twins[span]] for span in sorted(twins, key=_reading_order)}
        return replace_spans(source, tokens), replace_spans(target, theirs)


def _spans_at(first: regex.Match[str], last: regex.Match[str], kind: Kind) -> list[Span]:
    if kind == Kind.PLACEHOLDER:
        return [Span(first.start(), first[0])]
    opening = Span(first.start(), "", Kind.TAG)
    opening.partner = Span(last.end(), "", Kind.TAG, opening)
    return [opening, opening.partner]


def _reading_order(span: Span) -> tuple[int, bool, bool]:
    """At one place, a closing tag comes first, and then an opening one."""
    return span.start, not span.closes, not span.opens


def _words(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)[:_MAX_WORDS]]


def _places_of_single(words: list[str]) -> dict[str, int]:
    counts = Counter(words)
    return {word: place for place, word in enumerate(words) if counts[word] == 1}
