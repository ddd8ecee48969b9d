import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.checkpoint.run_status import RunStatus
from nmt_cli.checkpoint.state import Checkpoint
from nmt_cli.checkpoint.validation_metrics import Validation
from nmt_cli.config import TrainConfig
from tests.support import STORED, assert_identical


@pytest.fixture
def tuned(nmt, monkeypatch):
    """Each checkpoint is as good as the start, but the last two do not average well."""
    for limit in ("_MOST_PAIRS", "_LEAST_SHARE"):
        monkeypatch.setattr(f"nmt_cli.training.validation.{limit}", 8)
    shutil.copytree(STORED / "data", "data")
    run = Run(Path(shutil.copytree(STORED / "run", "run")))
    template = run.best()
    model = Model.load(template.folder)
    shutil.rmtree("run/checkpoints")
    shuffled = dict(model.weights)  # The order of the hidden units makes no difference to a model.
    for name, tensor in model.weights.items():
        if ".w_1." in name or name.endswith("w_2.weight"):
            shuffled[name] = tensor.flip(0 if ".w_1." in name else 1)
    recipe = replace(template.state.recipe, train=TrainConfig(average_last=2))
    for step, weights in enumerate([model.weights, model.weights, shuffled]):
        state, score = replace(template.state, recipe=recipe, step=step), Validation(80 + step, 1)
        Checkpoint.write(
            run.checkpoint_folder(step), replace(model, weights=weights), {}, state, score
        )
    return run


def test_an_average_worse_than_the_start_is_replaced_unless_it_was_asked_for(nmt, tuned):
    assert "so the best stands for it" in nmt("average-checkpoints", "run", "-o", "a").err
    assert_identical(Model.load(Path("a")).weights, Model.load(tuned.best().folder).weights)
    asked = nmt("average-checkpoints", "run", "--last=2", "-o", "b")
    assert "name run as the model" in asked.err
    assert "step-0000001" in asked.out


def test_a_run_is_averaged_though_its_validation_set_is_gone(nmt, tuned):
    Path("data/valid.de").unlink()
    assert "not validated" in nmt("average-checkpoints", "run", "-o", "a").err


def test_the_data_is_found_where_the_run_trained_on_it(nmt, finished):
    best = Run(finished).best()
    told = nmt("average-checkpoints", finished, "-o", "a").err
    assert f"{best.folder.name}, has {best.validation.bleu:.2f}" in told
    replace(RunStatus.read(finished), data="gone").write(finished)
    assert "not validated" in nmt("average-checkpoints", finished, "-o", "b").err
