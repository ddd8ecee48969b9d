"""The flash pass as a CUDA graph. A fast GPU otherwise spends most of a pass waiting for Python.

A graph's shapes are fixed, so each batch is filled up to one of few shapes with sentences that
have no targets.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt_cli.cuda_graphs import capture
from nmt_cli.devices import is_out_of_memory
from nmt_cli.model import Transformer
from nmt_cli.training.dropout import NO_WORD_DROPOUT, WordDropout
from nmt_cli.training.flash import FlashPass
from nmt_cli.training.loss import NO_TARGET, Objective
from nmt_cli.training.passes import Packed

_LEAST_STEP = 256  # tokens between two shapes
_LEAST_LONGEST = 128  # Flash attention takes as long for shorter sentences.
_FILLER_LENGTH = 64  # about the most tokens in a sentence that only fills up


class Shape(NamedTuple):
    """The room in one view of a batch."""

    source_tokens: int
    target_tokens: int
    sentences: int  # Those that are left over are empty on both sides.
    longest: int


class _Graph(NamedTuple):
    numbers: Tensor  # all that it reads of a batch, which one copy brings to the device
    replay: Callable[[], Tensor]


class GraphPass(FlashPass):
    """Gives up its graphs when memory is short, since they keep theirs from all other work."""

    def __init__(self, model: Transformer, precision: str) -> None:
        super().__init__(model, precision)
        self.graphs: dict[tuple[Shape, Objective], _Graph] = {}
        self.has_room = True
        self._scale = torch.zeros((), device=self.device)
        self._pool = torch.cuda.graph_pool_handle() if self.device.type == "cuda" else None

    def __call__(
        self,
        source: np.ndarray,
        target: np.ndarray,
        objective: Objective,
        word_dropout: WordDropout = NO_WORD_DROPOUT,
    ) -> Tensor:
        if not (self.has_room and self.model.training and torch.is_grad_enabled()):
            return super().__call__(source, target, objective, word_dropout)
        lengths = np.stack([(side != self.special.pad).sum(1) for side in (source, target)])
        shape, filled = fill_up(lengths)
        inputs = self.inputs(source, target, objective.views, word_dropout)
        arrays = self._lay_out(inputs, target, filled)
        numbers = self._on_device(np.concatenate(arrays))
        key = shape, objective._replace(scale=1)
        if key not in self.graphs:
            self._record(key, numbers, [len(array) for array in arrays])
        if not self.has_room:
            return super().__call__(source, target, objective, word_dropout)
        graph = self.graphs[key]
        graph.numbers.copy_(numbers)
        self._scale.fill_(objective.scale)
        return graph.replay().clone()

    def _lay_out(
        self, inputs: list[np.ndarray], target: np.ndarray, filled: np.ndarray
    ) -> list[np.ndarray]:
        """Gives the targets, and then each side's pieces, positions, sentences and starts."""
        pad, views = self.special.pad, len(inputs[0]) // len(target)
        wanted = target[target != pad]
        arrays = [np.append(wanted, np.full(filled[1].sum() - len(wanted), NO_TARGET))]
        for side, lengths in zip(inputs, filled, strict=True):
            real = side[side != pad].reshape(views, -1)
            pieces = np.full((views, lengths.sum()), self.special.unknown)
            pieces[:, : real.shape[1]] = real
            starts = np.append(0, np.tile(lengths, views).cumsum())
            sentences = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
            positions = np.arange(pieces.size) - starts[sentences]
            arrays += [pieces.ravel(), positions, sentences, starts]
        return arrays

    def _record(self, key: tuple[Shape, Objective], numbers: Tensor, sizes: list[int]) -> None:
        step = partial(self._fixed_pass, numbers.split(sizes), *key)
        if self.device.type != "cuda":
            self.graphs[key] = _Graph(numbers, step)
            return
        self._scale.zero_()  # The capture's trial run must add nothing to the gradients.
        try:
            with torch.random.fork_rng([self.device]):
                self.graphs[key] = _Graph(numbers, capture(step, self._pool))
            free, _ = torch.cuda.mem_get_info(self.device)
            self.has_room = free > torch.cuda.memory_reserved(self.device)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            self.has_room = False
        if not self.has_room:
            self.graphs.clear()

    def _fixed_pass(self, parts: tuple[Tensor, ...], shape: Shape, objective: Objective) -> Tensor:
        wanted, views = parts[0], objective.views
        sources, targets = (
            Packed(pieces, positions, sentences, starts.int(), shape.longest)
            for pieces, positions, sentences, starts in (parts[1:5], parts[5:])
        )
        with self.autocast():
            hidden = self.packed_hidden(sources, targets).unflatten(0, (views, -1))
        share = objective._replace(scale=self._scale / views)
        loss, gradient = self.output_layer()(hidden, wanted, share)
        if hidden.requires_grad:
            self._add_gradients(hidden, gradient)
        return loss / views

    def _add_gradients(self, hidden: Tensor, gradient: Tensor) -> None:
        """`backward` would call the hooks that send gradients to other ranks, and only once."""
        learning = [each for each in self.model.parameters() if each.requires_grad]
        found = torch.autograd.grad(hidden, learning, gradient, allow_unused=True)
        sums, terms = [], []
        for parameter, term in zip(learning, found, strict=True):
            if term is not None:
                assert parameter.grad is not None
                sums.append(parameter.grad)
                terms.append(term)
        torch._foreach_add_(sums, terms)


def fill_up(lengths: np.ndarray) -> tuple[Shape, np.ndarray]:
    """Returns a batch's shape, and the lengths that fill it. Both lengths are [2, sentences]."""
    count, totals = lengths.shape[1], lengths.sum(1).tolist()
    fillers = math.ceil(max(_LEAST_STEP, max(totals) / 4) / _FILLER_LENGTH)
    source_tokens, target_tokens = (_round_up(total + fillers) for total in totals)
    longest = max(_LEAST_LONGEST, _power_of_two(int(lengths.max())))
    shape = Shape(source_tokens, target_tokens, _power_of_two(count + fillers), longest)
    filled = np.zeros((2, shape.sentences), np.int64)
    filled[:, :count] = lengths
    spare = np.array([source_tokens, target_tokens]) - totals
    # Each filler has a token on both sides, so that every query has a key.
    filled[:, count : count + fillers] = (spare[:, None] + np.arange(fillers)) // fillers
    return shape, filled


def _round_up(tokens: int) -> int:
    """Adds an eighth at most, unless the batch is small."""
    step = max(_LEAST_STEP, _power_of_two(tokens) // 16)
    return math.ceil(tokens / step) * step


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
