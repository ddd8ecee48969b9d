"""An XML file's tree together with its text, so that edits leave all else as it was written."""

import codecs
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.splicing import Edit, splice
from nmt_cli.documents.xml import Element, parse_xml_file, without_forbidden

_TAG = re.compile(r"""<(?:"[^"]*+"|'[^']*+'|[^>"'])*+>""")
_ATTRIBUTE = re.compile(r"""\s+([^\s=]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")


class ElementExtent(NamedTuple):
    start: int
    content_start: int
    content_end: int
    end: int


class XmlText:
    def __init__(self, file: InputFile) -> None:
        self.root = parse_xml_file(file)
        self._encoding = self.root.getroottree().docinfo.encoding or "utf-8"
        for mark, name in ((codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be")):
            if file.content.startswith(mark):
                self._encoding = name
        try:
            self.text = file.content.decode(self._encoding)
            extents = _find_extents(self.text)
        except (LookupError, UnicodeError):
            raise file.error(1, f"{self._encoding} cannot be read. Save it as UTF-8.") from None
        except expat.ExpatError as error:
            raise file.error(error.lineno, f"this is not well-formed XML: {error}.") from None
        self.extents: dict[Element, ElementExtent] = dict(
            zip(self.root.iter("*"), extents, strict=True)
        )

    def whole(self, node: Element) -> str:
        """Returns an element, a comment or an entity's reference as it was written."""
        from lxml import etree

        if node not in self.extents:
            return etree.tostring(node, encoding="unicode", with_tail=False)
        return self.text[self.extents[node].start : self.extents[node].end]

    def content(self, element: Element) -> str:
        return self.text[self.extents[element].content_start : self.extents[element].content_end]

    def start_tag(self, element: Element) -> str:
        return self.text[self.extents[element].start : self.extents[element].content_start]

    def end_tag(self, element: Element) -> str:
        return self.text[self.extents[element].content_end : self.extents[element].end]

    def space_before(self, element: Element) -> str:
        """Returns the line end and the indent that a new sibling of the element should have."""
        start = end = self.extents[element].start
        while start and self.text[start - 1] in " \t":
            start -= 1
        for line_end in ("\r\n", "\n", "\r"):
            if self.text.endswith(line_end, 0, start):
                return line_end + self.text[start:end]
        return ""

    def set_attributes(self, element: Element, values: Mapping[str, str | None]) -> Edit:
        start, content_start, *_ = self.extents[element]
        return Edit(start, content_start, with_attributes(self.start_tag(element), values))

    def write(self, edits: Iterable[Edit]) -> bytes:
        """The file keeps its encoding, in which any character can be written by its number."""
        return splice(self.text, edits).encode(self._encoding, "xmlcharrefreplace")


def escape_text(text: str) -> str:
    return escape(without_forbidden(text), {"\r": "&#13;"})


def with_attributes(start_tag: str, values: Mapping[str, str | None]) -> str:
    """Sets each attribute in its place or at the end, and removes those whose value is None."""
    written = {
        name: "" if value is None else f" {name}={quoteattr(value)}"
        for name, value in values.items()
    }
    tag = _ATTRIBUTE.sub(lambda attribute: written.pop(attribute[1], attribute[0]), start_tag)
    closer = "/>" if tag.endswith("/>") else ">"
    return tag.removesuffix(closer) + "".join(written.values()) + closer


def _find_extents(text: str) -> list[ElementExtent]:
    """lxml gives only lines, but expat counts bytes. In ASCII, those are also the characters."""
    parser = expat.ParserCreate("utf-8")
    extents: list[ElementExtent] = []
    open_elements: list[int] = []
    skipped = 1 if text.startswith("\ufeff") else 0

    def end_of_tag(start: int) -> int:
        tag = _TAG.match(text, start)
        assert tag is not None
        return tag.end()

    def start_element(name: str, attributes: object) -> None:
        start = skipped + parser.CurrentByteIndex
        end = end_of_tag(start)
        open_elements.append(len(extents))
        extents.append(ElementExtent(start, end, end, end))

    def end_element(name: str) -> None:
        number, start = open_elements.pop(), skipped + parser.CurrentByteIndex
        if not text.endswith("/>", 0, extents[number].content_start):
            extents[number] = extents[number]._replace(content_end=start, end=end_of_tag(start))

    parser.StartElementHandler, parser.EndElementHandler = start_element, end_element
    parser.DefaultHandler = lambda data: None  # With this handler, expat expands no entity.
    parser.Parse(_NOT_ASCII.sub("x", text[skipped:]), True)
    return extents
