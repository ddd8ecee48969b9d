"""A real shortage of memory, in the middle of a run."""

import re
import sys
from pathlib import Path

import torch

from nmt_cli import Reporter
from scripts.gpu_check.table import SkippedError


class Shortage(Reporter):
    """Lets the allocator refuse memory during the second update, and counts the warnings then."""

    def __init__(self, device: str, room: int) -> None:
        if device == "cpu" and sys.platform != "linux":
            raise SkippedError("limiting the CPU's memory needs Linux")
        self.limit = _limit_gpu if device == "cuda" else _limit_cpu
        self.room = room  # bytes left to allocate during the shortage
        self.updates = self.retries = 0

    def progress(self, task: str, done: float, total: float | None, detail: str = "") -> None:
        if task == "Training":
            self.updates += 1
            self.limit(self.room if self.updates == 1 else None)

    def warn(self, message: str) -> None:
        print(message)
        if self.updates == 1:
            self.retries += 1


def _limit_gpu(room: int | None) -> None:
    torch.cuda.empty_cache()
    total = torch.cuda.mem_get_info()[1]
    allowed = total if room is None else torch.cuda.memory_reserved() + room
    torch.cuda.set_per_process_memory_fraction(allowed / total)


def _limit_cpu(room: int | None) -> None:
    import resource

    _, most = resource.getrlimit(resource.RLIMIT_AS)
    [kibibytes] = re.findall(r"VmSize:\s*(\d+)", Path("/proc/self/status").read_text())
    allowed = most if room is None else int(kibibytes) * 1024 + room
    resource.setrlimit(resource.RLIMIT_AS, (allowed, most))
