import shutil
from dataclasses import replace

import torch

from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.config import DecodeConfig
from nmt_cli.data.dataset import Dataset
from nmt_cli.devices import Hardware
from nmt_cli.model import Transformer
from nmt_cli.training.auto import TrainingJob
from nmt_cli.training.final_model import choose_final_model
from nmt_cli.training.processes import train
from nmt_cli.training.resolution import Parent, resolve
from nmt_cli.training.search_fitting import fit_search
from nmt_cli.training.start import TrainRequest
from nmt_cli.translation.translator import Translator
from tests.support import EOS, STORED, Notes, quick_request

CPU = torch.device("cpu")
JOB = TrainingJob(pairs=1000, epoch_tokens=20_000, device="cpu")


def hasty(model):
    """Gives the model a liking for the end piece."""
    config = replace(model.config, biases="all")
    weights = Transformer(config, len(model.vocabulary)).state_dict()
    weights = {name: torch.zeros_like(tensor) for name, tensor in weights.items()} | model.weights
    weights["embedding.output_bias"][EOS] = 6
    return replace(model.with_record(model=config), weights=weights)


def test_a_model_that_ends_too_early_gets_a_search_that_finishes_its_sentences(trained, data):
    dataset, model, notes = Dataset(data), hasty(trained), Notes()
    sources, references = dataset.text("valid")

    def length(search, fast=False):
        translator = Translator([model.with_record(decode=search)], CPU, "fp32")
        outputs = translator.translate(sources, fast=fast)
        return len("".join(outputs)) / len("".join(references))

    fitted = fit_search(model, dataset, CPU, "fp32", notes)
    assert length(model.decode) < 0.8
    assert 0.9 < length(fitted) < 1.1
    assert length(fitted, fast=True) == length(fitted)
    assert f"decode.length_ratio={fitted.length_ratio:g}" in notes.text


def test_a_model_whose_output_is_long_enough_keeps_its_search(trained, data):
    assert fit_search(trained, Dataset(data), CPU, "fp32", notes := Notes()) == trained.decode
    assert not notes.text


def test_the_starting_model_competes_with_a_fitted_search_too(trained, tmp_path, run, monkeypatch):
    for limit in (
        "validation._MOST_PAIRS",
        "validation._LEAST_SHARE",
        "search_fitting._MOST_PAIRS",
    ):
        monkeypatch.setattr(f"nmt_cli.training.{limit}", 8)
    weak = tmp_path / "weak"
    weak.mkdir()
    hasty(trained).save(weak)
    settings = {"train.steps": 1, "train.search": "fitted", "train.learning_rate": 1e-12}
    hardware = Hardware("cpu", "fp32")
    train(TrainRequest(STORED / "data", run, "auto", settings, weak, hardware))
    finalists = choose_final_model(Run(run), None, Dataset(STORED / "data"), CPU, "fp32", Notes())
    assert finalists.start.model.decode.length_ratio
    assert finalists.chosen is finalists.start


def test_a_finished_run_can_turn_fitting_on_and_off(data, unbroken, tmp_path, monkeypatch):
    run, fitted = shutil.copytree(unbroken, tmp_path / "run"), DecodeConfig(1, max_length=2)
    monkeypatch.setattr("nmt_cli.training.final_model.fit_search", lambda *_: fitted)
    for search in ("fitted", "given"):
        train(quick_request(data, run, {"train.search": search}))
        finalists = choose_final_model(Run(run), None, Dataset(data), CPU, "fp32", Notes())
        assert (finalists.chosen.model.decode == fitted) == (search == "fitted")


def test_auto_fits_no_search_where_the_user_has_set_one():
    assert resolve(None, {}, JOB).recipe.train.search == "fitted"
    assert resolve(None, {"decode.alpha": 1}, JOB).recipe.train.search == "given"


def test_fine_tuning_fits_anew_a_search_that_was_fitted():
    parent = Parent("weak", {"decode.alpha": 2, "decode.length_ratio": 1.2, "decode.no_repeat": 4})
    recipe = resolve(None, {}, JOB, parent).recipe
    assert (recipe.decode, recipe.train.search) == (DecodeConfig(), "fitted")
