import json
from pathlib import Path

import pytest
import sacrebleu

from nmt_cli.checkpoint.averaging import select_checkpoints
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.checkpoint.validation_metrics import Validation
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.errors import NmtError
from nmt_cli.text.lines import write_lines
from nmt_cli.training.final_model import choose_final_model
from nmt_cli.training.processes import train
from nmt_cli.training.validation import Validator
from nmt_cli.translation.translator import Translator
from tests.support import CPU, STORED, Notes, quick_request

EVERY_UPDATE = {"train.checkpoint_every": 1}
# Each metric is at its best at another update.
BY_STEP = {1: (9, 3, 10), 2: (5, 1, 20), 3: (4, 2, 30), 4: (3, 2, 25), 5: (2, 2, 25)}


@pytest.fixture
def scripted(monkeypatch):
    monkeypatch.setattr(
        Validator, "__call__", lambda _, updater, __: Validation(*BY_STEP[updater.state.step])
    )


@pytest.mark.parametrize(
    ("metric", "title", "best", "last"),
    [("bleu", "BLEU", 1, 3), ("loss", "loss", 2, 3), ("chrf", "chrF", 3, 4)],
)
def test_the_metric_picks_the_best_and_drives_patience(
    data, run, scripted, metric, title, best, last
):
    settings = EVERY_UPDATE | {"train.best_metric": metric, "train.patience": 1}
    train(quick_request(data, run, settings), notes := Notes())
    assert Run(run).best().state.step == best
    assert Run(run).checkpoints()[-1].state.step == last
    assert notes.text.count(f"(best {title})") == best
    assert "Stopped early" in notes.text


def test_a_run_that_loses_patience_at_its_last_update_has_not_stopped_early(data, run, scripted):
    settings = EVERY_UPDATE | {"train.steps": 3, "train.patience": 1}
    train(quick_request(data, run, settings), notes := Notes())
    assert "Stopped early" not in notes.text


def test_a_run_cannot_change_its_metric(data, finished):
    with pytest.raises(NmtError, match=r"train\.best_metric is chrf, not bleu"):
        train(quick_request(data, finished, {"train.best_metric": "chrf"}))


def test_keeping_more_checkpoints_leaves_the_average_as_it_was(data, run, scripted):
    settings = {"train.steps": 5, "train.average_last": 2, "train.keep_last": 4}
    train(quick_request(data, run, EVERY_UPDATE | settings | {"train.best_metric": "chrf"}))
    assert [each.state.step for each in Run(run).checkpoints()] == [2, 3, 4, 5]
    assert [folder.name for folder in select_checkpoints([run])] == ["step-0000004", "step-0000005"]


def test_the_final_model_by_loss_is_the_one_with_the_lowest(data, run):
    settings = {"train.steps": 2, "train.best_metric": "loss", "train.span_share": 0}
    train(quick_request(data, run, EVERY_UPDATE | settings))
    finalists = choose_final_model(Run(run), None, Dataset(data), CPU, "fp32", notes := Notes())
    best = Run(run).best()
    assert finalists.chosen.made_from == f"the best checkpoint, {best.folder.name}"
    assert finalists.chosen.valid_score == pytest.approx(best.validation.loss, abs=1e-4)
    assert f"(validation loss {best.validation.loss:.3f}) over the average" in notes.text


def test_nmt_run_speaks_of_chrf_where_that_is_the_metric(nmt):
    pairs = generate_pairs(50, seed=9)
    for name, part in (("valid", pairs[:8]), ("train", pairs[8:])):
        write_lines(Path(f"{name}.en"), [english for english, _ in part])
        write_lines(Path(f"{name}.de"), [german.replace("e", "a", 1) for _, german in part])
    command = ["run", "-l", "en-de", "--train=train", "--valid=valid", "-o", "out", "--steps=1"]
    command += ["--from", STORED / "model", "--processes=1", "--set=train.best_metric=chrf"]
    messages = nmt(*command, "--set=train.learning_rate=1", "--set=decode.max_length=20").err
    sources, references = Dataset(Path("out/data")).text("valid")
    outputs = Translator.load(STORED / "model").translate(sources, max_length=20)
    expected = sacrebleu.corpus_chrf(outputs, [references]).score
    assert json.loads(Path("out/result.json").read_text())["valid_score"] == expected
    assert f"did not beat the starting model (validation chrF {expected:.2f})" in messages
    assert Run(Path("out/run")).log()[0]["chrf"] == pytest.approx(expected, abs=5)
    report = Path("out/report.html").read_text()
    assert "chosen by validation chrF" in report
    assert "<th>greedy chrF</th>" in report
    assert "Validation chrF, greedy" in report
