"""Which sentences are searched when, and on which thread.

Requests take turns to put a sentence into a batch, so a short one never waits for a long one to
end. A caller that finds the scheduler idle does the work itself, which spares it a change of
thread. Once it has its own answer, it leaves what remains to a pool.
"""

import os
import threading
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from weakref import WeakSet

import torch

from nmt_cli.decoding.backends.protocol import Backend
from nmt_cli.decoding.jobs import Batch, Job
from nmt_cli.decoding.lanes import Lane, Request
from nmt_cli.decoding.search import Hypothesis

_cancellation: ContextVar[threading.Event | None] = ContextVar("cancellation", default=None)


@contextmanager
def cancelled_by(event: threading.Event | None) -> Iterator[None]:
    """Once `event` is set, this thread's searches leave their batches and raise CancelledError."""
    token = _cancellation.set(event)
    try:
        yield
    finally:
        _cancellation.reset(token)


class Scheduler:
    """`new_batches` makes a lane's batches, the best first. An empty last one takes any job."""

    def __init__(self, backend: Backend, new_batches: Callable[[], Sequence[Batch]]) -> None:
        self._backend, self._new_batches = backend, new_batches
        self._is_forked = False
        self._start_afresh()
        _ALL.add(self)

    def _start_afresh(self) -> None:
        self._lock = threading.RLock()  # It guards the requests, and who drives which lane.
        self._requests: OrderedDict[Request, None] = OrderedDict()  # the next to be served first
        self._lanes = [Lane(self._new_batches) for _ in range(self._backend.parallel_batches)]
        self._pool = ThreadPoolExecutor(len(self._lanes))

    def search(self, jobs: Sequence[Job], lanes: int, batch_size: int) -> list[list[Hypothesis]]:
        """Spreads the jobs over `lanes` batches at once, which share the caller's threads."""
        if not jobs:
            return []
        threads = torch.get_num_threads()
        request = Request(jobs, lanes, batch_size, threads, _cancellation.get())
        if self._is_forked:
            request.lanes = request.threads = 1
        try:
            with self._lock:
                self._requests[request] = None
                idle = [lane for lane in self._lanes[: request.lanes] if lane.driver is None]
                for lane in idle:
                    lane.driver = request
            for lane in idle[1:]:
                self._hand_over(lane)
            if idle:
                self._drive(idle[0], until=request)
            request.is_over.wait()
        finally:
            self._close(request)
            for lane in self._lanes:
                if lane.driver is request:
                    self._hand_over(lane)
            if request.threads > 1:
                self._backend.share_threads(threads)
        if request.error:
            raise request.error
        return [request.found[job] for job in jobs]

    def _drive(self, lane: Lane, until: Request | None = None) -> None:
        """Runs the lane until it has no work, or the request is over."""
        shared = 0
        while not (until and until.is_over.is_set()):
            try:
                with self._lock:
                    self._fill(lane)
                    if not lane.running:
                        lane.driver = None
                        return
                    threads = min(each.threads // each.lanes for each in self._requests)
                if threads != shared:
                    self._backend.share_threads(shared := threads)
                ended = lane.advance()
                with self._lock:
                    for request in lane.hand_back(ended):
                        self._close(request)
            except BaseException as error:
                self._recover(lane, error)

    def _fill(self, lane: Lane) -> None:
        """Drops what is no longer wanted, and takes a sentence from each request in turn."""
        for request in list(self._requests):
            if request.cancellation and request.cancellation.is_set():
                self._close(request, CancelledError())
        lane.drop_closed()
        if not any(lane in self._lanes[: each.lanes] for each in self._requests):
            return  # No request is large enough for so many lanes, so this one runs dry.
        was_empty = not lane.running
        queue = deque(request for request in self._requests if request.waiting)
        while queue:
            request = queue.popleft()
            if lane.take_from(request):
                self._requests.move_to_end(request)
                if request.waiting:
                    queue.append(request)
            elif not was_empty:
                return  # Nothing may pass it, or the batch would never have room for it.

    def _close(self, request: Request, error: BaseException | None = None) -> None:
        with self._lock:
            if request in self._requests:
                del self._requests[request]
                request.error = error
                request.is_over.set()

    def _hand_over(self, lane: Lane) -> None:
        """Leaves the lane to the pool, or idle if there is no work."""
        with self._lock:
            lane.driver = self._pool if lane.running or self._requests else None
            if lane.driver is None:
                return
        try:
            self._pool.submit(self._take_over, lane)
        except RuntimeError:  # No thread can start, as when the main one has ended.
            self._take_over(lane)

    def _take_over(self, lane: Lane) -> None:
        with self._lock:
            if lane.driver is not self._pool:
                return
            lane.driver = threading.current_thread()
        self._drive(lane)

    def _recover(self, lane: Lane, error: BaseException) -> None:
        """Only the request that is at fault may fail, so those that shared the batch try alone."""
        with self._lock:
            requests = lane.abandon()
            for request in requests:
                if isinstance(error, Exception):
                    request.is_suspect = True
                    if len(requests) == 1:
                        self._close(request, error)
            if self._lanes[0].driver is None:  # It alone is sure to take the jobs that wait again.
                self._hand_over(self._lanes[0])
        if not isinstance(error, Exception):
            raise error

    def carry_on_after_fork(self) -> None:
        """Only the thread that forked lives on in the child.

        The lock may be held by one that is gone, and the pool and OpenMP would wait for theirs for
        ever. So the child starts afresh, and works on one thread.
        """
        self._start_afresh()
        self._is_forked = True
        torch.set_num_threads(1)


def _after_fork_in_child() -> None:
    for scheduler in _ALL:
        scheduler.carry_on_after_fork()


_ALL: WeakSet[Scheduler] = WeakSet()
if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_after_fork_in_child)
