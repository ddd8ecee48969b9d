"""Loops, into which a model falls on input that is unlike its training."""

import re

from nmt_cli.vocabulary.interface import Vocabulary

_REPEATS = re.compile(r"(.{1,24}?)\1+", re.DOTALL)
_LOOP = re.compile(r"(.)\1{3,}|(.{2,24}?)\2{2,}", re.DOTALL)
_OFFSET = 0x10000  # a piece is written as a character, past the surrogates


def without_loops(pieces: list[int], source: list[int], vocabulary: Vocabulary) -> list[int]:
    """A phrase that comes three times in a row, or a piece four, only as often as in the source."""
    if len(pieces) - len(set(pieces)) < 3 or not _LOOP.search(text := _as_text(pieces)):
        return pieces
    runs = _REPEATS.finditer(_as_text(source))
    allowed = max((len(run[0]) // len(run[1]) for run in runs), default=1)

    def shortened(loop: re.Match[str]) -> str:
        unit = loop[1] or loop[2]
        is_number = vocabulary.decode(_as_pieces(unit)).strip(".,").isdigit()
        return loop[0] if is_number or len(loop[0]) <= len(unit) * (allowed + 1) else unit * allowed

    return _as_pieces(_LOOP.sub(shortened, text))


def _as_text(pieces: list[int]) -> str:
    return "".join([chr(_OFFSET + piece) for piece in pieces])


def _as_pieces(text: str) -> list[int]:
    return [ord(character) - _OFFSET for character in text]
