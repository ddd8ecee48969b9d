"""Which reader a file needs."""

from collections.abc import Callable, Iterator
from pathlib import Path

from nmt_cli.data.formats.delimited import read_delimited
from nmt_cli.data.formats.po import read_po
from nmt_cli.data.formats.reading import Reading, SentencePair
from nmt_cli.data.formats.records import read_json, read_parquet
from nmt_cli.data.formats.spreadsheets import read_workbook
from nmt_cli.data.formats.tmx import read_tbx, read_tmx
from nmt_cli.data.formats.wmt import is_wmt_side, read_wmt, wmt_side_lines, xml_opening
from nmt_cli.data.formats.xliff import read_xliff
from nmt_cli.documents.opening import format_suffix
from nmt_cli.documents.xml import root_name
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import read_lines

Reader = Callable[[Reading], Iterator[SentencePair]]

_JSON = (".json", ".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_XLIFF = (".xliff", ".xlf", ".sdlxliff", ".mqxliff", ".mxliff")
_BY_XML_ROOT: dict[str, Reader] = {
    "tmx": read_tmx,
    "xliff": read_xliff,
    "martif": read_tbx,
    "tbx": read_tbx,
    "dataset": read_wmt,
}
_WHAT_IS_READ = "Save it as two text files, or as TSV, CSV, xlsx, JSON, Parquet, TMX, XLIFF or PO."
_ALIGN_FIRST = "It holds one language. Align it with its translation, and save the pairs as TSV."
# For each format that is not read: its extensions, its name, and what to do.
_NOT_READ = [
    (".zip .tar .tgz .7z .rar", "an archive", "Unpack it, and name the files inside."),
    (".mo", "a compiled gettext catalogue", "Turn it into PO with msgunfmt."),
    (".pot", "a gettext template, without translations", "Name a translated .po file."),
    (".sdltm .sdltb", "a Trados database", "Export it as TMX or TBX."),
    (".numbers", "a Numbers workbook", "Export it as xlsx or CSV."),
    (".arrow .feather", "an Arrow file", "Save it as Parquet."),
    (".db .sqlite .sqlite3", "an SQLite database", _WHAT_IS_READ),
    (".pkl .pickle", "a Python pickle", _WHAT_IS_READ),
    (".yaml .yml", "YAML", _WHAT_IS_READ),
    (".ts", "a Qt Linguist file", "Turn it into PO or XLIFF with lconvert."),
    (".pdf", "a PDF document", _WHAT_IS_READ),
    (".docx .doc .odt .rtf", "a word processor's document", _WHAT_IS_READ),
    (".html .htm", "an HTML page", _WHAT_IS_READ),
    (".srt .vtt", "a subtitle file", _ALIGN_FIRST),
    (".properties .strings .resx .arb", "a file of an app's strings", _ALIGN_FIRST),
]


def reader_for(path: Path) -> Reader:
    """By the file's extension; for .xml, by its root element. Any other name is a text table."""
    if is_wmt_side(path):
        raise NmtError(
            f"{path} is one side of a WMT test set.\n"
            f"Name both sides: SOURCE{path.suffix},REFERENCE{path.suffix}."
        )
    suffix = format_suffix(path)
    for suffixes, name, advice in _NOT_READ:
        if suffix in suffixes.split():
            raise NmtError(f"{path} is {name}, which is not read as a corpus.\n{advice}")
    if suffix == ".xml":
        root = root_name(path)
        if root not in _BY_XML_ROOT:
            raise NmtError(
                f"{path} is XML of the kind <{root}>, which is not read as a corpus.\n"
                f"{_WHAT_IS_READ}"
            )
        return _BY_XML_ROOT[root]
    if suffix in _JSON:
        return read_json
    if suffix in _WORKBOOKS:
        return read_workbook
    if suffix in _XLIFF:
        return read_xliff
    others = {".tmx": read_tmx, ".tbx": read_tbx, ".po": read_po, ".parquet": read_parquet}
    return others.get(suffix, read_delimited)


def side_lines(path: Path, languages: Languages, encoding: str) -> Iterator[str]:
    """The sentences in one of a corpus's two files. Other formats would give their markup."""
    if is_wmt_side(path):
        return wmt_side_lines(path, encoding)
    if not _may_be_plain_lines(path, languages) and reader_for(path) is not read_delimited:
        raise NmtError(
            f"{path} is not plain text, so it cannot be one of a corpus's two files.\n"
            "If it holds both sides, name it alone. If not, save its sentences, one on each line."
        )
    return read_lines(path, encoding)


def _may_be_plain_lines(path: Path, languages: Languages) -> bool:
    suffix = format_suffix(path)
    # A language's code may also be an extension, as those of Tsonga (ts) and Arabic (arb) are.
    if suffix[1:] in (language.lower() for language in languages):
        return True
    # Sentences with inline tags are saved under these names too.
    return suffix in (".html", ".htm", ".xml") and b"<?xml" not in xml_opening(path)


def has_columns(path: Path) -> bool:
    """Whether `--columns` applies. The other formats name their languages themselves."""
    return reader_for(path) in (read_delimited, read_json, read_workbook, read_parquet)
