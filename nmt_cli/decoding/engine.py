"""From pieces to hypotheses: prompts, sorted batches, threads, and memory that runs out."""

import copy
import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch

from nmt_cli.config import DecodeConfig, SamplingConfig
from nmt_cli.decoding.backends.int8 import Int8Backend
from nmt_cli.decoding.backends.native import NativeBatch
from nmt_cli.decoding.backends.protocol import Backend
from nmt_cli.decoding.jobs import Job, Key, Rules
from nmt_cli.decoding.sampling import Sampler
from nmt_cli.decoding.search import (
    EXACT,
    FAST,
    Hypothesis,
    Pruning,
    Stepper,
    beam_search,
    force,
    length_limit,
)
from nmt_cli.decoding.workers import Workers
from nmt_cli.devices import is_out_of_memory, suitable_attention
from nmt_cli.errors import NmtError
from nmt_cli.vocabulary.directions import NO_PROMPT, Prompt
from nmt_cli.vocabulary.framing import Framing
from nmt_cli.vocabulary.interface import Vocabulary

_LEAST_PER_WORKER = 32  # sentences


@dataclass(frozen=True)
class SearchSettings:
    config: DecodeConfig
    n_best: int = 1
    sampling: SamplingConfig | None = None
    batch_size: int | None = None
    allow_placeholder_tokens: bool = False  # in the output
    fast: bool = False

    @property
    def pruning(self) -> Pruning:
        """An n-best list needs the hypotheses that `fast` would drop."""
        return FAST if self.fast and self.n_best == 1 and not self.sampling else EXACT


class _Job(NamedTuple):
    source: list[int]
    key: Key = ()


class Engine:
    """Searches for translations in the direction that `prompt` asks for."""

    def __init__(
        self,
        backend: Backend,
        vocabulary: Vocabulary,
        device: torch.device,
        prompt: Prompt = NO_PROMPT,
    ) -> None:
        self.backend, self.device = backend, device
        self._framing, self._prompt = Framing(vocabulary, prompt), prompt
        self._workers = Workers(backend.parallel_batches, backend.share_threads)
        self._of_thread = threading.local()

    def with_prompt(self, prompt: Prompt) -> "Engine":
        """An engine for another direction, which shares this one's model and threads."""
        other = copy.copy(self)
        other._framing, other._prompt = Framing(self._framing.vocabulary, prompt), prompt
        return other

    @property
    def longest_source(self) -> int:
        """The most pieces that the model has positions for."""
        return self._framing.longest_source

    def search(
        self, sources: Sequence[list[int]], settings: SearchSettings, keys: Sequence[Key] = ()
    ) -> list[list[Hypothesis]]:
        """Each source's hypotheses. Neither holds a prompt or an end. Sampling needs `keys`."""
        if not settings.sampling:
            return self._in_batches([_Job(source) for source in sources], settings)
        count, jobs = settings.n_best, []
        for source, key in zip(sources, keys, strict=True):
            jobs += [_Job(source, (*key, sample)) for sample in range(count)]
        one_by_one = replace(settings, config=replace(settings.config, beam_size=1), n_best=1)
        samples = list(chain.from_iterable(self._in_batches(jobs, one_by_one)))
        return [samples[start : start + count] for start in range(0, len(samples), count)]

    def _in_batches(self, jobs: list[_Job], settings: SearchSettings) -> list[list[Hypothesis]]:
        workers, most = self.backend.parallel_batches, settings.batch_size or len(jobs)
        # Small batches wait for memory or for Python, and do better one by one with all threads.
        if min(most, len(jobs) // workers) < _LEAST_PER_WORKER:
            workers = 1
        if workers > 1:
            # With two batches each, the workers finish at about the same time.
            most = min(most, math.ceil(len(jobs) / (2 * workers)))
        batches = list(self._batches([len(job.source) for job in jobs], settings.config, most))

        def search_batch(batch: list[int]) -> list[list[Hypothesis]]:
            return self._search_batch([jobs[index] for index in batch], settings)

        results = self._workers.map(search_batch, batches, workers)
        found = dict(zip(chain.from_iterable(batches), chain.from_iterable(results), strict=True))
        return [found[index] for index in range(len(jobs))]

    def _batches(self, lengths: list[int], config: DecodeConfig, most: int) -> Iterator[list[int]]:
        """Longest first, each within the back end's budget."""
        order, start = sorted(range(len(lengths)), key=lambda index: -lengths[index]), 0
        while start < len(order):
            longest = lengths[order[start]]
            steps = len(self._framing.before_target) + length_limit(longest, config)
            slots = max(longest, config.beam_size * steps)
            count = min(max(1, self.backend.slots_per_batch // slots), most)
            yield order[start : start + count]
            start += count

    def _search_batch(self, jobs: list[_Job], settings: SearchSettings) -> list[list[Hypothesis]]:
        try:
            with torch.inference_mode(), suitable_attention(self.device, training=False):
                found = self._run(jobs, settings)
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
        first, second = jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :]
        return self._search_batch(first, settings) + self._search_batch(second, settings)

    def _run(self, jobs: list[_Job], settings: SearchSettings) -> list[list[Hypothesis]]:
        config, framing, banned = settings.config, self._framing, self._banned(settings)
        special = framing.vocabulary.special
        limits = np.array([length_limit(len(job.source), config) for job in jobs])
        limits = limits.clip(max=framing.longest_target)
        config = replace(config, min_length=min(config.min_length, framing.longest_target))
        steps = len(framing.before_target) + int(limits.max())
        sources = [framing.source(job.source) for job in jobs]
        if isinstance(self.backend, Int8Backend):
            prefix = tuple(framing.before_target)
            rules = Rules(
                config,
                settings.n_best,
                settings.sampling,
                banned,
                prefix,
                settings.pruning,
                self._prompt,
                settings.fast,
            )
            native = [Job(*each, rules) for each in zip(sources, limits.tolist(), strict=True)]
            if found := self._search_natively(self.backend, native):
                return found
        model = self.backend.start(sources, config.beam_size, steps, banned)

        # The search takes over at the last of the pieces that every translation starts with.
        *earlier, last = framing.before_target
        force(model, earlier, (len(jobs), config.beam_size), special)
        stepper: Stepper = model
        if settings.sampling:
            keys, lengths = [job.key for job in jobs], (config.min_length, limits)
            stepper = Sampler(model, settings.sampling, keys, banned, special.end, lengths)
        return beam_search(
            stepper, limits, config, replace(special, start=last), settings.n_best, settings.pruning
        )

    def _search_natively(self, backend: Int8Backend, jobs: list[Job]) -> list[list[Hypothesis]]:
        """Returns nothing for samples, and for a sentence that is too large for a native batch."""
        batch = vars(self._of_thread).pop("batch", None) or NativeBatch(backend)
        waiting, found = jobs[::-1], dict[Job, list[Hypothesis]]()
        while len(found) < len(jobs):
            while waiting and batch.add(waiting[-1]):
                waiting.pop()
            if len(waiting) + len(found) == len(jobs):
                break
            found.update(batch.advance())
        self._of_thread.batch = batch
        return [] if waiting else [found[job] for job in jobs]

    def _banned(self, settings: SearchSettings) -> tuple[int, ...]:
        vocabulary = self._framing.vocabulary
        allowed = set(vocabulary.placeholder_tokens) if settings.allow_placeholder_tokens else set()
        return tuple(piece for piece in vocabulary.banned if piece not in allowed)
