"""Attention as a kernel: keys and values in fp16 slots, and lists of the slots that queries see."""

import copy

import numpy as np
import torch
from torch import Tensor

from nmt_cli.config import ModelConfig
from nmt_cli.kernels import Kernels, address
from nmt_cli.kernels.translation.linear import aligned_zeros, scratch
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
        self.count = len(starts)
        self.addresses = self._groups.ctypes.data, self._numbers.ctypes.data

    @classmethod
    def blank(cls, groups: int, numbers: int) -> "SlotIndex":
        """Makes room for an index that C++ fills in."""
        return cls(0, np.zeros(groups, np.int32), 0, np.zeros(numbers, np.int32))

    def first(self, count: int) -> "SlotIndex":
        """The first groups, in the same memory."""
        part = copy.copy(self)
        part.count = count
        return part


class Slots:
    """One layer's keys and values. What a slot holds never moves."""

    def __init__(self, kernels: Kernels, config: ModelConfig, capacity: int) -> None:
        self.kernels, self.capacity, self.used = kernels, capacity, 0
        self.heads, self.d_k, self.d_v = config.heads, config.d_k, config.d_v
        self._slot_bytes = slot_bytes(config)
        self._room = aligned_zeros(capacity * self._slot_bytes)
        self._address = self._room.ctypes.data

    def append(self, keys: Tensor, values: Tensor) -> None:
        """Stores keys and values, which are [rows, heads, d] views of one product."""
        end = self._address + self.used * self._slot_bytes
        self.used += keys.shape[0]
        assert self.used <= self.capacity
        self._fill(keys, values, None, end)

    def store(self, keys: Tensor, values: Tensor, numbers: np.ndarray) -> None:
        """As `append`, into the slots with these int32 numbers."""
        self._fill(keys, values, numbers.ctypes.data, self._address)

    def _fill(self, keys: Tensor, values: Tensor, chosen: int | None, first: int) -> None:
        rows, widths = keys.shape[0], (self.heads * self.d_k, self.heads * self.d_v)
        self.kernels.fill_slots(
            keys.data_ptr(), values.data_ptr(), keys.stride(0), rows, *widths, chosen, first
        )

    def attend(
        self, queries: Tensor, index: SlotIndex, by_distance: Tensor | None = None
    ) -> Tensor:
        out = scratch(queries.shape[0], self.heads, self.d_v)
        groups, numbers = index.addresses
        self.kernels.attend(
            queries.data_ptr(),
            queries.stride(0),
            self._address,
            groups,
            index.count,
            numbers,
            self.heads,
            self.d_k,
            self.d_v,
            address(by_distance),
            FARTHEST,
            out.data_ptr(),
        )
        return out
