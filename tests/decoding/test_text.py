"""The text around the model."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt_cli.checkpoint.model_folder import Experience
from nmt_cli.data.spans import MARKS, SLOTS, find_spans
from nmt_cli.decoding.lines import Lines
from nmt_cli.decoding.text.glossary import Glossary, Suspect, Term, put_in_terms
from nmt_cli.decoding.text.repetition import without_loops
from nmt_cli.decoding.translator import Translator
from tests.support import CPU, STORED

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
    experience = replace(trained.experience, carries_spans=request.param == "taught")
    return Translator([replace(trained, experience=experience)], CPU)


def test_blank_stays_blank_and_lines_without_letters_are_copied(translator):
    lines = ["", " \t", "\u200b", "12:30 ?", "  🐕 {name} %d"]
    assert translator.translate(lines) == ["", "", "", *lines[3:]]


@pytest.mark.parametrize(
    "layout",
    [
        "({}) {}",
        "{} [{}]",
        '"{}" "{}"',
        "“{} {}”",
        "b) {}\\n{}",
        "{}<SCRIPT>if (a < b)\n say('the dog');</script>{}",
        "{} {}",
        "\t  {}  {} ",
        "- {}\t{}",
        "<p>{}</p><p>{}</p>",
        "{} 🐕 {}",
        "{}\n\n{}",
        "1. {} {}",
    ],
)
def test_sentences_are_translated_one_by_one_and_all_around_them_stays(translator, layout):
    expected = layout.format(*translator.translate([DOG, CAT], raw=True))
    assert translator.translate([layout.format(DOG, CAT)]) == [expected]


@pytest.mark.parametrize(
    "line",
    ["The\xa0dog\u200b sees a b\xadall.", "The&nbsp;d&#111;g sees a ball."],
)
def test_the_model_sees_the_spelling_that_it_knows(trained, line):
    assert [source.text for source in Lines(trained).split(line, 0, None).sources] == [DOG]


def test_a_title_is_recased_and_names_in_a_sentence_are_not(trained):
    [title], [names] = (
        Lines(trained).split(line, 0, None).sources
        for line in ("The Dog Sees A Cat", "The Dog sees a Cat")
    )
    assert (title.text, names.text) == ("The dog sees a cat", "The Dog sees a Cat")


@pytest.mark.parametrize("form", ["**{}**", "[{}](https://example.org/a_(b))"])
def test_markdown_encloses_the_translation_of_its_word(any_model, form):
    [found] = any_model.translate([DOG.replace("dog", form.format("dog"))])
    assert f" {form.format('Hund')} " in found


def test_capitals_are_translated_as_ordinary_text_is(translator):
    assert translator.translate([DOG.upper()]) == [translator.translate([DOG])[0].upper()]


@pytest.mark.parametrize("line", ["我喜欢NBA比赛。", "أحب NBA", "NBA를 좋아해요"])
def test_an_abbreviation_amid_a_script_without_case_is_not_shouting(trained, line):
    assert Lines(trained).split(line, 0, None).in_capitals == [False]


@pytest.mark.parametrize("line", ["the dog sees a ball " * 400, "x" * 3000, "狗，" * 700])
def test_a_long_sentence_is_cut_and_nothing_is_dropped(trained, line):
    parts = [source.text for source in Lines(trained).split(line, 0, None).sources]
    assert "".join(parts).replace(" ", "") == line.replace(" ", "")
    assert max(map(len, trained.vocabulary.encode(parts))) <= trained.experience.longest_source


def test_the_cut_is_at_a_clause_if_there_is_one(trained):
    lines = Lines(replace(trained, experience=Experience(longest_source=12)))
    line = "the dog sees a ball, because the cat finds the old book"
    assert [source.text for source in lines.split(line, 0, None).sources] == re.split(
        "(?<=,) ", line
    )


@pytest.mark.parametrize("thing", THINGS)
def test_a_span_is_found_whole(thing):
    assert [span.text for span in find_spans(f"See ({thing}), then go.")] == [thing]


@pytest.mark.parametrize("text", ["50% done", "a < b, b > c", "R&D; more", "Done.So", "5%s"])
def test_ordinary_text_has_no_span(text):
    assert find_spans(text) == []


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


def test_a_glossary_term_takes_the_place_of_the_model_s_word(any_model):
    plain = any_model.translate([DOG, CAT, DOG.upper()])
    expected = [text.replace("Hund", "Wauwau").replace("HUND", "WAUWAU") for text in plain]
    assert expected != plain
    assert any_model.translate([DOG, CAT, DOG.upper()], glossary={"dog": "Wauwau"}) == expected


@given(MARKUP)
def test_every_matched_term_is_in_the_output(any_model, line):
    [found] = any_model.translate([line], glossary={"dog": "Wauwau", "a ball": "die Kugel"})
    assert len(find_spans(found)) == len(find_spans(line))
    assert found.count("Wauwau") == line.count("dog")
    assert found.lower().count("die kugel") >= line.count("a ball")


def test_a_term_of_two_words_does_not_swallow_the_tag_between_them():
    opens, closes = MARKS[SLOTS], MARKS[2 * SLOTS]
    text, term = f"Der {opens}Hund{closes} bellt", Term(0, 3, "kleiner Wauwau")
    words, suspect = list(re.finditer(r"\w+", text)), Suspect(term, 2, np.array([4.0, 5, 0]))
    found = put_in_terms(text, words, np.zeros(len(text), bool), [suspect])
    assert found == f"Der {opens}kleiner Wauwau{closes} bellt"


def test_terms_match_whole_words_the_longest_first_and_need_their_capitals():
    glossary = Glossary({"dog": "1", "hot dog": "2", "Apple": "3", "狗": "4"})
    found = glossary.find("Dog, dogma, hot dog, apple, Apple, 小狗")
    assert [term.target for term in found] == ["1", "2", "3", "4"]


@pytest.mark.parametrize(
    ("content", "status", "expected"),
    [
        ("\ufeffEnglish\tGerman\r\n\r\n dog \tWauwau\r\n", 0, "Wauwau"),
        ("dog\tWauwau\ncat\t\n", 1, "terms, line 2"),
        ("dog\tWauwau\ndog\tKöter\n", 1, "line 2: 'dog' is already 'Wauwau'"),
        ("dog Wauwau\n", 1, "Put a tab"),
    ],
)
def test_a_glossary_file(nmt, content, status, expected):
    Path("terms").write_bytes(content.encode())
    Path("in").write_text(DOG)
    found = nmt("translate", STORED / "model", "-i", "in", "--glossary", "terms", status=status)
    assert expected in (found.err if status else found.out)


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("a dog", "ein Hund" + " sieht den Ball" * 9, "ein Hund sieht den Ball"),
        ("a dog dog dog dog", "ein Hund Hund Hund Hund", "ein Hund Hund Hund Hund"),
        ("a million", "1000000", "1000000"),
    ],
)
def test_loops_go_unless_the_source_has_them(trained, source, output, expected):
    pieces = without_loops(*trained.vocabulary.encode([output, source]), trained.vocabulary)
    assert trained.vocabulary.decode(pieces) == expected


def test_a_translation_at_the_length_limit_is_reported(translator):
    [short], [whole] = (translator.translate_in_detail([DOG], max_length=n) for n in (3, 30))
    assert "length limit" in short.warning
    assert whole.warning is None
