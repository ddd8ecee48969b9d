"""N-best lists, samples, ensembles, rescoring and alignments, each against an oracle."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from nmt_cli.config import BOS, EOS, DecodeConfig, SamplingConfig
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.data.text import write_lines
from nmt_cli.decoding.engine import Engine, Search
from nmt_cli.decoding.torch_backend import TorchBackend
from nmt_cli.decoding.translator import Translator
from tests.support import CPU, STORED

ENGLISH, GERMAN = map(list, zip(*generate_pairs(12, seed=9), strict=True))


def probabilities(model, source, target):
    """[pieces and the end, vocabulary], from the model as it is written."""
    with torch.no_grad():
        hidden = model.transformer()(torch.tensor([[*source, EOS]]), torch.tensor([[BOS, *target]]))
    return (hidden[0] @ model.weights["embedding.weight"].T).double().softmax(1).numpy()


@pytest.fixture(scope="module")
def other(trained):
    torch.manual_seed(0)
    noisy = {name: w + 0.02 * torch.randn_like(w) for name, w in trained.weights.items()}
    return replace(trained, weights=noisy)


@pytest.mark.parametrize("members", [1, 2])
def test_scoring_a_beam_s_output_returns_the_beam_s_score(trained, other, members):
    translator = Translator([trained, other][:members], CPU, "fp32")
    found = translator.translate_in_detail(ENGLISH, raw=True)
    rescored = translator.rescore(ENGLISH, [each.text for each in found])
    assert [each.score for each in rescored] == pytest.approx([e.score for e in found], abs=1e-4)


def test_an_ensemble_s_probabilities_are_the_mean_of_its_members(trained, other):
    source, target = trained.vocabulary.encode([ENGLISH[0], GERMAN[0]])
    mean = (probabilities(trained, source, target) + probabilities(other, source, target)) / 2
    expected = np.log(mean[np.arange(len(target) + 1), [*target, EOS]]).sum()
    [found] = Translator([trained, other], CPU, "fp32").rescore(ENGLISH[:1], GERMAN[:1])
    assert (found.log_prob, found.pieces) == (pytest.approx(expected, abs=1e-4), len(target) + 1)


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_an_ensemble_of_one_model_twice_is_that_model(trained, precision):
    one, two = (
        Translator([trained] * n, CPU, precision).translate_in_detail(ENGLISH) for n in (1, 2)
    )
    assert [each.text for each in two] == [each.text for each in one]
    assert [each.score for each in two] == pytest.approx([each.score for each in one], abs=1e-3)


@pytest.mark.parametrize(
    "config",
    [SamplingConfig(), SamplingConfig(2.0), SamplingConfig(2.0, 3), SamplingConfig(1.5, 0, 0.6)],
)
def test_sample_frequencies_match_the_softmax(trained, config):
    vocabulary, count = trained.vocabulary, 4000
    [source] = vocabulary.encode(["a small"])
    expected = probabilities(trained, source, [])[0] ** (1 / config.temperature)
    expected[[*vocabulary.banned, EOS]] = 0
    order = expected.argsort()[::-1]
    expected[order[config.top_k or len(order) :]] = 0
    expected[
        order[np.searchsorted(expected[order].cumsum() / expected.sum(), config.top_p) + 1 :]
    ] = 0
    expected /= expected.sum()
    engine = Engine(TorchBackend(trained.transformer()), vocabulary, CPU)
    [samples] = engine.search([source], Search(DecodeConfig(max_length=1), count, config), [(0,)])
    seen = np.bincount([each.pieces[0] for each in samples], minlength=len(expected)) / count
    assert expected.max() < 0.9
    assert not seen[expected == 0].any()
    assert (abs(seen - expected) <= 4 * np.sqrt(expected / count) + 1 / count).all()


def test_samples_depend_on_the_seed_and_the_line_but_not_on_the_batch(translator):
    def sample(lines, **options):
        return translator.translate(lines, sample=True, temperature=1.5, **options)

    together = sample(ENGLISH)
    assert sample(ENGLISH[5:], lines_before=5, batch_size=2) == together[5:]
    assert sample(ENGLISH, seed=2) != together
    assert len(Counter(sample(ENGLISH[:1] * 10))) > 5
    assert sample(ENGLISH, top_k=1) == translator.translate(ENGLISH, beam_size=1)


def test_the_n_best_of_two_sentences_are_the_best_of_all_combinations(translator):
    first, second, both = translator.translate_in_detail(
        [*ENGLISH[:2], " ".join(ENGLISH[:2])], n_best=4
    )
    combined = [
        (a.score + b.score, f"{a.text} {b.text}") for a in first.n_best for b in second.n_best
    ]
    assert [each.text for each in both.n_best] == [text for _, text in sorted(combined)[:-5:-1]]


def test_alignments_link_the_nouns_of_each_sentence(translator):
    line = "The king sees a ball. The dog can find the book."
    [found] = translator.translate_in_detail([line], align=True)
    linked = {
        found.text.split()[target]: line.split()[source] for source, target in found.alignment
    }
    expected = {
        "König": "king",
        "Ball.": "ball.",
        "Hund": "dog",
        "Buch": "book.",
    }
    assert {word: linked[word] for word in expected} == expected


def test_the_commands_print_what_the_library_returns(nmt, translator):
    write_lines(Path("a.en"), [ENGLISH[0], ""])
    command = ["translate", *[STORED / "model"] * 2, "-i", "a.en", "--precision=fp32"]
    [expected] = translator.translate_in_detail(ENGLISH[:1], n_best=2, align=True)
    first, blank = map(
        json.loads, nmt(*command, "--n-best=2", "--align", "--json").out.splitlines()
    )
    assert [each["text"] for each in first["n_best"]] == [each.text for each in expected.n_best]
    assert list(map(tuple, first["alignment"])) == list(expected.alignment)
    assert blank["text"] == ""
    rows = [row.split("\t") for row in nmt(*command, "--n-best=2").out.splitlines()]
    assert [row[0] for row in rows] == ["1", "1", "2"]
    assert rows[0][1:] == [f"{expected.score:.4f}", expected.text]
    write_lines(Path("a.de"), [GERMAN[0], "x " * 2000])
    rescored = nmt("rescore", STORED / "model", "a", "--precision=fp32")
    [likelihood] = translator.rescore(ENGLISH[:1], GERMAN[:1])
    assert rescored.out == f"1\t{likelihood.log_prob:.4f}\t{likelihood.pieces}\n2\t-inf\t1\n"
    assert "line 2: too long" in rescored.err


def test_an_ensemble_needs_one_vocabulary(nmt, unbroken):
    message = nmt("translate", STORED / "model", unbroken, "-i", STORED / "source.en", status=1).err
    assert "different vocabularies" in message
