"""Decoding through the compiled kernels, on flat [tokens, d_model] rows with no padding."""

import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.decoding.backends.protocol import Banned, OpenStepper, Sources
from nmt_cli.decoding.search import Candidates
from nmt_cli.kernels import Kernels
from nmt_cli.kernels.recording import Recorder
from nmt_cli.kernels.translation.leaves import swap_in_int8
from nmt_cli.kernels.translation.linear import Int8Linear, QuantizedRows, scratch
from nmt_cli.kernels.translation.screen import Screen, ScreenedOutput
from nmt_cli.kernels.translation.slots import SlotIndex, Slots, slot_bytes
from nmt_cli.model import Transformer
from nmt_cli.vocabulary.directions import Prompt

_CACHE_BYTES, _MOST_SLOTS = 256 << 20, 1 << 16  # of one batch
_PARALLEL_BATCHES = 8  # Each has a cache of its own, so further threads share the batches.


class Int8Backend:
    """Takes `model` over. `scales` and `after_packing` are as for `swap_in_int8`."""

    def __init__(
        self,
        model: Transformer,
        kernels: Kernels,
        scales: Mapping[str, Tensor] | None = None,
        after_packing: Callable[[], None] = lambda: None,
    ) -> None:
        self.recorder = Recorder(kernels)
        kernels = cast(Kernels, self.recorder)
        self.output = swap_in_int8(model, kernels, scales or {}, after_packing)
        self.model, self.kernels, self.special = model, kernels, model.special
        self.allowed = cache(lambda banned: self.output.all_but([*banned, model.special.end]))
        bytes_per_token = slot_bytes(model.config) * len(model.decoder)
        self.slots_per_batch = min(_MOST_SLOTS, _CACHE_BYTES // bytes_per_token)
        self._screened: dict[Prompt, ScreenedOutput] = {}
        self._spare = threading.local()
        self.parallel_batches, self.splits_batches = _PARALLEL_BATCHES, kernels.has_openmp()

    def use_screen(self, screen: Screen, prompts: Iterable[Prompt]) -> None:
        """Only native steps use it, so sampling and ensembles stay exact."""
        self._screened = dict.fromkeys(prompts, ScreenedOutput(self.output, screen))

    def output_layer(self, prompt: Prompt) -> Int8Linear | ScreenedOutput:
        """What finds the candidates of a native step in this direction."""
        return self._screened.get(prompt, self.output)

    def share_threads(self, count: int) -> None:
        torch.get_num_threads()  # torch sets up a new thread on first use, which would undo this
        self.kernels.set_threads(count)

    def slots(self, purpose: str, capacity: int) -> Slots:
        """Finds empty slots in the memory of this thread's last batch, as fresh pages are slow."""
        slots = getattr(self._spare, purpose, None)
        if slots is None or slots.capacity < capacity:
            slots = Slots(self.kernels, self.model.config, max(capacity, self.slots_per_batch))
            setattr(self._spare, purpose, slots)
        slots.used = 0
        return slots

    def start(self, sources: Sources, beam_size: int, steps: int, banned: Banned) -> OpenStepper:
        return Int8Stepper(self, sources, beam_size, steps, banned)


class Int8Stepper:
    """`ancestry` lists each hypothesis's slots, so a reorder moves only their numbers."""

    def __init__(
        self, backend: Int8Backend, sources: Sources, beam_size: int, steps: int, banned: Banned
    ) -> None:
        self.backend, self.special = backend, backend.special
        self.beam_size, self.allowed = beam_size, backend.allowed(banned)
        # The samples of a sentence share its source, which is encoded once.
        distinct: dict[tuple[int, ...], int] = {}
        numbers = [distinct.setdefault(tuple(source), len(distinct)) for source in sources]
        self.lengths = np.array([len(source) for source in distinct])
        self.starts = self.lengths.cumsum() - self.lengths
        self.source_slots = np.arange(self.lengths.sum(), dtype=np.int32)
        self.source = self._encode(np.fromiter(chain.from_iterable(distinct), np.int64))
        self.starts, self.lengths = self.starts[numbers], self.lengths[numbers]
        capacity, layers = len(sources) * beam_size * steps, range(len(self.source))
        self.cache = [backend.slots(f"target {layer}", capacity) for layer in layers]
        self.ancestry = np.empty((len(sources), beam_size, 0), np.int32)

    def _encode(self, pieces: np.ndarray) -> list[Any]:
        backend, index = self.backend, self._source_index(self.lengths)

        def within_sentences(
            q: Tensor, k: Tensor, v: Tensor, by_distance: Tensor | None = None
        ) -> Tensor:
            return _append_and_attend(backend.slots("encoder", len(k)), index, q, k, v, by_distance)

        positions = self.source_slots - self.starts.repeat(self.lengths)
        memory = backend.model.encode(*self._checked(pieces, positions), within_sentences)
        source = []
        for layer, (keys, values) in enumerate(backend.model.project(memory)):
            slots = backend.slots(f"source {layer}", len(keys))
            slots.append(keys, values)
            source.append(SourceSlots(slots, slots))
        return source

    def step(self, pieces: np.ndarray) -> Candidates:
        live, shape = pieces != self.special.pad, (*pieces.shape, self.beam_size + 1)
        log_probs, best = np.zeros(shape, np.float32), np.zeros(shape, np.int64)
        log_probs[live], best[live] = self.backend.output.candidates(
            self.hidden(pieces, live), self.allowed, self.special.end, self.beam_size
        )
        return Candidates(log_probs, best)

    def log_probs(self, pieces: np.ndarray) -> Tensor:
        live, output = pieces != self.special.pad, self.backend.output
        log_probs = scratch(*pieces.shape, output.outputs).zero_()
        log_probs[torch.from_numpy(live)] = output(self.hidden(pieces, live)).log_softmax(-1)
        return log_probs

    def hidden(self, pieces: np.ndarray, live: np.ndarray) -> QuantizedRows:
        """Runs the decoder on the live hypotheses only, so empty places in a beam cost nothing."""
        places, position = np.flatnonzero(live), self.ancestry.shape[2]
        new_slots = np.zeros((*live.shape, 1), np.int32)
        new_slots[live, 0] = self.cache[0].used + np.arange(len(places))
        self.ancestry = np.concatenate([self.ancestry, new_slots], axis=2)
        own_past = SlotIndex(1, places * (position + 1), position + 1, self.ancestry)
        hidden: Any = self.backend.model.decode(
            *self._checked(pieces[live], np.full(len(places), position)),
            self.source,
            [partial(_append_and_attend, slots, own_past) for slots in self.cache],
            partial(attend_to_source, self._source_index(live.sum(axis=1))),
        )
        return hidden  # every form of the decoder ends in a norm

    def reorder(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        self.starts, self.lengths = self.starts[sentences], self.lengths[sentences]
        self.ancestry = self.ancestry[sentences[:, None], parents]

    def _source_index(self, queries: np.ndarray) -> SlotIndex:
        return SlotIndex(queries, self.starts, self.lengths, self.source_slots)

    def _checked(self, pieces: np.ndarray, positions: np.ndarray) -> tuple[Tensor, Tensor]:
        """Checks the rows that the kernels will read, because they check no bounds themselves."""
        pieces = pieces.astype(np.int64, copy=False)
        positions = positions.astype(np.int64, copy=False)
        largest_piece = pieces.view(np.uint64).max()  # a negative one reads as very large
        if largest_piece >= self.backend.output.outputs or positions.max() >= MAX_POSITIONS:
            raise IndexError("A piece or a position lies outside the model's tables.")
        return torch.from_numpy(pieces), torch.from_numpy(positions)


class SourceSlots(NamedTuple):
    """Stands for `KeysValues`, which the model only hands on to the attention it is given."""

    keys: Slots
    values: Slots


def attend_to_source(index: SlotIndex, queries: Tensor, keys: Any, values: Any) -> Tensor:
    return keys.attend(queries, index)


def _append_and_attend(
    slots: Slots,
    index: SlotIndex,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    by_distance: Tensor | None = None,
) -> Tensor:
    slots.append(k, v)
    return slots.attend(q, index, by_distance)
