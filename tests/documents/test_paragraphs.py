import random
import textwrap

import pytest

from nmt_cli.documents.paragraphs import ParagraphsDocument
from tests.documents.shapes import sentences
from tests.documents.support import capitals, hostile, read, translated

LETTER = """Notes
=====

Dear Ann,
The man in the red shirt is playing with
a dog that belongs to the people next to
Tom. They bought it in the spring of
1984.

  - The first item is so long that it is
    wrapped.
  - Second item

> A quoted line that goes on and on into
> another.

Yours,
Bob
"""


def test_the_model_sees_whole_paragraphs():
    assert sentences(read(ParagraphsDocument, LETTER)) == [
        "Notes",
        "Dear Ann,",
        "The man in the red shirt is playing with a dog that belongs to the people next to Tom. "
        "They bought it in the spring of 1984.",
        "The first item is so long that it is wrapped.",
        "Second item",
        "A quoted line that goes on and on into another.",
        "Yours,",
        "Bob",
    ]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_margins_bullets_and_the_width_stay(line_end):
    letter = LETTER.replace("\n", line_end)
    assert translated(ParagraphsDocument, letter) == letter
    assert translated(ParagraphsDocument, letter, capitals) == letter.upper()


def test_markup_is_kept_as_in_plain_lines():
    assert sentences(read(ParagraphsDocument, "A <b>big\ndog</b> has %s.")) == [
        "A <big dog> has #."
    ]


def test_wrapping_at_any_width_is_undone():
    rng = random.Random(0)
    words = ["a", "dog", "Tom", "runs,", "fast.", "1984", "Mediterranean", "the"]
    for width in range(30, 100):
        texts = ["So " + " ".join(rng.choices(words, k=40)) + " end." for _ in range(3)]
        source = "\n\n".join(textwrap.fill(text, width) for text in texts)
        assert sentences(read(ParagraphsDocument, source)) == texts


def test_hostile_text_leaves_the_paragraphs():
    for seed in range(50):
        result = translated(ParagraphsDocument, LETTER, hostile(seed))
        assert result.count("\n\n") == LETTER.count("\n\n")
