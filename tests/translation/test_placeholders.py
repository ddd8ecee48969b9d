from collections import Counter
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt_cli.text.spans import find_spans
from nmt_cli.translation.translator import Translator
from tests.support import CPU

DOG, CAT = "The dog sees a ball.", "A cat finds the book."
THINGS = [
    *("{name}", "{{x}}", "${HOME}", "{0}", "%s", "%d", "%1$d", "%(count)s", "%.2f", "&amp;"),
    *("https://example.org/a_(b)?c=1", "www.example.org", "ada@example.org", "<br/>"),
    *(
        "jürgen@example.org",
        "info@müller.de",
        "example.com.au",
        "$name",
        "`ls -a`",
        "<code>ls -a <i>x</i></code>",
    ),
    *("🐕", "👍🏽", "👩‍👩‍👧", "🇩🇪"),
]


@pytest.fixture(scope="module", params=["taught", "never taught"])
def any_model(request, trained):
    limits = replace(trained.limits, copies_placeholders=request.param == "taught")
    return Translator([trained.with_record(limits=limits)], CPU)


@pytest.mark.parametrize("form", ["**{}**", "[{}](https://example.org/a_(b))"])
def test_markdown_encloses_the_translation_of_its_word(any_model, form):
    [found] = any_model.translate([DOG.replace("dog", form.format("dog"))])
    assert f" {form.format('Hund')} " in found


WORDS = st.sampled_from(["the dog", "sees", "a ball.", "The cat", "finds", "and", *THINGS])
MARKUP = st.recursive(
    st.lists(WORDS, min_size=1, max_size=4).map(" ".join),
    lambda inner: (
        st.lists(inner, min_size=2, max_size=3).map(" ".join)
        | st.tuples(st.sampled_from(["b", "i", 'a href="x y"']), inner).map(
            lambda each: f"<{each[0]}>{each[1]}</{each[0][0]}>"
        )
    ),
    max_leaves=6,
)


@given(MARKUP, st.sampled_from([{}, {"sample": True}, {"max_length": 2}, {"n_best": 3}]))
def test_every_span_comes_out_once_and_tags_nest(any_model, line, options):
    def spans(text):
        return [span.text for span in find_spans(text)]

    def positional(text):
        return [span for span in spans(text) if span in ("%s", "%d", "%.2f")]

    [found] = any_model.translate_in_detail([line], **options)
    for each in found.n_best or [found]:
        assert Counter(spans(each.text)) == Counter(spans(line))
        assert positional(each.text) == positional(line)
        ElementTree.fromstring(f"<line>{each.text}</line>")


def test_tags_enclose_the_translation_of_their_words(any_model):
    lines = ["The <b>dog</b> sees a ball.", "A cat finds <i>the book</i>."]
    first, second = any_model.translate(lines)
    assert "<b>Hund</b>" in first
    assert second.endswith(("<i>das Buch</i>.", "das <i>Buch</i>."))
