"""What this machine is, and which rows it can run."""

import platform
from collections import Counter
from pathlib import Path

import torch

import nmt_cli
from nmt_cli.devices import AMPERE, choose_device
from scripts.gpu_check.table import SkippedError


def describe_machine(device: str, _: Path) -> str:
    """Fails, saying what to install, if torch cannot use one of the GPUs."""
    software = (
        f"nmt {nmt_cli.__version__}, torch {torch.__version__}, "
        f"Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    )
    print(software)
    if choose_device(device).type == "cpu":
        return f"{software}; a rehearsal on the CPU, at small sizes"
    kinds = Counter(_describe_gpu(index) for index in range(torch.cuda.device_count()))
    gpus = ", ".join(f"{count} x {kind}" for kind, count in kinds.items())
    return f"{software}, CUDA {torch.version.cuda}; {gpus}"


def _describe_gpu(index: int) -> str:
    gpu = torch.cuda.get_device_properties(choose_device(f"cuda:{index}"))
    return f"{gpu.name} (sm_{gpu.major}{gpu.minor}, {gpu.total_memory / 2**30:.0f} GiB)"


def has_bf16(device: str) -> bool:
    """Any CPU can at least emulate it."""
    return device == "cpu" or torch.cuda.get_device_capability(choose_device(device)) >= AMPERE


def require_cuda(device: str) -> None:
    if device != "cuda":
        raise SkippedError("needs CUDA")


def require_bf16(device: str) -> None:
    if not has_bf16(device):
        raise SkippedError("needs an Ampere GPU or a later one")
