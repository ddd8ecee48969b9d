"""The last resort for placing spans: all of them in the source's order, which is always valid."""

from collections.abc import Sequence

import numpy as np
import regex

from nmt_cli.text.placeholder_tokens import TOKEN
from nmt_cli.text.words import WORD, starts_with_word
from nmt_cli.translation.attribution import Attribution, translated_words
from nmt_cli.translation.records import Output, Sentence

_EMPTY_PART_COST = 1.0  # That is as much as a word that is surely in the wrong part.
_SHARPNESS = 16  # A word with 90% of the keenest word's attention keeps a fifth of its bonus.
_KEENEST_BONUS = 2
_IMPOSSIBLE = -1e3


def place_in_order(cases: Sequence[tuple[Sentence, Output]], attribution: Attribution) -> None:
    """Gives outputs without tokens all tokens of their sentences."""
    pairs = [attribution.encode(sentence, sentence.text, output.text) for sentence, output in cases]
    alignments = attribution.forced.alignments(pairs)
    for (sentence, output), pair, attention in zip(cases, pairs, alignments, strict=True):
        part_ends = [token.start() for token in TOKEN.finditer(sentence.text)]
        part_ends.append(len(sentence.text))
        words = translated_words(sentence, output.text)
        owners = attribution.membership(pair[1], output.text, [word.end() for word in words])
        by_word = attribution.attention_by_word(sentence, pair, attention, part_ends, owners)
        output.text = with_tokens(sentence.text, output.text, words, by_word)
        output.carried = sentence.stand_ins


def with_tokens(
    source: str, translation: str, words: list[regex.Match[str]], attention: np.ndarray
) -> str:
    """Puts in the source's tokens, in their order, where they part the translation best.

    `attention` is [words of the translation, parts of the source between its tokens].
    """
    parts, tokens = TOKEN.split(source), TOKEN.findall(source)
    sizes = np.array([len(WORD.findall(part)) for part in parts])
    # A short part, such as a word in bold, would lose every vote to the long ones around it. So it
    # draws the words that look at it most.
    keenness = (attention / (attention.max(0, initial=0) + 1e-9)) ** _SHARPNESS
    gains = attention + _KEENEST_BONUS * keenness / np.maximum(sizes, 1)
    owners = _best_partition(gains, sizes > 0)
    gaps = np.searchsorted(owners, np.arange(1, len(parts)))  # Gap n is the one before word n.
    text, done = [], 0
    for gap in np.unique(gaps):
        start = words[gap - 1].end() if gap else 0
        end = words[gap].start() if gap < len(words) else len(translation)
        first, last = np.flatnonzero(gaps == gap)[[0, -1]]
        run = tokens[first]
        for index in range(first + 1, last + 1):
            run += " " + tokens[index] if " " in parts[index] else tokens[index]
        space_before, space_after = parts[first].endswith(" "), parts[last + 1].startswith(" ")
        if start < end:  # The translation has a space here, which must stay.
            space_after |= not space_before
        elif gap:  # Punctuation stays attached.
            space_after &= starts_with_word(translation[end:])
        text += [translation[done:start], " " if space_before else "", run]
        text.append(" " if space_after else "")
        done = end
    return "".join([*text, translation[done:]]).strip(" ")


def _best_partition(gains: np.ndarray, has_words: np.ndarray) -> np.ndarray:
    """Chooses each word's part, and never goes back to an earlier part (Viterbi's algorithm)."""
    skipped = np.append(0, has_words.cumsum() * _EMPTY_PART_COST)
    costs = np.triu(skipped[None, :-1] - skipped[1:, None], 1)  # [from, to]
    costs[np.tril_indices(len(costs), -1)] = np.inf
    gains = np.where(has_words, gains, _IMPOSSIBLE)
    totals, origins = -skipped[:-1], []
    for number, gain in enumerate(gains):
        if number:
            moves = totals[:, None] - costs
            origins.append(moves.argmax(0))
            totals = moves.max(0)
        totals = totals + gain
    owners = [(totals - (skipped[-1] - skipped[1:])).argmax()]
    for origin in reversed(origins):
        owners.append(origin[owners[-1]])
    return np.array(owners[::-1][: len(gains)], int)
