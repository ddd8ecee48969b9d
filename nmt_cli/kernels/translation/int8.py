"""The model's leaves as int8 kernels, for inference. Tensors are contiguous fp32."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nmt_cli.kernels import Kernels, address
from nmt_cli.model import Transformer
from nmt_cli.model.layers import FeedForward, Residual


class _Direct(nn.Module):
    """Called without the machinery for hooks, which costs as much as a small kernel."""

    def __init_subclass__(cls) -> None:
        cls.__call__ = cls.forward  # type: ignore[method-assign]


class Int8Linear(_Direct):
    """Packed at load, because the layout depends on the processor."""

    def __init__(self, kernels: Kernels, weight: Tensor, bias: Tensor | None = None) -> None:
        super().__init__()
        self.kernels = kernels
        self.outputs, self.inputs = weight.shape
        self.row_bytes = kernels.quantized_row_bytes(self.inputs)
        self.floor = -math.inf  # 0 makes it a ReLU too
        self.packed = aligned_zeros(kernels.packed_bytes(self.outputs, self.inputs))
        self.address = self.packed.data_ptr()
        weight, row = weight.contiguous(), torch.empty(self.row_bytes, dtype=torch.int8)
        shape = self.outputs, self.inputs
        kernels.pack(weight.data_ptr(), address(bias), *shape, row.data_ptr(), self.address)

    def forward(self, x: Tensor) -> Tensor:
        rows, floats = x.numel() // self.inputs, None
        quantized = getattr(x, "quantized", None)  # left there by Int8Norm
        if quantized is None:
            quantized, floats = torch.empty(rows * self.row_bytes, dtype=torch.int8), x.data_ptr()
        out = x.new_empty((*x.shape[:-1], self.outputs))
        weights = self.address, self.outputs, self.floor
        self.kernels.linear(
            floats, quantized.data_ptr(), rows, self.inputs, *weights, out.data_ptr()
        )
        return out

    def all_but(self, pieces: list[int]) -> np.ndarray:
        """A set of outputs, in the form that `candidates` takes."""
        allowed = np.arange(self.outputs + 128) < self.outputs
        allowed[pieces] = False
        return np.packbits(allowed, bitorder="little")

    def candidates(
        self, normed: Any, allowed: np.ndarray, end_piece: int, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """As an output layer after an Int8Norm: the best allowed pieces, and then `end_piece`."""
        shape = (*normed.shape[:-1], count + 1)
        log_probs, pieces = np.empty(shape, np.float32), np.empty(shape, np.int64)
        self.kernels.candidates(
            *(normed.quantized.data_ptr(), normed.numel() // self.inputs, self.inputs),
            *(self.address, self.outputs, allowed.ctypes.data, end_piece, count),
            *(log_probs.ctypes.data, pieces.ctypes.data),
        )
        return log_probs, pieces


class Int8Norm(_Direct):
    """LayerNorm(x + addend). The result carries its own int8 form, as `quantized`."""

    def __init__(self, kernels: Kernels, norm: nn.LayerNorm) -> None:
        super().__init__()
        self.kernels, self.norm = kernels, [norm]  # in a list, so that no swap finds it
        self.width = len(norm.weight)
        self.row_bytes = kernels.quantized_row_bytes(self.width)
        self.settings = norm.weight.data_ptr(), norm.bias.data_ptr(), norm.eps

    def forward(self, x: Tensor, addend: Tensor | None = None) -> Tensor:
        rows = x.numel() // self.width
        out: Any = torch.empty_like(x)
        out.quantized = torch.empty(rows * self.row_bytes, dtype=torch.int8)
        self.kernels.add_norm(
            *(x.data_ptr(), address(addend), *self.settings, rows, self.width),
            *(out.data_ptr(), out.quantized.data_ptr()),
        )
        return out


class FusedResidual(_Direct):
    """`Residual` without dropout, and with the sum inside the norm's kernel."""

    def __init__(self, residual: Residual) -> None:
        super().__init__()
        self.sublayer, self.norm, self.pre_norm = (
            residual.sublayer,
            residual.norm,
            residual.pre_norm,
        )

    def forward(self, x: Tensor, *context: Any) -> Tensor:
        if self.pre_norm:
            return self.sublayer(self.norm(x), *context).add_(x)
        return self.norm(x, self.sublayer(x, *context))


def swap_in_int8(model: Transformer, kernels: Kernels) -> None:
    model.swap(nn.Linear, lambda linear: Int8Linear(kernels, linear.weight, linear.bias))
    model.swap(nn.LayerNorm, lambda norm: Int8Norm(kernels, norm))
    model.swap(FeedForward, _fuse_relu)
    model.swap(Residual, FusedResidual)
    model.swap(nn.Dropout, lambda _: nn.Identity())
    for module in model.modules():  # nn.Module finds a child by a slow detour, at every step
        vars(module).update(module.named_children())


def _fuse_relu(block: Any) -> FeedForward:
    if isinstance(block.activation, nn.ReLU):
        block.w_1.floor, block.activation = 0.0, nn.Identity()
    return block


def aligned_zeros(size: int) -> Tensor:
    """Bytes that start on a cache line. NumPy asks for huge pages, which torch does not."""
    room = np.zeros(size + 64, np.int8)
    return torch.from_numpy(room[-room.ctypes.data % 64 :][:size])
