import os
import shutil
import signal
from pathlib import Path

import pytest

from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.errors import NmtError
from nmt_cli.training.processes import train
from nmt_cli.training.updater import Updater
from tests.support import (
    assert_identical,
    last_weights,
    quick_command,
    quick_request,
)


@pytest.fixture
def run(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def finished(unbroken, run):
    return Path(shutil.copytree(unbroken, run))


def before_updates(monkeypatch, act):
    update = Updater.update
    monkeypatch.setattr(Updater, "update", lambda self, *more: (act(self), update(self, *more))[1])


def signal_in_update(monkeypatch, step, number=signal.SIGTERM):
    before_updates(
        monkeypatch, lambda updater: updater.state.step + 1 == step and os.kill(os.getpid(), number)
    )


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
