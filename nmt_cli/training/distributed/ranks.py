"""The processes that train one model, as one of them sees it."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from nmt_cli.errors import NmtError
from nmt_cli.reporter import Reporter

Value = TypeVar("Value")

# Waiting for a peer that validates or saves is no failure; the heartbeat finds a dead one.
_HOST_TIMEOUT = timedelta(days=7)
_HEARTBEAT, _SILENCE_LIMIT = 2, 40  # seconds


class PeerLostError(NmtError):
    """Another process failed. Its error is the one to show."""


@dataclass(frozen=True)
class Ranks:
    """Gradients travel between devices; all else between hosts, so NCCL never waits for long."""

    device: torch.device
    rank: int = 0
    size: int = 1
    hosts: Any = None

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def sum(self, *numbers: float) -> list[float]:
        totals = torch.tensor(numbers, dtype=torch.float64)
        if self.size > 1:
            with _peers():
                dist.all_reduce(totals, group=self.hosts)
        return totals.tolist()

    def gather(self, value: Value) -> list[Value]:
        """Every rank's value, by rank."""
        values = [value] * self.size
        if self.size > 1:
            with _peers():
                dist.all_gather_object(values, value, group=self.hosts)
        return values

    def wait_for_all(self) -> None:
        self.sum(0)

    def copy_from_leader(self, tensor: Tensor) -> None:
        if self.size > 1:
            with _peers():
                dist.broadcast(tensor, 0, group=self._devices)

    def start_sum(self, tensor: Tensor) -> Callable[[], None]:
        """Sums in place over the ranks, in the background. Call the result to wait for it."""
        with _peers():
            work = dist.all_reduce(tensor, group=self._devices, async_op=True)
        return _peers()(work.wait)

    @property
    def _devices(self) -> Any:
        return None if self.device.type == "cuda" else self.hosts


def join_ranks(device: torch.device, rank: int, size: int, rendezvous: str) -> Ranks:
    if device.type == "cuda":
        torch.cuda.set_device(device)
    with _peers():
        backend = "nccl" if device.type == "cuda" else "gloo"
        dist.init_process_group(backend, rendezvous, rank=rank, world_size=size)
        return Ranks(device, rank, size, dist.new_group(backend="gloo", timeout=_HOST_TIMEOUT))


@contextmanager
def heartbeat(reporter: Reporter) -> Iterator[None]:
    """Ends this process if a peer falls silent, as one does whose machine vanishes."""
    group = dist.new_group(backend="gloo", timeout=timedelta(seconds=_SILENCE_LIMIT))
    leaving = threading.Event()

    def beat() -> None:
        leavers = torch.zeros(1)
        try:
            while not leavers:
                leavers += leaving.wait(_HEARTBEAT)
                dist.all_reduce(leavers, group=group)
        except RuntimeError:
            if not leaving.wait(5):  # the main thread is stuck in a collective
                reporter.warn("Another training process no longer answers, so this one ends.")
                os._exit(1)

    thread = threading.Thread(target=beat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        leaving.set()
        thread.join(2 * _HEARTBEAT)


@contextmanager
def _peers() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise PeerLostError(
            "The training processes lost contact. If one failed, its own output says why.\n"
            f"torch reports: {error}"
        ) from error
