"""A batch's way forward and back: through torch, or through the CPU kernels."""

from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from nmt_cli.devices import DTYPES, suitable_attention
from nmt_cli.kernels import Kernels, training_kernels
from nmt_cli.kernels.training.attention import PackedAttention
from nmt_cli.kernels.training.leaves import swap_in_kernels
from nmt_cli.kernels.training.products import FixedPointProducts, Products
from nmt_cli.model import Transformer
from nmt_cli.model.attention import Attend, padded
from nmt_cli.model.embedding import Embedding
from nmt_cli.training.dropout import NO_WORD_DROPOUT, PooledDropout, WordDropout
from nmt_cli.training.loss import NO_TARGET, Objective, OutputLayer

_PADDING_WORTH_PACKING = 0.15  # of the target's places
_WIDEST_VECTOR = 16  # numbers


class Packed(NamedTuple):
    """Sentences back to back."""

    pieces: Tensor
    positions: Tensor
    sentences: Tensor  # each token's
    starts: Tensor
    longest: int


class TorchPass:
    """The reference: the model as it is written, under autocast."""

    def __init__(self, model: Transformer, precision: str) -> None:
        self.model, self.special, self.dtype = model, model.special, DTYPES[precision]
        self.device = model.embedding.weight.device

    def __call__(
        self,
        source: np.ndarray,
        target: np.ndarray,
        objective: Objective,
        word_dropout: WordDropout = NO_WORD_DROPOUT,
    ) -> Tensor:
        """Returns the summed unsmoothed loss, and adds to the gradients if they are enabled."""
        views = 2 if objective.rdrop else 1
        real = target != self.special.pad
        shifted = np.where(real, np.roll(target, 1, axis=1), self.special.pad)
        shifted[:, 0] = self.special.start
        inputs = [
            word_dropout.apply(np.tile(side, (views, 1)), self.special)
            for side in (source, shifted)
        ]
        packs = self.should_pack(target)
        with self.autocast(), suitable_attention(self.device, training=True):
            hidden = self._packed_hidden(*inputs) if packs else self._padded_hidden(*inputs)
        hidden = hidden.view(views, -1, hidden.shape[-1])
        wanted = self._on_device(
            target[real] if packs else np.where(real, target, NO_TARGET).ravel()
        )
        share = objective._replace(scale=objective.scale / views)
        loss, gradient = self.output_layer()(hidden, wanted, share)
        if hidden.requires_grad:
            hidden.backward(gradient)
        return loss / views

    def should_pack(self, target: np.ndarray) -> bool:
        return bool((target == self.special.pad).mean() > _PADDING_WORTH_PACKING)

    def attention(self, asking: Packed, seen: Packed, causal: bool) -> Attend:
        """Makes the attention for packed tokens, which pads them for its own step alone."""
        lengths = seen.starts.diff()[:, None, None]
        visible = torch.arange(seen.longest, device=self.device) < lengths
        attend = padded(causal=True) if causal else padded(visible)

        def on_packed(q: Tensor, k: Tensor, v: Tensor, by_distance: Tensor | None = None) -> Tensor:
            out = attend(_spread(q, asking), _spread(k, seen), _spread(v, seen), by_distance)
            return out[asking.sentences, asking.positions]

        return on_packed

    def output_layer(self) -> OutputLayer:
        return OutputLayer(self.model.embedding, self.dtype)

    def autocast(self) -> AbstractContextManager:
        mixed = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype) if mixed else nullcontext()

    def _padded_hidden(self, source: np.ndarray, target: np.ndarray) -> Tensor:
        return self.model(self._on_device(source), self._on_device(target))

    def _packed_hidden(self, source: np.ndarray, target: np.ndarray) -> Tensor:
        model, sources, targets = self.model, self._pack(source), self._pack(target)
        within_source = self.attention(sources, sources, causal=False)
        to_target = [self.attention(targets, targets, causal=True)] * len(model.decoder)
        to_source = self.attention(targets, sources, causal=False)
        projected = model.project(model.encode(sources.pieces, sources.positions, within_source))
        return model.decode(targets.pieces, targets.positions, projected, to_target, to_source)

    def _pack(self, side: np.ndarray) -> Packed:
        real = side != self.special.pad
        sentences, positions = (indices.copy() for indices in real.nonzero())
        starts = np.append(0, real.sum(axis=1).cumsum()).astype(np.int32)
        tensors = map(self._on_device, (side[real], positions, sentences, starts))
        return Packed._make([*tensors, side.shape[1]])

    def _on_device(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        if self.device.type == "cuda":  # from pinned memory, the copy does not wait for the GPU
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)


