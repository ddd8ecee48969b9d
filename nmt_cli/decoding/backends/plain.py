"""Decoding in plain torch, on any device: the reference for the faster back ends."""

from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear, pad

from nmt_cli.decoding.backends.protocol import Banned, OpenStepper, Sources
from nmt_cli.decoding.search import Candidates
from nmt_cli.model import Transformer
from nmt_cli.model.attention import Attend, KeysValues, padded
from nmt_cli.model.transformer import positions_of
from nmt_cli.vocabulary.special import SpecialIds

_SLOTS_ON_CPU, _SLOTS_ON_GPU = 1 << 15, 1 << 18  # in one batch
_OPEN_SHARE = 0.75  # of the rows; with more still open, copying the cache costs more than it saves


def output_log_probs(model: Transformer, hidden: Tensor) -> Tensor:
    logits = linear(hidden, model.embedding.output, model.embedding.output_bias)
    return logits.log_softmax(-1, dtype=torch.float32)


@lru_cache(None)  # a CUDA graph keeps pointing at these
def banned_on(device: torch.device, banned: Banned) -> Tensor:
    return torch.tensor(banned, device=device)


def best_candidates(
    log_probs: Tensor, banned: Banned, end: int, count: int
) -> tuple[Tensor, Tensor]:
    """Finds the fields of `Candidates`, and leaves them on the device. Overwrites `log_probs`."""
    ending = log_probs[..., end : end + 1].clone()
    log_probs.index_fill_(-1, banned_on(log_probs.device, (*banned, end)), -torch.inf)
    best, pieces = log_probs.topk(min(count, log_probs.shape[-1]), sorted=False)
    return torch.cat([best, ending], dim=-1), pad(pieces, (0, 1), value=end)


class TorchBackend:
    def __init__(self, model: Transformer) -> None:
        self.model, self.special = model, model.special
        self.device = model.embedding.weight.device
        self.slots_per_batch = _SLOTS_ON_CPU if self.device.type == "cpu" else _SLOTS_ON_GPU
        self.parallel_batches, self.splits_batches = 1, True

    def share_threads(self, count: int) -> None:
        """There is nothing to share: torch spreads the one batch over all threads."""

    def start(self, sources: Sources, beam_size: int, steps: int, banned: Banned) -> OpenStepper:
        source = pad_sentences(sources, len(sources), max(map(len, sources)), self.special)
        return TorchStepper(self, source.to(self.device), beam_size, steps, banned)

    def encode(self, source: Tensor) -> tuple[list[KeysValues], Tensor]:
        """Returns what the decoder attends to, and where that is not padding."""
        visible = (source != self.special.pad).unsqueeze(1)
        memory = self.model.encode(source, positions_of(source), padded(visible))
        return self.model.project(memory), visible

    def to_ancestors(self, ancestry: Tensor, position: Tensor) -> Attend:
        """Makes the attention over a cache whose slot n holds position n // beam size."""
        if self.model.config.positions != "relative":
            return padded(ancestry)
        _, beam_size, slots = ancestry.shape
        positions = torch.arange(slots, device=self.device) // beam_size
        return padded(ancestry, distances=(positions - position)[None])

    def new_cache(self, sentences: int, slots: int) -> list[KeysValues]:
        """Leaves the cache unwritten, so on a CPU it takes memory only as it fills."""
        config, like = self.model.config, self.model.embedding.weight
        shapes = [(sentences, slots, config.heads, d) for d in (config.d_k, config.d_v)]
        return [KeysValues(*map(like.new_empty, shapes)) for _ in self.model.decoder]


class TorchStepper:
    """Hypothesis b writes step t to slot t × beam + b of its sentence's cache, where it stays.

    A reorder moves only `ancestry`, which says which of the slots each hypothesis descends from.
    """

    def __init__(
        self, backend: TorchBackend, source: Tensor, beam_size: int, steps: int, banned: Banned
    ) -> None:
        self.backend, self.beam_size, self.banned = backend, beam_size, banned
        self.source, self.source_visible = backend.encode(source)
        self.cache = backend.new_cache(len(source), steps * beam_size)
        self.ancestry = source.new_zeros((len(source), beam_size, 0), dtype=torch.bool)
        self.own_slot = torch.eye(beam_size, dtype=torch.bool, device=source.device)
        self.open_rows = np.arange(len(source))  # rows of finished sentences linger a while

    def step(self, pieces: np.ndarray) -> Candidates:
        log_probs, end = self.advance(self._for_all_rows(pieces)), self.backend.special.end
        found = best_candidates(log_probs, self.banned, end, self.beam_size)
        return Candidates(*(tensor.cpu().numpy()[self.open_rows] for tensor in found))

    def log_probs(self, pieces: np.ndarray) -> Tensor:
        return self.advance(self._for_all_rows(pieces))[self.open_rows]

    def advance(self, pieces: Tensor) -> Tensor:
        """Does the part of a step that runs on the device."""
        position = pieces.new_full((1,), self.ancestry.shape[2] // self.beam_size)
        self.ancestry = torch.cat([self.ancestry, self.own_slot.expand(len(pieces), -1, -1)], dim=2)
        attend = self.backend.to_ancestors(self.ancestry, position)
        to_target = [partial(self._attend, cache, attend) for cache in self.cache]
        to_source = padded(self.source_visible)  # a beam is several queries of one sentence
        hidden = self.backend.model.decode(pieces, position, self.source, to_target, to_source)
        return output_log_probs(self.backend.model, hidden)

    def _attend(
        self,
        cache: KeysValues,
        attend: Attend,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        by_distance: Tensor | None = None,
    ) -> Tensor:
        keys, values = (stored[:, : self.ancestry.shape[2]] for stored in cache)
        keys[:, -self.beam_size :], values[:, -self.beam_size :] = k, v
        return attend(q, keys, values, by_distance)

    def reorder(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        self.open_rows = self.open_rows[sentences]
        if len(self.open_rows) <= _OPEN_SHARE * len(self.ancestry):
            self._drop_finished()
        index = self._for_all_rows(parents).unsqueeze(2).expand_as(self.ancestry)
        self.ancestry = self.ancestry.gather(1, index)

    def _drop_finished(self) -> None:
        rows = torch.from_numpy(self.open_rows).to(self.backend.device)
        used = self.ancestry.shape[2]
        self.source = [KeysValues(keys[rows], values[rows]) for keys, values in self.source]
        self.source_visible, self.ancestry = self.source_visible[rows], self.ancestry[rows]
        for layer, cache in enumerate(self.cache):
            for stored in cache:
                stored[: len(rows), :used] = stored[rows, :used]
            self.cache[layer] = KeysValues(*(stored[: len(rows)] for stored in cache))
        self.open_rows = np.arange(len(rows))

    def _for_all_rows(self, values: np.ndarray) -> Tensor:
        spread = np.zeros((len(self.ancestry), self.beam_size), np.int64)
        spread[self.open_rows] = values
        return torch.from_numpy(spread).to(self.backend.device)


def pad_sentences(
    sentences: Sequence[Sequence[int]], rows: int, width: int, special: SpecialIds
) -> Tensor:
    table = np.full((rows, width), special.pad)
    table[:, 0] = special.end  # a spare row needs one key to attend to
    for row, sentence in zip(table, sentences, strict=False):
        row[: len(sentence)] = sentence
    return torch.from_numpy(table)
