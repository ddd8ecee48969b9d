"""From the rows of a table to its pairs: finding the header, and leaving out what is above it."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from nmt_cli.data.formats.cells import Row, usual_width
from nmt_cli.data.formats.columns import (
    Sides,
    given_sides,
    miss_columns,
    named_sides,
    names_language,
    refusal,
    tag_columns,
    unnamed_sides,
)
from nmt_cli.data.formats.reading import Columns, Reading, SentencePair
from nmt_cli.errors import NmtError
from nmt_cli.text.labels import SOURCE, TARGET, best_sides, fit
from nmt_cli.text.languages import Languages, own_name
from nmt_cli.text.lines import is_blank

HEAD_ROWS = 200  # that a table's layout is judged by
_HEADER_ROWS = 30  # Titles may push the header this far down.


def table_pairs(
    rows: Iterable[Row], reading: Reading, delimiter: str = ""
) -> Iterator[SentencePair]:
    """`delimiter` is what stood between the cells, if the table was a text file."""
    rows = (row for row in rows if not is_blank("".join(row.cells)))
    head = list(islice(rows, HEAD_ROWS))
    if not head:
        return
    width = max(2, usual_width(len(row.cells) for row in head)[0])
    header, sides = _layout(head, width, reading)
    if header:
        width = len(header.cells)
    has_warned = False
    for row in chain(head, rows):
        # Files that were joined repeat their header.
        if header and (row.line <= header.line or row.cells == header.cells):
            continue
        if delimiter and not is_blank("".join(row.cells[width:])) and not has_warned:
            _report_surplus(row, width, delimiter, reading)
            has_warned = True
        yield sides.pair(row, reading.languages)


def find_header(rows: list[Row], languages: Languages, columns: Columns | None) -> Row | None:
    """The row that holds the names of `columns`, or else the first that names both sides."""
    titled = [row for row in rows if _filled_cells(row) > 1]
    top = titled[:_HEADER_ROWS]
    if columns and not all(column.isdecimal() for column in columns):
        for row in top:
            if given_sides(row.cells, columns):
                return row
    # Languages that stand in every row are no header.
    tags = tag_columns(titled[1:], languages) or ()
    for row in top:
        labels = [cell for index, cell in enumerate(row.cells) if index not in tags]
        if best_sides(labels, languages) and not _may_be_pair(row, top[0], languages):
            return row
    return None


def _may_be_pair(row: Row, first: Row, languages: Languages) -> bool:
    """In a program's menu of languages, "English" is translated as "Deutsch".

    Such a row is no header if the first row is as full as it, and so is no title either.
    """
    if row is first or _filled_cells(first) < _filled_cells(row):
        return False
    source, target = (own_name(language).casefold() for language in languages)
    cells = [cell.strip().casefold() for cell in row.cells]
    return source in cells and target in cells[cells.index(source) + 1 :]


def _filled_cells(row: Row) -> int:
    return sum(not is_blank(cell) for cell in row.cells)


def _layout(head: list[Row], width: int, reading: Reading) -> tuple[Row | None, Sides]:
    header = find_header(head, reading.languages, reading.columns)
    if header:
        body = [row for row in head if row.line > header.line and row.cells != header.cells]
        if header is not head[0]:
            reading.reporter.note(f"{reading.path}: the header is on line {header.line:,}.")
    else:
        body = [row for row in head if len(row.cells) >= width] or head
        if _is_header_of_one_side(body, reading.languages):
            header, body = body[0], body[1:]
    labels = header.cells if header else []
    example = body[0] if body else Row(0, [])
    if reading.columns:
        if sides := given_sides(labels or [""] * width, reading.columns):
            return header, sides
        miss_columns(labels, example, reading)
    if not header:
        return None, unnamed_sides(body, width, reading)
    if sides := named_sides(labels, body, reading):
        return header, sides
    fault = f"{reading.path}, line {header.line:,}: the header does not name {reading.languages}."
    raise refusal(fault, labels, example, reading)


def _is_header_of_one_side(rows: list[Row], languages: Languages) -> bool:
    """Whether the first row is like en, fr when en-de is wanted, and the second is not."""
    counts = [sum(_is_title(cell, languages) for cell in row.cells) for row in rows[:2]]
    return counts in ([1], [1, 0])


def _is_title(cell: str, languages: Languages) -> bool:
    """A role alone, such as "input", may be a term in a glossary, but target_text is not."""
    names_side = fit(cell, languages, SOURCE) or fit(cell, languages, TARGET)
    return names_language(cell, languages) or bool(names_side and "_" in cell)


def _report_surplus(row: Row, width: int, delimiter: str, reading: Reading) -> None:
    fault = (
        f"{reading.path}, line {row.line:,}: {len(row.cells)} cells, where most rows have {width}."
    )
    if delimiter in (",", ";", "|"):
        raise NmtError(f"{fault}\nPut quotes around each cell that holds '{delimiter}'.")
    name = "a tab" if delimiter == "\t" else delimiter
    reading.reporter.warn(f"{fault} Is there {name} inside a sentence?")
