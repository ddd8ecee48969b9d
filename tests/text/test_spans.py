import pytest

from nmt_cli.text.spans import find_spans
from tests.translation.samples import (
    THINGS,
)


@pytest.mark.parametrize("thing", THINGS)
def test_a_span_is_found_whole(thing):
    assert [span.text for span in find_spans(f"See ({thing}), then go.")] == [thing]


@pytest.mark.parametrize("text", ["50% done", "a < b, b > c", "R&D; more", "Done.So", "5%s"])
def test_ordinary_text_has_no_span(text):
    assert find_spans(text) == []
