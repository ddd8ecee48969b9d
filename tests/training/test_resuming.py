import errno
import signal
import time
from pathlib import Path

import pytest

import nmt_cli
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.checkpoint.validation_metrics import Validation
from nmt_cli.data.dataset import Dataset
from nmt_cli.errors import NmtError, StoppedError
from nmt_cli.training.processes import train
from nmt_cli.training.validation import Validator
from tests import support
from tests.support import (
    Notes,
    assert_identical,
    last_weights,
    quick_command,
    quick_request,
)
from tests.training.interrupting import signal_in_update

MUON = {
    "train.optimizer": "muon",
    "train.schedule": "linear",
    "train.clip_norm": 1,
    "train.weight_decay": 0.1,
}


def validations(run):
    return [
        (entry["step"], entry["loss"]) for entry in Run(run).log() if entry["event"] == "validation"
    ]


def test_an_extended_run_ends_as_one_that_was_that_long_from_the_start(data, unbroken, run):
    for steps in (7, 20):
        train(quick_request(data, run, {"train.steps": steps}))
    state = Run(run).checkpoints()[-1].state
    assert state.place.epoch >= 1
    assert state.shape.batches == 2
    assert_identical(last_weights(run), last_weights(unbroken))


@pytest.mark.parametrize(
    ("settings", "precision", "step", "number"),
    [
        ({"train.subword_sampling": 0.2}, "fp16", 10, signal.SIGINT),
        (MUON, "bf16", 7, signal.SIGTERM),
    ],
)
def test_a_signal_saves_and_the_run_ends_as_an_unbroken_one(
    data, tmp_path, monkeypatch, settings, precision, step, number
):
    whole, broken = (quick_request(data, tmp_path / name, settings, precision) for name in "ab")
    train(whole)
    signal_in_update(monkeypatch, step, number)
    with pytest.raises(StoppedError, match=f"after update {step}"):
        train(broken)
    train(broken)
    assert_identical(last_weights(broken.output), last_weights(whole.output))
    losses = validations(broken.output)
    assert losses == validations(whole.output)
    assert losses[-1][1] < losses[0][1] - 0.3


def test_kills_at_any_moment_lose_nothing(data, unbroken, run):
    drafts = run / "checkpoints"
    for moment, delay in (
        ("*step-0000005*", 0),
        (".partial.*", 0),
        ("step-0000010", 0.01),
    ):
        process = support.start(quick_command(data, run, {"train.steps": 10**6}))
        support.wait_until(lambda: any(drafts.glob(moment)), process)  # noqa: B023
        time.sleep(delay)
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
    train(quick_request(data, run))
    assert_identical(last_weights(run), last_weights(unbroken))
    assert validations(run) == validations(unbroken)
    assert not list(drafts.glob(".*"))


def test_patience_and_the_best_score_survive_a_stop(data, run, monkeypatch):
    scores = {5: 10, 10: 30, 15: 20, 20: 20, 25: 20}
    monkeypatch.setattr(
        Validator, "__call__", lambda _, updater, __: Validation(scores[updater.state.step], 1.0)
    )
    request, notes = quick_request(data, run, {"train.steps": 100, "train.patience": 3}), Notes()
    signal_in_update(monkeypatch, 17)
    with pytest.raises(StoppedError):
        train(request)
    train(request, notes)
    assert "Stopped early" in notes.text
    assert Run(run).checkpoints()[-1].state.step == 25
    assert Run(run).best().state.step == 10


def test_python_is_interrupted_once_the_run_is_saved(data, run, monkeypatch):
    signal_in_update(monkeypatch, 2, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        nmt_cli.train(data, run, recipe="base", settings=support.QUICK, processes=1)
    assert Run(run).checkpoints()[-1].state.step == 2


def test_another_precision_and_batch_budget_keep_the_place_in_the_data(data, unbroken, run):
    train(quick_request(data, run, {"train.steps": 7}))
    train(quick_request(data, run, {"train.max_tokens": 150}, precision="bf16"))
    assert Run(run).checkpoints()[-1].state.place == Run(unbroken).checkpoints()[-1].state.place


def test_a_changed_model_vocabulary_or_corpus_is_refused_by_name(data, make_data, finished):
    for request, message in [
        (quick_request(data, finished, {"model.d_ff": 64}), "model.d_ff is 64, not 32"),
        (quick_request(make_data(2, vocab_size=400), finished), "another vocabulary"),
        (
            quick_request(make_data(2, vocabulary=Dataset(data).vocabulary), finished),
            "another training corpus",
        ),
    ]:
        with pytest.raises(NmtError, match=message):
            train(request)


@pytest.mark.parametrize("name", ["model.safetensors", "optimizer.safetensors", "training.json"])
def test_a_damaged_newest_checkpoint_is_reported_and_the_one_before_used(
    data, unbroken, finished, name
):
    path, notes = Run(finished).checkpoint_folder(20) / name, Notes()
    path.write_bytes(path.read_bytes()[:-4] + b"oops")
    train(quick_request(data, finished), notes)
    assert "Passing over step-0000020" in notes.text
    assert "Resuming after update 15" in notes.text
    assert_identical(last_weights(finished), last_weights(unbroken))


def test_a_full_disk_leaves_the_last_checkpoint(data, unbroken, finished, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(NmtError, match=r"Cannot write .*step-0000025: No space left"):
        train(quick_request(data, finished, {"train.steps": 30}))
    assert_identical(last_weights(finished), last_weights(unbroken))
