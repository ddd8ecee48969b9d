"""From lines of text to their translations, in order."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import torch

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.config import EOS, DecodeConfig
from nmt_cli.decoding.backends import make_backend
from nmt_cli.decoding.search import Hypothesis, beam_search, length_limit
from nmt_cli.decoding.segments import Line, split_lines
from nmt_cli.devices import is_out_of_memory, suitable_attention
from nmt_cli.errors import NmtError
from nmt_cli.reporting import SILENT, Reporter

_LEAST_PER_WORKER = 32  # sentences


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # summed over the line's segments; 0 if the model was not needed
    warning: str | None = None


class Translator:
    def __init__(
        self,
        model: Model,
        device: torch.device,
        precision: str = "auto",
        cuda_graphs: bool = False,
        reporter: Reporter = SILENT,
    ) -> None:
        self.vocabulary, self.device = model.vocabulary, device
        self.defaults = model.decode
        self.backend = make_backend(model, device, precision, cuda_graphs, reporter)
        self._pool = ThreadPoolExecutor(self.backend.parallel_batches)

    def translate(
        self,
        lines: Sequence[str],
        config: DecodeConfig | None = None,
        batch_size: int | None = None,
        raw: bool = False,
    ) -> list[Translation]:
        config = config or self.defaults
        split = split_lines(list(lines), self.vocabulary, raw)
        sources = [segment for line in split for segment in line.segments]
        found = iter(self.search(sources, config, batch_size))
        return [self._join(line, list(islice(found, len(line.segments))), config) for line in split]

    def search(
        self, sources: Sequence[list[int]], config: DecodeConfig, batch_size: int | None = None
    ) -> list[Hypothesis]:
        """The best hypothesis for each source, all in piece ids without EOS."""
        workers = self.backend.parallel_batches
        # Small batches wait for memory or for Python, and do better one by one with all threads.
        if min(batch_size or len(sources), len(sources) // workers) < _LEAST_PER_WORKER:
            workers = 1
        if workers > 1:
            batch_size = min(batch_size or len(sources), -(-len(sources) // (2 * workers)))
        batches = list(self._batches(sources, config, batch_size))

        def search_batch(batch: list[int]) -> list[Hypothesis]:
            self.backend.share_threads(workers)
            return self._search_batch([sources[index] for index in batch], config)

        results = (self._pool.map if workers > 1 else map)(search_batch, batches)
        found = dict(zip(chain.from_iterable(batches), chain.from_iterable(results), strict=True))
        return [found[index] for index in range(len(sources))]

    def _batches(
        self, sources: Sequence[list[int]], config: DecodeConfig, batch_size: int | None
    ) -> Iterator[list[int]]:
        """Longest first, each within the back end's budget."""
        order = sorted(range(len(sources)), key=lambda index: -len(sources[index]))
        start = 0
        while start < len(order):
            longest = len(sources[order[start]])
            slots = max(longest, config.beam_size * (length_limit(longest, config) + 1))
            count = min(max(1, self.backend.slots_per_batch // slots), batch_size or len(order))
            yield order[start : start + count]
            start += count

    @torch.inference_mode()
    def _search_batch(self, sources: list[list[int]], config: DecodeConfig) -> list[Hypothesis]:
        limits = np.array([length_limit(len(source), config) for source in sources])
        ended, steps = [[*source, EOS] for source in sources], int(limits.max()) + 1
        try:
            with suitable_attention(self.device, training=False):
                found = beam_search(
                    self.backend.start(ended, config.beam_size, steps), limits, config
                )
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        else:
            if not all(np.isfinite(hypothesis.score) for hypothesis in found):
                raise NmtError("The model's scores are not finite. Try --precision fp32.")
            return found
        # Out here, the exception no longer holds on to the failed batch's memory.
        if len(sources) == 1:
            raise NmtError("One sentence does not fit in memory. Try a smaller --beam-size.")
        half = len(sources) // 2
        return self._search_batch(sources[:half], config) + self._search_batch(
            sources[half:], config
        )

    def _join(self, line: Line, found: list[Hypothesis], config: DecodeConfig) -> Translation:
        texts = [self.vocabulary.decode(hypothesis.pieces) for hypothesis in found]
        warning = None
        if len(found) > 1:
            warning = f"too long for the model, so it was translated in {len(found)} parts"
        elif found and len(found[0].pieces) == length_limit(len(line.segments[0]), config):
            warning = "the translation reached the length limit, and may be cut short"
        score = sum((hypothesis.score for hypothesis in found), 0.0)
        return Translation(line.copied or " ".join(filter(None, texts)), score, warning)
