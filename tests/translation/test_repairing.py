"""The check and the repair, with a search that answers from a table and with a real one."""

import re
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nmt_cli.text.placeholder_tokens import LONE_TOKENS
from tests.translation.samples import DOG, model_inputs, scripted


def test_a_sentence_that_the_model_got_right_is_searched_once_and_not_changed(trained):
    found, inputs = scripted(trained, "2 dogs", {"2 dogs": ["zwei Hunde", "2 Hunde"]})
    assert (found.text, found.warning, inputs) == ("zwei Hunde", None, ["2 dogs"])


def test_a_hypothesis_that_passes_is_preferred(trained):
    found, _ = scripted(trained, "37 dogs", {"37 dogs": ["drei Hunde", "37 Hunde"]})
    assert (found.text, found.warning) == ("37 Hunde", None)


@pytest.mark.parametrize(("taught", "stand_in"), [(True, LONE_TOKENS[0]), (False, "71")])
def test_only_the_lost_number_gets_a_stand_in(trained, taught, stand_in):
    beams = {
        "2 men see 3,700 dogs": ["Zwei Männer sehen drei Hunde"],
        f"2 men see {stand_in} dogs": [f"Zwei Männer sehen {stand_in} Hunde"],
    }
    found, _ = scripted(trained, "2 men see 3,700 dogs", beams, taught)
    assert (found.text, found.warning) == ("Zwei Männer sehen 3.700 Hunde", None)


def test_what_no_try_carries_is_put_in_with_a_warning(trained):
    beams = dict.fromkeys(["I see 37 dogs", "I see 71 dogs", "I see X1 dogs"], ("Ich sehe Hunde",))
    found, _ = scripted(trained, "I see 37 dogs", beams)
    assert sorted(found.text.split()) == ["37", "Hunde", "Ich", "sehe"]
    assert found.warning == "the place of '37' is a guess"


def test_a_model_that_was_never_taught_may_reorder_placeholders_by_their_stand_ins(trained):
    beams = {"X2 has X3 and 71 X1": ["71 X1 und X3 hat X2"]}
    found, _ = scripted(trained, "{a} has {b} and %d X1", beams)
    assert (found.text, found.warning) == ("%d X1 und {b} hat {a}", None)


def test_placeholders_that_are_filled_by_position_are_not_reordered(trained):
    beams = {"X1 sees 71": ["71 sieht X1", "X1 sieht 71"]}
    assert scripted(trained, "%s sees %d", beams)[0].text == "%s sieht %d"


def test_attention_tells_apart_two_placeholders_that_share_a_token(trained):
    a, b, c, d = LONE_TOKENS
    source, target = f"{a} x {b} {c} {d} y {a}", f"{a} v {b} {c} {d} w {a}"

    def preferring_the_end(_, pairs):
        return [np.tile(np.arange(len(source)), (len(target), 1)) for source, target in pairs]

    with patch("nmt_cli.decoding.forced.ForcedPass.alignments", preferring_the_end):
        found, _ = scripted(trained, "{a} x {b} {c} {d} y {e}", {source: [target]}, taught=True)
    assert found.text == "{e} v {b} {c} {d} w {a}"


LITERALS = ["37", "4827", "18:45", "$19", "25 kg", "MP3", "#dog", "/home/dog", "שלום", "Σοφία"]
GLUED = ["#{count}", "$USER$", "@ada@example.org", "H<sub>2</sub>O"]
WORDS = ["the dog", "sees", "a ball", "<b>the cat</b>", "{name}", "%s"]


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(WORDS + LITERALS + GLUED), min_size=1, max_size=6, unique=True),
    st.sampled_from([{}, {"sample": True}, {"beam_size": 1}, {"n_best": 2}, {"max_length": 2}]),
)
def test_every_literal_comes_through_a_model_that_knows_none(any_model, words, options):
    found = any_model.translate([" ".join(["Now", *words])], **{"max_length": 10} | options)[0]
    for word in set(words) - set(WORDS[:4]):
        assert word in found
    assert len(re.findall("</?b>", found)) == 2 * words.count(WORDS[3])


def test_a_sentence_of_literals_alone_is_copied(translator):
    [found] = translator.translate_in_detail(["holiday_photo.jpg"])
    assert (found.text, found.warning) == ("holiday_photo.jpg", None)


def test_a_glossary_decides_about_a_term_with_digits(translator):
    line, glossary = DOG.replace("ball", "MP3"), {"MP3": "Tondatei"}
    assert len(model_inputs(translator, line, glossary=glossary)) == 1
    assert "Tondatei" in translator.translate([line], glossary=glossary)[0]


def test_a_placeholder_that_names_a_count_is_shown_as_a_number(trained):
    beams = {"X1 has 71 dogs": ["X1 hat 71 Hunde"]}
    found, _ = scripted(trained, "{account} has {dogCount} dogs", beams)
    assert found.text == "{account} hat {dogCount} Hunde"
