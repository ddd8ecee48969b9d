"""Training in this process, in several that we start, or as one of those that torchrun starts."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import torch.distributed as dist

from nmt_cli.devices import choose_device
from nmt_cli.errors import NmtError
from nmt_cli.reporter import SILENT, Reporter
from nmt_cli.training.distributed.ranks import Ranks, heartbeat, join_ranks
from nmt_cli.training.distributed.supervisor import RankSpec, supervise
from nmt_cli.training.loop import train_rank
from nmt_cli.training.start import TrainRequest, check_settings


def train(request: TrainRequest, reporter: Reporter = SILENT) -> bool:
    """Returns whether this process leads, which under torchrun only rank 0 does."""
    check_settings(request)
    stop = threading.Event()
    with stopping_on_signals(stop):
        if dist.is_available() and dist.is_torchelastic_launched():
            return _train_under_torchrun(request, stop, reporter)
        device = choose_device(request.hardware.device)
        if (processes := count_processes(request, device)) == 1:
            if device.index is not None:
                torch.cuda.set_device(device)
            train_rank(request, Ranks(device), stop.is_set, reporter)
        else:
            threads = request.hardware.threads or max(1, torch.get_num_threads() // processes)
            supervise(request, processes, threads, stop, reporter)
    return True


def count_processes(request: TrainRequest, device: torch.device) -> int:
    """Refuses more than there are devices for."""
    all_gpus = device.type == "cuda" and device.index is None
    processes = request.processes or (torch.cuda.device_count() if all_gpus else 1)
    if processes > 1:
        _device_of(device, processes - 1)
    return processes


def train_as_rank(
    request: TrainRequest, spec: RankSpec, stop: threading.Event, reporter: Reporter
) -> None:
    torch.set_num_threads(spec.threads)
    device = _device_of(choose_device(request.hardware.device), spec.local_rank)
    ranks = join_ranks(device, spec.rank, spec.world_size, spec.rendezvous)
    with heartbeat(reporter):
        train_rank(request, ranks, stop.is_set, reporter)
        ranks.wait_for_all()
    dist.destroy_process_group()


def _train_under_torchrun(request: TrainRequest, stop: threading.Event, reporter: Reporter) -> bool:
    if request.processes:
        raise NmtError("torchrun sets the number of processes. Leave out --processes.")
    rank, local_rank, size = (int(os.environ[key]) for key in ("RANK", "LOCAL_RANK", "WORLD_SIZE"))
    spec = RankSpec(rank, local_rank, size, "env://", torch.get_num_threads())
    train_as_rank(request, spec, stop, reporter)
    return rank == 0


def _device_of(device: torch.device, local_rank: int) -> torch.device:
    if device.type == "cpu":
        return device
    if device.type == "mps":
        raise NmtError("An Apple GPU trains in one process. Leave out --processes.")
    index, count = (device.index or 0) + local_rank, torch.cuda.device_count()
    if index >= count:
        raise NmtError(f"Each process needs a GPU of its own, and torch sees only {count}.")
    return torch.device("cuda", index)


@contextmanager
def stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """Ctrl-C and SIGTERM only set `stop`, which the ranks agree on at the end of an update."""

    def ask_to_stop(*_: object) -> None:
        if not stop.is_set():  # a second signal inside set() would wait for the first one's lock
            stop.set()

    previous: dict[int, Any] = {}
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM):
            previous[number] = signal.signal(number, ask_to_stop)
    try:
        yield
    finally:
        for taken, handler in previous.items():
            signal.signal(taken, handler)
