"""Putting translations into the original text, so that a diff shows only them."""

import io
import re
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


def lines_with_ends(text: str) -> list[str]:
    """Unlike `str.splitlines`, this ends a line only at LF, CR or both."""
    return io.StringIO(text, newline="").readlines()
