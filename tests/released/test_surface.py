"""A program written against a release keeps working. A release's record never changes."""

import json
from pathlib import Path

import pytest

from tests.released.surface import PARTS

RECORDS = sorted(Path(__file__).parent.glob("*.json"))


@pytest.mark.parametrize("part", PARTS, ids=lambda part: part.__name__)
def test_nothing_released_is_missing_and_nothing_new_is_required(part):
    present = set(part())
    assert RECORDS
    for record in RECORDS:
        released = set(json.loads(record.read_text(encoding="utf-8"))[part.__name__])
        promised = {fact for fact in released if not fact.startswith("required by")}
        assert sorted(promised - present) == []
        assert [fact for fact in present - released if is_new_demand(fact, released)] == []


def is_new_demand(fact, released):
    """A new command or function may require what it likes."""
    if not fact.startswith("required by"):
        return False
    kind, name = fact.partition(":")[0].split()[2:]
    start = f"command {name}:" if kind == "command" else f"python: {name} takes"
    return any(old.startswith(start) for old in released)
