import re

import pytest

from nmt_cli.checkpoint.record import InputLimits
from nmt_cli.translation.translator import Translator
from tests.support import CPU
from tests.translation.samples import (
    CAT,
    DOG,
    model_inputs,
)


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
def test_the_model_sees_the_spelling_that_it_knows(translator, line):
    assert model_inputs(translator, line) == [DOG]


@pytest.mark.parametrize("line", ["the dog sees a ball " * 400, "x" * 3000, "狗，" * 700])
def test_a_long_sentence_is_cut_and_nothing_is_dropped(trained, translator, line):
    parts = model_inputs(translator, line, max_length=1)
    assert "".join(parts).replace(" ", "") == line.replace(" ", "")
    assert max(map(len, trained.vocabulary.encode(parts))) <= trained.limits.longest_source


def test_the_cut_is_at_a_clause_if_there_is_one(trained):
    translator = Translator([trained.with_record(limits=InputLimits(longest_source=12))], CPU)
    line = "the dog sees a ball, because the cat finds the old book"
    assert model_inputs(translator, line) == re.split("(?<=,) ", line)


@pytest.mark.parametrize("marks", ["\u202a\u202c", "\u202b\u202c", "\u2066\u2069", "\u061c\u200f"])
def test_the_model_sees_no_direction_marks(translator, marks):
    opening, closing = marks
    line = f"{opening}The {opening}dog{closing} sees a ball.{closing}"
    assert model_inputs(translator, line) == [DOG]


def test_joiners_are_spelling_and_stay(translator):
    word = "می\u200cخواهم"
    assert word in model_inputs(translator, word)[0]


def test_each_line_end_stays_as_it_was(translator):
    layout = "{0}\r\n{1}\n{0}\r\n\r\n"
    expected = layout.format(*translator.translate([DOG, CAT]))
    assert translator.translate([layout.format(DOG, CAT)]) == [expected]
