import json
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run, find_model
from nmt_cli.checkpoint.validation_metrics import Validation
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import write_lines
from nmt_cli.training.auto import plan_fine_tuning
from nmt_cli.training.processes import train
from nmt_cli.training.start import TrainRequest
from nmt_cli.training.validation import Validator
from nmt_cli.training.verdict import advise_on_small_corpus
from tests.support import STORED, Notes, assert_identical, quick_request

PARENT = STORED / "model"
ARTICLE = re.compile(r"\b(d(ie|as|en|em)|ein\w*)\b")


@pytest.fixture(scope="module")
def same_vocabulary(make_data, trained):
    return make_data(5, vocabulary=trained.vocabulary)


def tuning(data, run, settings):
    return TrainRequest(data, run, overrides=settings, parent=PARENT, processes=1)


def test_fine_tuning_starts_from_the_model_and_checks_its_vocabulary_by_content(
    make_data, same_vocabulary, trained, run
):
    lookalike, notes = make_data(5, vocab_size=len(trained.vocabulary)), Notes()
    assert len(Dataset(lookalike).vocabulary) == len(trained.vocabulary)
    with pytest.raises(NmtError, match="--vocab-from"):
        train(TrainRequest(lookalike, run, parent=PARENT))
    for steps in (1, 2):
        train(tuning(same_vocabulary, run, {"train.steps": steps}), notes)
    assert "'fine-tune'" in notes.text
    assert notes.text.count("Before fine-tuning: validation loss") == 1
    tuned = Model.load(Run(run).checkpoints()[-1].folder)
    assert tuned.config == trained.config
    torch.testing.assert_close(tuned.weights, trained.weights, atol=0.02, rtol=0)


@pytest.mark.parametrize("epoch_tokens", [600, 6000, 130_000, 5_000_000])
@pytest.mark.parametrize("bound", [{}, {"train.minutes": 600, "train.steps": 0}])
def test_auto_plans_ten_epochs_however_small_the_corpus_and_long_the_time(epoch_tokens, bound):
    _, settings = plan_fine_tuning(epoch_tokens, 2_000_000, bound)
    epochs = settings["train.steps"] * settings["train.tokens_per_update"] / epoch_tokens
    assert epochs == pytest.approx(10, rel=0.03)


def test_auto_spares_the_memory_of_a_large_model():
    name, settings = plan_fine_tuning(100_000, 615_000_000, {})
    chosen = [settings[f"train.{key}"] for key in ("optimizer", "embeddings", "pieces")]
    assert (name, chosen) == ("fine-tune-large", ["adafactor", "new", "used"])


def test_a_run_that_did_harm_stands_for_its_start_and_so_does_its_average(
    nmt, same_vocabulary, trained, run
):
    harmful = {"train.steps": 8, "train.checkpoint_every": 1, "train.learning_rate": 1}
    train(tuning(same_vocabulary, run, harmful | {"train.patience": 0}), notes := Notes())
    assert "did not beat the starting model" in notes.text
    nmt("average-checkpoints", run, "-o", "model")
    for path in (run, Path("model")):
        assert_identical(Model.load(find_model(path)).weights, trained.weights)


def test_the_start_does_not_use_up_patience(same_vocabulary, run, monkeypatch):
    scores = [40, 30, 31, 32, 41]
    monkeypatch.setattr(
        Validator, "__call__", lambda _, updater, __: Validation(scores[updater.state.step], 1.0)
    )
    settings = {"train.steps": 4, "train.checkpoint_every": 1, "train.patience": 1}
    train(tuning(same_vocabulary, run, settings), notes := Notes())
    assert "greedy validation BLEU from 40.00 to 41.00" in notes.text
    assert notes.text.count("(best BLEU)") == 1


@pytest.mark.parametrize("helps", [True, False])
def test_nmt_run_ends_with_before_and_after_and_never_with_a_worse_model(nmt, trained, helps):
    pairs = generate_pairs(230, seed=9)
    for name, part in (("valid", pairs[:15]), ("test", pairs[15:30]), ("train", pairs[30:])):
        write_lines(Path(f"{name}.en"), [english for english, _ in part])
        write_lines(Path(f"{name}.de"), [ARTICLE.sub("der", german) for _, german in part])
    command = ["run", "-l", "en-de", "--train=train", "--valid=valid", "--test=test", "-o", "out"]
    command += ["--from", PARENT, "--json", "--processes=1", "--set=train.checkpoint_every=99"]
    rate, steps = (0.01, 30) if helps else (1, 3)
    output = nmt(*command, f"--set=train.learning_rate={rate}", f"--steps={steps}")
    result = json.loads(output.out)
    nmt("translate", PARENT, "-i", "test.en", "-o", "before.de")
    [before] = json.loads(nmt("score", "before.de", "-r", "test.de", "--json").out)
    assert result["before"]["bleu"] == before["bleu"]
    if helps:
        assert result["bleu"] > before["bleu"] + 5
        assert f"test BLEU from {before['bleu']:.2f} to {result['bleu']:.2f}" in output.err
    else:
        assert "did not beat the starting model" in output.err
        assert_identical(Model.load(Path("out/model")).weights, trained.weights)


@pytest.mark.parametrize(("bleu", "advised"), [(2, True), (60, False)])
def test_a_corpus_that_is_too_small_is_told_to_fine_tune(data, run, monkeypatch, bleu, advised):
    monkeypatch.setattr(Validator, "__call__", lambda *_: Validation(bleu, 1.0))
    train(quick_request(data, run, {"train.steps": 1}), notes := Notes())
    assert ("nmt run -l en-de --from t5" in notes.text) == advised


def test_the_model_that_is_advised_has_more_than_t5_s_directions_where_they_are_needed():
    both = [Languages("en", "de"), Languages("de", "en")]
    dataset = SimpleNamespace(summary={"train": 100}, all_languages=both)
    advise_on_small_corpus(dataset, 2, notes := Notes())
    assert "nmt run -l en-de,de-en --from nllb" in notes.text
    assert "t5" not in notes.text
