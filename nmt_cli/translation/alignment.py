"""Which word of the source each word of a translation comes from."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.decoding.forced import ForcedPass
from nmt_cli.text.lines import normalize
from nmt_cli.text.words import SPACED_WORD
from nmt_cli.translation.records import TranslatedSegment
from nmt_cli.vocabulary.interface import Vocabulary
from nmt_cli.vocabulary.membership import membership

Links = tuple[tuple[int, int], ...]


class _Side(NamedTuple):
    """A sentence, or its translation."""

    pieces: list[int]
    membership: np.ndarray  # [pieces, words]
    first_word: int  # It is counted from the start of the line.


def align(
    pairs: Sequence[tuple[str, TranslatedSegment]], forced: ForcedPass, vocabulary: Vocabulary
) -> list[Links]:
    """Returns (source word, target word), counted from 0, for each line and its translation."""
    sentences = []
    for number, (line, translated) in enumerate(pairs):
        places = translated.sentence_places
        sources = _sides(line, [place[0] for place in places], vocabulary, as_target=False)
        text = translated.target.text
        targets = _sides(text, [place[1] for place in places], vocabulary, as_target=True)
        sentences += [(number, *sides) for sides in zip(sources, targets, strict=True)]
    attention = forced.alignments(
        [(source.pieces, target.pieces) for _, source, target in sentences], exact=True
    )
    source_of: list[dict[int, int]] = [{} for _ in pairs]
    for (number, source, target), by_piece in zip(sentences, attention, strict=True):
        if by_piece.size:
            by_word = target.membership.T @ by_piece @ source.membership
            best = by_word.argmax(1) + source.first_word
            source_of[number].update(enumerate(best.tolist(), target.first_word))
    return [tuple((source, target) for target, source in links.items()) for links in source_of]


def _sides(line: str, places: list[slice], vocabulary: Vocabulary, as_target: bool) -> list[_Side]:
    ends_in_line = _word_ends(line)
    sides = []
    for place in places:
        text = normalize(line[place])
        pieces = vocabulary.encode([text], as_target)[0][: MAX_POSITIONS - 1]
        words = membership(pieces, text, _word_ends(text) or [0], vocabulary)
        sides.append(_Side(pieces, words, bisect_right(ends_in_line, place.start)))
    return sides


def _word_ends(text: str) -> list[int]:
    """A word is what lies between spaces. In a script without them, it is each character."""
    return [word.end() for word in SPACED_WORD.finditer(text)]
