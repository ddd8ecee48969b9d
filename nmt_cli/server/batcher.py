"""Shares the models among requests, in short turns of sentences.

Each request runs the ordinary translation code on a thread of its own, and hands over its sentences
once they are split. One thread translates all sentences, since one batch uses all the cores.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from nmt_cli.translation.records import Sentence
from nmt_cli.translation.scheduling import Schedule, Work

Result = TypeVar("Result")

# No more than this may be accepted and not yet answered.
MAX_REQUESTS, MAX_CHARACTERS = 256, 2_000_000

_SHORT_JOB = 1_000  # A job of up to so many characters is translated in one turn.
_SHORT_TURN = 20_000  # Short jobs share a turn, up to so many characters.
_LONG_TURN_SECONDS = 0.15  # A long job's turn is sized to take this long,
_LEAST_LONG_TURN = 500  # but with fewer characters than this, batching would gain nothing.
# After a turn, its clients have this share of its time to come back, within these bounds.
_PATIENCE, _LEAST_PATIENCE_SECONDS, _MOST_PATIENCE_SECONDS = 0.1, 0.002, 0.05


class BusyError(Exception):
    """The queue is full."""


class _SharedTurnError(Exception):
    """A turn failed, and any of the requests in it may be at fault."""


@dataclass(eq=False)
class _Request:
    is_cancelled: bool = False
    shares_turns: bool = True


@dataclass(eq=False)
class _Job:
    """The sentences that a request waits for."""

    request: _Request
    work: Work
    kind: Hashable  # Jobs of one kind can share a turn.
    waiting: deque[Sentence]
    done: Future[None] = field(default_factory=Future)


class Batcher:
    """Short jobs and long ones alternate, so neither waits for more than a turn of the other."""

    def __init__(self) -> None:
        self._requests = self._characters = 0  # Only the event loop touches these two.
        self._request_threads = ThreadPoolExecutor(MAX_REQUESTS)
        self._changed = threading.Condition()  # It guards the queues.
        self._short: deque[_Job] = deque()
        self._long: deque[_Job] = deque()
        self._long_turn_sizes: dict[Hashable, int] = {}
        self._is_closed = False
        self._thread = threading.Thread(target=self._take_turns, daemon=True)
        self._thread.start()

    @property
    def is_idle(self) -> bool:
        return self._requests == 0

    async def run(self, task: Callable[[Schedule], Result], characters: int) -> Result:
        """Calls `task` on a thread, with a schedule for its translators.

        If the caller is cancelled, the task ends before its next turn.
        """
        if self._requests >= MAX_REQUESTS or self._characters + characters > MAX_CHARACTERS:
            raise BusyError
        self._requests += 1
        self._characters += characters
        request, loop = _Request(), asyncio.get_running_loop()
        result = loop.run_in_executor(self._request_threads, self._run_task, task, request)
        try:
            return await asyncio.shield(result)
        except asyncio.CancelledError:
            request.is_cancelled = True
            # The request holds its memory, and so its place, until its thread has let go.
            await asyncio.gather(result, return_exceptions=True)
            raise
        finally:
            self._requests -= 1
            self._characters -= characters

    def close(self) -> None:
        """Lets the jobs that are waiting finish."""
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        self._thread.join()
        self._request_threads.shutdown()

    def _run_task(self, task: Callable[[Schedule], Result], request: _Request) -> Result:
        schedule = partial(self._wait_for_turns, request)
        try:
            return task(schedule)
        except _SharedTurnError:
            request.shares_turns = False
            return task(schedule)

    def _wait_for_turns(
        self, request: _Request, work: Work, kind: Hashable, sentences: Sequence[Sentence]
    ) -> None:
        if not sentences:
            return
        # Sentences of about one length make an efficient batch.
        waiting = deque(sorted(sentences, key=_length))
        job = _Job(request, work, kind if request.shares_turns else request, waiting)
        queue = self._short if sum(map(_length, sentences)) <= _SHORT_JOB else self._long
        with self._changed:
            if self._is_closed:
                raise CancelledError
            queue.append(job)
            self._changed.notify()
        job.done.result()

    def _take_turns(self) -> None:
        while self._wait_for_jobs():
            if self._short:
                self._take_short_turn()
            if self._long:
                self._take_long_turn()
            else:
                self._long_turn_sizes.clear()

    def _wait_for_jobs(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._short or self._long or self._is_closed)
            return bool(self._short or self._long)

    def _take_short_turn(self) -> None:
        began = time.monotonic()
        jobs, sentences = self._take(self._short, _SHORT_TURN)
        self._translate(self._short, jobs, sentences)
        patience = _LEAST_PATIENCE_SECONDS + _PATIENCE * (time.monotonic() - began)
        # Without this wait, the quickest client to come back would get a batch to itself.
        with self._changed:
            clients = len(jobs) + len(self._short)
            if clients > 1 and not self._long:
                seconds = min(patience, _MOST_PATIENCE_SECONDS)
                self._changed.wait_for(lambda: len(self._short) >= clients, seconds)

    def _take_long_turn(self) -> None:
        """The speed of this turn sizes the next, which may at most be twice as large."""
        began, kind = time.perf_counter(), self._long[0].kind
        size = self._long_turn_sizes.get(kind, _LEAST_LONG_TURN)
        jobs, sentences = self._take(self._long, size)
        self._translate(self._long, jobs, sentences)
        speed = sum(map(_length, sentences)) / (time.perf_counter() - began)
        fitting = int(speed * _LONG_TURN_SECONDS)
        self._long_turn_sizes[kind] = max(_LEAST_LONG_TURN, min(fitting, 2 * size))

    def _take(self, queue: deque[_Job], characters: int) -> tuple[list[_Job], list[Sentence]]:
        """Fills a turn from the first job, and then from the others of its kind."""
        jobs, sentences = [], []
        with self._changed:
            kind = queue[0].kind
            for job in list(queue):
                if job.request.is_cancelled:
                    queue.remove(job)
                    job.done.cancel()
                elif job.kind == kind and characters > 0:
                    queue.remove(job)
                    jobs.append(job)
                    while job.waiting and characters > 0:
                        sentences.append(job.waiting.popleft())
                        characters -= _length(sentences[-1])
        return jobs, sentences

    def _translate(self, queue: deque[_Job], jobs: list[_Job], sentences: list[Sentence]) -> None:
        """A job that has sentences left goes to the end of its queue."""
        if not jobs:
            return
        try:
            jobs[0].work(sentences)
        except Exception as error:
            for job in jobs:
                job.done.set_exception(error if len(jobs) == 1 else _SharedTurnError())
            return
        for job in jobs:
            if job.waiting:
                with self._changed:
                    queue.append(job)
            else:
                job.done.set_result(None)


def _length(sentence: Sentence) -> int:
    return sentence.extent.end - sentence.extent.start
