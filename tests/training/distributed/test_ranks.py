import os
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, pad

from nmt_cli.callbacks import SILENT
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.dataset import Dataset
from nmt_cli.errors import NmtError
from nmt_cli.training.distributed.gradients import Gradients
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.processes import train
from nmt_cli.training.updater import Updater
from nmt_cli.training.validation import Validator
from tests import support
from tests.support import (
    BOS,
    PAD,
    assert_identical,
    last_weights,
    quick_command,
    quick_request,
    wait_until,
)
from tests.training.distributed.ranks import NOT_FINITE, UPDATES, batches_of, train_with_faults

LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
ENDLESS = {"train.steps": 10**6}
needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="finds processes in /proc")


@pytest.fixture(scope="module")
def one_big_batch(data):
    """The same updates with nothing of ours but the model."""
    dataset = Dataset(data)
    model, losses = support.small_model(len(dataset.vocabulary), dropout=0.0), []
    adam = torch.optim.Adam(model.parameters(), 0.1, (0.9, 0.98), 0.1)
    for step in range(len(UPDATES)):
        if step == NOT_FINITE:
            losses.append(None)
            continue
        source, target = map(
            torch.from_numpy, dataset.train.padded(np.concatenate(batches_of(step)))
        )
        logits = (
            model(source, pad(target[:, :-1], (1, 0), value=BOS)) @ model.embedding.weight.T
        ).mT
        losses.append(cross_entropy(logits, target, ignore_index=PAD).item())
        adam.zero_grad()
        cross_entropy(logits, target, ignore_index=PAD, label_smoothing=0.1).backward()
        adam.step()
    return {"weights": model.state_dict(), "losses": losses}


def test_accumulation_gives_the_weights_of_one_big_batch(data, one_big_batch):
    found = train_with_faults(Dataset(data), Ranks(torch.device("cpu")))
    torch.testing.assert_close(found, one_big_batch, atol=1e-5, rtol=1e-5)


def test_so_do_two_ranks_with_uneven_batches_and_faults_on_one(data, one_big_batch, tmp_path):
    command = [sys.executable, "-m", "tests.training.distributed.ranks", data, tmp_path]
    environment = support.environment(**LOOPBACK)
    ranks = [subprocess.Popen([*command, rank, "2"], env=environment) for rank in "01"]
    assert [rank.wait(120) for rank in ranks] == [0, 0]
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in "01")
    assert_identical(first, second)
    torch.testing.assert_close(first, one_big_batch, atol=1e-5, rtol=1e-5)


def test_two_ranks_resume_exactly_and_validate_as_one_does(data, tmp_path):
    whole, resumed, settings = tmp_path / "a", tmp_path / "b", {"train.checkpoint_every": 7}
    train(quick_request(data, whole, settings, processes=2))
    shutil.copytree(whole, resumed)
    for step in (14, 20):
        shutil.rmtree(Run(resumed).checkpoint_folder(step))
    train(quick_request(data, resumed, settings, processes=2))
    assert_identical(last_weights(resumed), last_weights(whole))
    last, alone = Run(whole).checkpoints()[-1], Ranks(support.CPU)
    model = Model.load(last.folder)
    updater = Updater(model.transformer(), last.state, "fp32", alone)
    expected = Validator(Dataset(data), alone, SILENT)(updater, model)
    for figure in ("bleu", "chrf", "loss"):
        assert getattr(last.validation, figure) == pytest.approx(getattr(expected, figure), 1e-5)


def test_the_error_of_the_rank_that_failed_is_the_one_shown(data, unbroken):
    with pytest.raises(NmtError, match=r"train\.seed is 2, not 1"):
        train(quick_request(data, unbroken, {"train.seed": 2}, processes=2))


def test_what_a_library_prints_in_a_worker_reaches_stderr(data, tmp_path, monkeypatch, capfd):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        "def speak(event, arguments):\n"
        "    if event == 'open' and str(arguments[0]).endswith('log.jsonl'):\n"
        "        os.write(1, b'NCCL INFO')\n"
        "sys.addaudithook(speak)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    train(quick_request(data, tmp_path / "run", {"train.steps": 1}, processes=2))
    printed = capfd.readouterr()
    assert "NCCL INFO" in printed.err
    assert not printed.out


