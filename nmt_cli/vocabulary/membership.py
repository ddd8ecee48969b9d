"""Which part of a text each of its pieces lies in."""

import re
from collections.abc import Sequence

import numpy as np

from nmt_cli.vocabulary.interface import Vocabulary

_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
_CONTINUATION_BYTES = range(0x80, 0xC0)  # in UTF-8, all but the first byte of a character


def membership(
    pieces: Sequence[int], text: str, ends: Sequence[int], vocabulary: Vocabulary
) -> np.ndarray:
    """[pieces, parts]: 1 where a piece lies in the part of `text` that ends at that offset.

    Exact for a vocabulary that loses no character, and close for one that rewrites some.
    """
    widths = np.array([_width(name) for name in vocabulary.pieces(pieces)], float)
    last = widths.cumsum() - 1.5  # the middle of each piece's last character, less the first ▁
    last *= len(text) / max(1, widths.sum() - 1)
    owners = np.searchsorted(ends, last).clip(max=len(ends) - 1)
    return np.eye(len(ends), dtype=np.float32)[owners]


def _width(name: str) -> int:
    """How many characters of the text start in this piece."""
    if byte := _BYTE.fullmatch(name):
        return 0 if int(byte[1], 16) in _CONTINUATION_BYTES else 1
    return 1 if name == "<unk>" else len(name)
