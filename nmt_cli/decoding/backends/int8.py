"""Decoding through the compiled kernels, on flat [tokens, d_model] rows with no padding."""

import threading
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nmt_cli.decoding.backends.plain import Banned, OpenStepper, Sources
from nmt_cli.decoding.search import Candidates
from nmt_cli.kernels import Kernels
from nmt_cli.kernels.translation.int8 import Int8Linear, swap_in_int8
from nmt_cli.kernels.translation.slots import SlotIndex, Slots
from nmt_cli.model import Transformer

_CACHE_BYTES = 256 << 20


class Int8Backend:
    def __init__(self, model: Transformer, kernels: Kernels) -> None:
        swap_in_int8(model, kernels)
        self.model, self.kernels, self.special = model, kernels, model.special
        self.output = Int8Linear(kernels, model.embedding.weight, model.embedding.output_bias)
        self.allowed = cache(lambda banned: self.output.all_but([*banned, model.special.end]))
        slot_bytes = 2 * model.config.heads * (model.config.d_k + model.config.d_v)
        self.slots_per_batch = min(1 << 16, _CACHE_BYTES // (slot_bytes * len(model.decoder)))
        self._spare = threading.local()
        self._threads = torch.get_num_threads()
        # One batch's Python then overlaps another's kernels. More would queue for the interpreter.
        self.parallel_batches = max(n for n in (1, 2, 3, 4) if self._threads % n == 0)

    def share_threads(self, ways: int) -> None:
        torch.get_num_threads()  # torch sets up a new thread on first use, which would undo this
        self.kernels.set_threads(self._threads // ways)

    def slots(self, purpose: str, capacity: int) -> Slots:
        """Empty slots, in the memory of this thread's last batch: fresh pages are slow to touch."""
        slots = getattr(self._spare, purpose, None)
        if slots is None or slots.capacity < capacity:
            slots = Slots(self.kernels, self.model.config, max(capacity, self.slots_per_batch))
            setattr(self._spare, purpose, slots)
        slots.used = 0
        return slots

    def start(self, sources: Sources, beam_size: int, steps: int, banned: Banned) -> OpenStepper:
        return _Int8Stepper(self, sources, beam_size, steps, banned)


class _Int8Stepper:
    """`ancestry` lists each hypothesis's slots, so a reorder moves only their numbers."""

    def __init__(
        self, backend: Int8Backend, sources: Sources, beam_size: int, steps: int, banned: Banned
    ) -> None:
        self.backend, self.beam_size, self.allowed = backend, beam_size, backend.allowed(banned)
        model, self.special = backend.model, backend.special
        self.lengths = np.array([len(source) for source in sources])
        self.starts = self.lengths.cumsum() - self.lengths
        self.source_slots = np.arange(self.lengths.sum(), dtype=np.int32)
        sight = self._sight_of_source(self.lengths)

        def within_sentences(queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
            return _append_and_attend(
                backend.slots("encoder", len(keys)), sight, queries, keys, values
            )

        pieces = torch.from_numpy(np.fromiter(chain.from_iterable(sources), np.int64))
        positions = torch.from_numpy(self.source_slots - self.starts.repeat(self.lengths))
        self.source: list[Any] = []
        memory = model.encode(pieces, positions, within_sentences)
        for layer, (keys, values) in enumerate(model.project(memory)):
            slots = backend.slots(f"source {layer}", len(keys))
            slots.append(keys, values)
            self.source.append(_Stored(slots))
        capacity = len(sources) * beam_size * steps
        self.cache = [backend.slots(f"target {n}", capacity) for n in range(len(model.decoder))]
        self.ancestry = np.empty((len(sources), beam_size, 0), np.int32)

    def step(self, pieces: np.ndarray) -> Candidates:
        live, shape = pieces != self.special.pad, (*pieces.shape, self.beam_size + 1)
        log_probs, best = np.zeros(shape, np.float32), np.zeros(shape, np.int64)
        log_probs[live], best[live] = self.backend.output.candidates(
            self._hidden(pieces, live), self.allowed, self.special.end, self.beam_size
        )
        return Candidates(log_probs, best)

    def log_probs(self, pieces: np.ndarray) -> Tensor:
        live, output = pieces != self.special.pad, self.backend.output
        log_probs = torch.zeros(*pieces.shape, output.outputs)
        log_probs[torch.from_numpy(live)] = output(self._hidden(pieces, live)).log_softmax(-1)
        return log_probs

    def _hidden(self, pieces: np.ndarray, live: np.ndarray) -> Tensor:
        """Of the live hypotheses only: empty places in a beam cost nothing."""
        rows, position = np.arange(live.sum()), self.ancestry.shape[2]
        self.ancestry = np.concatenate(
            [self.ancestry, np.zeros((*live.shape, 1), np.int32)], axis=2
        )
        self.ancestry[live, position] = self.cache[0].used + rows
        own_past = SlotIndex(1, np.flatnonzero(live) * (position + 1), position + 1, self.ancestry)
        own_source = self._sight_of_source(live.sum(axis=1))
        return self.backend.model.decode(
            torch.from_numpy(pieces[live]),
            torch.full((1,), position),
            self.source,
            [partial(_append_and_attend, slots, own_past) for slots in self.cache],
            partial(_attend_to_stored, own_source),
        )

    def reorder(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        self.starts, self.lengths = self.starts[sentences], self.lengths[sentences]
        self.ancestry = self.ancestry[sentences[:, None], parents]

    def _sight_of_source(self, queries: np.ndarray | int) -> SlotIndex:
        return SlotIndex(queries, self.starts, self.lengths, self.source_slots)


class _Stored:
    """In place of `KeysValues`, which the model only hands on to the attention it is given."""

    def __init__(self, slots: Slots) -> None:
        self.keys = self.values = slots


def _attend_to_stored(sight: SlotIndex, queries: Tensor, keys: Any, _: Any) -> Tensor:
    return keys.attend(queries, sight)


def _append_and_attend(slots: Slots, sight: SlotIndex, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    slots.append(k, v)
    return slots.attend(q, sight)
