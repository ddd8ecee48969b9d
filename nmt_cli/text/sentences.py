"""Where a segment's sentences are, which the model sees. It does not see the text between them."""

import re
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import regex

from nmt_cli.text.boundaries import true_ends
from nmt_cli.text.placeholder_tokens import LONE_TOKENS
from nmt_cli.text.segment import Kind, Segment, Span
from nmt_cli.text.words import DIRECTION_MARKS

# A segment's shape is its text, with one of these fillers for each character of a span.
_TAG, _EMOJI, _PLACEHOLDER, _BREAK = "\x01", "\x02", "\x03", "\t"
_FILLERS = {Kind.TAG: _TAG, Kind.EMOJI: _EMOJI, Kind.PLACEHOLDER: _PLACEHOLDER, Kind.BREAK: _BREAK}
_BETWEEN_BREAKS = re.compile(r"[^\t\n\r]+")
_LETTER = regex.compile(r"\p{L}")
_INNER_STOP = regex.compile(r"[\p{STerm}…]\P{L}{0,40}\p{L}")
_BULLETS = re.compile(
    r"(?:[-*+•‣◦▪–—>|]+|#{1,6}|\(?(?:\d{1,3}|[a-zA-Z])\)|[a-h]\.|\d{1,2}(?:\.\d+)*\.)\s+"
)
_BRACKETS = {"(": ")", "[": "]", '"': '"', "“": "”", "«": "»", "„": "“", "（": "）", "「": "」"}
# The segmenter would not split within or after brackets and quotes, so it does not see them.
_HIDDEN = {_TAG, *_BRACKETS, *_BRACKETS.values(), *DIRECTION_MARKS}
# A symbol that stands apart at a sentence's edge is an ornament, as an emoji is: "✓ Done".
_ORNAMENT = r"(?![°№℃℉])[\p{So}←-⇿]"
_LEADING_ORNAMENT = regex.compile(rf"(?:{_ORNAMENT})++(?=\s)")
_TRAILING_ORNAMENT = regex.compile(rf"(?r)(?<=\s)(?:{_ORNAMENT})++")
# A placeholder that touches the first word is no word of the sentence: "{0}Open".
_CODE_BEFORE_SENTENCE = regex.compile(r"[\x01\x03]{1,500}+\p{Lu}(?!\p{Lu}{1,2}\b)")
_MAX_BRACKETS = 8  # Each bracket around a sentence costs a search through it.
_CLOSER = re.compile(r"""[)\]）」”]|["»“](?!\w)""")
# These are the places at which to cut a sentence that is too long, the best first.
_BOUNDARIES = [
    re.compile(r"[.!?;:]\s|[；：]"),
    re.compile(r"\s[-–—]\s|,\s|[，、]"),
    re.compile(r"\s"),
    re.compile(r"(?s)[^\x01-\x03](?=\w)|$"),
]


class Extent(NamedTuple):
    start: int
    end: int
    is_fragment: bool = False  # It is a part of a sentence that was too long.


