"""CSV and TSV: one column is read, and its translations go into another."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nmt_cli.documents.document import Document, Target, Unit
from nmt_cli.documents.input_file import MAX_BYTES, InputFile
from nmt_cli.documents.messages.message import Message, Syntax
from nmt_cli.documents.splicing import Edit, splice
from nmt_cli.documents.table.cells import TableRow, read_table
from nmt_cli.errors import NmtError, OptionError
from nmt_cli.text.labels import SOURCE, TARGET, fit
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import is_blank, normalize
from nmt_cli.text.segment import Segment

_HEADER_ROWS = 30  # Titles may push the header this far down.
_MAX_SHOWN = 12  # columns in a message
_FORMULA = re.compile(r'[\s"]*[=+\-@＝＋－＠]')
_NUMBER = re.compile(r"[-+]?[\d.,]+")


class _Layout(NamedTuple):
    header: TableRow | None
    source: int
    target: int
    new_title: str = ""  # It is set if the target's column is to be added to the header.


def parse_columns(given: str | Sequence[str | int]) -> tuple[str, str]:
    """Unlike a corpus's two columns, these may be the same."""
    parts = given.split(",") if isinstance(given, str) else given
    names = [str(part).strip() for part in parts] if isinstance(parts, Sequence) else []
    if (
        len(names) != 2
        or "" in names
        or any(name.isdecimal() and not name.strip("0") for name in names)
    ):
        raise OptionError(
            f"{given!r} does not name two columns. Give the one to read and the one to write, "
            "by name or by number from 1: english,german or 3,4."
        )
    return names[0], names[1]


class TableDocument(Document):
    """A target cell that holds text stays, unless the two columns are the same."""

    def __init__(
        self, file: InputFile, languages: Languages, columns: tuple[str, str] | None = None
    ) -> None:
        super().__init__(file, languages)
        self._text = file.text()
        self._table = read_table(file, columns)
        rows = [row for row in self._table.rows if not is_blank("".join(row.cells))]
        self._layout = _Layout(None, 0, 1)
        if rows:
            self._layout = self._given(rows, columns) if columns else self._implied(rows)
        header, source, target, _ = self._layout
        self._body = [row for row in rows if not header or row.line > header.line]
        # Short rows are filled up with delimiters as far as the target's column.
        if sum(max(0, target - len(row.cells)) for row in self._body) > MAX_BYTES:
            raise NmtError(f"{file.name}: column {target + 1:,} is too far out. Name another.")
        self._messages: dict[int, Message] = {}
        for row in self._body:
            is_free = source == target or is_blank(row.cell(target))
            if is_free and not is_blank(row.cell(source)):
                text, place = Segment(row.cell(source)), f"line {row.line:,}"
                self._messages[row.line] = Message(text, place, languages, Syntax())
                self.units += self._messages[row.line].units

    def write(self, targets: Mapping[Unit, Target]) -> bytes:
        header, _, column, new_title = self._layout
        edits = [self._set(header, new_title)] if header and new_title else []
        for row in self._body:
            if row.line in self._messages:
                text = self._messages[row.line].text(targets)
                if text != row.cell(column):
                    edits.append(self._set(row, text))
            elif column >= len(row.cells):
                edits.append(self._set(row, ""))
        return self.file.encode(splice(self._text, edits))

    def _set(self, row: TableRow, text: str) -> Edit:
        # A spreadsheet shows what follows an apostrophe as text, and never runs it.
        if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
            text = "'" + text
        column, cell = self._layout.target, self._table.as_cell(text)
        if column < len(row.cells):
            return Edit(*row.extents[column], cell)
        end = row.extents[-1][1]
        return Edit(end, end, self._table.delimiter * (column + 1 - len(row.cells)) + cell)

    def _given(self, rows: list[TableRow], columns: tuple[str, str]) -> _Layout:
        """With two numbers the first row is translated too, unless it names the source language."""
        source, target = columns
        width = max(len(row.cells) for row in rows)
        top = rows[:_HEADER_ROWS]
        if source.isdecimal():
            header = next((row for row in top if row.find(source) is not None), None)
        else:
            fitting = [row for row in top if row.find(source) is not None]
            header = max(fitting, key=lambda row: row.count_filled() > 1, default=None)
        if header is None:
            raise self._refusal(f"{self.file.name} has no column {source}.", rows)
        read, written = header.find(source), header.find(target)
        assert read is not None
        if not target.isdecimal():
            if written is None:
                return _Layout(header, read, width, target)
            return _Layout(header, read, written)
        if len(target) > len(str(width + 1)) or int(target) > width + 1:
            fault = f"{self.file.name} has {width} columns, so a new one is number {width + 1}."
            raise self._refusal(fault, rows)
        written = int(target) - 1
        if source.isdecimal() and not fit(header.cell(read), self.languages, SOURCE):
            return _Layout(None, read, written)
        return _Layout(header, read, written, "" if header.cell(written) else self.languages.target)

    def _implied(self, rows: list[TableRow]) -> _Layout:
        """Without --columns, the header must name the source, or there is only one column."""
        width = max(len(row.cells) for row in rows)
        for row in rows[:_HEADER_ROWS]:
            sources, targets = self._naming(row, SOURCE), self._naming(row, TARGET)
            if len(sources) == 1 and len(targets) == 1:
                return _Layout(row, sources[0], targets[0])
            if len(sources) == 1 and not targets and row is rows[0]:
                return _Layout(row, sources[0], width, self.languages.target)
        if all(is_blank("".join(row.cells[1:])) for row in rows):
            return _Layout(None, 0, 1)
        raise self._refusal(f"{self.file.name} does not say which column to translate.", rows)

    def _naming(self, row: TableRow, side: int) -> list[int]:
        fits = [fit(cell, self.languages, side) for cell in row.cells]
        best = max(fits)
        return [column for column, each in enumerate(fits) if each and each == best]

    def _refusal(self, fault: str, rows: list[TableRow]) -> NmtError:
        first = max(rows[:_HEADER_ROWS], key=TableRow.count_filled)
        shown = [f"  {n}: {normalize(cell)[:60]}" for n, cell in enumerate(first.cells, start=1)]
        advice = "Name the column to read and the one to write with --columns SOURCE,TARGET."
        return NmtError("\n".join([fault, *shown[:_MAX_SHOWN], advice]))
