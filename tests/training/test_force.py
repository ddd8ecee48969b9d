from pathlib import Path

import pytest

from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.errors import NmtError
from nmt_cli.training.processes import train
from tests.support import (
    assert_identical,
    last_weights,
    quick_command,
    quick_request,
)
from tests.training.interrupting import signal_in_update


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
