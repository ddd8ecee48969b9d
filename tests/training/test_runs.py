"""Whole runs in one process, and the faults that they must survive."""

import errno
import os
import shutil
import signal
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

import nmt_cli
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.checkpoint.state import Validation
from nmt_cli.data.dataset import Dataset
from nmt_cli.errors import NmtError, StoppedError
from nmt_cli.training.learner import Learner
from nmt_cli.training.processes import train
from nmt_cli.training.start import TrainRequest
from nmt_cli.training.validation import Validator
from tests import support
from tests.support import (
    STORED,
    Notes,
    assert_identical,
    last_weights,
    quick_command,
    quick_request,
)

MUON = {
    "train.optimizer": "muon",
    "train.schedule": "linear",
    "train.clip_norm": 1,
    "train.weight_decay": 0.1,
}


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def finished(unbroken, run):
    return Path(shutil.copytree(unbroken, run))


def before_updates(monkeypatch, act):
    update = Learner.update
    monkeypatch.setattr(Learner, "update", lambda self, *more: (act(self), update(self, *more))[1])


def signal_in_update(monkeypatch, step, number=signal.SIGTERM):
    before_updates(
        monkeypatch, lambda learner: learner.state.step + 1 == step and os.kill(os.getpid(), number)
    )


def validations(run):
    return [
        (entry["step"], entry["loss"]) for entry in Run(run).log() if entry["event"] == "validation"
    ]


def test_7_and_13_updates_are_20(data, unbroken, run):
    for steps in (7, 20):
        train(quick_request(data, run, {"train.steps": steps}))
    state = Run(run).checkpoints()[-1].state
    assert state.place.epoch >= 1
    assert state.shape.batches == 2
    assert_identical(last_weights(run), last_weights(unbroken))


@pytest.mark.parametrize(
    ("settings", "precision", "step", "number"),
    [({}, "fp16", 10, signal.SIGINT), (MUON, "bf16", 7, signal.SIGTERM)],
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
        Validator, "__call__", lambda _, learner, __: Validation(scores[learner.state.step], 1.0)
    )
    request, notes = quick_request(data, run, {"train.steps": 100, "train.patience": 3}), Notes()
    signal_in_update(monkeypatch, 17)
    with pytest.raises(StoppedError):
        train(request)
    train(request, notes)
    assert "Stopped early" in notes.text
    assert Run(run).checkpoints()[-1].state.step == 25
    assert Run(run).best().state.step == 10


