"""The words of a text, and which of its pieces each is made of."""

import re
from collections.abc import Sequence

import numpy as np
import regex

from nmt_cli.data.text import UNSPACED, WORD_CHARACTER
from nmt_cli.data.vocabulary import Vocabulary

# In a script without spaces, a character stands for a word. So does each punctuation mark.
WORD = regex.compile(rf"{WORD_CHARACTER}+(?:[-'’]{WORD_CHARACTER}+)*|(?=\S)\X")
SPACED_WORD = regex.compile(rf"[^\s{UNSPACED}]+|(?=\S)\X")
_BYTE = re.compile(r"<0x([0-9A-F])[0-9A-F]>")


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
    if name.startswith("<"):
        byte = _BYTE.fullmatch(name)
        return byte[1] not in "89AB" if byte else 1 if name == "<unk>" else len(name)
    return len(name)
