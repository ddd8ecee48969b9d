"""From a line to the sentences that the model sees, and the text between them that it does not."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import regex

from nmt_cli.text.spans import Kind, Span, find_spans

_BLOCK_TAG = re.compile(
    "address|article|aside|blockquote|body|br|caption|d[dlt]|desc|div|figcaption|footer|h[1-6r]|"
    "head|header|html|item|li|main|nav|[ou]l|option|p|para|section|table|t[dhr]|tbody|thead|title"
)
_INLINE_CODE = re.compile("<(?:code|kbd)", re.IGNORECASE)
# A line's shape has as many characters as the line, with one of these for each of a span's.
_TAG, _EMOJI, _WALL, _THING = "\x01", "\x02", "\t", "\x03"
_CELL = re.compile(r"[^\t\n\r]+")
_LETTER = regex.compile(r"\p{L}")
_INNER_STOP = regex.compile(r"[\p{STerm}…]\P{L}{0,40}\p{L}")
_BULLETS = re.compile(
    r"(?:[-*+•‣◦▪–—>|]+|#{1,6}|\(?(?:\d{1,3}|[a-zA-Z])\)|[a-h]\.|\d{1,2}(?:\.\d+)*\.)\s+"
)
_PAIRS = {"(": ")", "[": "]", '"': '"', "“": "”", "«": "»", "„": "“", "（": "）", "「": "」"}
# The segmenter would not split within or after brackets and quotes, so it does not see them.
_HIDDEN = {_TAG, *_PAIRS, *_PAIRS.values()}
_MAX_BRACKETS = 8  # around a sentence; each costs a search through it
_CLOSER = re.compile(r"""[)\]）」”]|["»“](?!\w)""")
_BOUNDARIES = [  # within a sentence, the best first
    re.compile(pattern)
    for pattern in (
        r"[.!?;:]\s|[；：]",
        r"\s[-–—]\s|,\s|[，、]",
        r"\s",
        r"(?s)[^\x01-\x03](?=\w)|$",
    )
]


@dataclass
class Sentence:
    start: int
    end: int
    spans: list[Span] = field(default_factory=list)  # a tag's partner, if any, is here too
    is_fragment: bool = False  # of a sentence that was too long


