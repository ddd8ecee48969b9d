"""Shares the models among requests, in short turns of sentences.

Each request runs the ordinary translation code on a thread of its own, and hands over its sentences
once they are split. One thread takes the turns, since one batch uses all the cores. Where sentences
can join a search at any step, those of short requests wait for no turn.
"""

import asyncio
import gc
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from nmt_cli.decoding.scheduler import cancelled_by
from nmt_cli.translation.records import Sentence
from nmt_cli.translation.scheduling import Schedule, Work, all_at_once

Result = TypeVar("Result")

# No more than this may be accepted and not yet answered.
MAX_REQUESTS, MAX_CHARACTERS = 256, 2_000_000

_LONG_TURN_SECONDS = 0.15  # A long job's turn is sized to take this long,
_LEAST_LONG_TURN = 500  # but with fewer characters than this, batching would gain nothing.
# The search often gives up the interpreter's lock. While another thread parses a large document,
# it waits this long to get it back each time, and Python's default is 5 ms.
_THREAD_SWITCH_SECONDS = 2e-6
_USUAL_THREAD_SWITCH_SECONDS = sys.getswitchinterval()
# A full collection of garbage stops all threads, and walks in vain over a large document's objects.
# These thresholds allow for about 3 MB of HTML between two.
_USUAL_COLLECTIONS = gc.get_threshold()
_RARE_FULL_COLLECTIONS = (*_USUAL_COLLECTIONS[:2], 200)


class BusyError(Exception):
    """The queue is full."""


class _SharedTurnError(Exception):
    """A turn failed, and any of the requests in it may be at fault."""


@dataclass(eq=False)
class _Request:
    is_short: bool
    cancellation: threading.Event = field(default_factory=threading.Event)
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
    """Long jobs go round, and after each of their turns come all the short jobs that wait."""

    def __init__(self, is_continuous: bool) -> None:
        self._is_continuous = is_continuous  # Sentences can join every model's search at any step.
        self._requests = self._characters = self._long_tasks = 0  # The event loop owns these.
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

    @contextmanager
    def admitting(self, characters: int) -> Iterator[None]:
        """Holds a place for a request until it is answered."""
        if self._requests >= MAX_REQUESTS or self._characters + characters > MAX_CHARACTERS:
            raise BusyError
        self._requests += 1
        self._characters += characters
        try:
            yield
        finally:
            self._requests -= 1
            self._characters -= characters

    async def run(self, task: Callable[[Schedule], Result], is_short: bool = False) -> Result:
        """Calls `task` on a thread, with a schedule for its translators.

        A short task needs only one turn. If the caller is cancelled, the task gets no further one.
        """
        request, loop = _Request(is_short), asyncio.get_running_loop()
        if not is_short:
            self._count_long_tasks(+1)
        result = loop.run_in_executor(self._request_threads, self._run_task, task, request)
        try:
            return await asyncio.shield(result)
        except asyncio.CancelledError:
            request.cancellation.set()
            # The request holds its memory, and so its place, until its thread has let go.
            await asyncio.gather(result, return_exceptions=True)
            raise
        finally:
            if not is_short:
                self._count_long_tasks(-1)

    def close(self) -> None:
        """Lets the jobs that are waiting finish."""
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        self._thread.join()
        self._request_threads.shutdown()

    def _count_long_tasks(self, change: int) -> None:
        """Tunes the interpreter for short waits, but only while there is a large request.

        Quick switches slow down many small requests, and garbage must be collected in the end.
        """
        self._long_tasks += change
        if self._long_tasks:
            sys.setswitchinterval(_THREAD_SWITCH_SECONDS)
            gc.set_threshold(*_RARE_FULL_COLLECTIONS)
        else:
            sys.setswitchinterval(_USUAL_THREAD_SWITCH_SECONDS)
            gc.set_threshold(*_USUAL_COLLECTIONS)

    def _run_task(self, task: Callable[[Schedule], Result], request: _Request) -> Result:
        if request.is_short and self._is_continuous:
            with cancelled_by(request.cancellation):
                return task(all_at_once)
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
        queue = self._short if request.is_short else self._long
        with self._changed:
            if self._is_closed:
                raise CancelledError
            queue.append(job)
            self._changed.notify()
        job.done.result()

    def _take_turns(self) -> None:
        while self._wait_for_jobs():
            for _ in range(len(self._short)):
                job = self._short.popleft()
                sentences, job.waiting = list(job.waiting), deque()
                self._translate([job], sentences)
            if self._long:
                self._take_long_turn()
            else:
                self._long_turn_sizes.clear()

    def _wait_for_jobs(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._short or self._long or self._is_closed)
            return bool(self._short or self._long)

    def _take_long_turn(self) -> None:
        """The speed of this turn sizes the next, which may at most be twice as large."""
        began, kind = time.perf_counter(), self._long[0].kind
        size = self._long_turn_sizes.get(kind, _LEAST_LONG_TURN)
        jobs, sentences = self._take_sentences(kind, size)
        self._translate(jobs, sentences)
        speed = sum(map(_length, sentences)) / (time.perf_counter() - began)
        fitting = int(speed * _LONG_TURN_SECONDS)
        self._long_turn_sizes[kind] = max(_LEAST_LONG_TURN, min(fitting, 2 * size))

    def _take_sentences(self, kind: Hashable, characters: int) -> tuple[list[_Job], list[Sentence]]:
        """Fills a turn from the first long job, and then from the others of its kind."""
        jobs, sentences = [], []
        with self._changed:
            for job in list(self._long):
                if job.request.cancellation.is_set():
                    self._long.remove(job)
                    job.done.cancel()
                elif job.kind == kind and characters > 0:
                    self._long.remove(job)
                    jobs.append(job)
                    while job.waiting and characters > 0:
                        sentences.append(job.waiting.popleft())
                        characters -= _length(sentences[-1])
        return jobs, sentences

    def _translate(self, jobs: list[_Job], sentences: list[Sentence]) -> None:
        """A job that has sentences left goes to the end of the queue."""
        if not jobs:
            return
        try:
            with cancelled_by(jobs[0].request.cancellation if len(jobs) == 1 else None):
                jobs[0].work(sentences)
        except Exception as error:
            for job in jobs:
                job.done.set_exception(error if len(jobs) == 1 else _SharedTurnError())
            return
        for job in jobs:
            if job.waiting:
                with self._changed:
                    self._long.append(job)
            else:
                job.done.set_result(None)


def _length(sentence: Sentence) -> int:
    return sentence.extent.end - sentence.extent.start
