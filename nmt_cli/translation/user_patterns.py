"""The user's own placeholders, which --protect names by regular expressions."""

from collections.abc import Iterable, Iterator, Sequence

import regex

from nmt_cli.errors import OptionError
from nmt_cli.text.segment import Segment, Span

_PROTECTED = object()  # It is the `data` of such a span.


def compile_patterns(patterns: str | Iterable[str]) -> list[regex.Pattern[str]]:
    if isinstance(patterns, str) or not isinstance(patterns, Iterable):
        patterns = [patterns]
    compiled = []
    for pattern in patterns:
        if not isinstance(pattern, str):
            raise OptionError(f"protect takes regular expressions as strings, not {pattern!r}.")
        try:
            compiled.append(regex.compile(pattern))
        except regex.error as error:
            raise OptionError(f"--protect {pattern} is no regular expression: {error}.") from None
    return compiled


def with_protected(segment: Segment, patterns: Sequence[regex.Pattern[str]]) -> Segment:
    """Adds a placeholder for each match. The other spans stay the very objects that they were."""
    for pattern in patterns:
        spans = set(segment.spans)
        for match in pattern.finditer(segment.text):
            start, end = match.span()
            if before := segment.spans_before(start):
                start = max(start, segment.spans[before - 1].end)
            if start < end:
                spans.difference_update(
                    span for span in segment.spans_within(start, end) if _is_swallowed(span, end)
                )
                spans.update(_new_spans(segment, start, end))
        segment = Segment(segment.text, tuple(sorted(spans, key=lambda span: span.start)))
    return segment


def unprotected(part: str | Span) -> str | Span:
    """Makes such a placeholder text again, since whoever made the segment does not know it."""
    return part.text if isinstance(part, Span) and part.data is _PROTECTED else part


def _new_spans(segment: Segment, start: int, end: int) -> Iterator[Span]:
    """Covers a match, except for the spans in it that must stay spans."""
    staying = [span for span in segment.spans_within(start, end) if not _is_swallowed(span, end)]
    for span in [*staying, Span(end, "")]:
        if start < span.start:
            yield Span(start, segment.text[start : span.start], data=_PROTECTED)
        start = span.end


def _is_swallowed(span: Span, match_end: int) -> bool:
    is_ours = span.is_guessed or span.data is _PROTECTED
    return is_ours and span.partner is None and span.end <= match_end
