import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.translation.samples import (
    DOG,
    MARKUP,
    assert_has_just_these_spans,
)


@pytest.mark.parametrize("form", ["**{}**", "[{}](https://example.org/a_(b))"])
def test_markdown_encloses_the_translation_of_its_word(any_model, form):
    [found] = any_model.translate([DOG.replace("dog", form.format("dog"))])
    assert f" {form.format('Hund')} " in found


@given(MARKUP, st.sampled_from([{}, {"sample": True}, {"max_length": 2}, {"n_best": 3}]))
def test_every_span_comes_out_once_and_tags_nest(any_model, markup, options):
    positional = re.compile(r"%s|%d|%\.2f")
    [found] = any_model.translate_in_detail([markup.text], **options)
    for each in found.n_best or [found]:
        assert_has_just_these_spans(each.text, markup.spans)
        assert positional.findall(each.text) == positional.findall(markup.text)
        ElementTree.fromstring(f"<line>{each.text}</line>")


def test_tags_enclose_the_translation_of_their_words(any_model):
    lines = ["The <b>dog</b> sees a ball.", "A cat finds <i>the book</i>."]
    first, second = any_model.translate(lines)
    assert "<b>Hund</b>" in first
    assert second.endswith(("<i>das Buch</i>.", "das <i>Buch</i>."))
