"""From the lines of a TSV or CSV file to rows of cells."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from nmt_cli.errors import NmtError
from nmt_cli.text.lines import MAX_LINE_CHARACTERS

_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_TSV_CELL = re.compile(r'"(?:[^"]|"")*+"(?=[\t\n])|[^\t\n]*')
_MAX_LINES_IN_A_CELL = 50


class Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, index: int) -> str:
        """A row may end early, when its last cells are empty."""
        return self.cells[index] if index < len(self.cells) else ""


def usual_width(widths: Iterable[int]) -> tuple[int, int]:
    """The commonest number of cells above one, and how many rows have it."""
    counts = Counter(width for width in widths if width > 1)
    return counts.most_common(1)[0] if counts else (0, 0)


def csv_rows(lines: Iterable[str], delimiter: str, path: Path) -> Iterator[Row]:
    # A stray CR is a space, and no end of a row.
    ended = (line.replace("\r", " ") + "\n" for line in lines)
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
    reader = csv.reader(ended, delimiter=delimiter, strict=True, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise NmtError(
            f"{path}, line {line:,}: a quoted cell does not end well ({error}).\n"
            'Put quotes around the whole cell, and write a quote inside it as "".'
        ) from None


def tsv_rows(lines: Iterator[str], width: int) -> Iterator[Row]:
    """Quotes are text, unless they are around a whole cell as a spreadsheet puts them."""
    ahead: deque[str] = deque()
    number = 1
    while (line := ahead.popleft() if ahead else next(lines, None)) is not None:
        cells, more = line.split("\t"), 0
        if '"' in line:
            if len(cells) != width or any(map(_is_left_open, cells)):
                ahead.extend(islice(lines, _MAX_LINES_IN_A_CELL - len(ahead)))
                cells, more = _with_breaks_in_cells(line, ahead, width) or (cells, 0)
            cells = list(map(_unquoted, cells))
        yield Row(number, cells)
        number += 1 + more
        for _ in range(more):
            ahead.popleft()


def _with_breaks_in_cells(line: str, ahead: deque[str], width: int) -> tuple[list[str], int] | None:
    """A row whose quoted cells hold tabs or line breaks, and how many further lines it takes."""
    text, end = "\n".join([line, *ahead, ""]), 0
    cells: list[str] = []
    while not cells or text[end - 1] == "\t":
        cell = _TSV_CELL.match(text, end)
        assert cell
        cells.append(cell[0])
        end = cell.end() + 1
    own_lines = text[: end - 1].split("\n")
    # Two stray quotes in plain text also enclose a cell, but each of those lines is a whole row.
    is_plain = sum(each.count("\t") + 1 >= width for each in own_lines) > 1
    return None if len(cells) != width or is_plain else (cells, len(own_lines) - 1)


def _is_left_open(cell: str) -> bool:
    return cell.startswith('"') and cell.count('"') % 2 == 1


def _unquoted(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell
