import itertools

import pytest

from nmt_cli.config import Recipe
from nmt_cli.training.auto import plan

TIMED = {"train.minutes": 10, "train.steps": 0}


@pytest.mark.parametrize(
    ("pairs", "budget", "expected"),
    [
        (5000, 1e12, "tiny"),
        (200_000, 1e7, "tiny"),
        (200_000, 1e12, "small"),
        (5_000_000, 1e9, "small"),
        (5_000_000, 1e12, "medium"),
    ],
)
def test_a_larger_model_needs_both_the_data_and_the_time(pairs, budget, expected):
    assert plan(pairs, 20 * pairs, budget, {})[0] == expected


def test_regularisation_grows_with_the_epochs():
    plans = [plan(30_000, 400_000, 400_000 * epochs, TIMED)[1] for epochs in (1, 10, 100)]
    for key in ("model.dropout", "train.word_dropout"):
        once, some, many = (settings[key] for settings in plans)
        assert 0 == once < some < many


def test_without_a_time_it_plans_thirty_epochs_or_what_the_device_can_do():
    for budget, tokens in ((1e12, 30 * 400_000), (4e6, 4e6)):
        settings = plan(30_000, 400_000, budget, {})[1]
        planned = settings["train.steps"] * settings["train.tokens_per_update"]
        assert planned == pytest.approx(tokens, rel=0.01)


@pytest.mark.parametrize(
    "overrides", [{}, TIMED, {"train.steps": 1}, {"train.learning_rate": 0}, {"train.steps": 10**9}]
)
def test_every_plan_is_a_valid_recipe(overrides):
    for pairs, budget in itertools.product((1, 5000, 10**8), (1, 1e6, 1e13)):
        settings = plan(pairs, 3 * pairs, budget, overrides)[1]
        recipe = Recipe.from_settings(settings | overrides)
        assert recipe.train.steps or recipe.train.minutes
        assert max(recipe.model.dropout, recipe.train.word_dropout) <= 0.2
