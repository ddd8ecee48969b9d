import math

import pytest

from nmt_cli.translation.rendering import as_json
from tests.translation.samples import CAT, DOG, scripted

LONG = "The old dog sees a ball in the garden of the king."


@pytest.mark.parametrize(
    ("source", "output", "warning"),
    [
        (LONG, "Der alte Hund sieht einen Ball im Garten des Königs.", None),
        (LONG, "Der Hund sieht.", "the translation is far shorter than the source"),
        (
            LONG,
            "Der Hund sieht a ball in the garden des Königs.",
            "some text was left untranslated",
        ),
        ("Please call the New York Stock Exchange.", "Frag die New York Stock Exchange.", None),
        ("The dog runs.", "Die 9 rennt.", "the translation has '9', unlike the source"),
        ("The dog runs.", "Der Hundndnd rennt.", "the model repeated itself in 'Hundndnd'"),
        ("The dog laughs.", "Hahaha, neeeeeein, der Hund.", None),
        ("The bananana runs.", "Die Bananane rennt.", None),
    ],
)
def test_warnings(trained, source, output, warning):
    found, _ = scripted(trained, source, {source: [output]})
    assert found.warning == warning


def test_a_warning_lowers_the_confidence(trained):
    good, bad = (scripted(trained, "a dog", {"a dog": [text]})[0] for text in ("x y", "x 9"))
    assert 0 < bad.confidence < 0.7 * good.confidence


def test_confidence_is_the_geometric_mean_of_the_pieces_probabilities(translator):
    [found] = translator.translate_in_detail([DOG])
    [likelihood] = translator.rescore([DOG], [found.text])
    expected = math.exp(likelihood.log_prob / likelihood.pieces)
    assert found.confidence == pytest.approx(expected, abs=0.01)
    assert '"confidence": 0.' in as_json(found)


def test_a_line_is_as_doubtful_as_its_worst_sentence(translator):
    dog, cat, both, blank = translator.translate_in_detail([DOG, CAT, f"{DOG} {CAT}", ""])
    assert both.confidence == pytest.approx(min(dog.confidence, cat.confidence), abs=1e-4)
    assert blank.confidence == 1
