"""A batch that is searched in one go, in NumPy, over any back end's stepper."""

from dataclasses import replace

import numpy as np
import torch

from nmt_cli.decoding.backends.protocol import Backend
from nmt_cli.decoding.jobs import Ended, Job
from nmt_cli.decoding.sampling import Sampler
from nmt_cli.decoding.search import Hypothesis, Stepper, beam_search, force
from nmt_cli.devices import is_out_of_memory, suitable_attention
from nmt_cli.errors import NmtError


class FixedBatch:
    """Its jobs have the same rules, and each takes as many slots as the largest."""

    def __init__(self, backend: Backend, device: torch.device) -> None:
        self._backend, self._device = backend, device
        self._jobs: list[Job] = []
        self._slots = 0

    def add(self, job: Job) -> bool:
        slots = job.slots
        if self._jobs:
            slots = max(slots, self._slots)
            is_full = (len(self._jobs) + 1) * slots > self._backend.slots_per_batch
            if is_full or job.rules != self._jobs[0].rules:
                return False
        self._jobs.append(job)
        self._slots = slots
        return True

    def remove(self, job: Job) -> None:
        self._jobs.remove(job)

    def advance(self) -> Ended:
        jobs, self._jobs = self._jobs, []
        return list(zip(jobs, self._search_within_memory(jobs), strict=True))

    def _search_within_memory(self, jobs: list[Job]) -> list[list[Hypothesis]]:
        try:
            with torch.inference_mode(), suitable_attention(self._device, training=False):
                return self._search(jobs)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        # Out here, the exception no longer holds on to the failed batch's memory.
        if len(jobs) == 1:
            raise NmtError("One sentence does not fit in memory. Try a smaller --beam-size.")
        first, second = jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :]
        return self._search_within_memory(first) + self._search_within_memory(second)

    def _search(self, jobs: list[Job]) -> list[list[Hypothesis]]:
        rules, special = jobs[0].rules, self._backend.special
        config, limits = rules.config, np.array([job.limit for job in jobs])
        sources, steps = [job.source for job in jobs], max(job.steps for job in jobs)
        model = self._backend.start(sources, config.beam_size, steps, rules.banned)

        # The search takes over at the last of the pieces that every translation starts with.
        *earlier, last = rules.prefix
        force(model, earlier, (len(jobs), config.beam_size), special)
        stepper: Stepper = model
        if rules.sampling:
            keys, lengths = [job.key for job in jobs], (config.min_length, limits)
            stepper = Sampler(model, rules.sampling, keys, rules.banned, special.end, lengths)
        special = replace(special, start=last)
        full = np.array([job.full_length for job in jobs])
        return beam_search(stepper, limits, config, special, rules.n_best, rules.pruning, full)
