"""Fine-tuning what was imported: prompts, new pieces, frozen rows and a smaller softmax."""

from pathlib import Path

import numpy as np
import pytest
import torch

import nmt_cli
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.dataset import Dataset
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import write_lines
from nmt_cli.text.placeholder_tokens import CLOSING_TOKENS, LONE_TOKENS, OPENING_TOKENS, spaces_last
from nmt_cli.vocabulary.imported import TOKEN_PIECES
from tests.convert.published_models import ENGLISH, GERMAN
from tests.support import assert_identical, last_weights

NEW_LETTERS = [line.replace("e", "ǝ").replace("un", "ሀሁ") for line in GERMAN]
SETTINGS = {
    "train.pieces": "used",
    "train.tokens_per_update": 200,
    "train.schedule": "inverse_sqrt",
    "train.warmup_steps": 1,
    "train.checkpoint_every": 100,
    "decode.max_length": 3,
}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def prepared(model, languages, sources=ENGLISH, targets=GERMAN):
    for language, lines in zip(Languages.parse(languages), (sources, targets), strict=True):
        write_lines(Path(f"valid.{language}"), lines[:2])
        write_lines(Path(f"train.{language}"), lines[2:])
    nmt_cli.preprocess(languages, "train", "data", valid="valid", vocab_from=model, threads=1)
    return Dataset(Path("data"))


def tune(parent, run, steps):
    options = {"recipe": "fine-tune-large", "precision": "fp32", "processes": 1}
    return nmt_cli.train("data", run, from_model=parent, settings=SETTINGS, steps=steps, **options)


def names_in(dataset, pair):
    sides = dataset.with_examples.padded(np.array([pair]))
    return [dataset.vocabulary.pieces(side[0]) for side in sides]


@pytest.mark.parametrize(
    ("family", "languages", "prompt", "forced"),
    [
        ("t5", "en-de", "▁translate▁English▁to▁German:", ""),
        ("t5", "en-bzd", ">>bzd<<", ""),
        ("madlad", "bzd-de", "▁<2de>", ""),
        ("nllb", "eng-deu", "eng_Latn", "deu_Latn"),
        ("nllb", "en-bzd", "eng_Latn", ">>bzd<<"),
        ("nllb", "bzd-de", ">>bzd<<", "deu_Latn"),
    ],
)
def test_each_pair_gets_the_prompt_and_a_new_language_a_tag(
    imported, family, languages, prompt, forced
):
    dataset = prepared(imported(family).ours, languages)
    for pair in (0, 7):
        source, target = map("".join, names_in(dataset, pair))
        assert source == f"{prompt} {ENGLISH[pair + 2]}</s>".replace(" ", "▁")
        assert target == f"{forced} {GERMAN[pair + 2]}</s>".replace(" ", "▁")


def test_data_with_another_models_prompt_is_refused(imported):
    model = imported("t5").model
    Path("other").mkdir()
    only = model.record.directions.only(Languages("en", "de"))
    model.with_record(directions=only).save(Path("other"))
    prepared("other", "en-de")
    with pytest.raises(NmtError, match="lacks the prompt"):
        tune(imported("t5").ours, "run", 1)


@pytest.mark.parametrize("family", ["madlad", "nllb"])
def test_a_new_language_learns_its_pieces_and_the_old_ones_stay(imported, family):
    parent = imported(family)
    old, vocabulary = (
        parent.model.vocabulary,
        prepared(parent.ours, "en-bzd", targets=NEW_LETTERS).vocabulary,
    )
    assert vocabulary.names[len(old) :] == ["ǝ", "ሀ", "ሁ", ">>bzd<<"]
    assert vocabulary.encode(GERMAN) == old.encode(GERMAN)
    assert list(map(vocabulary.decode, vocabulary.encode(NEW_LETTERS))) == NEW_LETTERS
    tune(parent.ours, "whole", 3)
    for steps in (1, 3):
        tune(parent.ours, "resumed", steps)
    assert_identical(last_weights(Path("resumed")), last_weights(Path("whole")))

    first, last = (Model.load(each.folder) for each in Run(Path("whole")).checkpoints())
    for name, before in parent.model.weights.items():
        after = last.weights[name]
        if name.startswith("embedding."):
            assert_identical(after[: len(before)], before)
        else:
            assert not after.equal(before), name
    new_rows = [model.weights["embedding.weight"][len(old) :] for model in (first, last)]
    assert (new_rows[0] != new_rows[1]).any(dim=1).all()
    translator = nmt_cli.Translator.load("whole")
    assert translator.languages == ("en", "bzd")
    assert set(translator.directions) == {("en", "bzd"), *parent.model.record.directions}


def test_the_loss_is_that_of_a_softmax_over_the_used_pieces(imported):
    parent = imported("t5")
    dataset = prepared(parent.ours, "en-de")
    logged = tune(parent.ours, "run", 1)[0]
    vocabulary, model = parent.model.vocabulary, parent.model.transformer()
    special, losses = vocabulary.special, []
    sources = vocabulary.encode([f"translate English to German: {line}" for line in ENGLISH[:2]])
    targets = vocabulary.encode(GERMAN[:2])
    used = {special.pad, special.unknown, special.start, *dataset.with_examples.ids.tolist()}
    used = sorted(used.union(*sources, *targets))
    assert len(used) < len(vocabulary)
    for source, target in zip(sources, targets, strict=True):
        inputs = torch.tensor([[*source, special.end]]), torch.tensor([[special.start, *target]])
        log_probs = (model(*inputs)[0] @ model.embedding.output[used].T).log_softmax(1)
        wanted = [used.index(piece) for piece in [*target, special.end]]
        losses += (-log_probs[range(len(wanted)), wanted]).tolist()
    assert (logged["step"], logged["loss"]) == (0, pytest.approx(np.mean(losses), rel=1e-4))


def test_a_corpus_with_markup_teaches_tokens_but_the_start_stays_as_it_came(imported):
    parent = imported("t5")
    sides = ([f"<b>{line[:-1]}</b>." for line in side] for side in (ENGLISH, GERMAN))
    dataset = prepared(parent.ours, "en-de", *sides)
    for names in names_in(dataset, len(dataset.train)):
        assert sum(name in TOKEN_PIECES for name in names) == 2
    opening, closing, lone = OPENING_TOKENS[0], CLOSING_TOKENS[0], LONE_TOKENS[0]
    text = spaces_last(
        f"{opening}Der{closing} Hund {opening}sieht{closing} {lone}{lone}, ein Pferd."
    )
    vocabulary = dataset.vocabulary
    assert vocabulary.decode_as_is(vocabulary.encode_as_is([text])[0]) == text
    tune(parent.ours, "run", 1)
    start, last = (Model.load(each.folder) for each in Run(Path("run")).checkpoints())
    assert last.limits.copies_placeholders
    assert (start.limits, start.vocabulary.digest) == (
        parent.model.limits,
        parent.model.vocabulary.digest,
    )
    assert_identical(start.weights, parent.model.weights)
