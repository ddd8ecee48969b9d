"""Text with explicit spans: what a reader or a parser hands in, and what it gets back."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

from nmt_cli.text.words import has_letter

# Unicode's sign for an object within text. It is the text of a span that has none of its own.
OBJECT = "\ufffc"


class Kind(Enum):
    PLACEHOLDER = auto()  # It stands for a thing, and is a word of its sentence: {name}, a URL.
    TAG = auto()  # It is inline markup and no word, with or without a partner: <b>, an anchor.
    BREAK = auto()  # No sentence runs across it: <br>, <p>, a comment.
    EMOJI = auto()  # It is a placeholder within a sentence, and is left out at the sentence's edge.


@dataclass(eq=False)
class Span:
    """A stretch of a segment's text that the translation must keep as it is."""

    start: int
    text: str
    kind: Kind = Kind.PLACEHOLDER
    partner: "Span | None" = field(default=None, repr=False)  # The other tag of a pair.
    in_order: bool = False  # Such spans keep their order, as %s must, which is filled by position.
    is_guessed: bool = False  # It was found in plain text, and no parser vouches for it.
    example: int | None = None  # It stands for a count like this, which decides the grammar.
    data: Any = None  # Whatever its maker wants to find again in the translation.
    source: "Span | None" = field(default=None, repr=False)  # The span that this one is a copy of.

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def opens(self) -> bool:
        return self.partner is not None and self.start < self.partner.start

    @property
    def closes(self) -> bool:
        return self.partner is not None and self.partner.start < self.start


@dataclass(frozen=True)
class Segment:
    """Its spans are in order and do not overlap, and its pairs of tags nest."""

    text: str
    spans: tuple[Span, ...] = ()

    @staticmethod
    def of(parts: Iterable[str | Span]) -> "Segment":
        """Joins text and spans of other segments. Each new span has the given one as `source`."""
        texts: list[str] = []
        copies: dict[Span, Span] = {}
        length = 0
        for part in parts:
            if isinstance(part, Span):
                copies[part] = replace(part, start=length, partner=None, source=part)
                part = part.text
            texts.append(part)
            length += len(part)
        for span, copy in copies.items():
            if span.partner:
                copy.partner = copies.get(span.partner)
        return Segment("".join(texts), tuple(copies.values()))

    def parts(self, start: int = 0, end: int | None = None) -> Iterator[str | Span]:
        """Yields the spans and the text between them, in order. No text is empty."""
        if end is None:
            end = len(self.text)
        for span in self.spans_within(start, end):
            if start < span.start:
                yield self.text[start : span.start]
            yield span
            start = span.end
        if start < end:
            yield self.text[start:end]

    def has_words(self) -> bool:
        """Tells whether there is anything to translate between the spans."""
        return any(isinstance(part, str) and has_letter(part) for part in self.parts())

    def spans_within(self, start: int, end: int) -> tuple[Span, ...]:
        return self.spans[self.spans_before(start) : self.spans_before(end)]

    def spans_before(self, place: int) -> int:
        """Counts the spans that start before this place."""
        return bisect_left(self.spans, place, key=lambda span: span.start)


class SegmentBuilder:
    """Collects a segment from left to right, as a parser meets its parts."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._length = 0
        self._spans: list[Span] = []
        self._open_tags: list[Span] = []

    def add_text(self, text: str) -> None:
        self._texts.append(text)
        self._length += len(text)

    def add_span(
        self, kind: Kind, text: str = "", *, data: Any = None, in_order: bool = False
    ) -> Span:
        span = Span(self._length, text or OBJECT, kind, in_order=in_order, data=data)
        self._spans.append(span)
        self.add_text(span.text)
        return span

    def open_tag(self, text: str = "", *, data: Any = None) -> Span:
        """Adds the first tag of a pair. If it is never closed, it is a tag without a partner."""
        self._open_tags.append(self.add_span(Kind.TAG, text, data=data))
        return self._open_tags[-1]

    def close_tag(self, text: str = "", *, data: Any = None) -> Span:
        """Adds the partner of the innermost open tag, or else a tag without a partner."""
        closing = self.add_span(Kind.TAG, text, data=data)
        if self._open_tags:
            opening = self._open_tags.pop()
            opening.partner, closing.partner = closing, opening
        return closing

    def build(self) -> Segment:
        return Segment("".join(self._texts), tuple(self._spans))
