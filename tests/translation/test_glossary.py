import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given

from nmt_cli.text.placeholder_tokens import CLOSING_TOKENS, OPENING_TOKENS
from nmt_cli.text.segment import Kind, Segment, Span
from nmt_cli.text.sentences import Extent
from nmt_cli.translation.glossary import Glossary, Term
from nmt_cli.translation.records import Output, Sentence, StandIn
from nmt_cli.translation.term_edits import Trace, put_in_terms
from nmt_cli.translation.terms import targets_outside_their_tags
from tests.support import STORED
from tests.translation.samples import (
    CAT,
    DOG,
    MARKUP,
    assert_has_just_these_spans,
)


def test_a_glossary_term_takes_the_place_of_the_model_s_word(any_model):
    plain = any_model.translate([DOG, CAT, DOG.upper()])
    expected = [text.replace("Hund", "Wauwau").replace("HUND", "WAUWAU") for text in plain]
    assert expected != plain
    assert any_model.translate([DOG, CAT, DOG.upper()], glossary={"dog": "Wauwau"}) == expected


@given(MARKUP)
def test_every_matched_term_is_in_the_output(any_model, markup):
    line = markup.text
    [found] = any_model.translate([line], glossary={"dog": "Wauwau", "a ball": "die Kugel"})
    assert_has_just_these_spans(found, markup.spans)
    assert found.count("Wauwau") == line.count("dog")
    assert found.lower().count("die kugel") >= line.count("a ball")


def test_a_term_of_two_words_does_not_swallow_the_tag_between_them():
    opens, closes = OPENING_TOKENS[0], CLOSING_TOKENS[0]
    text, term = f"Der {opens}Hund{closes} bellt", Term(0, 3, "kleiner Wauwau")
    words, trace = list(re.finditer(r"\w+", text)), Trace(term, 2, np.array([4.0, 5, 0]))
    found = put_in_terms(text, words, [trace])
    assert found == (f"Der {opens}kleiner Wauwau{closes} bellt", [])


@pytest.mark.parametrize(
    ("text", "target", "weights", "expected"),
    [
        ("im grau-roten Hut", "rot", [0, 5, 0], ("im grau-rot Hut", [])),
        ("ein T-Shirt hier", "Hemd", [0, 5, 0], ("ein Hemd hier", [])),
        (
            "eine Menschenmenge steht",
            "Leute",
            [0, 0.2, 0],
            ("eine Leute Menschenmenge steht", ["Leute"]),
        ),
    ],
)
def test_a_term_spares_the_rest_of_a_compound_and_tells_of_a_guess(text, target, weights, expected):
    words, trace = list(re.finditer(r"\S+", text)), Trace(Term(0, 3, target), 1, np.array(weights))
    assert put_in_terms(text, words, [trace]) == expected


@pytest.mark.parametrize(
    ("translation", "expected"),
    [("Ein Velo [Fahrrad] fällt", ["Velo"]), ("Ein [rotes Velo] fällt", []), ("[VELO] fällt", [])],
)
def test_a_term_that_has_left_its_link_is_a_guess(translation, expected):
    opening, closing = Span(2, "[", Kind.TAG), Span(7, "]", Kind.TAG)
    opening.partner, closing.partner = closing, opening
    tokens = {opening: OPENING_TOKENS[0], closing: CLOSING_TOKENS[0]}
    as_tokens = str.maketrans({span.text: token for span, token in tokens.items()})
    source = "A [bike] falls"
    sentence = Sentence(Segment(source), Extent(0, len(source)), (0, 0), tokens=tokens)
    sentence.text = source.translate(as_tokens)
    sentence.terms = Glossary({"bike": "Velo", "falls": "fällt"}).find(sentence.text)
    carried = [StandIn(span.start, span.end, token, span) for span, token in tokens.items()]
    output = Output(translation.translate(as_tokens), 0.0, carried=carried)
    assert targets_outside_their_tags(sentence, output) == expected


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
    ("glossary", "expected"),
    [
        ({"dog": "Ball", "ball": "Hund"}, "Der Ball sieht einen Hund."),
        ({"dog": "Ball"}, "Der Ball sieht einen Ball."),
        ({"dog": "Hund", "ball": "Ball"}, "Der Hund sieht einen Ball."),
    ],
)
def test_a_target_that_translates_another_word_does_not_count(translator, glossary, expected):
    assert translator.translate([DOG], glossary=glossary) == [expected]


@pytest.mark.parametrize("layout", ["{}", "{}...", "{}: %s", "<b>{}</b>!"])
def test_a_term_that_is_the_whole_sentence_gains_no_words(any_model, layout):
    found = any_model.translate([layout.format("Retry")], glossary={"retry": "wiederholen"})
    assert found == [layout.format("Wiederholen")]
