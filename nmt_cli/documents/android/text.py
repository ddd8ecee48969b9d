"""The text of an Android string, which has quotes and backslashes on top of XML's escapes."""

import re
from collections.abc import Sequence

from nmt_cli.documents.xml import Element, local_name
from nmt_cli.documents.xml_text import XmlText, escape_text
from nmt_cli.text.segment import Kind, Segment, SegmentBuilder, Span

_SPECIAL = re.compile(r'(?P<units>(?:\\u[0-9a-fA-F]{4})+)|\\(?P<escaped>.)|"|[ \t\r\n]+', re.DOTALL)
_DECODED = {"n": "\n", "t": "\t"}
_ENCODED = {"\n": r"\n", "\t": r"\t", "\\": r"\\", "'": r"\'", '"': r"\""}
# Android would drop a space that follows another.
_NEEDS_ESCAPE = re.compile(r"""[\\'"\x00-\x1f\ufffe\uffff]|(?<= ) """)
_SPACE = r"\u0020"
_LINE_BREAKS = ("br", "li", "ul", "p", "div")


def read_string(xml: XmlText, element: Element) -> Segment:
    """The text of each span is XML, as the file has it."""
    reader = _Reader(xml)
    reader.read(element)
    return reader.builder.build()


def write_string(parts: Sequence[str | Span], as_cdata: bool) -> str:
    written = []
    for number, part in enumerate(parts):
        if isinstance(part, Span):
            written.append(part.text)
            continue
        text = _NEEDS_ESCAPE.sub(_escape, part)
        if number == 0:  # There, @ and ? would start a reference.
            text = re.sub(r"^[@?]", r"\\\g<0>", text)
            text = _SPACE + text[1:] if text.startswith(" ") else text
        if number == len(parts) - 1 and text.endswith(" "):
            text = text[:-1] + _SPACE
        if as_cdata:
            written.append("<![CDATA[" + text.replace("]]>", "]]]]><![CDATA[>") + "]]>")
        else:
            written.append(escape_text(text))
    return "".join(written)


def _escape(character: re.Match[str]) -> str:
    return _ENCODED.get(character[0]) or f"\\u{ord(character[0]):04x}"


class _Reader:
    """Outside quotes, a run of white space is one space, and at the string's ends it is none."""

    def __init__(self, xml: XmlText) -> None:
        self.builder = SegmentBuilder()
        self._xml = xml
        self._in_quotes = False
        self._is_at_start = True

    def read(self, element: Element, is_outermost: bool = True) -> None:
        self._add_text(element.text, ends_string=is_outermost and len(element) == 0)
        for child in element:
            self._is_at_start = False
            self._add_child(child)
            self._add_text(child.tail, ends_string=is_outermost and child.getnext() is None)

    def _add_child(self, child: Element) -> None:
        xml, name = self._xml, local_name(child)
        if name == "g" or xml.whole(child).startswith("&"):
            is_positional = "$" in xml.whole(child)
            self.builder.add_span(Kind.PLACEHOLDER, xml.whole(child), in_order=not is_positional)
        elif not name or not xml.end_tag(child):
            self.builder.add_span(
                Kind.BREAK if name in _LINE_BREAKS else Kind.TAG, xml.whole(child)
            )
        elif name in _LINE_BREAKS:
            self.builder.add_span(Kind.BREAK, xml.start_tag(child))
            self.read(child, is_outermost=False)
            self.builder.add_span(Kind.BREAK, xml.end_tag(child))
        else:
            self.builder.open_tag(xml.start_tag(child))
            self.read(child, is_outermost=False)
            self.builder.close_tag(xml.end_tag(child))

    def _add_text(self, written: str | None, ends_string: bool) -> None:
        def decode(special: re.Match[str]) -> str:
            if special["units"]:
                units = bytes.fromhex(special["units"].replace("\\u", ""))
                return units.decode("utf-16-be", errors="replace")
            if special["escaped"]:
                return _DECODED.get(special["escaped"], special["escaped"])
            if special[0] == '"':
                self._in_quotes = not self._in_quotes
                return ""
            if self._in_quotes:
                return special[0]
            is_first = self._is_at_start and special.start() == 0
            is_last = ends_string and special.end() == len(special.string)
            return "" if is_first or is_last else " "

        self.builder.add_text(_SPECIAL.sub(decode, written or ""))
