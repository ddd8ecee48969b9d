"""The model's leaves as kernels, for translation. They take flat rows, one for each token."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from nmt_cli.config import ModelConfig
from nmt_cli.kernels import Kernels, address
from nmt_cli.kernels.translation.linear import (
    Int8Linear,
    Leaf,
    QuantizedRows,
    Rows,
    float_blocks,
    floats_of,
    scratch,
)
from nmt_cli.model import Transformer
from nmt_cli.model.embedding import Embedding
from nmt_cli.model.layers import FeedForward, Residual
from nmt_cli.model.variants import RelativePositions, StackInput

_TINY = 1e-12  # stands for a zero that would be divided by


def swap_in_int8(
    model: Transformer,
    kernels: Kernels,
    scales: Mapping[str, Tensor],
    after_packing: Callable[[], None],
) -> Int8Linear:
    """Exchanges the model's leaves, and returns its output layer.

    `scales` has the rows' scales, by name, for each matrix that the model already holds in int8.
    """
    names: dict[Tensor, str] = {weight: name for name, weight in model.named_parameters()}

    def packed(weight: Tensor, bias: Tensor | None, factors: Tensor | None = None) -> Int8Linear:
        linear = Int8Linear(kernels, weight, bias, scales.get(names[weight]), factors)
        after_packing()
        return linear

    matrix, factors = model.embedding.output, None
    if isinstance(model.decoder_norm, nn.RMSNorm):
        factors = _even_out(model.decoder_norm, matrix, scales.get(names[matrix]))
    output = packed(matrix, model.embedding.output_bias, factors)
    model.swap(nn.Linear, lambda linear: packed(linear.weight, linear.bias))
    model.swap(Embedding, lambda table: Lookup(kernels, table, scales.get("embedding.weight")))
    model.swap(nn.LayerNorm, lambda norm: Int8Norm(kernels, norm))
    model.swap(nn.RMSNorm, lambda norm: Int8Norm(kernels, norm))
    model.swap(RelativePositions, lambda positions: _Constant(positions().detach()))
    model.swap(StackInput, lambda stack_input: _KernelStackInput(kernels, stack_input))
    model.swap(FeedForward, lambda block: _with_activation(kernels, block, model.config))
    model.swap(Residual, lambda residual: FusedResidual(kernels, residual))
    model.swap(nn.Dropout, lambda _: _Unchanged())
    model.swap(nn.Identity, lambda _: _Unchanged())
    for module in model.modules():  # nn.Module finds a child by a slow detour, at every step
        vars(module).update(module.named_children())
    return output


def _even_out(norm: nn.RMSNorm, matrix: Tensor, scales: Tensor | None) -> Tensor:
    """Divides the norm's gain by factors that the matrix's columns are to be multiplied by.

    A few of T5's last states are far larger than the rest, which int8 would round to almost
    nothing. The factors give the gain and the columns the same range, and change no logit.
    """
    of_blocks = [rows.abs().amax(0) for _, rows in float_blocks(matrix, scales)]
    columns, gain = torch.stack(of_blocks).amax(0), norm.weight.detach()
    factors = (gain.abs().clamp(min=_TINY) / columns.clamp(min=_TINY)).sqrt()
    norm.weight = nn.Parameter(gain / factors)  # a new one, because other models share the old
    return factors


def _with_activation(kernels: Kernels, block: Any, config: ModelConfig) -> FeedForward:
    """A ReLU without a gate is part of the first product."""
    if isinstance(block.activation, nn.ReLU):
        block.w_1.floor, block.activation = 0.0, nn.Identity()
    else:
        block.activation = Activation(kernels, config)
    return block


class Lookup(Leaf):
    """`Embedding`, for a table in fp32 or int8. Pieces and positions are int64: [rows]."""

    def __init__(self, kernels: Kernels, embedding: Embedding, scales: Tensor | None) -> None:
        super().__init__()
        self.kernels, self.factor = kernels, embedding.scale
        self.table, self.scales = embedding.weight.detach().contiguous(), scales
        self.positions = _detached(embedding.positions)

    def forward(self, pieces: Tensor, positions: Tensor) -> Tensor:
        rows, width = pieces.shape[0], self.table.shape[1]
        out = scratch(rows, width)
        table, scales = self.table.data_ptr(), address(self.scales)
        self.kernels.look_up(
            table, scales, pieces.data_ptr(), rows, width, self.factor, out.data_ptr()
        )
        if self.positions is not None:
            _add_rows(self.kernels, out, self.positions, positions)
        return out


class _KernelStackInput(Leaf):
    """`StackInput`, which adds its positions in place."""

    relate = StackInput.relate

    def __init__(self, kernels: Kernels, plain: StackInput) -> None:
        super().__init__()
        self.kernels, self.positions = kernels, _detached(plain.positions)
        self.norm, self.relative = plain.norm, plain.relative

    def forward(self, x: Tensor, positions: Tensor) -> Rows:
        if self.positions is not None:
            _add_rows(self.kernels, x, self.positions, positions)
        return self.norm(x)


class Int8Norm(Leaf):
    """Norm(x + addend), for layer norm and for RMSNorm."""

    def __init__(self, kernels: Kernels, norm: nn.LayerNorm | nn.RMSNorm) -> None:
        super().__init__()
        self.kernels, self.epsilon = kernels, norm.eps
        self.gain = norm.weight.detach()
        self.centred = isinstance(norm, nn.LayerNorm)
        self.bias = getattr(norm, "bias", torch.zeros_like(self.gain)).detach()
        self.addresses = self.gain.data_ptr(), self.bias.data_ptr()
        self.row_bytes = kernels.quantized_row_bytes(len(self.gain))

    def forward(self, x: Rows, addend: Tensor | None = None) -> QuantizedRows:
        x = floats_of(x)
        rows, width = x.shape
        out, int8 = scratch(rows, width), scratch(rows * self.row_bytes, dtype=torch.int8)
        self.kernels.add_norm(
            x.data_ptr(),
            address(addend),
            *self.addresses,
            self.epsilon,
            self.centred,
            rows,
            width,
            out.data_ptr(),
            int8.data_ptr(),
        )
        return QuantizedRows(out, int8)


class Activation(Leaf):
    """The feed-forward layer's activation, with its gate if it has one."""

    def __init__(self, kernels: Kernels, config: ModelConfig) -> None:
        super().__init__()
        self.kernels, self.name = kernels, f"activate_{config.activation}"
        self.width, self.gated = config.d_ff, config.feed_forward == "gated"

    def forward(self, x: Tensor) -> Tensor:
        out = scratch(x.shape[0], self.width)
        getattr(self.kernels, self.name)(x.data_ptr(), *out.shape, self.gated, out.data_ptr())
        return out