def test_a_rank_that_falls_silent_ends_the_others(tmp_path):
    program = f"""
import os, signal, sys, torch
from nmt_cli.callbacks import SILENT
from nmt_cli.training.distributed import ranks
ours = ranks.join_ranks(torch.device("cpu"), int(sys.argv[1]), 2, "{(tmp_path / "store").as_uri()}")
ranks._HEARTBEAT, ranks._SILENCE_LIMIT = 0.1, 3
with ranks.heartbeat(SILENT):
    ours.wait_for_all()
    if ours.rank:
        os.kill(os.getpid(), signal.SIGSTOP)
    ours.wait_for_all()
"""
    command, environment = [sys.executable, "-c", program], support.environment(**LOOPBACK)
    waiting, _ = (
        subprocess.Popen([*command, rank], env=environment, stderr=subprocess.PIPE) for rank in "01"
    )
    assert waiting.wait(60) == 1
    assert b"Traceback" not in waiting.stderr.read()


def running(process, run):
    wait_until(lambda: Run(run).checkpoint_folder(5).exists(), process)
    workers = support.children_of(process)
    assert len(workers) == 2
    return workers


@needs_proc
@pytest.mark.parametrize("victim", ["worker", "supervisor", "ctrl-c"])
def test_no_process_is_left_behind(data, tmp_path, victim):
    command = quick_command(data, tmp_path / "run", ENDLESS, "--processes", "2")
    process = support.start(command, start_new_session=True)
    workers = running(process, tmp_path / "run")
    if victim == "ctrl-c":
        os.killpg(process.pid, signal.SIGINT)
    else:
        os.kill(workers[1] if victim == "worker" else process.pid, signal.SIGKILL)
    errors = process.communicate(timeout=60)[1]  # the workers hold this pipe too
    expected = {"worker": "process 1 was killed by signal 9", "ctrl-c": "same command to go on"}
    assert expected.get(victim, "") in errors
    assert "Traceback" not in errors
    assert process.returncode != 0
    wait_until(lambda: not any(map(support.is_running, workers)))


@needs_proc
def test_under_torchrun_sigterm_saves_and_one_process_goes_on(data, tmp_path):
    run = tmp_path / "run"
    steady = {"model.dropout": 0, "train.word_dropout": 0, "train.epsilon": 0.01}
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [*torchrun, "-m", "nmt_cli", *quick_command(data, run, ENDLESS | steady)]
    environment = support.environment(**LOOPBACK)
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=environment)
    workers = running(process, run)
    process.terminate()
    errors = process.communicate(timeout=60)[1]
    stopped = Run(run).checkpoints()[-1].state.step
    assert f"Stopped and saved after update {stopped}." in errors
    assert process.returncode != 0
    assert not any(map(support.is_running, workers))
    for folder in (run, tmp_path / "alone"):
        train(quick_request(data, folder, {"train.steps": stopped + 3} | steady))
    torch.testing.assert_close(last_weights(run), last_weights(tmp_path / "alone"))


def test_the_decoders_gradients_leave_before_the_encoders_backward_pass(monkeypatch):
    monkeypatch.setattr("nmt_cli.training.distributed.gradients._BUCKET_SIZE", 1)
    model, sent, early = support.small_model(), [], []
    gradients = Gradients(model, SimpleNamespace(joined=True, start_sum=sent.append))
    last_projection = model.decoder[-1].source_attention.sublayer.w_kv.weight
    last_projection.register_hook(lambda _: early.extend(sent))
    gradients.expect_last_pass()
    model(torch.tensor([[5, 6]]), torch.tensor([[7, 8]])).sum().backward()
    assert sum(map(len, early)) > 0.75 * sum(p.numel() for p in model.decoder.parameters())
    assert sum(map(len, sent)) == len(gradients.flat)
