"""The threads that search batches, and what becomes of them in a forked process."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from weakref import WeakSet

import torch

Batch = TypeVar("Batch")
Result = TypeVar("Result")


class Workers:
    """Runs several batches at once. One call keeps all cores busy, so calls take turns."""

    def __init__(self, count: int, share_threads: Callable[[int], None]) -> None:
        self._pool = ThreadPoolExecutor(count)
        self._share_threads = share_threads
        self._turn = threading.Lock()
        self._is_forked = False
        _ALL.add(self)

    def map(
        self, work: Callable[[Batch], Result], batches: Sequence[Batch], at_once: int
    ) -> list[Result]:
        # The caller may have changed its number of threads since the model was loaded.
        threads = torch.get_num_threads()
        at_once = min(at_once, threads)

        def work_with_share(batch: Batch) -> Result:
            self._share_threads(threads // at_once)
            return work(batch)

        with self._turn:
            if self._is_forked:
                return [work(batch) for batch in batches]
            if at_once == 1:
                return [work_with_share(batch) for batch in batches]
            return list(self._pool.map(work_with_share, batches))

    def carry_on_after_fork(self) -> None:
        """Only the thread that forked lives on in the child.

        The turn may be held by one that is gone, and the pool and OpenMP would wait for theirs
        for ever. So the child takes a new lock, and works on one thread.
        """
        self._turn = threading.Lock()
        self._is_forked = True
        torch.set_num_threads(1)


def _after_fork_in_child() -> None:
    for workers in _ALL:
        workers.carry_on_after_fork()


_ALL: WeakSet[Workers] = WeakSet()
if hasattr(os, "register_at_fork"):  # Windows cannot fork
    os.register_at_fork(after_in_child=_after_fork_in_child)
