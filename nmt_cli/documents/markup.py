"""Markup inside a program's string, which no parser of the file sees: "Click <b>Save</b>"."""

import re

from nmt_cli.text.segment import Kind, Segment

_START_OF_TAG = re.compile(r"<(?![\s=]|\d+[^\d/>])")


def has_markup(source: Segment) -> bool:
    """A lone tag does not count, since "Usage: copy <file>" is shown as it is."""
    return any(
        span.text.startswith("&")
        or (span.text.startswith("<") and (span.partner is not None or span.kind == Kind.BREAK))
        for span in source.spans
        if span.is_guessed
    )


def text_outside_spans(segment: Segment) -> str:
    return " ".join(part for part in segment.parts() if isinstance(part, str))


def escape_like(source: Segment, text: str) -> str:
    """Escapes text for a string with markup. A sign that the source leaves bare may stay bare."""
    bare = text_outside_spans(source)
    if "&" not in bare:
        text = text.replace("&", "&amp;")
    if "<" in bare:
        return _START_OF_TAG.sub("&lt;", text)
    text = text.replace("<", "&lt;")
    return text if ">" in bare else text.replace(">", "&gt;")
