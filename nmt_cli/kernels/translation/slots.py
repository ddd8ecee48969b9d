"""Attention as a kernel: keys and values in fp16 slots, and lists of the slots that queries see."""

import numpy as np
import torch
from torch import Tensor

from nmt_cli.config import ModelConfig
from nmt_cli.kernels import Kernels, address
from nmt_cli.kernels.translation.linear import aligned_zeros
from nmt_cli.model.variants import FARTHEST


def slot_bytes(config: ModelConfig) -> int:
    return torch.float16.itemsize * config.heads * (config.d_k + config.d_v)


class SlotIndex:
    """Says which slots each group of consecutive queries sees: `numbers[start : start + count]`.

    Relative positions take those slots for a sentence in order, and the queries for its end.
    """

    def __init__(
        self,
        queries: np.ndarray | int,
        starts: np.ndarray,
        counts: np.ndarray | int,
        numbers: np.ndarray,
    ) -> None:
        self._groups = np.empty((len(starts), 4), np.int32)  # each row is a `Group` of attention.h
        self._groups[:, 1], self._groups[:, 2], self._groups[:, 3] = queries, starts, counts
        self._groups[:, 0] = self._groups[:, 1].cumsum() - queries
        self._numbers = np.ascontiguousarray(numbers, np.int32)
        self.arguments = self._groups.ctypes.data, len(starts), self._numbers.ctypes.data


class Slots:
    """One layer's keys and values. A slot is written once and never moves."""

    def __init__(self, kernels: Kernels, config: ModelConfig, capacity: int) -> None:
        self.kernels, self.capacity, self.used = kernels, capacity, 0
        self.heads, self.d_k, self.d_v = config.heads, config.d_k, config.d_v
        self._slot_bytes = slot_bytes(config)
        self._room = aligned_zeros(capacity * self._slot_bytes)
        self._address = self._room.ctypes.data

    def append(self, keys: Tensor, values: Tensor) -> None:
        """Stores keys and values, which are [rows, heads, d] views of one product."""
        rows, end = keys.shape[0], self._address + self.used * self._slot_bytes
        self.used += rows
        assert self.used <= self.capacity
        widths = self.heads * self.d_k, self.heads * self.d_v
        self.kernels.fill_slots(
            keys.data_ptr(), values.data_ptr(), keys.stride(0), rows, *widths, end
        )

    def attend(
        self, queries: Tensor, index: SlotIndex, by_distance: Tensor | None = None
    ) -> Tensor:
        out = torch.empty(queries.shape[0], self.heads, self.d_v)
        self.kernels.attend(
            queries.data_ptr(),
            queries.stride(0),
            self._address,
            *index.arguments,
            self.heads,
            self.d_k,
            self.d_v,
            address(by_distance),
            FARTHEST,
            out.data_ptr(),
        )
        return out
