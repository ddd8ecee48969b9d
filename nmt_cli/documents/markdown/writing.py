"""Writing a translation as Markdown, with no more escapes than it needs.

Whether a sign is markup depends on its neighbours, so the parser decides: the plainest spelling
is taken that renders like one in which everything is escaped and emphasis is written as HTML.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from nmt_cli.documents.markdown.parser import References, render
from nmt_cli.documents.passages import Parts
from nmt_cli.documents.wrapping import wrapped
from nmt_cli.text.segment import Kind, Span

_EMPHASIS = {"*": "em", "_": "em", "**": "strong", "__": "strong", "~~": "s"}
_PUNCTUATION = re.compile(r"[!-/:-@\[-`{}~]")  # How a bar is escaped depends on the block.
_INLINE_SIGNS = re.compile(r"[\\`*\[\]<$]|(?<![^\W_])_|_(?![^\W_])|~(?=~)|(?<=~)~|&(?=#?\w+;)|!\Z")
# At the start of a line, these would begin a list, a quotation, a heading, a rule or a task box.
_BLOCK_SIGN = re.compile(r"\A(\d{1,9}(?=[.)](?: |\Z))|(?=[-+*_#>=~]|:[-:]|\[[ xX]\]))")
_ZERO_WIDTH_SPACE = "&#8203;"


@dataclass(frozen=True)
class InlineWriter:
    references: References
    starts_line: bool  # If not, it follows a heading's sign or a cell's bar.
    width: int | None

    def __call__(self, parts: Parts) -> str:
        parts = _tidied(parts)
        explicit = wrapped(_as_html(_escaped(parts, _PUNCTUATION)), None)
        expected = self._render(explicit)
        # A comment or a block's tag that has moved to the front would turn all into HTML.
        if not expected.startswith(("<p>", "<h1>")):
            return _ZERO_WIDTH_SPACE + explicit
        for spelling in _spellings(parts):
            text = wrapped(self._without_block_signs(spelling), self.width)
            if text == explicit or self._render(text) == expected:
                return text
        return explicit

    def _render(self, text: str) -> str:
        html = render(text if self.starts_line else f"# {text}", self.references)
        return html.replace("\n", " ")  # Wrapping makes no difference.

    def _without_block_signs(self, parts: Parts) -> Iterator[str | Span]:
        starts_line = self.starts_line
        for part in parts:
            if isinstance(part, str) and starts_line:
                part = _BLOCK_SIGN.sub(r"\1\\", part)
            starts_line = isinstance(part, Span) and part.text.endswith("\n")
            yield part


def image_description(after_label: str, parts: Parts) -> str:
    return "![" + "".join(map(str, _escaped(parts, _INLINE_SIGNS))) + after_label


def _spellings(parts: Parts) -> Iterator[Parts]:
    yield parts
    escaped = _escaped(parts, _INLINE_SIGNS)
    yield escaped
    yield _with_stars(escaped)
    yield _as_html(escaped)


def _is_emphasis(part: str | Span) -> bool:
    return isinstance(part, Span) and part.kind is Kind.TAG and part.text in _EMPHASIS


def _escaped(parts: Parts, signs: re.Pattern[str]) -> Parts:
    return [signs.sub(r"\\\g<0>", part) if isinstance(part, str) else part for part in parts]


def _with_stars(parts: Parts) -> Parts:
    """Unlike underscores, stars can stand within a word."""
    result: Parts = []
    for part in parts:
        if isinstance(part, Span) and _is_emphasis(part):
            part = replace(part, text=part.text.replace("_", "*"))
        result.append(part)
    return result


def _as_html(parts: Parts) -> Parts:
    result: Parts = []
    for part in parts:
        if isinstance(part, Span) and part.partner and _is_emphasis(part):
            slash = "/" if part.closes else ""
            part = replace(part, text=f"<{slash}{_EMPHASIS[part.text]}>")
        result.append(part)
    return result


def _tidied(parts: Parts) -> Parts:
    """Moves spaces out of emphasis, which cannot start or end with one, and off a line's ends."""
    result: Parts = []
    has_space = False
    openers: Parts = []  # These wait until it is known whether a space follows them.
    for part in _with_spaces_apart(parts):
        if part == " ":
            has_space = True
        elif isinstance(part, Span) and _is_emphasis(part) and part.opens:
            openers.append(part)
        elif isinstance(part, Span) and _is_emphasis(part) and part.closes:
            if openers:
                openers.pop()  # Markdown cannot write emphasis around nothing.
            else:
                result.append(part)
        else:
            before = _text_of(result[-1]) if result else "\n"
            is_at_edge = before.endswith("\n") or _text_of(part).endswith("\n")
            # Two spans of code that touch would be read as one.
            is_second_code = isinstance(part, Span) and before[-1] == part.text[0] == "`"
            if (has_space and not is_at_edge) or (is_second_code and not openers):
                result.append(" ")
            result += [*openers, part]
            has_space, openers = False, []
    return result


def _with_spaces_apart(parts: Parts) -> Iterator[str | Span]:
    for part in parts:
        if isinstance(part, Span):
            yield part
            continue
        if part.startswith(" "):
            yield " "
        if part.strip(" "):
            yield part.strip(" ")
        if part.endswith(" "):
            yield " "


def _text_of(part: str | Span) -> str:
    return part if isinstance(part, str) else part.text
