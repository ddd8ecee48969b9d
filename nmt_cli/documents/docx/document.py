"""Word files: the body, headers, footers, notes and comments, with their tables and text boxes."""

import io
import zipfile
import zlib
from collections.abc import Mapping

from lxml import etree

from nmt_cli.documents.document import Document, Target, Unit
from nmt_cli.documents.docx.paragraphs import Paragraph
from nmt_cli.documents.input_file import MAX_BYTES, InputFile
from nmt_cli.documents.passages import keeps_its_source
from nmt_cli.documents.xml import Element, parse_xml_file
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages
from nmt_cli.text.words import has_letter

MAX_PARTS = 10_000
# Each new run gets a copy of its format. Word writes a few thousand bytes at most.
_MAX_FORMAT_BYTES = 20_000
_CONTENT_TYPES = "[Content_Types].xml"
# The parts that hold text, by the ends of their content types, with what users call them.
_PLACES = {
    "wordprocessingml.document.main+xml": "",
    "wordprocessingml.template.main+xml": "",
    "ms-word.document.macroEnabled.main+xml": "",
    "wordprocessingml.header+xml": "header, ",
    "wordprocessingml.footer+xml": "footer, ",
    "wordprocessingml.footnotes+xml": "footnotes, ",
    "wordprocessingml.endnotes+xml": "endnotes, ",
    "wordprocessingml.comments+xml": "comments, ",
}
_DAMAGED = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, OSError)
_WORDS_IN_A_PLACE = 5


class DocxDocument(Document):
    def __init__(self, file: InputFile, languages: Languages) -> None:
        super().__init__(file, languages)
        self._members = _unpack(file)
        self._contents = {member.filename: content for member, content in self._members}
        self._roots: dict[str, Element] = {}
        self._paragraphs: dict[Unit, tuple[str, Paragraph]] = {}
        for name, place in self._text_parts():
            self._roots[name] = root = self._parse(name)
            word = etree.QName(root).namespace  # The strict format has a namespace of its own.
            for properties in root.iter(f"{{{word}}}rPr"):
                if len(etree.tostring(properties)) > _MAX_FORMAT_BYTES:
                    raise _not_word(file)
            for element in root.iter(f"{{{word}}}p"):
                try:
                    paragraph = Paragraph(element)
                except RecursionError:  # Links and comments nest within what XML's limit counts.
                    raise file.too_deep(element.sourceline) from None
                text = "".join(p if isinstance(p, str) else "" for p in paragraph.segment.parts())
                if has_letter(text):
                    # Word shows no numbers of paragraphs, but it can search for their first words.
                    words = " ".join(text.split()[:_WORDS_IN_A_PLACE])[:50]
                    self.units.append(Unit(paragraph.segment, f'{place}paragraph "{words}"'))
                    self._paragraphs[self.units[-1]] = name, paragraph

    def _parse(self, name: str) -> Element:
        if name not in self._contents:
            raise _not_word(self.file)
        return parse_xml_file(InputFile(f"{self.file.name}: {name}", self._contents[name]))

    def _text_parts(self) -> list[tuple[str, str]]:
        """Returns the name and the place of each part, the body first."""
        places = {}
        for part in self._parse(_CONTENT_TYPES).iterfind("{*}Override"):
            name = part.get("PartName", "").removeprefix("/")
            for ending, place in _PLACES.items():
                if part.get("ContentType", "").endswith(ending) and name in self._contents:
                    places[name] = place
        if "" not in places.values():
            # Some programs give the body's type as the default for its extension.
            places["word/document.xml"] = ""
        return sorted(places.items(), key=lambda part: part[1])

    def write(self, targets: Mapping[Unit, Target]) -> bytes:
        changed = set()
        for unit, (name, paragraph) in self._paragraphs.items():
            if not keeps_its_source(unit.segment, targets[unit].segment):
                paragraph.write(targets[unit].segment)
                changed.add(name)
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for member, content in self._members:
                if member.filename in changed:
                    tree = self._roots[member.filename].getroottree()
                    content = etree.tostring(tree, encoding="UTF-8", standalone=True)
                archive.writestr(member, content)
        return packed.getvalue()


def _unpack(file: InputFile) -> list[tuple[zipfile.ZipInfo, bytes]]:
    try:
        with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
            members = archive.infolist()
            if len(members) > MAX_PARTS:
                raise NmtError(f"{file.name} holds over {MAX_PARTS:,} parts. Split it.")
            if sum(member.file_size for member in members) > MAX_BYTES:
                raise file.too_large()
            return [(member, _content(file, archive, member)) for member in members]
    except _DAMAGED:
        raise _not_word(file) from None


def _content(file: InputFile, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    """Unpacks no more than the stated size, which may be false. Only deflate can stop there."""
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise _not_word(file)
    with archive.open(member) as part:
        return part.read(member.file_size)


def _not_word(file: InputFile) -> NmtError:
    return NmtError(
        f"{file.name} is not a Word file, or is damaged or locked.\n"
        "Open it in Word, and save it as .docx without a password."
    )
