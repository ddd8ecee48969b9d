from types import SimpleNamespace

import pytest

from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.checkpoint.validation_metrics import Validation
from nmt_cli.errors import StoppedError
from nmt_cli.training.processes import train
from nmt_cli.training.validation import Validator
from tests.support import (
    Notes,
    quick_request,
)
from tests.training.interrupting import before_updates, signal_in_update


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


def test_a_slow_run_saves_between_validations(data, run, monkeypatch):
    monkeypatch.setattr("nmt_cli.training.loop._SAVE_AT_LEAST_EVERY", 0)
    before_updates(monkeypatch, lambda updater: 1 / (3 - updater.state.step))
    with pytest.raises(ZeroDivisionError):
        train(quick_request(data, run))
    assert Run(run).checkpoints()[-1].state.step == 3
