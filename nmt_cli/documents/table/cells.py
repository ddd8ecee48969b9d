"""The cells of a CSV or TSV file, and where each stands in its text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nmt_cli.documents.input_file import MAX_BYTES, InputFile
from nmt_cli.documents.opening import format_suffix
from nmt_cli.errors import NmtError
from nmt_cli.text.lines import normalize

_HEAD_ROWS = 200  # that the delimiter is judged by
_SPACES = re.compile(" *")


class TableRow(NamedTuple):
    line: int
    cells: list[str]
    extents: list[tuple[int, int]]

    def cell(self, index: int) -> str:
        """A row may end early, when its last cells are empty."""
        return self.cells[index] if index < len(self.cells) else ""

    def count_filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    def find(self, column: str) -> int | None:
        """Returns the index of a column that is given by its title, or by its number from 1."""
        if column.isdecimal():
            labels = [str(number) for number in range(1, len(self.cells) + 1)]
        elif column in self.cells:
            labels = self.cells
        else:
            labels = [normalize(cell).casefold() for cell in self.cells]
            column = normalize(column).casefold()
        return labels.index(column) if column in labels else None


class Table(NamedTuple):
    rows: list[TableRow]
    delimiter: str
    has_quoting: bool  # In TSV, quotes may be only text.

    def as_cell(self, text: str) -> str:
        if not self.has_quoting:
            return re.sub(r"[\t\r\n]", " ", text)
        # A spreadsheet may split CSV at either sign, as its locale has it.
        special = r'^"|[\t\r\n]' if self.delimiter == "\t" else r'^ |[",;|\t\r\n]'
        return '"' + text.replace('"', '""') + '"' if re.search(special, text) else text


def read_table(file: InputFile, columns: tuple[str, str] | None) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))
    text = file.text()
    delimiter = _choose_delimiter(file, text, columns)
    if delimiter != "\t":
        rows = list(_rows(file, text, delimiter, has_quoting=True))
        _refuse_surplus(file, rows, delimiter)
        return Table(rows, delimiter, has_quoting=True)
    plain = list(_rows(file, text, delimiter, has_quoting=False))
    with suppress(NmtError):
        quoted = list(_rows(file, text, delimiter, has_quoting=True))
        # Two stray quotes also enclose a cell, but then each line is a whole row without them.
        if len(quoted) == len(plain) or len({len(row.cells) for row in plain if row.cells}) > 1:
            return Table(quoted, delimiter, has_quoting=True)
    return Table(plain, delimiter, has_quoting=False)


def _choose_delimiter(file: InputFile, text: str, columns: tuple[str, str] | None) -> str:
    """Takes the one under which the source's title is a cell, and most rows are equally long."""
    suffix = format_suffix(Path(file.name))

    def merit(delimiter: str) -> tuple[bool, int]:
        rows: list[TableRow] = []
        with suppress(NmtError):  # A wrong delimiter breaks quotes.
            rows.extend(islice(_rows(file, text, delimiter, delimiter != "\t"), _HEAD_ROWS))
        title = columns[0] if columns and not columns[0].isdecimal() else None
        has_title = title is not None and any(
            len(row.cells) > 1 and row.find(title) is not None for row in rows
        )
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        return has_title, max(widths.values(), default=0)

    if suffix in (".tsv", ".tab"):
        return "\t"
    # A tie goes to the sign that is rarer in text.
    best = max(("\t", ";", ",", "|"), key=merit)
    if merit(best) == (False, 0):
        return "," if suffix == ".csv" else "\t"
    return best


def _rows(file: InputFile, text: str, delimiter: str, has_quoting: bool) -> Iterator[TableRow]:
    """`csv` gives no positions, but a cell's length in the file follows from its text."""
    stream = io.StringIO(text, newline="")
    reader = csv.reader(
        stream,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if has_quoting else csv.QUOTE_NONE,
        strict=True,
        skipinitialspace=True,
    )
    line, start = 1, 0
    try:
        for cells in reader:
            extents = []
            for cell in cells:
                spaces = _SPACES.match(text, start)
                assert spaces is not None
                start, length = spaces.end(), len(cell)
                if has_quoting and text.startswith('"', start):
                    length += len('""') + cell.count('"')
                extents.append((start, start + length))
                start += length + len(delimiter)
            yield TableRow(line, cells, extents)
            line, start = reader.line_num + 1, stream.tell()
    except csv.Error as error:
        raise file.error(
            line,
            f"a quoted cell does not end well ({error}).\n"
            'Put quotes around the whole cell, and write a quote inside it as "".',
        ) from None


def _refuse_surplus(file: InputFile, rows: list[TableRow], delimiter: str) -> None:
    """Such a row has the delimiter inside a sentence, of which only a part would be translated."""
    widths = Counter(len(row.cells) for row in rows if row.count_filled() > 1)
    for width, _ in widths.most_common(1):
        for row in rows:
            if "".join(row.cells[width:]).strip() and row.line > rows[0].line:
                raise file.error(
                    row.line,
                    f"{len(row.cells)} cells, where most rows have {width}.\n"
                    f"Put quotes around each cell that holds '{delimiter}'.",
                )