class Splitter:
    """Splits one segment. `fits` tells whether the model can take a text."""

    def __init__(self, segment: Segment, language: str, fits: Callable[[str], bool]) -> None:
        self.segment, self.language, self.fits = segment, language, fits
        self.span_from = {span.start: span for span in segment.spans}
        self.span_until = {span.end: span for span in segment.spans}
        self.shape = "".join(map(_shape_of, segment.parts()))

    def sentences(self, first: int = 0) -> list[Extent]:
        """Each sentence has a letter, and all letters outside spans are in one of them."""
        extents = []
        for passage in _BETWEEN_BREAKS.finditer(self.shape, first):
            start, end = self._peel(*passage.span())
            for sentence in pairwise([start, *self._inner_ends(start, end), end]):
                extents += self._within_limit(*sentence)
        return extents

    def _inner_ends(self, start: int, end: int) -> list[int]:
        """Finds where each sentence but the last one ends."""
        shape = self.shape[start:end]
        if not _INNER_STOP.search(shape.replace(_TAG, "")):
            return []
        import sentencex

        places = [place for place in range(start, end) if self.shape[place] not in _HIDDEN]
        visible = "".join(self.shape[place] for place in places)
        visible = visible.replace(_PLACEHOLDER, "X").replace(_EMOJI, " ")
        sentences = sentencex.segment(self.language, visible)
        if "".join(sentences) != visible:  # Then their lengths say nothing about their places.
            return []
        ends, done = [], 0
        for sentence in sentences:
            length = done + len(sentence.rstrip())
            done += len(sentence)
            if 0 < length < len(visible):
                ends.append(min(self._after_closers(places[length - 1] + 1), end))
        found = true_ends(shape, [each - start for each in ends], self.language)
        return [start + each for each in found]

    def _after_closers(self, place: int) -> int:
        place = self._outside_spans(place)
        while place < len(self.shape):
            span = self.span_from.get(place)
            if span and span.closes:
                place = span.end
            elif _CLOSER.match(self.shape, place):
                place += 1
            else:
                break
        return place

    def _within_limit(self, start: int, end: int, is_fragment: bool = False) -> list[Extent]:
        start, end = self._peel(start, end, bullets=False)
        if not _LETTER.search(self.shape, start, end):
            return []
        parts = self.segment.parts(start, end)
        if self.fits("".join(part if isinstance(part, str) else LONE_TOKENS[0] for part in parts)):
            return [Extent(start, end, is_fragment)]
        cut = self._best_boundary(start, end)
        return self._within_limit(start, cut, True) + self._within_limit(cut, end, True)

    def _best_boundary(self, start: int, end: int) -> int:
        """Looks near the middle, so that both parts are sure to be shorter."""
        quarter, middle = (end - start) // 4, (start + end) // 2
        for boundary in _BOUNDARIES:
            found = boundary.finditer(self.shape, start + quarter, end - quarter)
            if places := [match.end() for match in found if start < match.end() < end]:
                middle = min(places, key=lambda place: abs(place - middle))
                break
        after = self._outside_spans(middle)
        if after < end:
            return after
        return self.segment.spans[self.segment.spans_before(middle) - 1].start

    def _peel(self, start: int, end: int, bullets: bool = True) -> tuple[int, int]:
        """Takes off the edges what needs no model: spaces, bullets, emoji and enclosing tags."""
        shape, layers = self.shape, 0
        while start < end:
            if shape[start].isspace():
                start += 1
            elif shape[end - 1].isspace():
                end -= 1
            elif inner := self._without_edge_span(start, end):
                start, end = inner
            elif ornament := _LEADING_ORNAMENT.match(shape, start, end):
                start = ornament.end()
            elif ornament := _TRAILING_ORNAMENT.match(shape, start, end):
                end = ornament.start()
            else:
                layers += 1
                if layers <= _MAX_BRACKETS and (inner := _without_brackets(shape, start, end)):
                    start, end = inner
                elif bullets and (bullet := _BULLETS.match(shape, start, end)):
                    start = bullet.end()
                else:
                    break
        return start, end

    def _without_edge_span(self, start: int, end: int) -> tuple[int, int] | None:
        """Takes off a span at either edge, if it is no word of the sentence."""
        first, last = self.span_from.get(start), self.span_until.get(end)
        if first and last and first.partner is last:
            return first.end, last.start
        if first and _can_be_peeled(first, start, end):
            return first.end, end
        if last and _can_be_peeled(last, start, end):
            return start, last.start
        if first and not first.partner and _CODE_BEFORE_SENTENCE.match(self.shape, start, end):
            return first.end, end
        if last and not last.partner and _closes_leading_code(self.shape, start, last):
            return start, last.start
        return None

    def _outside_spans(self, place: int) -> int:
        count = self.segment.spans_before(place)
        return max(place, self.segment.spans[count - 1].end) if count else place


def _shape_of(part: str | Span) -> str:
    return part if isinstance(part, str) else _FILLERS[part.kind] * len(part.text)


def _can_be_peeled(span: Span, start: int, end: int) -> bool:
    leaves_its_partner = span.partner is not None and start <= span.partner.start < end
    return span.kind != Kind.PLACEHOLDER and not leaves_its_partner


def _closes_leading_code(shape: str, start: int, last: Span) -> bool:
    """Two placeholders that hug a sentence stand for tags: "{0}Open it.{1}"."""
    follows_code = shape[start - 1 : start] == _PLACEHOLDER and shape[start].isupper()
    return follows_code and not shape[last.start - 1].isspace()


def _without_brackets(shape: str, start: int, end: int) -> tuple[int, int] | None:
    """Takes off a bracket or a quote that encloses all, or whose partner is in another sentence."""
    if closer := _BRACKETS.get(shape[start]):
        place = shape.find(closer, start + 1, end)
        if place == end - 1:
            return start + 1, end - 1
        if place == -1:
            return start + 1, end
    openers = [opener for opener, closer in _BRACKETS.items() if closer == shape[end - 1]]
    if openers and shape.find(openers[0], start, end - 1) < 0:
        return start, end - 1
    return None
