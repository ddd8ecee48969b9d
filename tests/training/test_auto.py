import itertools

import pytest
import torch

from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.config import Recipe
from nmt_cli.training.auto import TrainingJob, plan, token_budgets
from nmt_cli.training.processes import choose_processes, train
from nmt_cli.training.start import TrainRequest
from tests.support import QUICK, Notes

TIMED = {"train.minutes": 10, "train.steps": 0}
SMALL = {key: value for key, value in QUICK.items() if key.startswith(("model.", "decode."))}


def budgets(tokens):
    return {"tiny": tokens, "small": tokens / 4, "medium": tokens / 24}


def planned_tokens(settings):
    return settings["train.steps"] * settings["train.tokens_per_update"]


@pytest.mark.parametrize(
    ("epoch", "budget", "expected"),
    [
        (100_000, 1e12, "tiny"),
        (4_000_000, 1e7, "tiny"),
        (4_000_000, 1e12, "small"),
        (100_000_000, 1e9, "small"),
        (100_000_000, 1e12, "medium"),
    ],
)
def test_a_larger_model_needs_both_the_data_and_the_time(epoch, budget, expected):
    assert plan(epoch, budgets(budget), {})[0] == expected


def test_an_hour_of_wmt_gets_a_larger_model_on_eight_gpus_than_on_one():
    def chosen(gpus):
        hour = token_budgets(
            TrainingJob(4_500_000, 125_000_000, "cuda", gpus), {"train.minutes": 60}
        )
        return plan(125_000_000, hour, TIMED)[0]

    assert (chosen(1), chosen(8)) == ("small", "medium")


def test_cores_beyond_eight_promise_no_more_speed():
    one, eight, many = (
        token_budgets(TrainingJob(1, 1, "cpu", ranks), {})["tiny"] for ranks in (1, 8, 64)
    )
    assert one < eight == many


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        ({}, 1),
        ({"overrides": {"train.tokens_per_update": 12_000}}, 4),
        ({"overrides": {"train.tokens_per_update": 25_000}}, 8),
        ({"processes": 3}, 3),
        ({"recipe": "base"}, 8),
    ],
)
def test_auto_takes_the_gpus_that_an_update_has_work_for(
    data, tmp_path, monkeypatch, asked, expected
):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 8)
    monkeypatch.setattr("nmt_cli.training.start.fastest_float", lambda _: "bf16")
    request, notes = TrainRequest(data, tmp_path / "run", **asked), Notes()
    assert choose_processes(request, torch.device("cuda"), notes) == expected
    assert (f"uses {expected} of 8 GPUs" in notes.text) == (expected in (1, 4))


def test_a_run_that_resumes_gets_the_gpus_for_its_stored_updates(data, tmp_path, monkeypatch):
    recipe_after(data, tmp_path / "run", {"train.steps": 1, "train.tokens_per_update": 6000})
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 8)
    request = TrainRequest(data, tmp_path / "run")
    assert choose_processes(request, torch.device("cuda"), Notes()) == 2


def test_regularisation_grows_with_the_epochs():
    plans = [plan(400_000, budgets(400_000 * epochs), TIMED)[1] for epochs in (1, 10, 100)]
    for key in ("model.dropout", "train.word_dropout"):
        once, some, many = (settings[key] for settings in plans)
        assert 0 == once < some < many


def test_without_a_time_it_plans_thirty_epochs_or_what_the_device_can_do():
    for budget, tokens in ((1e12, 30 * 400_000), (4e6, 4e6)):
        settings = plan(400_000, budgets(budget), {})[1]
        assert planned_tokens(settings) == pytest.approx(tokens, rel=0.01)


def test_steps_bound_a_timed_run_only_if_it_would_last_hundreds_of_epochs():
    assert plan(80_000, budgets(1e7), TIMED)[1]["train.steps"] == 0
    assert planned_tokens(plan(80_000, budgets(1e9), TIMED)[1]) == 256 * 80_000


@pytest.mark.parametrize(
    "overrides", [{}, TIMED, {"train.steps": 1}, {"train.learning_rate": 0}, {"train.steps": 10**9}]
)
def test_every_plan_is_a_valid_recipe(overrides):
    for epoch, budget in itertools.product((3, 15_000, 3 * 10**8), (1, 1e6, 1e13)):
        recipe = Recipe.from_settings(plan(epoch, budgets(budget), overrides)[1])
        assert recipe.train.steps or recipe.train.minutes
        assert max(recipe.model.dropout, recipe.train.word_dropout) <= 0.2


def recipe_after(data, run, settings, recipe="auto"):
    train(TrainRequest(data, run, recipe, SMALL | settings, processes=1))
    return Run(run).checkpoints()[-1].state.recipe


def test_an_extended_run_is_regularised_as_if_it_had_been_that_long(data, tmp_path):
    short = recipe_after(data, tmp_path / "a", {"train.steps": 1, "train.weight_decay": 0.5})
    extended = recipe_after(data, tmp_path / "a", {"train.steps": 12})
    fresh = recipe_after(data, tmp_path / "b", {"train.steps": 12})
    assert short.model.dropout < extended.model.dropout == fresh.model.dropout
    assert extended.train.weight_decay == 0.5 != fresh.train.weight_decay


def test_a_named_recipe_is_extended_as_it_is(data, tmp_path):
    named = recipe_after(data, tmp_path / "a", {"train.steps": 1, "model.dropout": 0.3}, "tiny")
    extended = recipe_after(data, tmp_path / "a", {"train.steps": 2})
    assert extended.settings() == named.settings() | {"train.steps": 2}


def test_the_same_timed_command_keeps_the_bound_that_auto_set(data, tmp_path, monkeypatch):
    monkeypatch.setattr("nmt_cli.training.auto._MOST_EPOCHS", 1)
    monkeypatch.setattr("nmt_cli.training.auto._LEAST_STEPS", 1)
    first, again = (recipe_after(data, tmp_path / "a", TIMED) for _ in range(2))
    assert first == again
    assert first.train.steps > 0
