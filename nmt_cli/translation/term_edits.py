"""Writing a glossary's terms into a translation, given which words stand for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from nmt_cli.text.lines import WORD_CHARACTER
from nmt_cli.text.placeholder_tokens import TOKEN, single_spaced
from nmt_cli.text.words import starts_with_word
from nmt_cli.translation.glossary import Term

_LETTER_OR_DIGIT = regex.compile(r"\w")
_HYPHENATED_PART = regex.compile("[^-]+")
_LEAST_WEIGHT = 0.35  # Below it no word stands for the term, so the model left it out.
_SHARE_OF_THE_BEST = 0.3  # A word with this much of the best word's weight stands for it too.


class Trace(NamedTuple):
    """A term, and for each word of the translation how much that word depends on it."""

    term: Term
    most_words: int
    weights: np.ndarray


def put_in_terms(
    translation: str, words: Sequence[regex.Match[str]], traces: Sequence[Trace]
) -> tuple[str, list[str]]:
    """Replaces the words that the model wrote for each term, the clearest case first.

    It also returns the targets that no word stood for, whose places are a guess.
    """
    is_free = _have_letters(words)
    clearest_first = sorted(traces, key=lambda trace: -trace.weights.max(initial=0))
    missing = []
    for trace in clearest_first:
        own = _words_of_target(translation, words, trace, is_free)
        if own is None:
            missing.append(trace)
        else:
            is_free[own] = False
    if not missing:
        return translation, []

    tokens = [token.start() for token in TOKEN.finditer(translation)]
    stretches = np.searchsorted(tokens, [word.start() for word in words])
    edits, guessed = [], []
    for term, most_words, weights in missing:
        weights = np.where(is_free, weights, -np.inf)
        if weights.max(initial=0) < _LEAST_WEIGHT:
            place = words[int(weights.argmax())].start() if is_free.any() else len(translation)
            edits.append((place, place, f" {term.target} "))
            guessed.append(term.target)
            continue
        first, last = _phrase(weights, most_words, stretches)
        is_free[first : last + 1] = False
        target = term.target
        start, end = _own_part(translation, words[first].start(), words[last].end(), target)
        if start == words[0].start():
            target = capitalised_like(words[0][0], target)
        edits.append((start, end, target))
    for start, end, text in sorted(edits, reverse=True):
        translation = translation[:start] + text + translation[end:]
    return single_spaced(translation), guessed


def _own_part(translation: str, start: int, end: int, target: str) -> tuple[int, int]:
    """Of "grau-roten", the term "rot" takes only the part that is a form of it."""
    if " " not in translation[start:end]:
        for part in _HYPHENATED_PART.finditer(translation, start, end):
            if part[0].lower().startswith(target.lower()):
                return part.span()
    return start, end


def capitalised_like(first_word: str, target: str) -> str:
    if first_word[0].isupper() and target.islower():
        return target[0].upper() + target[1:]
    return target


def _words_of_target(
    translation: str, words: Sequence[regex.Match[str]], trace: Trace, is_free: np.ndarray
) -> np.ndarray | None:
    """Returns a mask of the words where the model wrote the target itself, for this very term.

    The same words may translate another part of the sentence, and then they do not count.
    """
    starts = np.array([word.start() for word in words], int)
    ends = np.array([word.end() for word in words], int)
    is_taken = _have_letters(words) & ~is_free
    candidates = []
    for match in regex.finditer(_as_whole_words(trace.term.target), translation):
        mask = (starts < match.end()) & (match.start() < ends)
        if mask.any() and not is_taken[mask].any():
            candidates.append(mask)
    if not candidates:
        return None
    best = max(candidates, key=lambda mask: trace.weights[mask].max())
    # A word beside the target often depends on the term too, as an adjective does on its noun.
    is_near = np.convolve(best, [1, 1, 1])[1:-1] > 0
    weights = np.where(is_near, _SHARE_OF_THE_BEST * trace.weights, trace.weights)
    rival = weights[is_free & ~best].max(initial=0)
    if rival >= _LEAST_WEIGHT and trace.weights[best].max() < _SHARE_OF_THE_BEST * rival:
        return None
    return best


def _as_whole_words(target: str) -> str:
    """Makes a pattern for a target, which may have a capital at the start of a sentence."""
    first, last = target[0], target[-1]
    pattern = f"(?:{regex.escape(first)}|^{regex.escape(first.upper())}){regex.escape(target[1:])}"
    if starts_with_word(first):
        pattern = f"(?<!{WORD_CHARACTER}){pattern}"
    if starts_with_word(last):
        pattern = f"{pattern}(?!{WORD_CHARACTER})"
    return pattern


def _have_letters(words: Sequence[regex.Match[str]]) -> np.ndarray:
    return np.array([_LETTER_OR_DIGIT.match(word[0]) is not None for word in words], bool)


def _phrase(weights: np.ndarray, most_words: int, stretches: np.ndarray) -> tuple[int, int]:
    """Finds the word of most weight, and its neighbours that have much too, up to a span."""
    first = last = int(weights.argmax())
    weights = np.where(stretches == stretches[first], weights, -np.inf)
    least = max(_LEAST_WEIGHT, _SHARE_OF_THE_BEST * weights[first])
    while last - first + 1 < most_words:
        neighbours = [place for place in (first - 1, last + 1) if 0 <= place < len(weights)]
        best = max(neighbours, key=weights.__getitem__, default=None)
        if best is None or weights[best] < least:
            break
        first, last = min(first, best), max(last, best)
    return first, last
