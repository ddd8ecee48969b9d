import json
import shutil
from dataclasses import replace

import pytest

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.checkpoint.state import TrainingState
from nmt_cli.config import Recipe
from nmt_cli.data.batching import UpdateShape
from nmt_cli.errors import NmtError
from nmt_cli.training import recipe_files
from nmt_cli.training.auto import TrainingJob
from nmt_cli.training.processes import train
from nmt_cli.training.recipe_files import NamedRecipe
from nmt_cli.training.resolution import Parent, resolve
from nmt_cli.training.start import TrainRequest
from tests.support import QUICK, STORED, Notes, assert_identical, last_weights, quick_request

JOB = TrainingJob(pairs=1000, epoch_tokens=20_000, device="cpu")


def stored(resolution):
    return TrainingState(
        resolution.recipe,
        "",
        "",
        UpdateShape(1, 500),
        automatic=resolution.automatic,
        built_in=resolution.built_in,
    )


def test_each_source_overrides_those_before_it():
    parent = Parent("old", {"model.d_ff": 8, "model.dropout": 0.3, "decode.beam_size": 6})
    assert resolve(NamedRecipe(), {}, JOB).recipe == Recipe()
    for built_in, own, overrides, beam_size in [
        ({}, {}, {}, 6),
        ({"decode.beam_size": 5}, {}, {}, 5),
        ({"decode.beam_size": 5}, {"decode.beam_size": 3}, {}, 3),
        ({"decode.beam_size": 5}, {"decode.beam_size": 3}, {"decode.beam_size": 2}, 2),
    ]:
        named = NamedRecipe("tiny", built_in, own | {"model.d_ff": 99})
        recipe = resolve(named, overrides, JOB, parent).recipe
        assert recipe.decode.beam_size == beam_size
        assert (recipe.model.d_ff, recipe.model.dropout) == (8, 0.3)
    with pytest.raises(NmtError, match=r"keeps the shape of old, but model\.d_ff is 9, not 8"):
        resolve(None, {"model.d_ff": 9}, JOB, parent)


def test_a_run_follows_its_own_file_but_not_the_built_in_recipe_that_it_extends():
    then = NamedRecipe("tiny", {"train.clip_norm": 1}, {"train.patience": 2})
    now = NamedRecipe("tiny", {"train.clip_norm": 5, "train.rdrop": 1}, {"train.patience": 3})
    config = resolve(now, {}, JOB, stored=stored(resolve(then, {}, JOB))).recipe.train
    assert (config.clip_norm, config.rdrop, config.patience) == (1, 0, 3)


def test_another_built_in_recipe_is_read_and_may_conflict():
    state = stored(resolve(NamedRecipe.read("base"), {}, JOB))
    conflicts = resolve(NamedRecipe.read("big"), {}, JOB, stored=state).conflicts
    assert "model.d_model is 1024, not 512" in conflicts


def change_built_in_recipes(monkeypatch, settings):
    parse = recipe_files._parse
    monkeypatch.setattr(
        recipe_files, "_parse", lambda path: (parse(path)[0] | settings, parse(path)[1])
    )


def test_a_run_resumes_with_its_settings_after_its_recipe_has_changed(
    data, unbroken, tmp_path, monkeypatch
):
    run, notes = tmp_path / "run", Notes()
    train(quick_request(data, run, {"train.steps": 7}))
    change_built_in_recipes(monkeypatch, {"model.norm": "pre", "train.label_smoothing": 0.3})
    train(quick_request(data, run), notes)
    assert_identical(last_weights(run), last_weights(unbroken))
    assert "keeps its own model.norm, train.label_smoothing" in notes.text
    train(quick_request(data, tmp_path / "new", {"train.steps": 1}))
    assert Run(tmp_path / "new").checkpoints()[-1].state.recipe.model.norm == "pre"


@pytest.mark.parametrize("recipe", ["demo", "auto"])
def test_so_does_a_run_of_the_first_release(tmp_path, monkeypatch, recipe):
    run = shutil.copytree(STORED / "run", tmp_path / "run")
    before = Run(run).checkpoints()[-1].state.recipe.settings()
    change_built_in_recipes(monkeypatch, {"train.seed": 9, "train.rdrop": 2})
    for steps in (1201, 1202):
        train(TrainRequest(STORED / "data", run, recipe, {"train.steps": steps}, processes=1))
        after = Run(run).checkpoints()[-1].state.recipe.settings()
        assert after == before | {"train.steps": steps}


def test_a_changed_search_reaches_a_finished_run_and_all_that_is_made_from_it(
    nmt, data, unbroken, tmp_path
):
    run = shutil.copytree(unbroken, tmp_path / "run")
    request = quick_request(data, run, {"decode.beam_size": 7})
    train(request)
    train(replace(request, recipe="auto", overrides={}))
    nmt("average-checkpoints", run, "-o", "model")
    for path in (run, "model"):
        decode = json.loads(nmt("info", path, "--json").out)["decode"]
        assert (decode["beam_size"], decode["max_length"]) == (7, QUICK["decode.max_length"])
    for old, new in zip(Run(unbroken).checkpoints(), Run(run).checkpoints(), strict=True):
        new.verify()
        assert_identical(Model.load(new.folder).weights, Model.load(old.folder).weights)
        assert_identical(new.optimizer(), old.optimizer())
