import sys

import pytest
import torch

from nmt_cli.config import Recipe
from nmt_cli.model import Transformer
from nmt_cli.training.recipe_files import read_recipe, table3_recipes
from scripts import table3
from tests.support import QUICK


@pytest.mark.parametrize("row", table3_recipes())
def test_on_the_papers_base_a_row_is_its_recipe(row):
    assert table3.changes_for(row, {}) == read_recipe(row) != {}


def test_row_b_saves_the_parameters_that_the_paper_says():
    def millions(settings):
        with torch.device("meta"):
            model = Transformer(Recipe.from_settings(settings).model, 37_000)
        return sum(parameter.numel() for parameter in model.parameters()) / 1e6

    saved = [round(millions({}) - millions(read_recipe(f"table3/b-d_k-{n}"))) for n in (16, 32)]
    assert saved == [65 - 58, 65 - 60]


def test_it_scales_the_rows_and_goes_on_without_training_again(data, tmp_path, monkeypatch, capsys):
    settings = [f"--set={key}={value}" for key, value in (QUICK | {"train.steps": 3}).items()]
    arguments = [str(data), "-o", str(tmp_path), "--rows=be", "--base-seeds=2", "--device=cpu"]
    monkeypatch.setattr(sys, "argv", ["table3", *arguments, *settings])
    table3.main()
    first = capsys.readouterr()
    table3.main()
    second = capsys.readouterr()
    rows = [line.split(" | ") for line in first.out.splitlines()[2:]]
    assert [row[1] for row in rows] == ["", "d_k = 2", "d_k = 4", "positions = learned"]
    assert ["±" in row[2] for row in rows] == [True, False, False, False]
    assert second.out == first.out
    assert second.err.count("is finished") == 5
