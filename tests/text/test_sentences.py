import pytest

from nmt_cli.text.sentences import Splitter
from nmt_cli.text.spans import read_plain_text


def sentences(text, language="en"):
    segment = read_plain_text(text)
    extents = Splitter(segment, language, lambda text: True).sentences()
    return [segment.text[extent.start : extent.end] for extent in extents]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", 'A boy shouts "Go!" and runs down the street.'),
        ("en", 'A boy shouts "Stop! Go home!" and runs.'),
        ("en", '"Is that a dog?" asks a boy.'),
        ("en", "<b>“Look!”</b> says a woman."),
        ("en", "A man (with a dog!) walks on the beach."),
        ("de", "„Geh!“, ruft ein Junge."),
        ("ja", "少年は「行け！」と叫んだ。"),
        ("de", "Ein Mann steht im 17. Stock."),
        ("de", "Ein Spieler vom 1. FC Köln hält zum 100. Mal einen Ball."),
        ("pl", "To jest 17. rocznica."),
        ("en", "{name} walks a dog."),
        ("en", "{count}MB are free in {name}.{suffix}"),
    ],
)
def test_one_sentence_stays_whole(language, text):
    assert sentences(text, language) == [text]


@pytest.mark.parametrize(
    ("language", "parts"),
    [
        ("en", ['A boy shouts "Go!"', "The dog runs."]),
        ("en", ["He is 17.", "Maria is older."]),
        ("de", ["Er ist 17.", "Sie ist älter."]),
        ("de", ["Das war 1967.", "Maria war dabei."]),
    ],
)
def test_a_true_end_is_still_found(language, parts):
    assert sentences(" ".join(parts), language) == parts


@pytest.mark.parametrize(
    "layout",
    [
        r"{\an8}X",
        r"{\an8} {\i1}X{\i0}",
        "&rlm;X&lrm;",
        "&nbsp; X",
        "%sX",
        "{0}X{1}",
        "[X0X]X[X14X]",
        "✓ X",
        "→ X ★★",
        "\u202b- <i>X</i>\u202c",
    ],
)
def test_codes_and_ornaments_at_the_edges_are_kept_from_the_model(layout):
    text = "A dog runs."
    line = layout.replace("]X[", f"]{text}[") if "[X" in layout else layout.replace("X", text)
    assert sentences(line) == [text]
