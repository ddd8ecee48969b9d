import pytest

from nmt_cli.translation.lines import Lines

DOG, CAT = "The dog sees a ball.", "A cat finds the book."


def test_a_title_is_recased_and_names_in_a_sentence_are_not(trained):
    [title], [names] = (
        Lines(trained).split(line, 0, None).sources
        for line in ("The Dog Sees A Cat", "The Dog sees a Cat")
    )
    assert (title.text, names.text) == ("The dog sees a cat", "The Dog sees a Cat")


def test_capitals_are_translated_as_ordinary_text_is(translator):
    assert translator.translate([DOG.upper()]) == [translator.translate([DOG])[0].upper()]


@pytest.mark.parametrize("line", ["我喜欢NBA比赛。", "أحب NBA", "NBA를 좋아해요"])
def test_an_abbreviation_amid_a_script_without_case_is_not_shouting(trained, line):
    assert Lines(trained).split(line, 0, None).in_capitals == [False]
