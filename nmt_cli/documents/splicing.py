"""Putting translations into the original text, so that a diff shows only them."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

_LINE_END = re.compile(r"\r\n|\r|\n")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def splice(original: str, edits: Iterable[Edit]) -> str:
    """Applies edits that do not overlap. Insertions at one place keep the order they come in."""
    pieces, done = [], 0
    for start, end, text in sorted(edits, key=lambda edit: (edit.start, edit.end)):
        assert done <= start <= end
        pieces += [original[done:start], text]
        done = end
    return "".join(pieces) + original[done:]


def line_end_of(text: str) -> str:
    """Returns the text's own line end, for the lines that are added to it."""
    first = _LINE_END.search(text)
    return first[0] if first else "\n"


class LineNumbers:
    def __init__(self, text: str) -> None:
        self._starts = [0, *(line_end.end() for line_end in _LINE_END.finditer(text))]

    def at(self, offset: int) -> int:
        """Returns the number of the line that holds this character, counting from 1."""
        return bisect_right(self._starts, offset)

    def start_of_line(self, offset: int) -> int:
        return self._starts[self.at(offset) - 1]
