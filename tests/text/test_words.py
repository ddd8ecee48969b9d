import regex
from hypothesis import given
from hypothesis import strategies as st

from nmt_cli.text.words import GRAPHEME


@given(st.text("🇩🇪a \u0301\u200d\ufe0f\u0903👩🏽", max_size=12))
def test_graphemes_are_those_of_unicode(text):
    assert regex.findall(GRAPHEME, text) == regex.findall(r"\X", text)
