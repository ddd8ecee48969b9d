"""Starts one worker per rank, relays their reports, and ends them all when one fails.

A worker reads its job from standard input. A further byte there asks it to stop, and the end of
that input tells it that the supervisor is dead. It answers with pickles on standard output.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import Empty, Queue
from typing import Any

from nmt_cli.callbacks import Reporter
from nmt_cli.errors import ResumableError, StoppedError
from nmt_cli.training.distributed.ranks import PeerLostError
from nmt_cli.training.start import TrainRequest

_WAIT_FOR_THE_CAUSE = 10  # seconds, after a rank reports that it lost a peer


@dataclass(frozen=True)
class RankSpec:
    """What a process needs to know to train as one of several ranks."""

    rank: int
    local_rank: int
    world_size: int
    rendezvous: str
    threads: int


# It holds a Reporter's method and its arguments, or else "end" and an error or None.
_WorkerMessage = tuple[str, Any]


def supervise(
    request: TrainRequest, size: int, threads: int, stop: threading.Event, reporter: Reporter
) -> None:
    messages: Queue[_WorkerMessage] = Queue()
    workers: list[subprocess.Popen[bytes]] = []
    with tempfile.TemporaryDirectory(prefix="nmt-") as meeting_place:
        rendezvous = Path(meeting_place, "rendezvous").as_uri()
        try:
            for rank in range(size):
                workers.append(worker := _start_worker())
                threading.Thread(target=_listen, args=(worker, rank, messages), daemon=True).start()
                spec = RankSpec(rank, rank, size, rendezvous, threads)
                _send(worker, pickle.dumps((request, spec)))
            _relay(messages, workers, stop, reporter)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
                with suppress(OSError):
                    assert worker.stdin
                    worker.stdin.close()


def _start_worker() -> "subprocess.Popen[bytes]":
    # Workers on one machine have no reason to listen on its network.
    loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "nmt_cli.training.distributed.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=loopback | {"TORCH_CPP_LOG_LEVEL": "ERROR"} | dict(os.environ),
        start_new_session=True,  # Ctrl-C must not hit a worker before it has set up its handler
    )


def _send(worker: "subprocess.Popen[bytes]", data: bytes) -> None:
    assert worker.stdin
    with suppress(BrokenPipeError):  # its listener reports its death
        worker.stdin.write(data)
        worker.stdin.flush()


def _listen(worker: "subprocess.Popen[bytes]", rank: int, messages: Queue[_WorkerMessage]) -> None:
    assert worker.stdout
    with worker.stdout, suppress(EOFError, pickle.UnpicklingError):
        while True:
            messages.put(message := pickle.load(worker.stdout))
            if message[0] == "end":
                return
    code = worker.wait()
    how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
    hint = " (was the machine out of memory?)" if code == -9 else ""
    advice = "Run the same command to go on from the last checkpoint."
    messages.put(("end", ResumableError(f"Training process {rank} {how}{hint}.\n{advice}")))


def _relay(
    messages: Queue[_WorkerMessage],
    workers: "list[subprocess.Popen[bytes]]",
    stop: threading.Event,
    reporter: Reporter,
) -> None:
    running, asked_to_stop = len(workers), False
    outcome: Exception | None = None
    deadline = float("inf")
    while running and time.monotonic() < deadline:
        if stop.is_set() and not asked_to_stop:
            asked_to_stop = True
            _send(workers[0], b"!")
        try:
            kind, content = messages.get(timeout=0.05)
        except Empty:
            continue
        if kind != "end":
            getattr(reporter, kind)(*content)
            continue
        running -= 1
        if isinstance(content, PeerLostError):
            outcome, deadline = outcome or content, time.monotonic() + _WAIT_FOR_THE_CAUSE
        elif isinstance(content, StoppedError):
            outcome = content
        elif content:
            raise content
    if outcome:
        raise outcome
