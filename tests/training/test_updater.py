import pytest
import torch

from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.errors import NmtError
from nmt_cli.training.processes import train
from nmt_cli.training.updater import Updater
from tests.support import (
    assert_identical,
    last_weights,
    quick_request,
)
from tests.training.interrupting import before_updates


def validations(run):
    return [
        (entry["step"], entry["loss"]) for entry in Run(run).log() if entry["event"] == "validation"
    ]


def test_a_streak_of_bad_gradients_stops_the_run_with_advice(data, unbroken, finished, monkeypatch):
    before_updates(
        monkeypatch, lambda updater: updater.model.embedding.weight.register_hook(lambda g: g / 0)
    )
    with pytest.raises(NmtError, match=r"(?s)20 updates in a row.*lower train.learning_rate"):
        train(quick_request(data, finished, {"train.steps": 100}))
    assert_identical(last_weights(finished), last_weights(unbroken))


def test_fp16_lowers_a_loss_scale_that_overflows_and_trains_on(data, run, monkeypatch):
    before_updates(
        monkeypatch,
        lambda updater: updater.state.step or setattr(updater.state, "loss_scale", 2.0**24),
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
    loss, failed_at = Updater.loss, []

    def loss_if_small(self, pairs, batch, scale=1.0):
        if len(batch) > 1 and len(batch) * pairs.lengths[batch].max() > 150:
            failed_at.append(self.state.step)
            torch.empty(1 << 60, dtype=torch.int8)
        return loss(self, pairs, batch, scale)

    monkeypatch.setattr(Updater, "loss", loss_if_small)
    train(tight)
    assert set(failed_at) == {0}
    torch.testing.assert_close(last_weights(tight.output), last_weights(roomy.output))
