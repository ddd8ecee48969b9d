"""Tables in text files: TSV, CSV, and the ||| of word aligners."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from nmt_cli.data.formats.cells import Row, csv_rows, tsv_rows, usual_width
from nmt_cli.data.formats.reading import Reading, SentencePair
from nmt_cli.data.formats.tables import HEAD_ROWS, find_header, table_pairs
from nmt_cli.documents.opening import format_suffix
from nmt_cli.errors import NmtError
from nmt_cli.text.lines import is_blank, read_lines, refuse_cr_line_ends

_DELIMITERS = ("\t", "|||", ";", ",", "|")
_NEVER_IN_TEXT = ("\t", "|||")
# How other formats begin, when they come under a name that does not give them away.
_OPENINGS = {
    "<?xml": "XML. Name it .xml",
    "<tmx": "TMX. Name it .tmx",
    "<xliff": "XLIFF. Name it .xliff",
    "<srcset": "a WMT test set. Name it .sgm",
    "<refset": "a WMT test set. Name it .sgm",
    '{"': "JSON. Name it .json",
    '[{"': "JSON. Name it .json",
    'msgid "': "a PO catalogue. Name it .po",
}


def read_delimited(reading: Reading) -> Iterator[SentencePair]:
    lines = read_lines(reading.path, reading.encoding)
    head = list(islice(lines, HEAD_ROWS))
    if len(head) == 1:
        refuse_cr_line_ends(reading.path, head[0])
    if all(map(is_blank, head)) and len(head) < HEAD_ROWS:
        return
    if "\t" not in head[0]:
        for opening, advice in _OPENINGS.items():
            if head[0].startswith(opening):
                raise NmtError(f"{reading.path} is {advice}.")
    delimiter = _delimiter(head, reading)
    yield from table_pairs(_rows(head, lines, delimiter, reading.path), reading, delimiter)


def _rows(head: list[str], rest: Iterator[str], delimiter: str, path: Path) -> Iterator[Row]:
    lines = chain(head, rest)
    if delimiter == "\t":
        return tsv_rows(lines, usual_width(line.count("\t") + 1 for line in head)[0])
    if delimiter == "|||":
        return (
            Row(number, [cell.strip(" ") for cell in line.split("|||")])
            for number, line in enumerate(lines, start=1)
        )
    return csv_rows(lines, delimiter, path)


def _delimiter(head: list[str], reading: Reading) -> str:
    """The one under which there is a header, or else most rows have the same number of cells."""
    is_csv = format_suffix(reading.path) == ".csv"
    merits = {}
    for delimiter in _DELIMITERS:
        rows: list[Row] = []
        with suppress(NmtError):  # A wrong delimiter breaks quotes, and so may the head's end.
            rows.extend(_rows(head, iter(()), delimiter, reading.path))
        has_header = find_header(rows, reading.languages, reading.columns) is not None
        regular_rows = usual_width(len(row.cells) for row in rows)[1]
        # Plain text has commas too, so only a header or the name .csv makes them delimiters.
        if has_header or (regular_rows and (is_csv or delimiter in _NEVER_IN_TEXT)):
            merits[delimiter] = has_header, regular_rows
    if not merits:
        raise NmtError(
            f"{reading.path} does not have two columns.\nPut a tab between the source and the "
            "target, or name a file with commas .csv. Two files with a side each are named "
            "FIRST,SECOND."
        )
    return max(merits, key=merits.__getitem__)
