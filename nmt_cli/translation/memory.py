"""The memory stage: translations that people have approved, which need no model."""

import hashlib
import json
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

from nmt_cli.documents.document import Entry
from nmt_cli.text.lines import is_blank, normalize, one_line
from nmt_cli.text.segment import OBJECT, Kind, Segment, Span
from nmt_cli.text.spans import find_spans
from nmt_cli.translation.checking import enclosing_tags
from nmt_cli.translation.records import TranslatedSegment

_OTHER_PLACEHOLDERS = "the memory's translation and its source differ in their placeholders"


class Memory:
    """A source must match exactly, but for white space. Of two translations, the later counts."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        self._by_text: dict[str, str] = {}
        # A file's own tags are written otherwise than the memory's, so only their places count.
        self._by_shape: dict[str, str] = {}
        self._by_entry: dict[Entry, str] = {}
        for source, target in pairs:
            self.add(source, target)

    def add(self, source: str, target: str) -> None:
        if is_blank(source) or is_blank(target):
            return
        source = normalize(source)
        self._by_text[source] = target.strip()
        if spans := find_spans(source):
            self._by_shape[_shape(Segment(source, tuple(spans)))] = source

    def add_entry(self, entry: Entry, translation: str) -> None:
        """This serves only an entry with the same key and the same source."""
        self._by_entry[entry] = translation

    def digest(self) -> str:
        """It stands for all that plain lines can get from the memory."""
        return hashlib.sha256(json.dumps(list(self._by_text.items())).encode()).hexdigest()

    def by_key(self, entry: Entry) -> str | None:
        return self._by_entry.get(entry)

    def whole_text(self, source: str) -> TranslatedSegment | None:
        """Returns the translation without spans, between the source's own white space."""
        target = self._by_text.get(normalize(source))
        if target is None:
            return None
        start, end = _trimmed(source, 0, len(source))
        text = source[:start] + _with_lines_of(source[start:end], target) + source[end:]
        return _approved(Segment(text), source)

    def translate(self, segment: Segment) -> TranslatedSegment | None:
        """Tags around the whole segment need not be in the memory, but those within it must."""
        start, end = _trimmed(segment.text, 0, len(segment.text))
        while start < end:
            spans = segment.spans_within(start, end)
            parts = self._translated_parts(Segment.of(segment.parts(start, end)), spans)
            if parts is not None:
                target = Segment.of([*segment.parts(0, start), *parts, *segment.parts(end)])
                return _approved(target, segment.text)
            inner = _without_outer_tags(spans, start, end)
            if inner == (start, end):
                break
            start, end = _trimmed(segment.text, *inner)
        return None

    def _translated_parts(self, text: Segment, spans: Sequence[Span]) -> list[str | Span] | None:
        source = normalize(text.text)
        names = [span.text for span in spans]
        if source not in self._by_text:
            source = self._by_shape.get(_shape(text), "")
            names = [span.text for span in find_spans(source)]
            if not source or len(names) != len(spans):
                return None
            if any(s.is_guessed and s.text != name for s, name in zip(spans, names, strict=True)):
                return None
        waiting: dict[str, deque[Span]] = defaultdict(deque)
        for name, span in zip(names, spans, strict=True):
            waiting[name].append(span)
        target = _with_lines_of(text.text, self._by_text[source])
        parts: list[str | Span] = []
        for part in Segment(target, tuple(find_spans(target))).parts():
            if isinstance(part, Span):
                part = waiting[part.text].popleft() if waiting[part.text] else part.text
            parts.append(part)
        placed = [part for part in parts if isinstance(part, Span)]
        return parts if _structure(placed) == _structure(spans) else None


def _approved(target: Segment, source: str) -> TranslatedSegment:
    counts = (
        sum(span.kind == Kind.PLACEHOLDER and span.text[0] in "%{$" for span in find_spans(text))
        for text in (source, target.text)
    )
    warnings = (_OTHER_PLACEHOLDERS,) if len(set(counts)) > 1 else ()
    return TranslatedSegment(target, warnings=warnings, is_from_memory=True)


def _shape(segment: Segment) -> str:
    def sign(span: Span) -> str:
        if span.partner is None:
            return OBJECT
        return f"{OBJECT}<" if span.opens else f"{OBJECT}>"

    return normalize("".join(p if isinstance(p, str) else sign(p) for p in segment.parts()))


def _structure(spans: Sequence[Span]) -> tuple[dict[Span, Span | None] | None, list[Span]]:
    """Returns the tag around each of a parser's spans, and those spans that must stay in order.

    Guessed spans are only text, which a person was free to change.
    """
    own = [span for span in spans if not span.is_guessed]
    ordered = [
        span
        for span in own
        if span.in_order or (span.kind != Kind.PLACEHOLDER and span.partner is None)
    ]
    return enclosing_tags(own), ordered


def _without_outer_tags(spans: Sequence[Span], start: int, end: int) -> tuple[int, int]:
    if not spans:
        return start, end
    first, last = spans[0], spans[-1]
    if first.partner is last and (first.start, last.end) == (start, end):
        return first.end, last.start
    if first.start == start and first.kind != Kind.PLACEHOLDER and first.partner is None:
        return first.end, end
    if last.end == end and last.kind != Kind.PLACEHOLDER and last.partner is None:
        return start, last.start
    return start, end


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    stretch = text[start:end]
    start += len(stretch) - len(stretch.lstrip())
    return start, start + len(stretch.strip())


def _with_lines_of(source: str, target: str) -> str:
    """One line must stay one line."""
    return target if "\n" in source else one_line(target)
