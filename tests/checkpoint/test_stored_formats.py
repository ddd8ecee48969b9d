"""What version 1 of each format stored must open in every later release. Never regenerate it."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.dataset import Dataset
from nmt_cli.text.lines import read_lines
from tests.support import STORED


@pytest.mark.parametrize("model", ["model", "run"])
def test_the_model_and_the_checkpoint_translate_as_recorded(nmt, model):
    found = nmt("translate", STORED / model, "-i", STORED / "source.en", "--precision", "fp32")
    assert found.out == (STORED / "recorded.de").read_text(encoding="utf-8")


def test_the_data_holds_the_recorded_text():
    dataset = Dataset(STORED / "data")
    sources, _ = dataset.train.padded(np.arange(5))
    assert [dataset.vocabulary.decode(row.tolist()) for row in sources] == list(
        read_lines(STORED / "source.en")
    )


def test_the_run_goes_on_where_it_stood(nmt):
    shutil.copytree(STORED / "run", "run")
    [before] = Run(Path("run")).checkpoints()
    nmt("train", STORED / "data", "-o", "run", "--steps", before.state.step + 2, "--device", "cpu")
    after = Run(Path("run")).checkpoints()[-1]
    assert after.state.step == before.state.step + 2
    assert after.validation.loss == pytest.approx(before.validation.loss, abs=0.05)
