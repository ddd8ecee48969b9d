"""Tags are placed by an attention that is written out as links between words."""

from unittest.mock import patch

import numpy as np
import pytest

from nmt_cli.text.words import WORD
from nmt_cli.translation.attribution import Attribution
from tests.translation.samples import scripted

LINKS = {"Er": "He", "hat": "has", "den": "the", "roten": "red", "Ball": "ball", "geholt": "got"}


def linked(_, cases):
    return [
        np.array(
            [
                [LINKS.get(t, t) == s for s in WORD.findall(sentence.text)]
                for t in WORD.findall(text)
            ],
            float,
        )
        for sentence, text in cases
    ]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("He has <b>got</b> the <i>red ball</i>.", "Er hat den <i>roten Ball</i> <b>geholt</b>."),
        ("He has got <b>the <i>red</i> ball</b>.", "Er hat <b>den <i>roten</i> Ball</b> geholt."),
        ("<b>He</b> <i>has</i> got the red ball.", "<b>Er</b> <i>hat</i> den roten Ball geholt."),
        ("He has got the red<a/> ball.", "Er hat den roten<a/> Ball geholt."),
        ("He has got the red 🐕 ball.", "Er hat den roten 🐕 Ball geholt."),
    ],
)
def test_tags_follow_their_words_when_the_order_changes(trained, source, expected):
    beams = {"He has got the red ball.": ["Er hat den roten Ball geholt."]}
    with patch.object(Attribution, "between_words", linked):
        found, _ = scripted(trained, source, beams)
    assert (found.text, found.warning) == (expected, None)


def test_a_copied_number_stays_within_its_tags_and_a_stop_at_its_word(trained):
    beams = {"Term: 9 May 2016.": ["Semester: 9. Mai 2016 ."]}
    found, _ = scripted(trained, "Term: <time>9 May 2016</time>.", beams)
    assert found.text == "Semester: <time>9. Mai 2016</time>."
