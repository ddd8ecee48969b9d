"""Short requests that arrive together become one task, and one that is alone waits for no other.

A thread for each would cost more than its sentence does.
"""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from nmt_cli.server.batcher import Batcher
from nmt_cli.server.texts import Answer, TextRequest

_SHORT_REQUEST = 1_000  # A request of up to so many characters overtakes the longer ones.
_GROUP_CHARACTERS = 20_000
# After a round, its clients have this share of its time to come back, within these bounds.
_PATIENCE, _LEAST_PATIENCE_SECONDS, _MOST_PATIENCE_SECONDS = 0.1, 0.002, 0.05


class _Waiting(NamedTuple):
    request: TextRequest
    answers: asyncio.Future[list[Answer]]  # It is cancelled if the client leaves.


class Grouper:
    """It lives in the event loop, and `run` must be running."""

    def __init__(self, batcher: Batcher) -> None:
        self._batcher = batcher
        self._waiting: deque[_Waiting] = deque()
        self._arrival = asyncio.Event()
        self._round: dict[asyncio.Task[None], list[_Waiting]] = {}

    async def answer(self, request: TextRequest) -> list[Answer]:
        if request.characters > _SHORT_REQUEST:
            return await self._batcher.run(request.answer)
        waiting = _Waiting(request, asyncio.get_running_loop().create_future())
        self._waiting.append(waiting)
        self._arrival.set()
        try:
            return await waiting.answers
        except asyncio.CancelledError:
            self._stop_deserted_groups()
            raise

    async def run(self) -> None:
        while True:
            await self._wait_for(1, seconds=None)
            began, groups = time.monotonic(), self._take_groups()
            self._round = {
                asyncio.create_task(self._answer_together(group)): group for group in groups
            }
            await asyncio.gather(*self._round, return_exceptions=True)  # Some may be cancelled.
            self._round.clear()
            # Without this wait, the quickest client to come back would get a batch to itself.
            clients = sum(map(len, groups)) + len(self._waiting)
            if clients > 1:
                patience = _LEAST_PATIENCE_SECONDS + _PATIENCE * (time.monotonic() - began)
                await self._wait_for(clients, min(patience, _MOST_PATIENCE_SECONDS))

    def _stop_deserted_groups(self) -> None:
        """The next round waits for them, and someone who is typing deserts one at each pause."""
        for task, group in self._round.items():
            if not task.cancelling() and all(answers.cancelled() for _, answers in group):
                task.cancel()

    async def _wait_for(self, count: int, seconds: float | None) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while len(self._waiting) < count:
                    self._arrival.clear()
                    await self._arrival.wait()

    def _take_groups(self) -> list[list[_Waiting]]:
        """The requests of a group differ only in their texts."""
        groups: dict[Hashable, list[_Waiting]] = defaultdict(list)
        characters = 0
        while self._waiting and characters < _GROUP_CHARACTERS:
            request, answers = waiting = self._waiting.popleft()
            if not answers.cancelled():
                key = request.source, request.target, request.is_html, request.alternatives
                groups[key].append(waiting)
                characters += request.characters
        return list(groups.values())

    async def _answer_together(self, group: list[_Waiting]) -> None:
        texts = [text for request, _ in group for text in request.texts]
        together = replace(group[0].request, texts=texts)
        try:
            found = iter(await self._batcher.run(together.answer, is_short=True))
        except Exception as error:
            if len(group) > 1:  # Only the request that is at fault must fail.
                await asyncio.gather(*(self._answer_together([each]) for each in group))
            elif not group[0].answers.cancelled():
                group[0].answers.set_exception(error)
            return
        for request, answers in group:
            own = list(islice(found, len(request.texts)))
            if not answers.cancelled():
                answers.set_result(own)
