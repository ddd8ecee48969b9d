"""A decoding step whose shapes and buffers never change, so that CUDA can replay it as a graph."""

import math
from collections import OrderedDict
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.decoding.backends.plain import (
    TorchBackend,
    best_candidates,
    output_log_probs,
    pad_sentences,
)
from nmt_cli.decoding.backends.protocol import Banned, OpenStepper, Sources
from nmt_cli.decoding.search import Candidates
from nmt_cli.model import Transformer
from nmt_cli.model.attention import Attend, KeysValues, padded

Step = Callable[[], tuple[Tensor, ...]]

_SHAPES_KEPT = 2  # batches come sorted by length, and each shape owns a cache
_WARM_UP_STEPS = 3  # before a capture, so that the libraries have chosen and allocated


class FixedShapeBackend(TorchBackend):
    """Rounds each batch up to one of few shapes. Use it from one thread, as graphs require."""

    def __init__(self, model: Transformer) -> None:
        super().__init__(model)
        self._steppers: OrderedDict[tuple, FixedShapeStepper] = OrderedDict()

    def start(self, sources: Sources, beam_size: int, steps: int, banned: Banned) -> OpenStepper:
        sentences = _bucket(len(sources))
        width = min(_bucket(max(map(len, sources))), MAX_POSITIONS)
        shape = sentences, width, beam_size, _bucket(steps), banned
        if shape not in self._steppers:
            if len(self._steppers) == _SHAPES_KEPT:
                self._steppers.popitem(last=False)
            self._steppers[shape] = FixedShapeStepper(self, *shape)
        self._steppers.move_to_end(shape)
        stepper = self._steppers[shape]
        source = pad_sentences(sources, sentences, width, self.special)
        stepper.reset(source.to(self.device), len(sources))
        return stepper


def _bucket(size: int) -> int:
    """Rounds up to a multiple of 8 or, above 32, by at most a quarter."""
    step = max(8, 1 << max(0, size.bit_length() - 3))
    return math.ceil(size / step) * step


class FixedShapeStepper:
    """As `TorchStepper`, but every step spans the whole cache, and finished sentences stay."""

    def __init__(
        self,
        backend: TorchBackend,
        sentences: int,
        width: int,
        beam_size: int,
        steps: int,
        banned: Banned,
    ) -> None:
        self.backend, self.beam_size, self.banned = backend, beam_size, banned
        zeros = partial(torch.zeros, device=backend.device)
        self.source = backend.new_cache(sentences, width)
        self.cache = backend.new_cache(sentences, steps * beam_size)
        for layer in self.source + self.cache:
            for stored in layer:
                stored.zero_()  # a NaN would pass through the mask
        self.source_visible = ~zeros((sentences, 1, width), dtype=torch.bool)
        self.ancestry = zeros((sentences, beam_size, steps * beam_size), dtype=torch.bool)
        self.own_slot = torch.eye(beam_size, dtype=torch.bool, device=backend.device)
        self.position = zeros(1, dtype=torch.int64)
        self.inputs = zeros((2, sentences, beam_size), dtype=torch.int64)  # pieces and parents
        self.host_inputs = np.zeros((2, sentences, beam_size), np.int64)
        self.open_rows = np.arange(sentences)
        self.run: Step = _capture(self.advance) if backend.device.type == "cuda" else self.advance

    def reset(self, source: Tensor, count: int) -> None:
        """Starts on a batch of `count` sentences, and undoes what the warm-up left."""
        encoded, visible = self.backend.encode(source)
        for layer, fresh in zip(self.source, encoded, strict=True):
            layer.keys.copy_(fresh.keys)
            layer.values.copy_(fresh.values)
        self.source_visible.copy_(visible)
        self.ancestry.zero_()
        self.position.zero_()
        self.open_rows = np.arange(count)

    def advance(self) -> tuple[Tensor, ...]:
        """Reorders and steps, with nothing read back: the distribution, and its candidates."""
        pieces, parents = self.inputs
        slots = self.position * self.beam_size + torch.arange(self.beam_size, device=pieces.device)
        self.ancestry.copy_(self.ancestry.gather(1, parents.unsqueeze(2).expand_as(self.ancestry)))
        self.ancestry.index_copy_(2, slots, self.own_slot.expand(len(pieces), -1, -1))
        attend = self.backend.to_ancestors(self.ancestry, self.position)
        to_target = [partial(_attend, cache, slots, attend) for cache in self.cache]
        to_source = padded(self.source_visible)
        hidden = self.backend.model.decode(pieces, self.position, self.source, to_target, to_source)
        self.position += 1
        log_probs = output_log_probs(self.backend.model, hidden)
        end = self.backend.special.end
        return log_probs, *best_candidates(log_probs.clone(), self.banned, end, self.beam_size)

    def step(self, pieces: np.ndarray) -> Candidates:
        return Candidates(*(each.cpu().numpy()[self.open_rows] for each in self._feed(pieces)[1:]))

    def log_probs(self, pieces: np.ndarray) -> Tensor:
        return self._feed(pieces)[0][self.open_rows]

    def _feed(self, pieces: np.ndarray) -> tuple[Tensor, ...]:
        self.host_inputs[0, self.open_rows] = pieces
        self.inputs.copy_(torch.from_numpy(self.host_inputs))
        return self.run()

    def reorder(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        self.open_rows = self.open_rows[sentences]
        self.host_inputs[1, self.open_rows] = parents


def _attend(
    cache: KeysValues,
    slots: Tensor,
    attend: Attend,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    by_distance: Tensor | None = None,
) -> Tensor:
    keys, values = cache.keys.index_copy_(1, slots, k), cache.values.index_copy_(1, slots, v)
    return attend(q, keys, values, by_distance)


def _capture(step: Step) -> Step:
    warm_up = torch.cuda.Stream()
    warm_up.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(warm_up):
        for _ in range(_WARM_UP_STEPS):
            step()
    torch.cuda.current_stream().wait_stream(warm_up)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        outputs = step()

    def replay() -> tuple[Tensor, ...]:
        graph.replay()
        return outputs

    return replay
