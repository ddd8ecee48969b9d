"""Markup inside a program's string, which no parser of the file sees: "Click <b>Save</b>"."""

import re

from nmt_cli.text.segment import Kind, Segment, Span
from nmt_cli.text.spans import unescaped

_START_OF_TAG = re.compile(r"<(?![\s=]|\d+[^\d/>])")


class MarkupEscaper:
    """Escapes text for one string. A sign that the source leaves bare may stay bare."""

    def __init__(self, source: Segment, has_entities: bool = False) -> None:
        """A translation from the memory `has_entities` where its author wrote them."""
        self._has_entities = has_entities
        self.bare_signs = {
            sign for part in source.parts() if isinstance(part, str) for sign in part
        }
        self._has_markup = any(span.is_guessed and _is_markup(span) for span in source.spans)

    def escape(self, text: str) -> str:
        if not self._has_markup:
            return text
        if self._has_entities:
            text = unescaped(text)
        if "&" not in self.bare_signs:
            text = text.replace("&", "&amp;")
        if "<" in self.bare_signs:
            return _START_OF_TAG.sub("&lt;", text)
        text = text.replace("<", "&lt;")
        return text if ">" in self.bare_signs else text.replace(">", "&gt;")


def _is_markup(span: Span) -> bool:
    """A lone tag does not count, since "Usage: copy <file>" is shown as it is."""
    if span.text.startswith("<"):
        return span.partner is not None or span.kind == Kind.BREAK
    return span.text.startswith("&")