def test_minutes_end_the_run_and_the_time_used_is_remembered(data, run, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(
        "nmt_cli.training.loop.time", type("Clock", (), {"monotonic": lambda: clock[0]})
    )
    before_updates(monkeypatch, lambda _: clock.__setitem__(0, clock[0] + 5))
    signal_in_update(monkeypatch, 4)
    request = quick_request(
        data, run, {"train.steps": 0, "train.minutes": 1, "train.schedule": "linear"}
    )
    with pytest.raises(StoppedError):
        train(request)
    clock[0] += 3600
    train(request)
    state = Run(run).checkpoints()[-1].state
    assert (state.step, state.seconds) == (12, 60)


@pytest.mark.parametrize(("cost", "expected"), [(1, 10), (20, 4)])
def test_validation_takes_under_a_tenth_of_a_timed_run(data, run, monkeypatch, cost, expected):
    clock, began = [0.0], []

    def validate(*_):
        began.append(clock[0])
        clock[0] += cost
        return Validation(len(began), 1.0)

    monkeypatch.setattr("nmt_cli.training.loop.time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(Validator, "__call__", validate)
    before_updates(monkeypatch, lambda _: clock.__setitem__(0, clock[0] + 20))
    timed = {"train.steps": 0, "train.minutes": 10, "train.checkpoint_every": 0}
    train(quick_request(data, run, timed))
    assert len(began) == expected
    assert cost * sum(start < 600 for start in began) <= 60


def test_rdrop_without_any_dropout_gets_a_warning(data, run):
    idle = {"train.steps": 1, "train.rdrop": 1, "model.dropout": 0, "train.word_dropout": 0}
    train(quick_request(data, run, idle), notes := Notes())
    assert "train.rdrop only costs time" in notes.text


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


@pytest.mark.parametrize("force", [False, True])
def test_two_commands_cannot_write_one_run(data, finished, force):
    with Run(finished).claim(), pytest.raises(NmtError, match="Another command"):
        train(quick_request(data, finished, force=force))


def test_force_replaces_a_run_only_once_the_new_one_can_start(data, unbroken, finished, tmp_path):
    with pytest.raises(NmtError, match="typo does not exist"):
        train(quick_request(data, finished, force=True, parent=tmp_path / "typo"))
    assert_identical(last_weights(finished), last_weights(unbroken))
    train(quick_request(data, finished, {"train.steps": 2}, force=True))
    assert [checkpoint.state.step for checkpoint in Run(finished).checkpoints()] == [2]


def test_force_spares_the_recipe_and_a_run_whose_successor_cannot_compile(nmt, data, finished):
    (finished / "inner.toml").write_text('extends = "tiny"')
    Path("outer.toml").write_text('extends = "run/inner.toml"')
    command = quick_command(data, finished, None, "--force")
    assert "would remove run/inner.toml" in nmt(*command, "--recipe=outer.toml", status=1).err
    assert "--compile needs CUDA" in nmt(*command, "--compile", status=1).err
    assert (finished / "inner.toml").exists()


def test_after_force_the_advice_does_not_lead_to_starting_anew(nmt, data, run, monkeypatch):
    signal_in_update(monkeypatch, 2)
    assert "Leave out --force" in nmt(*quick_command(data, run, None, "--force"), status=1).err


def test_a_slow_run_saves_between_validations(data, run, monkeypatch):
    monkeypatch.setattr("nmt_cli.training.loop._SAVE_AT_LEAST_EVERY", 0)
    before_updates(monkeypatch, lambda learner: 1 / (3 - learner.state.step))
    with pytest.raises(ZeroDivisionError):
        train(quick_request(data, run))
    assert Run(run).checkpoints()[-1].state.step == 3


def test_a_streak_of_bad_gradients_stops_the_run_with_advice(data, unbroken, finished, monkeypatch):
    before_updates(
        monkeypatch, lambda learner: learner.model.embedding.weight.register_hook(lambda g: g / 0)
    )
    with pytest.raises(NmtError, match=r"(?s)20 updates in a row.*lower train.learning_rate"):
        train(quick_request(data, finished, {"train.steps": 100}))
    assert_identical(last_weights(finished), last_weights(unbroken))


def test_fp16_lowers_a_loss_scale_that_overflows_and_trains_on(data, run, monkeypatch):
    before_updates(
        monkeypatch,
        lambda learner: learner.state.step or setattr(learner.state, "loss_scale", 2.0**24),
    )
    train(quick_request(data, run, {"train.steps": 30}, precision="fp16"))
    skipped = sum(entry["event"] == "skipped" for entry in Run(run).log())
    assert skipped > 0
    assert Run(run).checkpoints()[-1].state.loss_scale == 2.0 ** (24 - skipped)
    assert validations(run)[-1][1] < validations(run)[0][1] - 0.5


def test_the_largest_batch_is_tried_first_and_split_if_need_be(data, tmp_path, monkeypatch):
    steady = {"model.dropout": 0, "train.word_dropout": 0, "train.steps": 5, "train.epsilon": 0.01}
    roomy, tight = (quick_request(data, tmp_path / name, steady) for name in "ab")
    train(roomy)
    loss, failed_at = Learner.loss, []

    def loss_if_small(self, pairs, batch, scale=1.0):
        if len(batch) > 1 and len(batch) * pairs.lengths[batch].max() > 150:
            failed_at.append(self.state.step)
            torch.empty(1 << 60, dtype=torch.int8)
        return loss(self, pairs, batch, scale)

    monkeypatch.setattr(Learner, "loss", loss_if_small)
    train(tight)
    assert set(failed_at) == {0}
    torch.testing.assert_close(last_weights(tight.output), last_weights(roomy.output))


def test_fine_tuning_starts_from_the_model_and_checks_its_vocabulary_by_content(
    make_data, trained, run
):
    lookalike = make_data(5, vocab_size=len(trained.vocabulary))
    assert len(Dataset(lookalike).vocabulary) == len(trained.vocabulary)
    with pytest.raises(NmtError, match="--vocab-from"):
        train(TrainRequest(lookalike, run, parent=STORED / "model"))
    data, notes = make_data(5, vocabulary=trained.vocabulary), Notes()
    for steps in (1, 2):
        train(
            TrainRequest(
                data, run, overrides={"train.steps": steps}, parent=STORED / "model", processes=1
            ),
            notes,
        )
    assert "'fine-tune'" in notes.text
    tuned = Model.load(Run(run).checkpoints()[-1].folder)
    assert tuned.config == trained.config
    torch.testing.assert_close(tuned.weights, trained.weights, atol=0.02, rtol=0)
