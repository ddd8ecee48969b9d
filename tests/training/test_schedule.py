import pytest

from nmt_cli.config import Recipe, TrainConfig
from nmt_cli.training.schedule import learning_rate


@pytest.mark.parametrize("step", [1, 100, 4000, 4001, 100_000])
def test_the_papers_learning_rate(step):
    expected = 512**-0.5 * min(step**-0.5, step * 4000**-1.5)
    assert learning_rate(Recipe(), step, 0) == pytest.approx(expected)


def test_the_linear_schedule_follows_the_clock():
    recipe = Recipe(train=TrainConfig(steps=0, minutes=10, schedule="linear", learning_rate=2))
    rates = [learning_rate(recipe, 7, seconds) for seconds in (30, 60, 180, 390, 600)]
    assert rates == pytest.approx([1, 2, 2, 1, 0])
