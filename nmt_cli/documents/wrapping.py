"""Wrapping a translation as its source was wrapped."""

from collections.abc import Iterable

import regex

from nmt_cli.text.segment import Span

# No line is wrapped more narrowly than this, since a short source says little about its margin.
_LEAST_WIDTH = 40
# A line that starts with a digit or a sign could be taken for a list, a heading or a table.
_SAFE_START = regex.compile(r"""[*_`\[("„“«]{0,3}\p{L}(?<!```.)|<a\s""")


def width_of(lines: list[str]) -> int | None:
    """Returns the width at which these lines were wrapped, or None for a single line."""
    if len(lines) < 2:
        return None
    return max(_LEAST_WIDTH, *(len(line.strip()) for line in lines))


def wrapped(parts: Iterable[str | Span], width: int | None, line_end: str = "\n") -> str:
    """Joins the parts, and breaks lines at spaces in the text, but never within a span."""
    words = _words(parts)
    if width is None:
        return " ".join(words)
    pieces, column = [], 0
    for number, word in enumerate(words):
        if number:
            overflows = column + 1 + len(word.partition("\n")[0]) > width
            # In Markdown, a space or a backslash before a line's end makes a hard break.
            may_end = words[number - 1][-1:] not in ("", "\\")
            if overflows and may_end and _SAFE_START.match(word):
                pieces.append(line_end)
                column = 0
            else:
                pieces.append(" ")
                column += 1
        pieces.append(word)
        column = len(word.rpartition("\n")[2]) if "\n" in word else column + len(word)
    return "".join(pieces)


def _words(parts: Iterable[str | Span]) -> list[str]:
    words: list[list[str]] = [[]]
    for part in parts:
        first, *others = part.split(" ") if isinstance(part, str) else [part.text]
        words[-1].append(first)
        words += [[other] for other in others]
    return ["".join(word) for word in words]
