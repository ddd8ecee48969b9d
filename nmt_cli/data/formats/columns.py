"""Which two columns of a table are the source and the target.

The user's `--columns` decides, or else the header, or else there must be just two columns of text.
Where doubt remains, the table is refused.
"""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from nmt_cli.data.formats.cells import Row
from nmt_cli.data.formats.reading import Columns, Reading, SentencePair
from nmt_cli.data.identification import is_plainly
from nmt_cli.errors import NmtError
from nmt_cli.text.labels import SOURCE, TARGET, Fit, best_sides, fit
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import normalize

_LETTER = re.compile(r"[^\W\d_]")
_DIGITS = re.compile(r"\d+")
_SHORTEST_HASH = 8  # Shorter words with digits, such as MP3, are text.
_SHAPE_LENGTH = 20  # characters that show whether cells follow one pattern
_MAX_SHOWN = 12  # columns in a message
# These head a column of row numbers, and are also the codes of Indonesian and Norwegian.
_ROW_NAMES = ("id", "no")


class Sides(NamedTuple):
    """Where a row has its two sides, and the two columns that give their languages, if any."""

    source: int
    target: int
    tags: tuple[int, int] | None = None

    def pair(self, row: Row, languages: Languages) -> SentencePair:
        source, target = row.cell(self.source), row.cell(self.target)
        if self.tags:
            order = best_sides([row.cell(column) for column in self.tags], languages)
            if not order:  # The row is in other languages.
                source = target = ""
            elif order[0] == (1, 0):
                source, target = target, source
        return SentencePair(row.line, source, target)


def given_sides(labels: Sequence[str], columns: Columns) -> Sides | None:
    """Where `--columns` points among these labels, if both are there."""
    folded = [normalize(label).casefold() for label in labels]
    places = []
    for column in columns:
        if column.isdecimal() and len(column) < 6 and 1 <= int(column) <= len(labels):
            places.append(int(column) - 1)
        elif column in labels:
            places.append(labels.index(column))
        elif normalize(column).casefold() in folded:
            places.append(folded.index(normalize(column).casefold()))
    return Sides(places[0], places[1]) if len(set(places)) == 2 else None


def miss_columns(labels: Sequence[str], example: Row, reading: Reading) -> None:
    """Refuses a file that lacks the given columns, unless they may be meant for another file."""
    fault = f"{reading.path} has no columns {reading.columns}"
    if not reading.shares_columns:
        raise refusal(f"{fault}.", labels, example, reading)
    reading.reporter.warn(f"{fault}, so it is read as if --columns were not given.")


def named_sides(labels: Sequence[str], rows: Sequence[Row], reading: Reading) -> Sides | None:
    """The columns whose labels name the two languages or the two roles, if there are such."""
    languages = reading.languages
    tags = tag_columns(rows, languages)
    others = ["" if index in (tags or ()) else label for index, label in enumerate(labels)]
    choices = _choices(others, rows, languages)
    if len(choices) > 1:
        fault = f"{reading.path} has more than one column for a side of {languages}."
        raise refusal(fault, labels, rows[0] if rows else Row(0, []), reading)
    if not choices:
        return None
    source, target = choices[0]
    is_by_role = fit(labels[source], languages, SOURCE) == Fit.ROLE
    return Sides(source, target, tags if is_by_role else None)


def _choices(labels: list[str], rows: Sequence[Row], languages: Languages) -> list[tuple[int, int]]:
    """Finds the sides that the labels name. A column headed "id" must not win by its name alone."""
    choices = best_sides(labels, languages)
    if len(choices) != 1 or len(labels) == 2 or not rows:
        return choices
    for index in choices[0]:
        if labels[index].strip().casefold() in _ROW_NAMES:
            without_it = best_sides([*labels[:index], "", *labels[index + 1 :]], languages)
            if not any(_has_words(row.cell(index)) for row in rows):
                return without_it
            return choices + without_it
    return choices


def unnamed_sides(rows: Sequence[Row], width: int, reading: Reading) -> Sides:
    """The two columns of text in a table that has no header."""
    if width == 2:
        return Sides(0, 1)
    tags = tag_columns(rows, reading.languages)
    columns = {index: [row.cell(index).strip() for row in rows] for index in range(width)}
    texts = [index for index in columns if index not in (tags or ()) and _is_text(columns[index])]
    if len(texts) > 2 and not tags:
        # Notes may follow the two sides. A glossary's terms come first by custom.
        candidates = [columns[index] for index in texts]
        if reading.is_glossary or _begins_with_sides(candidates, reading.languages):
            texts = texts[:2]
    if len(texts) != 2:
        fault = f"{reading.path} has no header that says which columns are {reading.languages}."
        raise refusal(fault, [], rows[0], reading)
    reading.reporter.note(f"{reading.path}: reading columns {texts[0] + 1} and {texts[1] + 1}.")
    return Sides(texts[0], texts[1], tags)


def _begins_with_sides(columns: list[list[str]], languages: Languages) -> bool:
    """Whether the first column is the source, and only the second could be its translation."""
    first, second, *others = columns
    return is_plainly(first, second, languages) and not any(
        is_plainly(first, other, languages) for other in others
    )


def tag_columns(rows: Sequence[Row], languages: Languages) -> tuple[int, int] | None:
    """Two columns that give each row's languages, as in: eng, deu, Hello., Hallo."""
    if not rows or len(rows[0].cells) < 4:
        return None
    counts: Counter[int] = Counter()
    for row in rows:
        counts.update(n for n, cell in enumerate(row.cells) if names_language(cell, languages))
    tags = sorted(index for index, count in counts.items() if count > len(rows) / 2)
    return (tags[0], tags[1]) if len(tags) == 2 else None


def names_language(label: str, languages: Languages) -> bool:
    return max(fit(label, languages, SOURCE), fit(label, languages, TARGET)) > Fit.ROLE


def _is_text(column: list[str]) -> bool:
    """Labels, ids and credits follow a few patterns, whatever numbers they hold. Text does not."""
    shapes = {_DIGITS.sub("0", cell)[:_SHAPE_LENGTH] for cell in column}
    if len(column) > 2 and len(shapes) <= max(1, len(column) // 20):
        return False
    return sum(map(_has_words, column)) > len(column) / 2


def _has_words(cell: str) -> bool:
    """A number, an address and a hash have none."""
    if cell.isascii() and " " not in cell and len(cell) >= _SHORTEST_HASH:
        return "://" not in cell and not _DIGITS.search(cell) and bool(_LETTER.search(cell))
    return bool(_LETTER.search(cell))


def refusal(fault: str, labels: Sequence[str], example: Row, reading: Reading) -> NmtError:
    """An error that shows each column with its number, its label and a cell."""
    lines = [fault]
    for index in range(min(_MAX_SHOWN, max(len(labels), len(example.cells)))):
        label = f" ({normalize(labels[index])[:40]})" if index < len(labels) else ""
        lines.append(f"  {index + 1}{label}: {normalize(example.cell(index))[:60]}")
    source, target = reading.languages
    if reading.is_glossary:
        lines.append(f"Head the two columns of terms {source} and {target}.")
    else:
        lines.append(
            f"Choose the {source} and the {target} column by name or number, "
            "with --columns SOURCE,TARGET."
        )
    return NmtError("\n".join(lines))
