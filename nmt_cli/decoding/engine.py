"""From pieces to hypotheses: prompts, limits and bans, and how many batches run at once."""

import copy
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import torch

from nmt_cli.config import DecodeConfig, SamplingConfig
from nmt_cli.decoding.backends.int8 import Int8Backend
from nmt_cli.decoding.backends.native import NativeBatch
from nmt_cli.decoding.backends.protocol import Backend, Banned
from nmt_cli.decoding.fixed_batch import FixedBatch
from nmt_cli.decoding.jobs import Batch, Job, Key, Rules
from nmt_cli.decoding.scheduler import Scheduler
from nmt_cli.decoding.search import EXACT, FAST, Hypothesis, Pruning, full_length, length_limit
from nmt_cli.errors import NmtError
from nmt_cli.vocabulary.directions import NO_PROMPT, Prompt
from nmt_cli.vocabulary.framing import Framing
from nmt_cli.vocabulary.interface import Vocabulary

_LEAST_PER_LANE = 32  # Fewer sentences wait for memory, and do better in one batch on all threads.
_LEAST_PER_UNSPLIT_LANE = 4  # Each lane reads all the weights, which fewer would not repay.
_MOST_LANES_IN_PYTHON = 4  # More would queue for the interpreter.


@dataclass(frozen=True)
class SearchSettings:
    config: DecodeConfig
    n_best: int = 1
    sampling: SamplingConfig | None = None
    batch_size: int | None = None
    allow_placeholder_tokens: bool = False  # in the output
    fast: bool = False
    mbr: int = 0  # samples of each sentence, which the search stage chooses among

    @property
    def pruning(self) -> Pruning:
        """An n-best list needs the hypotheses that `fast` would drop.

        So does a fitted search, which goes on where the model would much rather end.
        """
        needs_all = self.n_best > 1 or self.sampling or self.config.length_ratio
        return FAST if self.fast and not needs_all else EXACT


class Engine:
    """Searches for translations in the direction that `prompt` asks for. Threads may share it."""

    def __init__(
        self,
        backend: Backend,
        vocabulary: Vocabulary,
        device: torch.device,
        prompt: Prompt = NO_PROMPT,
    ) -> None:
        self.backend, self.device = backend, device
        self._framing, self._prompt = Framing(vocabulary, prompt), prompt
        self._scheduler = Scheduler(backend, partial(_new_batches, backend, device))

    def with_prompt(self, prompt: Prompt) -> "Engine":
        """An engine for another direction, which shares this one's model and scheduler."""
        other = copy.copy(self)
        other._framing, other._prompt = Framing(self._framing.vocabulary, prompt), prompt
        return other

    @property
    def longest_source(self) -> int:
        """The most pieces that the model has positions for."""
        return self._framing.longest_source

    @property
    def is_continuous(self) -> bool:
        """Whether sentences join and leave a beam search at each step."""
        return isinstance(self.backend, Int8Backend)

    def search(
        self, sources: Sequence[list[int]], settings: SearchSettings, keys: Sequence[Key] = ()
    ) -> list[list[Hypothesis]]:
        """Each source's hypotheses. Neither holds a prompt or an end. Sampling needs `keys`."""
        rules = self._rules(settings)
        if not settings.sampling:
            return self._schedule([self._job(source, rules) for source in sources], settings)
        # A drawn piece has no rival that could take its place, so it may be a repeat.
        rules = replace(rules, config=replace(rules.config, beam_size=1, no_repeat=0), n_best=1)
        count, jobs = settings.n_best, []
        for source, key in zip(sources, keys, strict=True):
            jobs += [self._job(source, rules, (*key, sample)) for sample in range(count)]
        samples = list(chain.from_iterable(self._schedule(jobs, settings)))
        return [samples[start : start + count] for start in range(0, len(samples), count)]

    def _rules(self, settings: SearchSettings) -> Rules:
        config, framing = settings.config, self._framing
        if config.min_length > framing.longest_target:
            config = replace(config, min_length=framing.longest_target)
        return Rules(
            config,
            settings.n_best,
            settings.sampling,
            self._banned(settings),
            tuple(framing.before_target),
            settings.pruning,
            self._prompt,
        )

    def _banned(self, settings: SearchSettings) -> Banned:
        vocabulary = self._framing.vocabulary
        allowed = set(vocabulary.placeholder_tokens) if settings.allow_placeholder_tokens else set()
        return tuple(piece for piece in vocabulary.banned if piece not in allowed)

    def _job(self, source: list[int], rules: Rules, key: Key = ()) -> Job:
        limit = min(length_limit(len(source), rules.config), self._framing.longest_target)
        full = full_length(len(source), rules.config)
        return Job(self._framing.source(source), limit, rules, key, full)

    def _schedule(self, jobs: list[Job], settings: SearchSettings) -> list[list[Hypothesis]]:
        lanes, batch_size = self._lanes(len(jobs), settings), settings.batch_size or sys.maxsize
        if lanes > 1:
            # With two batches each, the lanes finish at about the same time.
            batch_size = min(batch_size, math.ceil(len(jobs) / (2 * lanes)))
        found = self._scheduler.search(jobs, lanes, batch_size)
        if not all(found):
            raise NmtError("The model's scores are not finite. Try --precision fp32.")
        return found

    def _lanes(self, sentences: int, settings: SearchSettings) -> int:
        """How many batches run at once. Each gets an equal share of the threads."""
        most, threads = self.backend.parallel_batches, torch.get_num_threads()
        if settings.sampling:
            most = min(most, _MOST_LANES_IN_PYTHON)
        if not self.backend.splits_batches:  # A thread without a lane of its own would be idle.
            return max(1, min(most, threads, sentences // _LEAST_PER_UNSPLIT_LANE))
        if (settings.batch_size or sentences) < _LEAST_PER_LANE:
            return 1
        most = min(most, sentences // _LEAST_PER_LANE)
        return max((lanes for lanes in range(1, most + 1) if threads % lanes == 0), default=1)


def _new_batches(backend: Backend, device: torch.device) -> list[Batch]:
    fixed = FixedBatch(backend, device)
    return [NativeBatch(backend), fixed] if isinstance(backend, Int8Backend) else [fixed]