class FusedResidual(Leaf):
    """`Residual` without dropout. After the sub-layer, a norm does the sum in its own kernel."""

    def __init__(self, kernels: Kernels, residual: Residual) -> None:
        super().__init__()
        self.kernels, self.pre_norm = kernels, residual.pre_norm
        self.sublayer, self.norm = residual.sublayer, residual.norm

    def forward(self, x: Rows, *context: Any) -> Rows:
        if not self.pre_norm:
            return self.norm(x, self.sublayer(x, *context))
        out = self.sublayer(self.norm(x), *context)
        _add_rows(self.kernels, out, floats_of(x))
        return out


class _Constant(Leaf):
    """Stands for a module whose result depends on the weights alone."""

    def __init__(self, result: Tensor) -> None:
        super().__init__()
        self.result = result

    def forward(self) -> Tensor:
        return self.result


class _Unchanged(Leaf):
    def forward(self, x: Rows) -> Rows:
        return x


def _add_rows(kernels: Kernels, x: Tensor, addends: Tensor, chosen: Tensor | None = None) -> None:
    kernels.add_rows(x.data_ptr(), addends.data_ptr(), address(chosen), *x.shape)


def _detached(table: Tensor | None) -> Tensor | None:
    return None if table is None else table.detach().contiguous()
