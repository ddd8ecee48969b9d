from pathlib import Path

import pytest

from nmt_cli.errors import NmtError
from nmt_cli.text.segment import Segment
from nmt_cli.text.spans import read_plain_text
from nmt_cli.translation.user_patterns import compile_patterns, with_protected
from tests.support import STORED
from tests.translation.samples import DOG, translate_segments


@pytest.mark.parametrize(
    ("text", "patterns", "expected"),
    [
        ("a ((%s)) b", [r"\(\(.*?\)\)"], ["((%s))"]),
        ("a ((<b>x))</b>", [r"\(\(.*?\)\)"], ["((", "<b>", "x))", "</b>"]),
        ("a {dog} dog", ["dog"], ["{dog}", "dog"]),
        ("Big Red Dog", ["Red", "Big Red D", "d Dog"], ["Big Red D", "og"]),
        ("a dog", ["x*"], []),
    ],
)
def test_matches_become_spans_that_do_not_overlap(text, patterns, expected):
    segment = with_protected(read_plain_text(text), compile_patterns(patterns))
    assert [span.text for span in segment.spans] == expected
    assert all(text[span.start : span.end] == span.text for span in segment.spans)


def test_a_match_is_not_translated_and_is_text_to_a_parser(any_model):
    [found] = translate_segments(any_model, [Segment(DOG)], protect=["d.g"])
    assert "dog" in found.target.text.split()
    assert found.target.spans == ()


def test_the_option_may_be_repeated(nmt):
    Path("in").write_text(DOG)
    found = nmt("translate", STORED / "model", "-i", "in", "--protect", "dog", "--protect", "ba.l")
    assert "dog" in found.out and "ball" in found.out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"protect": ["("]}, "is no regular expression"),
        ({"protect": 3}, "as strings"),
        ({"protect": "a", "raw": True}, "takes no --protect"),
    ],
)
def test_a_wrong_pattern_is_refused(translator, options, message):
    with pytest.raises(NmtError, match=message):
        translator.translate([DOG], **options)
