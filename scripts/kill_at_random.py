"""Kills a training run at random moments, and checks that it ends as an unbroken one does.

Usage: python -m scripts.kill_at_random [KILLS]. The run saves after every update, so that many
of the kills land in a save.
"""

import os
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

import torch
import torch._dynamo  # the optimiser imports it: once here, not in every child

from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.training.processes import train
from tests.support import STORED, assert_identical, last_weights, quick_request


def train_until_killed(run: Path, seconds: float) -> None:
    if not (child := os.fork()):
        try:
            train(
                quick_request(
                    STORED / "data", run, {"train.checkpoint_every": 1, "train.steps": 10**6}
                )
            )
        finally:
            os._exit(1)
    time.sleep(seconds)
    os.kill(child, signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL, (
        "it did not resume"
    )


if __name__ == "__main__":
    kills, in_a_save = int(sys.argv[1]) if sys.argv[1:] else 100, 0
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        broken, whole = Path(folder, "broken"), Path(folder, "whole")
        for _ in range(kills):
            train_until_killed(broken, random.uniform(0, 1.2))
            in_a_save += any(broken.glob("checkpoints/.*"))
        steps = Run(broken).checkpoints()[-1].state.step + 3
        for run in (broken, whole):
            train(
                quick_request(
                    STORED / "data", run, {"train.steps": steps, "train.checkpoint_every": 1000}
                )
            )
        assert_identical(last_weights(broken), last_weights(whole))
    print(f"{kills} kills, {in_a_save} with a save unfinished: identical after {steps} updates.")