class Splitter:
    """`fits` tells whether the model can take a text."""

    def __init__(self, line: str, language: str, fits: Callable[[str], bool]) -> None:
        self.line, self.language, self.fits = line, language, fits
        self.spans = find_spans(line)
        self.span_at = {edge: span for span in self.spans for edge in (span.start, ~span.end)}
        parts, done = [], 0
        for span in self.spans:
            parts += [line[done : span.start], _filler(span) * len(span.text)]
            done = span.end
        self.shape = "".join([*parts, line[done:]])

    def sentences(self, first: int = 0) -> list[Sentence]:
        """In order. Each has a letter, and all letters outside spans are in one of them."""
        return [
            sentence
            for cell in _CELL.finditer(self.shape, first)
            for start, end in self._split(*self._peel(*cell.span()))
            for sentence in self._within_limit(start, end)
        ]

    def _split(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        shape = self.shape[start:end]
        if not _INNER_STOP.search(shape.replace(_TAG, "")):
            return iter([(start, end)])
        from sentencex import segment

        places = [start + n for n, character in enumerate(shape) if character not in _HIDDEN]
        text = "".join(self.shape[n] for n in places).replace(_THING, "X").replace(_EMOJI, " ")
        found = segment(self.language, text)
        if "".join(found) != text:  # then its lengths are no places
            return iter([(start, end)])
        ends = (end - len(each) + len(each.rstrip()) for each, end in _with_ends(found))
        cuts = [self._after_closers(places[n - 1] + 1) for n in ends if 0 < n < len(text)]
        return pairwise([start, *(min(cut, end) for cut in cuts), end])

    def _after_closers(self, place: int) -> int:
        place = self._outside_spans(place)
        while place < len(self.shape):
            if (span := self.span_at.get(place)) and span.kind == Kind.CLOSE:
                place = span.end
            elif _CLOSER.match(self.shape, place):
                place += 1
            else:
                break
        return place

    def _within_limit(self, start: int, end: int, is_fragment: bool = False) -> list[Sentence]:
        start, end = self._peel(start, end, bullets=False)
        if not _LETTER.search(self.shape, start, end):
            return []
        spans = self.spans[self._count_before(start) : self._count_before(end)]
        if self.fits(self._stand_in(start, end, spans)):
            return [Sentence(start, end, _self_contained(spans), is_fragment)]
        cut = self._best_boundary(start, end)
        return self._within_limit(start, cut, True) + self._within_limit(cut, end, True)

    def _stand_in(self, start: int, end: int, spans: list[Span]) -> str:
        """With one rare character for each span, as its mark will be."""
        edges = [start, *(edge for span in spans for edge in (span.start, span.end)), end]
        return "\x0e".join(self.line[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))

    def _best_boundary(self, start: int, end: int) -> int:
        """Near the middle, so that both parts are sure to be shorter."""
        quarter, middle = (end - start) // 4, (start + end) // 2
        for boundary in _BOUNDARIES:
            found = boundary.finditer(self.shape, start + quarter, end - quarter)
            if places := [match.end() for match in found if start < match.end() < end]:
                middle = min(places, key=lambda place: abs(place - middle))
                break
        after = self._outside_spans(middle)
        return after if after < end else self.spans[self._count_before(middle) - 1].start

    def _peel(self, start: int, end: int, bullets: bool = True) -> tuple[int, int]:
        """Without what needs no model at its edges: spaces, bullets, emoji and enclosing tags."""
        shape, layers = self.shape, 0
        while start < end:
            first, last = self.span_at.get(start), self.span_at.get(~end)
            if shape[start].isspace():
                start += 1
            elif shape[end - 1].isspace():
                end -= 1
            elif first and last and first.partner is last:
                start, end = first.end, last.start
            elif first and self._is_trimming(first, start, end):
                start = first.end
            elif last and self._is_trimming(last, start, end):
                end = last.start
            elif (layers := layers + 1) <= _MAX_BRACKETS and (
                inner := _without_brackets(shape, start, end)
            ):
                start, end = inner
            elif bullets and (bullet := _BULLETS.match(shape, start, end)):
                start = bullet.end()
            else:
                break
        return start, end

    def _is_trimming(self, span: Span, start: int, end: int) -> bool:
        stays_behind = span.partner and start <= span.partner.start < end
        return self.shape[span.start] != _THING and not stays_behind

    def _count_before(self, place: int) -> int:
        return bisect_left(self.spans, place, key=lambda span: span.start)

    def _outside_spans(self, place: int) -> int:
        count = self._count_before(place)
        return max(place, self.spans[count - 1].end) if count else place


def _without_brackets(shape: str, start: int, end: int) -> tuple[int, int] | None:
    """Less a bracket or a quote that encloses all, or whose partner is in another sentence."""
    if closer := _PAIRS.get(shape[start]):
        place = shape.find(closer, start + 1, end)
        if place in (-1, end - 1):
            return start + 1, end - (place > 0)
    openers = [opener for opener, closer in _PAIRS.items() if closer == shape[end - 1]]
    if openers and shape.find(openers[0], start, end - 1) < 0:
        return start, end - 1
    return None


def _with_ends(texts: list[str]) -> Iterator[tuple[str, int]]:
    return zip(texts, accumulate(map(len, texts)), strict=True)


def _filler(span: Span) -> str:
    if span.tag:
        return _WALL if _BLOCK_TAG.fullmatch(span.tag) else _TAG
    if span.text.startswith(("<", "\\")) and not _INLINE_CODE.match(span.text):
        return _WALL
    return _EMOJI if span.is_emoji else _THING


def _self_contained(spans: list[Span]) -> list[Span]:
    """A tag without its partner must keep its order, so that the whole line still nests."""
    present = set(spans)
    return [
        Span(span.start, span.text, tag=span.tag, in_order=True)
        if span.tag and span.partner not in present
        else span
        for span in spans
    ]
