import json
import os
import shutil
import signal
from pathlib import Path

import pytest

from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.checkpoint.run_status import RunStatus, run_state
from nmt_cli.checkpoint.validation_metrics import Validation
from nmt_cli.errors import NmtError
from nmt_cli.training.processes import train
from nmt_cli.training.updater import Updater
from nmt_cli.training.validation import Validator
from tests import support
from tests.support import STORED, quick_command, quick_request


def info(nmt, path):
    return json.loads(nmt("info", path, "--json").out)


def train_state(nmt, data, settings, status=0):
    state = json.loads(nmt(*quick_command(data, "run", settings, "--json"), status=status).out)
    assert state["state"] == info(nmt, "run")["state"]
    return state["state"], state["step"]


def test_a_run_that_is_stopped_fails_and_then_finishes(nmt, data, monkeypatch):
    update, seen = Updater.update, []

    def troubled(self, *more):
        if self.state.step == 1:
            os.kill(os.getpid(), signal.SIGTERM)
        if self.state.step == 3 and not seen:
            seen.append(RunStatus.read(Path("run")))
            raise NmtError("No luck.")
        return update(self, *more)

    monkeypatch.setattr(Updater, "update", troubled)
    assert train_state(nmt, data, {"train.steps": 4}, status=1) == ("stopped", 2)
    started = info(nmt, "run")["started"]
    assert train_state(nmt, data, {"train.steps": 6}, status=1) == ("failed", 2)
    facts = info(nmt, "run")
    assert (facts["error"], facts["precision"], facts["train"]["steps"]) == ("No luck.", "fp32", 6)
    assert (seen[0].settings["train.steps"], seen[0].ended) == (6, None)
    assert train_state(nmt, data, {"train.steps": 6}) == ("finished", 6)
    facts = info(nmt, "run")
    assert started == facts["started"] < facts["resumed"] < facts["ended"]
    assert "error" not in facts


def test_a_command_that_is_refused_or_has_no_work_changes_nothing(nmt, data, unbroken):
    shutil.copytree(unbroken, "run")
    before = info(nmt, "run")
    assert nmt(*quick_command(data, "run", {"train.seed": 5}, "--json"), status=1).out == ""
    nmt(*quick_command(data, "run"))
    assert info(nmt, "run") == before


def test_a_run_that_loses_patience_has_stopped_early(nmt, data, monkeypatch):
    monkeypatch.setattr(Validator, "__call__", lambda *_: Validation(1.0, 1.0))
    assert train_state(nmt, data, {"train.patience": 1}) == ("stopped early", 10)


def test_an_extended_run_is_running_until_it_is_killed(nmt, data, unbroken):
    run = Run(shutil.copytree(unbroken, Path("run")))
    endless = {"train.steps": 10**6, "train.checkpoint_every": 10**6}
    process = support.start(quick_command(data, run.folder, endless))
    support.wait_until(lambda: RunStatus.read(run.folder).ended is None, process)
    assert info(nmt, "run")["state"] == "running"
    process.kill()
    process.communicate()
    assert info(nmt, "run")["state"] == "stopped"


def test_a_run_without_a_checkpoint_has_a_state(nmt, data, monkeypatch):
    monkeypatch.setattr(Updater, "update", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train(quick_request(data, Path("run")))
    facts = info(nmt, "run")
    assert (facts["kind"], facts["state"], facts["step"]) == ("run", "failed", 0)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "finished"),
        ({"train.steps": 5000}, "stopped"),
        ({"train.steps": 5000, "train.patience": 2}, "stopped early"),
    ],
)
def test_a_run_of_the_first_release_has_a_state(tmp_path, settings, expected):
    run = Run(shutil.copytree(STORED / "run", tmp_path / "run"))
    path = run.checkpoint_folder(1200) / "training.json"
    header = json.loads(path.read_text())
    header["state"]["recipe"] |= settings
    header["state"]["checkpoints_without_gain"] = 2
    path.write_text(json.dumps(header))
    assert run_state(run) == expected
