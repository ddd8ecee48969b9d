"""Which word of the source each word of a translation comes from."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.decoding.forced import ForcedPass
from nmt_cli.text.lines import normalize
from nmt_cli.text.words import SPACED_WORD
from nmt_cli.translation.lines import Joined
from nmt_cli.vocabulary.interface import Vocabulary
from nmt_cli.vocabulary.membership import membership

Links = tuple[tuple[int, int], ...]


class _Words:
    """What lies between spaces; in a script without them, each character."""

    def __init__(self, text: str, vocabulary: Vocabulary, as_target: bool) -> None:
        self.text, self.vocabulary, self.as_target = text, vocabulary, as_target
        self.ends = [word.end() for word in SPACED_WORD.finditer(text)]

    def within(self, stretch: slice) -> tuple[list[int], np.ndarray, int]:
        """The pieces, their membership in the words, and the number of the first word."""
        text = normalize(self.text[stretch])
        pieces = self.vocabulary.encode([text], self.as_target)[0][: MAX_POSITIONS - 1]
        ends = [word.end() for word in SPACED_WORD.finditer(text)] or [0]
        first = bisect_right(self.ends, stretch.start)
        return pieces, membership(pieces, text, ends, self.vocabulary), first


def align(
    pairs: Sequence[tuple[str, Joined]], forced: ForcedPass, vocabulary: Vocabulary
) -> list[Links]:
    """For each line and its translation, (source word, target word), counted from 0."""
    sentences = []
    for number, (line, joined) in enumerate(pairs):
        source, target = _Words(line, vocabulary, False), _Words(joined.text, vocabulary, True)
        sentences += [(number, source.within(s), target.within(t)) for s, t in joined.stretches]
    found: list[dict[int, int]] = [{} for _ in pairs]
    weights = forced.alignments([(source[0], target[0]) for _, source, target in sentences])
    for (number, sources, targets), by_piece in zip(sentences, weights, strict=True):
        if by_piece.size:
            best = (targets[1].T @ by_piece @ sources[1]).argmax(1) + sources[2]
            found[number] |= dict(enumerate(best.tolist(), targets[2]))
    return [tuple((source, target) for target, source in links.items()) for links in found]
