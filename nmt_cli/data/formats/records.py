"""Records with named fields: JSON Lines, JSON arrays and Parquet.

A record is {"translation": {"en": "...", "de": "..."}}, or the inner object alone.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from nmt_cli.data.formats.cells import Row
from nmt_cli.data.formats.columns import Sides, given_sides, miss_columns, named_sides, refusal
from nmt_cli.data.formats.reading import Reading, SentencePair
from nmt_cli.data.formats.tables import HEAD_ROWS, table_pairs
from nmt_cli.documents.opening import open_bytes
from nmt_cli.errors import NmtError, require
from nmt_cli.text.lines import is_blank, read_lines

Record = dict[str, Any]
_PEEK_BYTES = 4096


def read_json(reading: Reading) -> Iterator[SentencePair]:
    if not _starts_with_bracket(reading):
        return _record_pairs(_json_lines(reading), reading, "line")
    items = list(enumerate(_json_array(reading), start=1))
    if all(isinstance(item, list) for _, item in items):
        rows = (
            Row(number, [_text(value, f"{reading.path}, record {number:,}") for value in item])
            for number, item in items
        )
        return table_pairs(rows, reading)
    return _record_pairs(items, reading, "record")


def read_parquet(reading: Reading) -> Iterator[SentencePair]:
    require(f"Reading {reading.path}", pyarrow="pyarrow")
    from pyarrow import ArrowException, parquet

    try:
        with open_bytes(reading.path) as file:
            batches = parquet.ParquetFile(file).iter_batches(batch_size=4096)
            records = chain.from_iterable(batch.to_pylist() for batch in batches)
            yield from _record_pairs(enumerate(records, start=1), reading, "record")
    except (ArrowException, UnicodeError) as error:
        raise NmtError(f"{reading.path} cannot be read as Parquet: {error}") from None


def _starts_with_bracket(reading: Reading) -> bool:
    if not reading.path.is_file():  # A pipe can be read only once.
        return False
    with open_bytes(reading.path) as file:
        start = file.read(_PEEK_BYTES).decode(reading.encoding, errors="ignore")
    return start.lstrip("\ufeff \t\r\n").startswith("[")


def _json_array(reading: Reading) -> list[Any]:
    # An array often stands on one line, so the limit on a line's length cannot apply.
    with open_bytes(reading.path) as file:
        content = file.read()
    try:
        return json.loads(content.decode(reading.encoding).removeprefix("\ufeff"), strict=False)
    except UnicodeError:
        raise NmtError(
            f"{reading.path} is not {reading.encoding} text. Name its encoding with --encoding."
        ) from None
    except json.JSONDecodeError as error:
        raise NmtError(
            f"{reading.path}, line {error.lineno:,}: this is not one JSON array ({error.msg})."
        ) from None
    except (ValueError, RecursionError):
        raise NmtError(f"{reading.path} is nested too deeply, or holds a huge number.") from None


def _json_lines(reading: Reading) -> Iterator[tuple[int, Any]]:
    for line, text in enumerate(read_lines(reading.path, reading.encoding), start=1):
        if not is_blank(text):
            try:
                yield line, json.loads(text, strict=False)
            except (ValueError, RecursionError):
                if text.strip() == "{":
                    raise NmtError(
                        f"{reading.path}, line {line:,}: a JSON object over several lines is not "
                        f"read as a corpus.\n{_how_to_save(reading)}"
                    ) from None
                yield line, None


def _record_pairs(
    items: Iterable[tuple[int, Any]], reading: Reading, unit: str
) -> Iterator[SentencePair]:
    """Each record is read by its own keys, since a file may mix several pairs of languages."""
    records = (
        (number, _fields(item, f"{reading.path}, {unit} {number:,}", reading))
        for number, item in items
    )
    head = list(islice(records, HEAD_ROWS))
    if not head:
        return
    first_keys, example = list(head[0][1]), _as_row(*head[0])
    columns = reading.columns
    if columns and not any(given_sides(list(record), columns) for _, record in head):
        miss_columns(first_keys, example, reading)
        columns = None
    known: dict[tuple[str, ...], Sides | None] = {}
    has_pairs = False
    for number, record in chain(head, records):
        keys = tuple(record)
        if keys not in known:
            if columns:
                known[keys] = given_sides(keys, columns)
            else:
                alike = [_as_row(*each) for each in head if tuple(each[1]) == keys]
                known[keys] = named_sides(keys, alike or [_as_row(number, record)], reading)
        if sides := known[keys]:
            has_pairs = True
            cells = [""] * len(keys)
            for index in (sides.source, sides.target, *(sides.tags or ())):
                place = f"{reading.path}, {unit} {number:,}: {keys[index]}"
                cells[index] = _text(record[keys[index]], place)
            yield sides.pair(Row(number, cells), reading.languages)
        elif reading.is_glossary and not has_pairs:
            break  # The refusal below says more than an error about a blank term would.
        else:
            yield SentencePair(number, "", "")
    if not has_pairs:
        fault = f"{reading.path} has no keys that name {reading.languages}."
        raise refusal(fault, first_keys, example, reading)


def _fields(item: Any, place: str, reading: Reading) -> Record:
    if not isinstance(item, dict):
        raise NmtError(f"{place}: not a JSON object.\n{_how_to_save(reading)}")
    return item["translation"] if isinstance(item.get("translation"), dict) else item


def _how_to_save(reading: Reading) -> str:
    example = json.dumps({"translation": dict.fromkeys(reading.languages, "...")})
    return f"The file must be an array of objects such as {example}, or hold one on each line."


def _as_row(number: int, record: Record) -> Row:
    """The record as a message can show it."""
    return Row(number, [value if isinstance(value, str) else "" for value in record.values()])


def _text(value: Any, place: str) -> str:
    if isinstance(value, dict | list | bytes):
        raise NmtError(f"{place} must be a string.")
    try:
        return "" if value is None else str(value).encode().decode()
    except UnicodeError:
        raise NmtError(f"{place} holds half of a surrogate pair. Remove it.") from None
