"""JSON Lines: {"translation": {"en": "...", "de": "..."}}, or the inner object alone."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from nmt_cli.errors import NmtError
from nmt_cli.reporter import Reporter
from nmt_cli.text.languages import Languages, find_sides
from nmt_cli.text.lines import Pair, is_blank, read_lines


def read_json_lines(
    path: Path, languages: Languages, encoding: str, reporter: Reporter
) -> Iterator[Pair]:
    keys: list[str] = []
    sides, has_pairs = None, False
    for line, text in enumerate(read_lines(path, encoding), start=1):
        if is_blank(text):
            continue
        place = f"{path}, line {line:,}"
        record = _parse(text, place, languages)
        if list(record) != keys:
            keys = list(record)
            sides = find_sides(keys, languages)
        has_pairs |= sides is not None
        source, target = (_text(record, keys[side], place) for side in sides) if sides else ("", "")
        yield Pair(line, source, target)
    if keys and not has_pairs:
        raise NmtError(f"{path} has no {languages} pairs. Its keys are {', '.join(keys[:10])}.")


def _parse(text: str, place: str, languages: Languages) -> dict[str, Any]:
    try:
        record = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        example = json.dumps({"translation": dict.fromkeys(languages, "...")})
        raise NmtError(f"{place}: not a JSON object.\nEach line must hold one, such as {example}.")
    return record["translation"] if isinstance(record.get("translation"), dict) else record


def _text(record: dict[str, Any], key: str, place: str) -> str:
    value = record[key]
    if isinstance(value, dict | list):
        raise NmtError(f"{place}: {key} must be a string.")
    try:
        return ("" if value is None else str(value)).encode().decode()
    except UnicodeError:
        raise NmtError(f"{place}: {key} holds half of a surrogate pair. Remove it.") from None
