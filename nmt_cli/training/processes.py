"""Training in this process, in several that we start, or as one of those that torchrun starts."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
import torch.distributed as dist

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.dataset import Dataset
from nmt_cli.devices import choose_device
from nmt_cli.errors import NmtError
from nmt_cli.training.assembly import train_rank
from nmt_cli.training.auto import useful_gpus
from nmt_cli.training.distributed.ranks import Ranks, heartbeat, join_ranks
from nmt_cli.training.distributed.supervisor import RankSpec, supervise
from nmt_cli.training.start import TrainRequest, check_settings, planned_tokens_per_update
from nmt_cli.training.status import recording_end
from nmt_cli.training.verdict import sum_up


def train(request: TrainRequest, reporter: Reporter = SILENT) -> None:
    train_without_verdict(request, reporter)
    if leads():
        sum_up(Run(request.output), Dataset(request.data), reporter)


def train_without_verdict(request: TrainRequest, reporter: Reporter) -> None:
    """Trains, and leaves it to the caller to judge the result."""
    check_settings(request)
    device = choose_device(request.hardware.device, reporter)
    stop = threading.Event()
    with stopping_on_signals(stop), recording_end(request.output) if leads() else nullcontext():
        if is_under_torchrun():
            _train_under_torchrun(request, stop, reporter)
        else:
            _train_on_this_machine(request, device, stop, reporter)


def is_under_torchrun() -> bool:
    return dist.is_available() and dist.is_torchelastic_launched()


def leads() -> bool:
    """Tells whether this process speaks for the run, which under torchrun only rank 0 does."""
    return not is_under_torchrun() or int(os.environ["RANK"]) == 0


def count_processes(request: TrainRequest, device: torch.device) -> int:
    """Returns the most processes that may train. It refuses more than there are devices for."""
    all_gpus = device.type == "cuda" and device.index is None
    processes = request.processes or (torch.cuda.device_count() if all_gpus else 1)
    if processes > 1:
        _device_of(device, processes - 1)
    return processes


def choose_processes(request: TrainRequest, device: torch.device, reporter: Reporter) -> int:
    """A named recipe gets all GPUs, and `auto` as many as its updates have work for."""
    available = count_processes(request, device)
    if request.processes or request.recipe != "auto" or available == 1:
        return available
    tokens = planned_tokens_per_update(request, Ranks(device, size=available))
    processes = useful_gpus(tokens, available)
    if processes < available:
        reporter.note(
            f"Recipe auto uses {processes} of {available} GPUs, as an update of {tokens:,} tokens "
            "has no work for more. --processes overrides that."
        )
    return processes


def _train_on_this_machine(
    request: TrainRequest, device: torch.device, stop: threading.Event, reporter: Reporter
) -> None:
    processes = choose_processes(request, device, reporter)
    if processes == 1:
        if device.index is not None:
            torch.cuda.set_device(device)
        train_rank(request, Ranks(device), stop.is_set, reporter)
    else:
        threads = request.hardware.threads or max(1, torch.get_num_threads() // processes)
        supervise(request, processes, threads, stop, reporter)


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


def _train_under_torchrun(request: TrainRequest, stop: threading.Event, reporter: Reporter) -> None:
    if request.processes:
        raise NmtError("torchrun sets the number of processes. Leave out --processes.")
    rank, local_rank, size = (int(os.environ[key]) for key in ("RANK", "LOCAL_RANK", "WORLD_SIZE"))
    spec = RankSpec(rank, local_rank, size, "env://", torch.get_num_threads())
    train_as_rank(request, spec, stop, reporter)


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
        if not stop.is_set():  # A second signal inside set() would wait for the first one's lock.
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