def _spread(x: Tensor, layout: Packed) -> Tensor:
    room = x.new_zeros((len(layout.starts) - 1, layout.longest, *x.shape[1:]))
    return room.index_put_((layout.sentences, layout.positions), x)


class KernelPass(TorchPass):
    """Rounds where autocast does, or later: products take and give `precision`, sums are fp32.

    In int16, only the factors of the products are rounded, and all else is as in fp32.
    """

    def __init__(self, model: Transformer, precision: str, kernels: Kernels) -> None:
        if precision == "int16":
            super().__init__(model, "fp32")
            self.products: Products = FixedPointProducts(kernels)
        else:
            super().__init__(model, precision)
            self.products = Products(kernels, self.dtype)
        swap_in_kernels(model, self.products)

    def should_pack(self, target: np.ndarray) -> bool:
        return True

    def attention(self, asking: Packed, seen: Packed, causal: bool) -> Attend:
        return PackedAttention(self.products.kernels, asking.starts, seen.starts, causal)

    def output_layer(self) -> OutputLayer:
        return _KernelOutputLayer(self.model.embedding, self.products)

    def autocast(self) -> AbstractContextManager:
        return nullcontext()


class _KernelOutputLayer(OutputLayer):
    def __init__(self, embedding: Embedding, products: Products) -> None:
        super().__init__(embedding, products.dtype)
        self.products = products
        self.forward_panels = products.pack(self.weight, transposed=True)

    @cached_property
    def backward_panels(self) -> Tensor:
        return self.products.pack(self.weight, transposed=False)

    def forward(
        self, states: Tensor, target: Tensor, objective: Objective
    ) -> tuple[Tensor, Tensor]:
        size, bias = len(self.weight), self.bias
        spare = -size % _WIDEST_VECTOR  # the kernel takes whole vectors
        padded_bias = None if bias is None else nn.functional.pad(bias, (0, spare))
        logits = self.products.multiply(states, self.forward_panels, size + spare, padded_bias)
        losses, views = torch.empty(len(target)), len(states) // len(target)
        self.products.kernels.logits_to_gradients(
            self.dtype.itemsize,
            logits.data_ptr(),
            size + spare,
            views,
            len(target),
            size,
            target.data_ptr(),
            *objective,
            losses.data_ptr(),
        )
        return losses.sum(), logits[:, :size]

    def backward(self, states: Tensor, of_logits: Tensor) -> Tensor:
        self.products.add_gradients(of_logits, states, self.weight, self.bias)
        return self.products.multiply(of_logits, self.backward_panels, states.shape[1])


def fastest_pass(model: Transformer, precision: str) -> TorchPass:
    """Takes `model` over: its leaves may be exchanged."""
    config, device = model.config, model.embedding.weight.device
    if device.type == "cpu":
        model.swap(nn.Dropout, PooledDropout)
        # The kernels multiply bf16 numbers in pairs.
        widths = config.d_model, config.d_ff, config.heads * config.d_k, config.heads * config.d_v
        for kernels in training_kernels():
            pairs_up = kernels.has_bf16 and not any(width % 2 for width in widths)
            if precision in ("fp32", "int16") or (precision == "bf16" and pairs_up):
                return KernelPass(model, precision, kernels)
    return TorchPass(model, precision)
