"""Products with int8 weights, and the output layer's best candidates."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from nmt_cli.kernels import Kernels, address

CACHE_LINE = 64  # bytes
_ROWS_AT_ONCE = 1024  # whole panels, with every instruction set
_SPARE_BITS = 128  # `candidates` reads a whole word of `allowed` for each panel, even the last


class Leaf(nn.Module):
    """A module that skips torch's machinery for hooks, which costs as much as a small kernel."""

    def __init_subclass__(cls) -> None:
        cls.__call__ = cls.forward  # type: ignore[method-assign]


class QuantizedRows(NamedTuple):
    """A norm's result, which it also writes in int8 to spare the next product that work."""

    floats: Tensor  # [rows, width], for the residual sum
    int8: Tensor  # the rows with their scales, as quantize.h lays them out


Rows = Tensor | QuantizedRows  # a tensor is contiguous fp32: [rows, width]


def floats_of(rows: Rows) -> Tensor:
    return rows.floats if isinstance(rows, QuantizedRows) else rows


class Int8Linear(Leaf):
    """x Wᵀ + b. The weights are packed at each load, because their layout suits one processor.

    `weight` is fp32, or int8 with `scales` for its rows. W is `weight` with each column
    multiplied by its entry in `column_factors`.
    """

    def __init__(
        self,
        kernels: Kernels,
        weight: Tensor,
        bias: Tensor | None = None,
        scales: Tensor | None = None,
        column_factors: Tensor | None = None,
    ) -> None:
        super().__init__()
        assert weight.dtype == (torch.float32 if scales is None else torch.int8)
        self.kernels, self.column_factors = kernels, column_factors
        self.outputs, self.inputs = weight.shape
        self.row_bytes = kernels.quantized_row_bytes(self.inputs)
        self.floor = -math.inf  # 0 makes it a ReLU too
        self.packed = aligned_zeros(kernels.packed_bytes(self.outputs, self.inputs))
        self.address = self.packed.ctypes.data
        if column_factors is None:
            self._pack(0, weight, scales, bias)
        else:
            for start, rows in float_blocks(weight, scales):
                self._pack(start, rows * column_factors, None, bias)

    def _pack(self, start: int, rows: Tensor, scales: Tensor | None, bias: Tensor | None) -> None:
        """Packs the outputs from `start` on, which must be the first of a panel."""
        rows, bias = rows.contiguous(), None if bias is None else bias[start:]
        panels = self.address + self.kernels.packed_bytes(start, self.inputs)
        self.kernels.pack(*map(address, (rows, scales, bias)), *rows.shape, panels)

    def forward(self, x: Rows) -> Tensor:
        if isinstance(x, QuantizedRows):
            rows, to_quantize, int8 = x.floats.shape[0], None, x.int8
        else:
            rows, to_quantize = x.shape[0], x.data_ptr()
            int8 = scratch(rows * self.row_bytes, dtype=torch.int8)
        out = scratch(rows, self.outputs)
        self.kernels.linear(
            to_quantize,
            int8.data_ptr(),
            rows,
            self.inputs,
            self.address,
            self.outputs,
            self.floor,
            out.data_ptr(),
        )
        return out

    def all_but(self, pieces: list[int]) -> np.ndarray:
        """Makes the set of all other outputs, in the form that `candidates` takes."""
        allowed = np.arange(self.outputs + _SPARE_BITS) < self.outputs
        allowed[pieces] = False
        return np.packbits(allowed, bitorder="little")

    def candidates(
        self, hidden: QuantizedRows, allowed: np.ndarray, end_piece: int, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Finds each row's `count` best allowed pieces and then `end_piece`, as `Candidates`."""
        rows = hidden.floats.shape[0]
        log_probs = np.empty((rows, count + 1), np.float32)
        pieces = np.empty((rows, count + 1), np.int64)
        self.kernels.candidates(
            hidden.int8.data_ptr(),
            rows,
            self.inputs,
            self.address,
            self.outputs,
            allowed.ctypes.data,
            end_piece,
            count,
            log_probs.ctypes.data,
            pieces.ctypes.data,
        )
        return log_probs, pieces


def float_blocks(weight: Tensor, scales: Tensor | None = None) -> Iterator[tuple[int, Tensor]]:
    """Yields a stored matrix in fp32, a few rows at a time, with the number of the first."""
    for start in range(0, len(weight), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        rows = weight[block].detach()
        yield start, rows if scales is None else rows * scales[block, None]


def scratch(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
    """Makes room for a kernel to write in. A program may have changed torch's own defaults."""
    return torch.empty(shape, dtype=dtype, device="cpu")


def aligned_zeros(size: int) -> np.ndarray:
    """Makes bytes that start on a cache line. NumPy asks for huge pages, which torch does not."""
    room = np.zeros(size + CACHE_LINE, np.int8)
    start = -room.ctypes.data % CACHE_LINE
    return room[start : start + size]
