"""The processes that train one model, as one of them sees it."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from nmt_cli.callbacks import Reporter
from nmt_cli.devices import check_usable
from nmt_cli.errors import NmtError
from nmt_cli.training.distributed.network import meet_peers

Value = TypeVar("Value")

# Waiting for a peer that validates or saves is no failure; the heartbeat finds a dead one.
_HOST_TIMEOUT = timedelta(days=7)
_CONNECT_TIMEOUT = timedelta(seconds=30)  # counted from when all ranks have started
_HEARTBEAT, _SILENCE_LIMIT = 2, 40  # seconds
_GRACE = 5  # seconds in which the main thread may find a lost peer, and say more about it

_LOST_CONTACT = "The training processes lost contact. If one failed, its own output says why."
_NO_CONTACT = (
    "The training processes could not connect. If one failed, its own output says why.\n"
    "On several machines, set GLOO_SOCKET_IFNAME on each to the network interface that they share, "
    "such as eth0, and let them reach each other on all ports."
)


class PeerLostError(NmtError):
    """Another process failed. Its error is the one to show."""


@dataclass(frozen=True)
class Ranks:
    """Gradients travel between devices; all else between hosts, so NCCL never waits for long."""

    device: torch.device
    rank: int = 0
    size: int = 1
    hosts: Any = None  # the process group for tensors on the CPU
    devices: Any = None  # the one for tensors on `device`

    @property
    def joined(self) -> bool:
        """Whether there is a process group, be it a group of one."""
        return self.hosts is not None

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def sum(self, *numbers: float) -> list[float]:
        totals = torch.tensor(numbers, dtype=torch.float64)
        if self.joined:
            with _peers():
                dist.all_reduce(totals, group=self.hosts)
        return totals.tolist()

    def gather(self, value: Value) -> list[Value]:
        """Every rank's value, by rank."""
        values = [value] * self.size
        if self.joined:
            with _peers():
                dist.all_gather_object(values, value, group=self.hosts)
        return values

    def wait_for_all(self) -> None:
        self.sum(0)

    def copy_from_leader(self, tensor: Tensor) -> None:
        if self.joined:
            with _peers():
                dist.broadcast(tensor, 0, group=self.devices)

    def start_sum(self, tensor: Tensor) -> Callable[[], None]:
        """Sums in place over the ranks, in the background. Call the result to wait for it."""
        with _peers():
            work = dist.all_reduce(tensor, group=self.devices, async_op=True)

        def wait() -> None:
            with _peers():
                work.wait()

        return wait


def join_ranks(device: torch.device, rank: int, size: int, rendezvous: str) -> Ranks:
    if device.type == "cuda":
        check_usable(device)
        torch.cuda.set_device(device)
    with _peers(_NO_CONTACT):
        store, _, _ = next(dist.rendezvous(rendezvous, rank, size))
        meet_peers(store, rank, size)
        with _without_greeting():
            # The default group only proves the connections, which the next would wait days for.
            dist.init_process_group(
                "gloo", store=store, rank=rank, world_size=size, timeout=_CONNECT_TIMEOUT
            )
            hosts = dist.new_group(backend="gloo", timeout=_HOST_TIMEOUT)
    ranks = Ranks(device, rank, size, hosts, devices=hosts)
    kinds = ranks.gather(device.type)
    if "cuda" in kinds and "cpu" in kinds:
        raise NmtError(
            f"Rank {kinds.index('cuda')} has a GPU, but rank {kinds.index('cpu')} has none that "
            "torch can use.\nGive --device cuda to see why."
        )
    # Windows has no NCCL. Gloo sums GPU tensors too, by way of the host's memory.
    if device.type == "cuda" and dist.is_nccl_available():
        with _peers(_NO_CONTACT):
            return replace(ranks, devices=dist.new_group(backend="nccl"))
    return ranks


@contextmanager
def heartbeat(reporter: Reporter) -> Iterator[None]:
    """Ends this process if a peer falls silent, as one does whose machine vanishes."""
    with _peers(_NO_CONTACT), _without_greeting():
        group = dist.new_group(backend="gloo", timeout=timedelta(seconds=_SILENCE_LIMIT))
    leaving = threading.Event()

    def beat() -> None:
        leavers = torch.zeros(1)
        try:
            while not leavers:
                leavers += leaving.wait(_HEARTBEAT)
                dist.all_reduce(leavers, group=group)
        except RuntimeError:
            if not leaving.wait(_GRACE):  # the main thread is stuck in a collective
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
def _without_greeting() -> Iterator[None]:
    """Some versions of gloo greet on standard output, which is for results."""
    standard_output = os.dup(1)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 1)
        yield
    finally:
        os.dup2(standard_output, 1)
        os.close(standard_output)


@contextmanager
def _peers(message: str = _LOST_CONTACT) -> Iterator[None]:
    """Turns the failure of a collective into an error for the user."""
    try:
        yield
    except RuntimeError as error:
        raise PeerLostError(f"{message}\ntorch reports: {error}") from error
