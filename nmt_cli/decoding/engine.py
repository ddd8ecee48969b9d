"""From pieces to hypotheses: sorted batches, threads, and memory that runs out."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import torch

from nmt_cli.config import EOS, DecodeConfig, SamplingConfig
from nmt_cli.decoding.backends.choice import Backend
from nmt_cli.decoding.sampling import Sampler
from nmt_cli.decoding.search import Hypothesis, Stepper, beam_search, length_limit
from nmt_cli.devices import is_out_of_memory, suitable_attention
from nmt_cli.errors import NmtError
from nmt_cli.vocabulary.interface import Vocabulary

_LEAST_PER_WORKER = 32  # sentences

Key = tuple[int, ...]  # which sets a sentence's random numbers apart from all others'


@dataclass(frozen=True)
class Search:
    config: DecodeConfig
    n_best: int = 1
    sampling: SamplingConfig | None = None
    batch_size: int | None = None
    with_marks: bool = False  # whether the output may hold the marks of spans


class Engine:
    def __init__(self, backend: Backend, vocabulary: Vocabulary, device: torch.device) -> None:
        self.backend, self.device = backend, device
        all_but_marks = (piece for piece in vocabulary.banned if piece not in vocabulary.marks)
        self._banned = {False: tuple(vocabulary.banned), True: tuple(all_but_marks)}
        self._pool = ThreadPoolExecutor(backend.parallel_batches)
        self._turn = threading.Lock()  # one call keeps all cores busy, so callers take turns

    def search(
        self, sources: Sequence[list[int]], search: Search, keys: Sequence[Key] = ()
    ) -> list[list[Hypothesis]]:
        """Each source's hypotheses, all in piece ids without EOS. Sampling needs `keys`."""
        if not search.sampling:
            return self._in_batches([(source, ()) for source in sources], search)
        count = search.n_best
        jobs = [(s, (*key, n)) for s, key in zip(sources, keys, strict=True) for n in range(count)]
        one_by_one = replace(search, config=replace(search.config, beam_size=1), n_best=1)
        samples = list(chain.from_iterable(self._in_batches(jobs, one_by_one)))
        return [samples[start : start + count] for start in range(0, len(samples), count)]

    def _in_batches(
        self, jobs: list[tuple[list[int], Key]], search: Search
    ) -> list[list[Hypothesis]]:
        workers, most = self.backend.parallel_batches, search.batch_size or len(jobs)
        # Small batches wait for memory or for Python, and do better one by one with all threads.
        if min(most, len(jobs) // workers) < _LEAST_PER_WORKER:
            workers = 1
        if workers > 1:
            most = min(most, -(-len(jobs) // (2 * workers)))
        batches = list(self._batches([len(source) for source, _ in jobs], search.config, most))

        def search_batch(batch: list[int]) -> list[list[Hypothesis]]:
            self.backend.share_threads(workers)
            return self._search_batch([jobs[index] for index in batch], search)

        with self._turn:
            results = list((self._pool.map if workers > 1 else map)(search_batch, batches))
        found = dict(zip(chain.from_iterable(batches), chain.from_iterable(results), strict=True))
        return [found[index] for index in range(len(jobs))]

    def _batches(self, lengths: list[int], config: DecodeConfig, most: int) -> Iterator[list[int]]:
        """Longest first, each within the back end's budget."""
        order, start = sorted(range(len(lengths)), key=lambda index: -lengths[index]), 0
        while start < len(order):
            longest = lengths[order[start]]
            slots = max(longest, config.beam_size * (length_limit(longest, config) + 1))
            count = min(max(1, self.backend.slots_per_batch // slots), most)
            yield order[start : start + count]
            start += count

    def _search_batch(
        self, jobs: list[tuple[list[int], Key]], search: Search
    ) -> list[list[Hypothesis]]:
        try:
            with torch.inference_mode(), suitable_attention(self.device, training=False):
                found = self._run(jobs, search)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        else:
            if not all(found):
                raise NmtError("The model's scores are not finite. Try --precision fp32.")
            return found
        # Out here, the exception no longer holds on to the failed batch's memory.
        if len(jobs) == 1:
            raise NmtError("One sentence does not fit in memory. Try a smaller --beam-size.")
        halves = jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :]
        return [each for half in halves for each in self._search_batch(half, search)]

    def _run(self, jobs: list[tuple[list[int], Key]], search: Search) -> list[list[Hypothesis]]:
        config, banned = search.config, self._banned[search.with_marks]
        limits = np.array([length_limit(len(source), config) for source, _ in jobs])
        ended, steps = [[*source, EOS] for source, _ in jobs], int(limits.max()) + 1
        model = self.backend.start(ended, config.beam_size, steps, banned)
        stepper: Stepper = model
        if search.sampling:
            keys = [key for _, key in jobs]
            stepper = Sampler(model, search.sampling, keys, banned, (config.min_length, limits))
        return beam_search(stepper, limits, config, search.n_best)
