"""What version 2 of the formats stored must open in every later release. Never regenerate it.

`whole` is a folder of `nmt run`, with two directions and back-translation. `large` is its model
with an int8 copy, and `screened` with a screen. `t5` and `nllb` are imported random models.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from nmt_cli import Translator
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.dataset import Dataset
from nmt_cli.kernels import usable_kernels
from nmt_cli.text.lines import read_lines
from tests.support import STORED

SAMPLES = STORED.with_name("version-2")
CORPUS, RECORDED, WHOLE = SAMPLES / "corpus", SAMPLES / "recorded", SAMPLES / "whole"


@pytest.mark.parametrize("model", ["whole/model", "whole/run/checkpoints/step-0001200"])
@pytest.mark.parametrize(("source", "target"), [("en", "de"), ("de", "en")])
def test_each_direction_translates_as_recorded(nmt, model, source, target):
    options = ["-l", f"{source}-{target}", "-i", CORPUS / f"valid.{source}", "--precision", "fp32"]
    found = nmt("translate", SAMPLES / model, *options)
    assert found.out == (RECORDED / f"valid.{target}").read_text(encoding="utf-8")


@pytest.mark.parametrize("family", ["t5", "nllb"])
def test_an_imported_model_scores_as_recorded(nmt, family):
    options = ["-l", "en-de", "--json", "--precision", "fp32"]
    found = nmt("rescore", SAMPLES / family, CORPUS / "valid", *options).out.splitlines()
    for line, recorded in zip(found, read_lines(RECORDED / f"{family}.jsonl"), strict=True):
        assert json.loads(line)["log_prob"] == pytest.approx(json.loads(recorded)["log_prob"], 1e-4)


@pytest.mark.skipif(not usable_kernels(), reason="needs the kernels")
@pytest.mark.parametrize("model", ["large", "screened"])
def test_the_int8_copy_and_the_screen_give_the_scores_of_fp32(model):
    def scores(folder, precision):
        translator = Translator.load(folder, languages="en-de", device="cpu", precision=precision)
        found = translator.translate_in_detail(read_lines(CORPUS / "valid.en"), raw=True)
        return [each.score for each in found]

    exact = scores(WHOLE / "model", "fp32")
    assert scores(SAMPLES / model, "int8") == pytest.approx(exact, abs=0.2)


def test_the_screen_still_serves_both_directions():
    assert list(map(str, Model.load(SAMPLES / "screened").screen.directions)) == ["en-de", "de-en"]


def test_the_data_holds_the_recorded_text():
    dataset = Dataset(WHOLE / "data")
    _, targets = dataset.train.padded(np.arange(5))
    found = [dataset.vocabulary.decode(row.tolist()) for row in targets]
    assert found == list(read_lines(CORPUS / "train.de"))[:5]


def test_the_whole_run_goes_on_where_it_stood(nmt):
    shutil.copytree(WHOLE, "whole")
    before = Run(Path("whole/run")).checkpoints()[-1]
    corpora = ["--train", CORPUS / "train", "--valid", CORPUS / "valid"]
    request = ["-l", "en-de,de-en", *corpora, "--mono", f"de={CORPUS / 'mono.de'}"]
    nmt("run", *request, "--steps", before.state.step + 2, "--device", "cpu", "-o", "whole")
    after = Run(Path("whole/run")).checkpoints()[-1]
    assert after.state.step == before.state.step + 2
    assert after.validation.loss == pytest.approx(before.validation.loss, abs=0.05)
    pairs = "synthetic/back-translated.en-de.en"
    assert Path("whole", pairs).read_bytes() == (WHOLE / pairs).read_bytes()
