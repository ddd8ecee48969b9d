import pytest

from nmt_cli.translation.repetition import without_loops

DOG, CAT = "The dog sees a ball.", "A cat finds the book."


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("a dog", "ein Hund" + " sieht den Ball" * 9, "ein Hund sieht den Ball"),
        ("a dog dog dog dog", "ein Hund Hund Hund Hund", "ein Hund Hund Hund Hund"),
        ("a million", "1000000", "1000000"),
        ("lol", "哈哈哈哈", "哈哈哈哈"),
        ("Wait", "Warte....", "Warte...."),
        ("Wait" + "!" * 20, "Warte" + "!" * 20, "Warte" + "!" * 20),
        ("Wait.", "Warte" + "." * 30, "Warte."),
        ("hahahaha", "ha ha ha ha", "ha ha ha ha"),
    ],
)
def test_loops_go_unless_the_source_has_them(trained, source, output, expected):
    pieces = without_loops(*trained.vocabulary.encode([output, source]), trained.vocabulary)
    assert trained.vocabulary.decode(pieces) == expected


def test_a_translation_at_the_length_limit_is_reported(translator):
    [short], [whole] = (translator.translate_in_detail([DOG], max_length=n) for n in (3, 30))
    assert "length limit" in short.warning
    assert whole.warning is None


@pytest.mark.parametrize(
    ("start", "expected"), [("im Mar", "im March"), ("", "chchchchch"), ("Ch", "Chchchchchch")]
)
def test_a_syllable_is_a_loop_unless_it_makes_the_whole_word(trained, start, expected):
    vocabulary = trained.vocabulary
    source, pieces = vocabulary.encode(["in March", start])
    output = without_loops(pieces + [vocabulary.ids["ch"]] * 5, source, vocabulary)
    assert vocabulary.decode(output) == expected
