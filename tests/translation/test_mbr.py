import json
import random
from pathlib import Path
from statistics import mean

import pytest
import sacrebleu

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.errors import NmtError
from nmt_cli.translation.consensus import by_consensus
from nmt_cli.translation.records import Output
from tests.support import STORED
from tests.translation.samples import CAT, DOG, assert_has_just_these_spans, scripted

HOT = {"mbr": 6, "temperature": 2.5, "max_length": 12}  # The stored model is sure of itself.


def test_samples_are_ranked_by_sacrebleu_s_mean_chrf_against_all_of_them():
    rng, words = random.Random(0), ["der", "große", "Hund", "sieht", "einen", "Ball", "日本", ","]
    texts = ["", *(" ".join(rng.sample(words, rng.randint(1, 6))) for _ in range(9))]
    texts += [texts[1]] * 4
    expected = {a: mean(sacrebleu.sentence_chrf(a, [b]).score for b in texts) for a in texts}
    ranked = by_consensus([Output(text, 0.0) for text in texts])
    assert [each.text for each in ranked] == sorted(expected, key=expected.get, reverse=True)


def test_the_model_s_score_decides_between_texts_that_chrf_cannot_tell_apart():
    samples = [Output("Hunde leine", -3.0), Output("Hundeleine", -1.0), Output("Katze", 0.0)]
    assert by_consensus(samples)[0].text == "Hundeleine"


def test_the_consensus_wins_unless_it_lost_a_number(trained):
    agreeing = ["Der Hund sieht Bälle.", "Der Hund sieht Bälle!", "Der Hund sieht die Bälle."]
    samples = ["Die Katze hat 37.", *agreeing, "Ein Hund sah 37 Bälle."]
    for line, expected in (("The dog sees balls.", agreeing[0]), ("A dog has 37.", samples[-1])):
        found, inputs = scripted(trained, line, {line: samples}, mbr=5)
        assert (found.text, inputs) == (expected, [line])


def test_a_sentence_depends_on_the_seed_and_not_on_its_place(translator):
    lines = [english for english, _ in generate_pairs(5)]
    found = translator.translate(lines, **HOT)
    assert translator.translate([CAT, *lines[::-1]], **HOT)[:0:-1] == found
    assert translator.translate(lines, seed=2, **HOT) != found


def test_spans_and_terms_hold(any_model):
    line = "The <b>dog</b> sees {name} and a ball."
    [found] = any_model.translate([line], mbr=4, glossary={"ball": "Kugel"})
    assert_has_just_these_spans(found, ("<b>", "</b>", "{name}"))
    assert "Kugel" in found


def test_the_command_agrees_with_python_on_lines_and_on_a_document(nmt, translator):
    flags = [
        STORED / "model",
        "--mbr=6",
        "--temperature=2.5",
        "--max-length=12",
        "--precision=fp32",
    ]
    [expected] = translator.translate_in_detail([DOG], **HOT)
    Path("a.en").write_text(f"\n{DOG}\n")
    blank, line = map(json.loads, nmt("translate", *flags, "-i", "a.en", "--json").out.splitlines())
    assert (blank["text"], line["text"]) == ("", expected.text)
    Path("a.json").write_text(json.dumps({"cat": CAT, "dog": DOG}))
    assert json.loads(nmt("translate", *flags, "-i", "a.json").out)["dog"] == expected.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_best": 2}, "one translation of each line"),
        ({"fast": True}, "--fast"),
        ({"beam_size": 4}, "no beam"),
        ({"mbr": 1}, "2 or more"),
        ({"mbr": 257}, "at most 256"),
    ],
)
def test_what_does_not_go_with_it_is_refused(translator, options, message):
    with pytest.raises(NmtError, match=message):
        translator.translate([DOG], **{"mbr": 4} | options)
