"""Parsing XML safely: no entity is expanded, and nothing is fetched.

XML names its own encoding, so `--encoding` has no say here.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from nmt_cli.documents.input_file import MAX_NESTING, InputFile
from nmt_cli.documents.opening import open_bytes
from nmt_cli.errors import NmtError

Element = Any  # lxml has no types of its own
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_RESOURCE_LIMIT = 114  # This is libxml2's code for it, which older versions of lxml do not name.
_GUARDS = {"resolve_entities": False, "load_dtd": False, "no_network": True}


def parse_xml(path: Path) -> Element:
    """The root of the whole file, with the comments and CDATA that writing it back needs."""
    from lxml import etree

    with _open_xml(path) as file:
        return etree.parse(file, etree.XMLParser(strip_cdata=False, **_GUARDS)).getroot()


def parse_xml_file(file: InputFile) -> Element:
    """As `parse_xml`, for a document that is in memory."""
    from lxml import etree

    try:
        return etree.fromstring(file.content, etree.XMLParser(strip_cdata=False, **_GUARDS))
    except etree.XMLSyntaxError as error:
        if error.code == _RESOURCE_LIMIT:
            raise file.error(
                error.lineno or 1,
                f"this is nested over {MAX_NESTING} levels deep, or a text is too large.",
            ) from None
        raise file.error(error.lineno or 1, f"this is not well-formed XML: {error.msg}.") from None


def stream_elements(path: Path, *names: str) -> Iterator[Element]:
    """Each element with one of these names, in any namespace. It is freed when the next is read."""
    from lxml import etree

    tags = [f"{{*}}{name}" for name in names]
    with _open_xml(path) as file:
        for _, element in etree.iterparse(file, tag=tags, **_GUARDS):
            yield element
            element.clear()
            while element.getparent() is not None and element.getprevious() is not None:
                del element.getparent()[0]


def root_name(path: Path, forgiving: bool = False) -> str:
    """The name of the outermost element, which says what kind of XML this is.

    With `forgiving`, a fault further on does not hide it, and text without one gives "".
    """
    from lxml import etree

    with _open_xml(path) as file:
        for _, root in etree.iterparse(file, events=["start"], recover=forgiving, **_GUARDS):
            return local_name(root)
    return ""


def local_name(element: Element) -> str:
    """The name without its namespace. Comments, instructions and entities have none."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def without_forbidden(text: str) -> str:
    """Writes a space for each character that XML cannot hold."""
    return _FORBIDDEN.sub(" ", text)


@contextmanager
def _open_xml(path: Path) -> Iterator[IO[bytes]]:
    from lxml import etree

    try:
        with open_bytes(path) as file:
            yield file
    except etree.XMLSyntaxError as error:
        raise NmtError(f"{path} is not well-formed XML: {error.msg}.\nExport it again.") from None
