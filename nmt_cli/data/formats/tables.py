"""TSV and CSV: finding the delimiter, the header and the two columns."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from nmt_cli.data.formats.cells import Row, csv_rows, tsv_rows, usual_width
from nmt_cli.errors import NmtError
from nmt_cli.reporter import Reporter
from nmt_cli.text.languages import Languages, find_sides, fit
from nmt_cli.text.lines import Pair, is_blank, read_lines, refuse_cr_line_ends

_HEAD = 200  # lines that the layout is judged by
_DELIMITERS = "\t;,|"
_NOT_TEXT = re.compile(r"[\W\d_]*|[!-~]*\d[!-~]*")  # a number, a date or an id


class _Layout(NamedTuple):
    source: int
    target: int
    width: int
    header: Row | None


def read_tsv(path: Path, languages: Languages, encoding: str, reporter: Reporter) -> Iterator[Pair]:
    return _read(path, languages, encoding, reporter, is_csv=False)


def read_csv(path: Path, languages: Languages, encoding: str, reporter: Reporter) -> Iterator[Pair]:
    return _read(path, languages, encoding, reporter, is_csv=True)


def read_terms(
    path: Path, languages: Languages, encoding: str, reporter: Reporter
) -> Iterator[Pair]:
    return _read(path, languages, encoding, reporter, is_csv=".csv" in path.name.lower())


def _read(
    path: Path, languages: Languages, encoding: str, reporter: Reporter, is_csv: bool
) -> Iterator[Pair]:
    lines = read_lines(path, encoding)
    head = list(islice(lines, _HEAD))
    if len(head) == 1:
        refuse_cr_line_ends(path, head[0])
    if all(map(is_blank, head)) and len(head) < _HEAD:
        return
    delimiter = _delimiter(head, path, languages, is_csv)
    rows = (row for row in _rows(head, lines, delimiter, path) if not is_blank("".join(row.cells)))
    first = list(islice(rows, _HEAD))
    layout = _layout(first, path, languages, reporter)
    header, has_warned = layout.header or Row(0, []), False
    for line, cells in chain(first, rows):
        if line <= header.line or cells == header.cells:  # joined files repeat their header
            continue
        if not is_blank("".join(cells[layout.width :])):
            surplus = (
                f"{path}, line {line:,}: {len(cells)} cells, where most rows have {layout.width}."
            )
            if delimiter != "\t":
                raise NmtError(f"{surplus}\nPut quotes around each cell that holds '{delimiter}'.")
            if not has_warned:
                reporter.warn(f"{surplus} Is there a tab inside a sentence?")
            has_warned = True
        cells = cells + [""] * (layout.width - len(cells))
        yield Pair(line, cells[layout.source], cells[layout.target])


def _rows(head: list[str], rest: Iterator[str], delimiter: str, path: Path) -> Iterator[Row]:
    if delimiter == "\t":
        return tsv_rows(chain(head, rest), usual_width(line.count("\t") + 1 for line in head)[0])
    return csv_rows(chain(head, rest), delimiter, path)


def _delimiter(head: list[str], path: Path, languages: Languages, is_csv: bool) -> str:
    """The one under which there is a header, or else most rows have the same number of cells."""
    merits = {}
    for delimiter in _DELIMITERS:
        rows: list[Row] = []
        with suppress(NmtError):  # a wrong delimiter breaks quotes, and so may the head's end
            rows.extend(_rows(head, iter(()), delimiter, path))
        has_header = _header(rows, languages) is not None
        regular = usual_width(len(row.cells) for row in rows)[1]
        # Plain text has commas too, so only a header or the name .csv makes them delimiters.
        if has_header or (regular and (is_csv or delimiter == "\t")):
            merits[delimiter] = has_header, regular
    if not merits:
        raise NmtError(
            f"{path} does not have two columns.\nPut a tab between the source and the target, or "
            "name a file with commas .csv. Two files with a side each are named FIRST,SECOND."
        )
    return max(merits, key=merits.__getitem__)


def _header(rows: list[Row], languages: Languages) -> Row | None:
    """The row that names both languages, below any titles."""
    for above, row in enumerate(row for row in rows[:30] if _texts_in(row) > 1):
        sides = find_sides(row.cells, languages)
        # Further down, "English" beside "Deutsch" may be a pair. Two codes are not.
        if sides and (not above or all(fit(row.cells[sides[n]], languages, n) > 2 for n in (0, 1))):
            return None if _label_columns(rows, row, sides) else row
    return None


def _label_columns(rows: list[Row], row: Row, sides: tuple[int, int]) -> bool:
    """Whether the codes stand in every row beside the text, as in: eng, deu, Hello., Hallo."""
    codes = [row.cells[side] for side in sides]
    below = [each for each in rows if each.line > row.line and each.cells != row.cells]
    return bool(below) and all(
        [cell for side in sides for cell in each.cells[side : side + 1]] == codes
        for each in below[:2]
    )


def _texts_in(row: Row) -> int:
    return sum(not _NOT_TEXT.fullmatch(cell.strip()) for cell in row.cells)


def _layout(rows: list[Row], path: Path, languages: Languages, reporter: Reporter) -> _Layout:
    width = max(2, usual_width(len(row.cells) for row in rows)[0])
    if header := _header(rows, languages):
        sides = find_sides(header.cells, languages)
        assert sides
        return _Layout(*sides, len(header.cells), header)
    full = [row for row in rows if len(row.cells) >= width]
    first = next((row for row in full if _texts_in(row) > 1), None)
    labels = find_sides(first.cells, languages) if first else None
    if first and not labels:
        _refuse_other_languages(first, path, languages)
    columns = [
        n
        for n in range(width)
        if n not in (labels or ()) and _is_text([row.cells[n].strip() for row in full])
    ]
    source, target = columns[:2] if len(columns) >= 2 else (0, 1)
    if labels and labels[0] > labels[1]:
        source, target = target, source
    if width > 2:
        reporter.note(
            f"{path} has no header that names the languages: reading column {source + 1} as "
            f"{languages.source} and column {target + 1} as {languages.target}."
        )
    return _Layout(source, target, width, None)


def _refuse_other_languages(row: Row, path: Path, languages: Languages) -> None:
    named = [cell for cell in row.cells if max(fit(cell, languages, n) for n in (0, 1)) > 2]
    if named and all(len(cell) <= 40 for cell in row.cells):
        raise NmtError(
            f"{path}, line {row.line:,}: the columns are {', '.join(row.cells[:10])}.\n"
            f"Head two of them {languages.source} and {languages.target}, or change -l."
        )


def _is_text(column: list[str]) -> bool:
    """Not ids, and not a label such as a language's code."""
    is_label = len(column) > 2 and len(set(column)) <= max(1, len(column) // 20)
    return not is_label and sum(not _NOT_TEXT.fullmatch(cell) for cell in column) > len(column) / 2
