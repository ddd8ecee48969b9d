"""Signs that a corpus is not plain text, or that its two sides do not translate each other."""

import re
from collections.abc import Sequence

import numpy as np

from nmt_cli.data.formats.reading import SentencePair

_BLOCK, _LEAST_BLOCK = 100, 20  # pairs that are judged together
_BLOCKS_AT_ONCE = 1000
_SHIFTS = (1, -1, 2, -2, 3, -3)
# Correlations between the logarithms of the two sides' lengths. True pairs reach about 0.9.
_UNRELATED, _SUSPECT, _RELATED = 0.2, 0.4, 0.7
_LEAST_SPREAD = 0.2  # Lengths that hardly vary cannot correlate.

# Each sign of earlier processing: its pattern, the share of pairs that must show it, and its name.
_TOKENISATION = [
    (re.compile(r"\w@@ \w"), 0.2, "is cut into BPE pieces (@@)"),
    (re.compile(r"^▁\S+ (?:\S+ )?▁"), 0.2, "is cut into SentencePiece pieces (▁)"),
    (
        re.compile(r" &apos;|&apos; | &quot; |&#(?:91|93|124);| @-@ "),
        0.05,
        "was tokenised and escaped by Moses (&apos;, &quot;)",
    ),
    (re.compile(r"\w \.$"), 0.5, "is tokenised, with a space before each full stop"),
]


def signs_of_tokenisation(sample: Sequence[SentencePair]) -> str | None:
    for pattern, least_share, name in _TOKENISATION:
        count = sum(1 for _, *sides in sample if any(pattern.search(side) for side in sides))
        if count > max(1, least_share * len(sample)):
            return (
                f"the text {name}. A model learns to expect and to write that. "
                "Use the raw text, or detokenise it first."
            )
    return None


def doubts_about(shapes: np.ndarray, copies: int) -> list[str]:
    """`shapes` has each pair's line, and the lengths of its source and its target."""
    if copies > len(shapes) / 2:
        return [f"{copies:,} of {len(shapes):,} pairs have the same text on both sides."]
    if len(shapes) < _LEAST_BLOCK:
        return []
    source, target = np.log1p(shapes[:, 1:].T, dtype=np.float32)
    if found := _first_shift(source, target):
        index, shift = found
        distance = "1 line" if abs(shift) == 1 else f"{abs(shift)} lines"
        direction = "later" if shift > 0 else "earlier"
        return [
            f"the sides look shifted from about line {shapes[index, 0]:,} on: each source fits the "
            f"target {distance} {direction}. Look for a missing line."
        ]
    can_tell = len(source) >= 2 * _BLOCK and min(source.std(), target.std()) > _LEAST_SPREAD
    if can_tell and _correlation(source, target) < _UNRELATED:
        return ["the sides' lengths are unrelated. Are they shifted, or in different orders?"]
    return []


def _first_shift(source: np.ndarray, target: np.ndarray) -> tuple[int, int] | None:
    """A sentence is about as long as its translation, so a shift shows in the lengths."""
    count = len(source)
    size = min(_BLOCK, count // 2) if count >= 2 * _LEAST_BLOCK else count
    # The last block ends with the corpus, so it may overlap the one before.
    starts = np.append(np.arange(0, count - size, size), count - size)
    for first in range(0, len(starts), _BLOCKS_AT_ONCE):
        blocks = starts[first : first + _BLOCKS_AT_ONCE, None] + np.arange(size)
        unshifted = _correlation(source[blocks], target[blocks])
        for block in blocks[unshifted < _SUSPECT]:
            shifted_targets = target.take(np.add.outer(_SHIFTS, block), mode="clip")
            fits = _correlation(source[block], shifted_targets)
            if fits.max() > _RELATED:
                return int(block[0]), _SHIFTS[fits.argmax()]
    return None


def _correlation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a = a - a.mean(-1, keepdims=True)
    b = b - b.mean(-1, keepdims=True)
    return (a * b).mean(-1) / np.maximum(a.std(-1) * b.std(-1), 1e-4)
