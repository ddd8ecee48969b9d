"""The text and the inline codes of an XLIFF source."""

import re

from nmt_cli.documents.xml import XML_SPACE, Element, local_name
from nmt_cli.documents.xml_text import XmlText, escape_text
from nmt_cli.text.segment import OBJECT, Kind, Segment, SegmentBuilder

_ENCLOSING = ("g", "pc", "mrk")
_OPENER_OF = {"ept": "bpt", "ex": "bx", "ec": "sc", "em": "sm"}
_BREAK_TYPES = ("lb", "pb", "br", "break", "linebreak", "tab", "softreturn")
# A line break or a tab, as RTF, a program or a word processor writes it.
_BREAK = re.compile(r"\\(?:line|par|tab|[nrt])\b|<(?:\w+:)?(?:br|tab)\b|^\s+$", re.IGNORECASE)
# Some tools put each tag of a pair into a <ph> of its own.
_HALF_OF_PAIR = re.compile(r"<(?!img\b|input\b)[^<>]*(?<!/)>")
_SOFT_LINE_END = re.compile(r"(?<=\S)[ \t]*\n[ \t]*(?=\S)")


def is_break(code: Element, content: str) -> bool:
    """Tells whether an inline code, which stands for `content`, is a line break or a tab."""
    kind = code.get("subType") or code.get("ctype") or code.get("type", "")
    is_named_so = kind.lower().removeprefix("xlf:").removeprefix("x-") in _BREAK_TYPES
    return is_named_so or _BREAK.search(content) is not None


class InlineReader:
    """Reads the sources of one unit in order, since a marker may reach from one into the next."""

    def __init__(self, xml: XmlText) -> None:
        self._xml = xml
        self._markers: dict[str, bool] = {}  # Each open one says whether its text is translated.

    def read(self, source: Element) -> Segment:
        """The text of each span is XML, as the file has it."""
        self._builder = SegmentBuilder()
        self._add_content(source)
        spaces = (holder.get(XML_SPACE) for holder in (source, *source.iterancestors()))
        if next(filter(None, spaces), "") == "preserve":
            return self._builder.build()
        return _unwrapped(self._builder.build())

    def _add_content(self, element: Element) -> None:
        paired = _paired_codes(element)
        self._add_text(element.text)
        for child in element:
            self._add_child(child, child in paired)
            self._add_text(child.tail)

    def _add_text(self, text: str | None) -> None:
        if not text:
            return
        if text.strip() and not next(reversed(self._markers.values()), True):
            self._builder.add_span(Kind.PLACEHOLDER, escape_text(text), in_order=True)
        else:
            self._builder.add_text(text)

    def _add_child(self, child: Element, is_paired: bool) -> None:
        xml, builder, name = self._xml, self._builder, local_name(child)
        is_protected = child.get("translate") == "no" or child.get("mtype") == "protected"
        if name == "sm" and child.get("translate"):
            self._markers[child.get("id")] = not is_protected
        elif name == "em":
            self._markers.pop(child.get("startRef"), None)

        is_fixed = child.get("canReorder") in ("no", "firstNo") if name else False
        if name in _ENCLOSING and xml.end_tag(child) and not is_protected:
            if child.get("mtype") == "seg":
                builder.add_span(Kind.BREAK, xml.start_tag(child))
                self._add_content(child)
                builder.add_span(Kind.BREAK, xml.end_tag(child))
            else:
                builder.open_tag(xml.start_tag(child)).in_order = is_fixed
                self._add_content(child)
                builder.close_tag(xml.end_tag(child))
        elif is_paired and name in _OPENER_OF:
            builder.close_tag(xml.whole(child))
        elif is_paired:
            builder.open_tag(xml.whole(child)).in_order = is_fixed
        else:
            builder.add_span(_kind(child, xml.whole(child)), xml.whole(child), in_order=is_fixed)


def _unwrapped(segment: Segment) -> Segment:
    """A single line end between words or codes is only the file's layout."""
    parts = list(segment.parts())
    for number, part in enumerate(parts):
        if isinstance(part, str) and "\n" in part:
            before = OBJECT if number > 0 else "\n"
            after = OBJECT if number + 1 < len(parts) else "\n"
            parts[number] = _SOFT_LINE_END.sub(" ", before + part + after)[1:-1]
    return Segment.of(parts)


def _kind(code: Element, written: str) -> Kind:
    name = local_name(code)
    if not name:  # It is an entity's reference, or a comment.
        return Kind.PLACEHOLDER if written.startswith("&") else Kind.TAG
    content = code.text or code.get("equiv-text") or code.get("equiv") or ""
    if name in ("ph", "x") and is_break(code, content):
        return Kind.BREAK
    is_half = name in (*_OPENER_OF, *_OPENER_OF.values(), "it") or _HALF_OF_PAIR.fullmatch(content)
    return Kind.TAG if is_half and name not in _ENCLOSING else Kind.PLACEHOLDER


def _paired_codes(parent: Element) -> set[Element]:
    """Finds the codes whose partner is a sibling. Those that overlap another pair are left out."""
    paired, open_codes = set(), []
    for code in parent.iterchildren("*"):
        name = local_name(code)
        if name in _OPENER_OF.values():
            open_codes.append(code)
        elif name in _OPENER_OF and open_codes:
            opener = open_codes.pop()
            if local_name(opener) == _OPENER_OF[name] and _pair_id(opener) == _pair_id(code):
                paired |= {opener, code}
            else:
                open_codes.clear()
    return paired


def _pair_id(code: Element) -> str | None:
    return code.get("startRef") or code.get("rid") or code.get("id")
