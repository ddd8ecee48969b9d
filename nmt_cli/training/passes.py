"""A batch's way forward and back: through torch, through the CPU kernels, or compiled for CUDA."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from nmt_cli.config import BOS, PAD
from nmt_cli.devices import DTYPES, suitable_attention
from nmt_cli.errors import NmtError
from nmt_cli.kernels import Kernels, usable_kernels
from nmt_cli.kernels.training.attention import packed
from nmt_cli.kernels.training.leaves import swap_in_kernels
from nmt_cli.kernels.training.products import Products
from nmt_cli.model import Transformer
from nmt_cli.model.attention import Attend
from nmt_cli.model.embedding import Embedding
from nmt_cli.training.dropout import PooledDropout
from nmt_cli.training.loss import Objective, OutputLayer


class PaddedPass:
    """The reference: the model as it is written, under autocast."""

    packs = False

    def __init__(self, model: Transformer, precision: str) -> None:
        self.model, self.dtype = model, DTYPES[precision]
        self.device = model.embedding.weight.device

    def __call__(self, source: np.ndarray, target: np.ndarray, objective: Objective) -> Tensor:
        """The summed unsmoothed loss of padded sentences. Adds to the gradients, if enabled."""
        views = 2 if objective.consistency else 1
        shifted = np.where(target == PAD, PAD, np.roll(target, 1, axis=1))
        shifted[:, 0] = BOS
        hidden = self.hidden(np.tile(source, (views, 1)), np.tile(shifted, (views, 1)))
        hidden = hidden.view(views, -1, hidden.shape[-1])
        wanted = self.on_device(target[target != PAD] if self.packs else target.ravel())
        share = objective._replace(scale=objective.scale / views)
        loss, gradient = self.output_layer()(hidden, wanted, share)
        if torch.is_grad_enabled():
            hidden.backward(gradient)
        return loss / views

    def hidden(self, source: np.ndarray, target: np.ndarray) -> Tensor:
        with self.autocast(), suitable_attention(self.device, training=True):
            return self.model(self.on_device(source), self.on_device(target))

    def output_layer(self) -> OutputLayer:
        return OutputLayer(self.model.embedding, self.dtype)

    def autocast(self) -> AbstractContextManager:
        mixed = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype) if mixed else nullcontext()

    def on_device(self, array: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(array)
        if self.device.type == "cuda":  # from pinned memory, the copy does not wait for the GPU
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)


class _Packed(NamedTuple):
    """Sentences back to back."""

    pieces: Tensor
    positions: Tensor
    starts: Tensor
    longest: int


class _PackedPass(PaddedPass):
    packs = True
    attention: Callable[[_Packed, _Packed, bool], Attend]  # for queries, keys and causality

    def hidden(self, source: np.ndarray, target: np.ndarray) -> Tensor:
        model, sources, targets = self.model, self._pack(source), self._pack(target)
        to_target = [self.attention(targets, targets, True)] * len(model.decoder)
        with self.autocast():
            memory = model.encode(*sources[:2], self.attention(sources, sources, False))
            to_source = self.attention(targets, sources, False)
            return model.decode(*targets[:2], model.project(memory), to_target, to_source)

    def _pack(self, sentences: np.ndarray) -> _Packed:
        real = sentences != PAD
        starts = np.append(0, real.sum(axis=1).cumsum()).astype(np.int32)
        arrays = sentences[real], real.nonzero()[1].copy(), starts
        pieces, positions, offsets = map(self.on_device, arrays)
        return _Packed(pieces, positions, offsets, sentences.shape[1])


class KernelPass(_PackedPass):
    """Rounds where autocast does, or later: products take and give `precision`, sums are fp32."""

    def __init__(self, model: Transformer, precision: str, kernels: Kernels) -> None:
        super().__init__(model, precision)
        self.products = Products(kernels, self.dtype)
        self.attention = lambda q, k, causal: packed(kernels, q.starts, k.starts, causal)
        swap_in_kernels(model, self.products)

    def output_layer(self) -> OutputLayer:
        return _KernelOutputLayer(self.model.embedding, self.products)

    def autocast(self) -> AbstractContextManager:
        return nullcontext()


class _KernelOutputLayer(OutputLayer):
    def __init__(self, embedding: Embedding, products: Products) -> None:
        super().__init__(embedding, products.dtype)
        self.products = products
        self.ahead, self.back = (products.pack(embedding.weight, way) for way in (True, False))

    def forward(self, states: Tensor, target: Tensor, objective: Objective) -> tuple[Tensor, Tensor]:
        size, bias = len(self.embedding.weight), self.embedding.output_bias
        spare = -size % 16  # the kernel takes whole vectors
        bias = None if bias is None else nn.functional.pad(bias, (0, spare))
        logits = self.products.multiply(states, self.ahead, size + spare, bias)
        losses = torch.empty(len(target))
        self.products.kernels.logits_to_gradients(
            *(self.dtype.itemsize, logits.data_ptr(), size + spare, len(states) // len(target)),
            *(len(target), size, target.data_ptr(), *objective, losses.data_ptr()),
        )
        return losses.sum(), logits[:, :size]

    def backward(self, states: Tensor, of_logits: Tensor) -> Tensor:
        embedding = self.embedding
        self.products.add_gradients(of_logits, states, embedding.weight, embedding.output_bias)
        return self.products.multiply(of_logits, self.back, states.shape[1])


class CompiledPass(_PackedPass):
    """Flash attention on packed tokens, which leaves torch.compile one varying size to fuse over."""

    def __init__(self, model: Transformer, precision: str) -> None:
        super().__init__(model, precision)
        self.attention = lambda q, k, causal: partial(_varlen, q, k, causal)
        for layer in [*model.encoder, *model.decoder]:
            layer.compile(dynamic=True)

    def output_layer(self) -> OutputLayer:
        return _CompiledOutputLayer(self.model.embedding, self.dtype)


class _CompiledOutputLayer(OutputLayer):
    def __init__(self, embedding: Embedding, dtype: torch.dtype) -> None:
        super().__init__(embedding, dtype)
        self.differentiate = torch.compile(OutputLayer.differentiate, dynamic=True)  # type: ignore[method-assign]


def _varlen(asking: _Packed, seen: _Packed, causal: bool, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    from torch.nn.attention.varlen import varlen_attn

    bounds = asking.starts, seen.starts, asking.longest, seen.longest
    out = varlen_attn(q, k, v, *bounds, window_size=(-1, 0 if causal else -1))
    assert isinstance(out, Tensor)
    return out


def fastest_pass(model: Transformer, precision: str, compiled: bool = False) -> PaddedPass:
    """Takes `model` over: its leaves may be exchanged."""
    config, device = model.config, model.embedding.weight.device
    if compiled:
        if device.type != "cuda" or precision != "bf16" or config.d_k != config.d_v or config.d_k % 8:
            raise NmtError("--compile needs CUDA, bf16, and d_k = d_v in multiples of 8.")
        return CompiledPass(model, precision)
    if device.type == "cpu":
        model.swap(nn.Dropout, PooledDropout)
        # The kernels multiply bf16 numbers in pairs.
        widths = config.d_model, config.d_ff, config.heads * config.d_k, config.heads * config.d_v
        for kernels in usable_kernels():
            pairs_up = kernels.has_bf16 and not any(width % 2 for width in widths)
            if precision == "fp32" or (precision == "bf16" and pairs_up):
                return KernelPass(model, precision, kernels)
    return PaddedPass(model, precision)
