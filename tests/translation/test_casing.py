import pytest

from nmt_cli.translation.casing import is_in_capitals
from tests.translation.samples import (
    DOG,
    model_inputs,
)


def test_a_title_is_recased_and_names_in_a_sentence_are_not(translator):
    assert model_inputs(translator, "The Dog Sees A Cat") == ["The dog sees a cat"]
    assert model_inputs(translator, "The Dog sees a Cat") == ["The Dog sees a Cat"]


def test_capitals_are_translated_as_ordinary_text_is(translator):
    assert translator.translate([DOG.upper()]) == [translator.translate([DOG])[0].upper()]


@pytest.mark.parametrize("line", ["我喜欢NBA比赛。", "أحب NBA", "NBA를 좋아해요"])
def test_an_abbreviation_amid_a_script_without_case_is_not_shouting(line):
    assert not is_in_capitals(line)


@pytest.mark.parametrize(
    "line", ["Ask Zygmunt Dog in Old Qxford.", "Ask Zygmunt Dog in Qxford", "Zoe met Old Dog"]
)
def test_a_sentence_full_of_names_is_no_title(translator, line):
    assert model_inputs(translator, line)[0] == line
