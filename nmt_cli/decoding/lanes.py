"""What the scheduler keeps track of: each caller's request, and the lanes in which batches run."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from nmt_cli.decoding.jobs import Batch, Ended, Job
from nmt_cli.decoding.search import Hypothesis


@dataclass(eq=False)
class Request:
    jobs: Sequence[Job]
    lanes: int
    batch_size: int  # Its jobs join no batch that has so many.
    threads: int
    cancellation: threading.Event | None

    def __post_init__(self) -> None:
        # With the longest first, a fixed batch has little padding, and the lanes end together.
        self.waiting = deque(sorted(self.jobs, key=lambda job: -len(job.source)))
        self.found: dict[Job, list[Hypothesis]] = {}
        self.error: BaseException | None = None
        self.is_over = threading.Event()
        self.is_suspect = False  # It was in a batch that failed, so it shares no other.


class Lane:
    """Runs one batch at a time. Only its driver's thread may call it."""

    def __init__(self, new_batches: Callable[[], Sequence[Batch]]) -> None:
        self.driver: object = None  # a request, whose caller drives, or the pool
        self.running: dict[Job, Request] = {}
        self._new_batches = new_batches
        self._batches: Sequence[Batch] = ()
        self._batch: Batch

    def take_from(self, request: Request) -> bool:
        """Moves the request's next job into the batch, if it can join."""
        first = next(iter(self.running.values()), request)
        if first is not request and (first.is_suspect or request.is_suspect):
            return False
        if len(self.running) >= request.batch_size:
            return False
        job = request.waiting.popleft()
        self.running[job] = request  # If joining fails, this tells whose failure it is.
        self._batches = self._batches or self._new_batches()
        for batch in self._batches if len(self.running) == 1 else [self._batch]:
            if batch.add(job):
                self._batch = batch
                return True
        del self.running[job]
        request.waiting.appendleft(job)
        return False

    def drop_closed(self) -> None:
        if not any(request.is_over.is_set() for request in set(self.running.values())):
            return  # This runs at every turn, and there are far fewer requests than jobs.
        for job, request in list(self.running.items()):
            if request.is_over.is_set():
                self._batch.remove(job)
                del self.running[job]

    def advance(self) -> Ended:
        return self._batch.advance()

    def hand_back(self, ended: Ended) -> list[Request]:
        """Returns the requests that now have all their hypotheses."""
        complete = []
        for job, hypotheses in ended:
            request = self.running.pop(job)
            request.found[job] = hypotheses
            if len(request.found) == len(request.jobs):
                complete.append(request)
        return complete

    def abandon(self) -> set[Request]:
        """Throws away a batch that may be in any state. Its jobs wait again."""
        for job, request in reversed(self.running.items()):
            request.waiting.appendleft(job)
        requests = set(self.running.values())
        self.running, self._batches = {}, ()
        return requests
