"""Requests that arrive together are translated together, and one alone waits for no other."""

import asyncio
import time
from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import islice

from nmt_cli.translation.translator import Translation, Translator

MAX_REQUESTS, MAX_CHARACTERS = 256, 2_000_000  # accepted and not yet answered
_BATCH_CHARACTERS = 50_000
_PATIENCE = 0.1  # of the last batch's time: how long its clients have to come back for the next


class BusyError(Exception):
    """The queue is full."""


@dataclass
class _Job:
    translator: Translator
    texts: list[str]
    n_best: int
    cost: int
    answer: asyncio.Future[list[Translation]]


class Batcher:
    """Lives in the event loop. One thread translates, since one batch uses all the cores."""

    def __init__(self) -> None:
        self._waiting: deque[_Job] = deque()
        self._requests = self._characters = 0
        self._arrival = asyncio.Event()
        self._thread = ThreadPoolExecutor(1)

    async def translate(
        self, translator: Translator, texts: list[str], n_best: int
    ) -> list[Translation]:
        cost = sum(len(text) + 1 for text in texts)
        if self._requests >= MAX_REQUESTS or self._characters + cost > MAX_CHARACTERS:
            raise BusyError
        job = _Job(translator, texts, n_best, cost, asyncio.get_running_loop().create_future())
        self._requests, self._characters = self._requests + 1, self._characters + cost
        self._waiting.append(job)
        self._arrival.set()
        try:
            return await job.answer
        finally:
            self._requests, self._characters = self._requests - 1, self._characters - cost

    async def run(self) -> None:
        while True:
            await self._gather(1, seconds=None)
            began, jobs = time.monotonic(), self._take()
            groups: dict[tuple[Translator, int], list[_Job]] = defaultdict(list)
            for job in jobs:
                groups[job.translator, job.n_best].append(job)
            for group in groups.values():
                await self._answer(group)
            # Without this, the quickest client to come back would get a batch to itself.
            if (clients := len(jobs) + len(self._waiting)) > 1:
                await self._gather(
                    clients, min(0.05, 0.002 + _PATIENCE * (time.monotonic() - began))
                )

    async def _gather(self, count: int, seconds: float | None) -> None:
        try:
            async with asyncio.timeout(seconds):
                while len(self._waiting) < count:
                    self._arrival.clear()
                    await self._arrival.wait()
        except TimeoutError:
            pass

    def _take(self) -> list[_Job]:
        jobs = [self._waiting.popleft()]
        cost = jobs[0].cost
        while self._waiting and (cost := cost + self._waiting[0].cost) <= _BATCH_CHARACTERS:
            jobs.append(self._waiting.popleft())
        return jobs

    async def _answer(self, jobs: list[_Job]) -> None:
        texts = [text for job in jobs for text in job.texts]
        work = partial(jobs[0].translator.translate_in_detail, texts, n_best=jobs[0].n_best)
        try:
            found = iter(await asyncio.get_running_loop().run_in_executor(self._thread, work))
        except Exception as error:
            if len(jobs) > 1:  # only the request that is at fault must fail
                for job in jobs:
                    await self._answer([job])
            elif not jobs[0].answer.done():
                jobs[0].answer.set_exception(error)
            return
        for job in jobs:
            own = list(islice(found, len(job.texts)))
            if not job.answer.done():
                job.answer.set_result(own)
