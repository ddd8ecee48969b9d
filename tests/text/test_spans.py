import pytest

from nmt_cli.text.segment import Segment
from nmt_cli.text.spans import find_spans, with_guessed_placeholders
from tests.translation.samples import (
    THINGS,
)


@pytest.mark.parametrize("thing", THINGS)
def test_a_span_is_found_whole(thing):
    assert [span.text for span in find_spans(f"See ({thing}), then go.")] == [thing]


@pytest.mark.parametrize("text", ["50% done", "a < b, b > c", "R&D; more", "Done.So", "5%s"])
def test_ordinary_text_has_no_span(text):
    assert find_spans(text) == []


@pytest.mark.parametrize(
    "thing",
    ["`print('dog')`", "`x = 'red ball'`", "%user%", "%user", "%APP_DATA%", "[X12X]", "{{\n x\n}}"],
)
def test_a_span_is_not_cut_short(thing):
    assert [span.text for span in find_spans(f"A man types {thing} here.")] == [thing]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("%dx%d and %s%s, %d%% of %llu", ["%d", "%d", "%s", "%s", "%d", "%%", "%llu"]),
        ("Say `this' and `that'.", []),
        ('<a\n  title="One. Two">', ['<a\n  title="One. Two">']),
        ("If a <b then stop\n\nIt's so, if c > d", []),
        ("If a <b then stop. It's so, if c > d", []),
        ("A smile :-{ here\r\n\r\nA dog {name} :-}", ["{name}"]),
        ("It opens with { here.\nIt ends with } there.", []),
    ],
)
def test_a_stray_sign_swallows_nothing(text, expected):
    assert [span.text for span in find_spans(text)] == expected


def test_masks_around_words_are_a_pair_and_others_are_not():
    opening, closing, *others = find_spans("A [X2X]black[X9X] dog sees [X20X] and [X30X].")
    assert opening.partner is closing
    assert [span.partner for span in others] == [None, None]


def test_an_entity_in_decoded_text_is_not_decoded_again():
    segment = with_guessed_placeholders(Segment("Write &amp; or &eacute; here."))
    assert [span.text for span in segment.spans] == ["&amp;", "&eacute;"]
