"""Which format a file has, and which class reads it."""

from pathlib import Path

from nmt_cli.documents.document import Document
from nmt_cli.documents.input_file import InputFile
from nmt_cli.documents.opening import format_suffix
from nmt_cli.documents.xml import root_name
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages

# Each value of --format, with the extensions that make it the default.
FORMATS: dict[str, tuple[str, ...]] = {
    "text": (".txt",),
    "paragraphs": (),
    "html": (".html", ".htm", ".xhtml"),
    "markdown": (".md", ".markdown"),
    "po": (".po", ".pot"),
    "xliff": (".xliff", ".xlf", ".sdlxliff", ".mqxliff", ".mxliff"),
    "json": (".json", ".arb"),
    "android": (),
    "srt": (".srt",),
    "vtt": (".vtt",),
    "docx": (".docx",),
    "table": (),
}
_BY_XML_ROOT = {"resources": "android", "xliff": "xliff"}
# For each format that is refused: its extensions, its name, and what to do.
_REFUSED = [
    (".pdf", "a PDF document", "Translate the file that it was made from, or save it as .docx."),
    (".odt", "an OpenDocument text (ODT)", "Save it as .docx."),
    (".doc .rtf .pages", "a word processor's document", "Save it as .docx."),
    (".pptx .ppt", "a PowerPoint presentation (PPTX)", "Export its text as .docx or XLIFF."),
    (".odp", "an OpenDocument presentation (ODP)", "Export its text as .docx or XLIFF."),
    (".xlsx .xlsm .xlsb .xls .ods .numbers", "a workbook", "Save it as CSV, and give --columns."),
    (".epub", "an EPUB book", "Unpack it, and translate the HTML files inside."),
    (".zip .tar .tgz .7z .rar", "an archive", "Unpack it, and name a file inside."),
    (".mo", "a compiled gettext catalogue", "Turn it into PO with msgunfmt."),
]


def format_of(path: Path, xml_root: str | None = None) -> str:
    """Returns the format that the file's name implies, which is "text" for an unknown one.

    A file named .xml is opened for the name of its root element, unless that is given.
    """
    suffix = format_suffix(path)
    for suffixes, name, advice in _REFUSED:
        if suffix in suffixes.split():
            raise NmtError(f"{path} is {name}, which nmt does not translate.\n{advice}")
    if suffix == ".xml":
        return _BY_XML_ROOT.get(_root_name(path) if xml_root is None else xml_root, "text")
    return next((name for name, suffixes in FORMATS.items() if suffix in suffixes), "text")


def _root_name(path: Path) -> str:
    """It is empty for a pipe, which can be read only once, and for text that is no XML."""
    try:
        return root_name(path, forgiving=True) if path.is_file() else ""
    except NmtError:
        return ""


def document_class(format: str) -> type[Document]:  # noqa: C901
    """Imports only the format that is asked for, since each brings its own parser."""
    match format:
        case "po":
            from nmt_cli.documents.po.document import PoDocument

            return PoDocument
        case "xliff":
            from nmt_cli.documents.xliff.document import XliffDocument

            return XliffDocument
        case "json":
            from nmt_cli.documents.json.document import JsonDocument

            return JsonDocument
        case "android":
            from nmt_cli.documents.android.document import AndroidDocument

            return AndroidDocument
        case "paragraphs":
            from nmt_cli.documents.paragraphs import ParagraphsDocument

            return ParagraphsDocument
        case "html":
            from nmt_cli.documents.html.document import HtmlDocument

            return HtmlDocument
        case "markdown":
            from nmt_cli.documents.markdown.document import MarkdownDocument

            return MarkdownDocument
        case "srt":
            from nmt_cli.documents.subtitles.document import SrtDocument

            return SrtDocument
        case "vtt":
            from nmt_cli.documents.subtitles.document import VttDocument

            return VttDocument
        case "docx":
            from nmt_cli.documents.docx.document import DocxDocument

            return DocxDocument
        case "table":
            from nmt_cli.documents.table.document import TableDocument

            return TableDocument
        case _:
            raise NmtError(f"There is no format {format!r}, only {', '.join(FORMATS)}.")


def read_document(
    file: InputFile, format: str, languages: Languages, columns: tuple[str, str] | None = None
) -> Document:
    if format == "table":
        from nmt_cli.documents.table.document import TableDocument

        return TableDocument(file, languages, columns)
    return document_class(format)(file, languages)
