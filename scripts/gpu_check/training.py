"""Short runs on generated text, each compared with a run that must give the same loss."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

import nmt_cli
from nmt_cli.data.grammar import generate_pairs
from scripts.gpu_check.command import nmt
from scripts.gpu_check.machine import require_bf16, require_cuda
from scripts.gpu_check.memory import Shortage
from scripts.gpu_check.table import CheckError, SkippedError

# A small model of the paper's kind, without dropout, whose masks differ between devices.
_SETTINGS = {
    "model.layers": 1,
    "model.d_model": 32,
    "model.d_ff": 64,
    "model.heads": 2,
    "model.dropout": 0,
    "train.steps": 16,
    "train.tokens_per_update": 500,
    "train.min_batches_per_update": 2,
    "train.warmup_steps": 5,
    "train.learning_rate": 0.01,
    "train.epsilon": 1e-3,  # a smaller one lets Adam magnify rounding, and hide a wrong scale
    "decode.max_length": 8,
}
# These make an update one batch, and its memory mostly that of the feed-forward layer's inside.
_HUNGRY_SETTINGS = {
    "model.d_model": 8,
    "train.steps": 3,
    "train.tokens_per_update": 2048,
    "train.min_batches_per_update": 1,
    "train.max_tokens": 16_384,
}
_TOLERANCES = {"fp32": 0.002, "fp16": 0.02, "bf16": 0.05}  # in the validation loss, in nats
_LEAST_FALL = 1.0  # nats

Log = list[dict[str, Any]]


@dataclass(frozen=True)
class Task:
    device: str
    data: Path
    reference: Path  # a run in fp32 on the CPU

    def train_reference(self, folder: Path) -> str:
        pairs = generate_pairs(420)
        for split, part in (("valid", pairs[:20]), ("train", pairs[20:])):
            for language, lines in zip(("en", "de"), zip(*part, strict=True), strict=True):
                (folder / f"{split}.{language}").write_text("\n".join(lines) + "\n", "utf-8")
        nmt_cli.preprocess(
            "en-de", folder / "train", self.data, valid=folder / "valid", vocab_size=400, threads=1
        )
        # If the loss hardly moved, a run that learns nothing would agree with this one.
        return _fall(self._train(self.reference, device="cpu"))

    def compare_precision(self, precision: str, folder: Path) -> str:
        if precision == "bf16":
            require_bf16(self.device)
        log = self._train(folder / "run", precision=precision)
        return _compare(log, _read_log(self.reference), precision)

    def see_loss_fall(self, folder: Path) -> str:
        """With what `auto` gives a small corpus: Muon, dropout, and the device's own precision."""
        shape = {key: value for key, value in _SETTINGS.items() if not key.startswith("train.")}
        settings = shape | {
            "model.dropout": 0.1,
            "train.tokens_per_update": 500,
            "train.min_batches_per_update": 2,
            "train.learning_rate": 0.03,
            "train.checkpoint_every": 1000,
        }
        steps = 200 if self.device == "cuda" else 20
        options = {"recipe": "tiny", "steps": steps, "precision": "auto"}
        return _fall(self._train(folder / "run", settings=settings, **options))

    def resume(self, folder: Path) -> str:
        settings = _SETTINGS | {"model.dropout": 0.1}
        unbroken = self._train(folder / "unbroken", settings=settings)
        self._train(folder / "resumed", settings=settings, steps=7)
        return _compare(self._train(folder / "resumed", settings=settings), unbroken, "fp32")

    def run_out_of_memory(self, folder: Path) -> str:
        width = 32_768 if self.device == "cuda" else 4096
        settings = _SETTINGS | _HUNGRY_SETTINGS | {"model.d_ff": width}
        one_tensor = settings["train.tokens_per_update"] * width * torch.float32.itemsize
        shortage = Shortage(self.device, room=one_tensor * 3 // 4)
        short = self._train(folder / "short", settings=settings, reporter=shortage)
        if not shortage.retries:
            raise CheckError("memory did not run out, so nothing was tried again")
        ample = self._train(folder / "ample", settings=settings)
        return f"retries: {shortage.retries}; {_compare(short, ample, 'fp32')}"

    def compare_group_of_one(self, folder: Path) -> str:
        alone = self._train(folder / "alone")
        _become_the_only_rank()
        in_group = self._train(folder / "group", processes=None)
        return f"over {self._backend()}; {_compare(in_group, alone, 'fp32')}"

    def compare_processes(self, folder: Path) -> str:
        count = torch.cuda.device_count() if self.device == "cuda" else 2
        if count < 2:
            raise SkippedError("needs two GPUs")
        together = self._train(folder / "together", processes=count)
        found = _compare(together, self._train(folder / "alone"), "fp32")
        return f"{count} processes over {self._backend()}; {found}"

    def compare_compiled(self, folder: Path) -> str:
        require_cuda(self.device)
        require_bf16(self.device)
        settings = [f"--set={key}={value}" for key, value in _SETTINGS.items()]
        hardware = ["--device=cuda", "--processes=1", "--compile"]
        nmt("train", self.data, "-o", folder / "run", "--recipe=base", *settings, *hardware)
        return _compare(_read_log(folder / "run"), _read_log(self.reference), "bf16")

    def _backend(self) -> str:
        has_nccl = self.device == "cuda" and torch.distributed.is_nccl_available()
        return "NCCL" if has_nccl else "gloo"

    def _train(self, run: Path, **changes: Any) -> Log:
        usual = {"recipe": "base", "settings": _SETTINGS, "device": self.device}
        usual |= {"precision": "fp32", "processes": 1, "threads": 1}
        return nmt_cli.train(self.data, run, **usual | changes)


def _become_the_only_rank() -> None:
    """Sets what torchrun would, since a single process otherwise makes no group."""
    os.environ.update(TORCHELASTIC_RUN_ID="check", RANK="0", LOCAL_RANK="0", WORLD_SIZE="1")
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT="0")
    if sys.platform == "linux":
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")


def _read_log(run: Path) -> Log:
    return [json.loads(line) for line in (run / "log.jsonl").read_text("utf-8").splitlines()]


def _losses(log: Log, event: str) -> list[float]:
    return [entry["loss"] for entry in log if entry["event"] == event]


def _fall(log: Log) -> str:
    first, last = _losses(log, "update")[0], _losses(log, "validation")[-1]
    found = f"loss from {first:.3f} to {last:.3f}"
    if not last < first - _LEAST_FALL:
        raise CheckError(f"{found}, which is less than {_LEAST_FALL} down")
    return found


def _compare(log: Log, expected_log: Log, precision: str) -> str:
    loss, expected = _losses(log, "validation")[-1], _losses(expected_log, "validation")[-1]
    found = f"loss {loss:.4f} against {expected:.4f}"
    if skipped := sum(entry["event"] == "skipped" for entry in log):
        found += f"; updates skipped as not finite: {skipped}"
    if not abs(loss - expected) <= _TOLERANCES[precision]:
        raise CheckError(f"{found}, more than {_TOLERANCES[precision]} apart")
    return found
