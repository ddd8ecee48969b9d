"""The output layer through a low-rank screen, which spares most pieces their exact logits."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nmt_cli.kernels.translation.linear import Int8Linear, QuantizedRows, aligned_zeros, scratch


class Screen(NamedTuple):
    """Two thin layers whose result is near the plain model's logits."""

    down: Tensor  # [rank, d_model]
    down_bias: Tensor
    up: Tensor  # [pieces, rank], in int8
    up_scales: Tensor
    up_bias: Tensor


class ScreenedOutput:
    """Stands for `exact` in the search.

    A candidate's logit is exact. The normaliser has the exact logits of the screen's best few
    hundred pieces, and the screen's own for the rest.
    """

    def __init__(self, exact: Int8Linear, screen: Screen) -> None:
        self.kernels = kernels = exact.kernels
        self.outputs, self.inputs = exact.outputs, exact.inputs
        self.down = Int8Linear(kernels, screen.down, screen.down_bias, None, exact.column_factors)
        up = screen.up, screen.up_bias, screen.up_scales
        self.up = Int8Linear(kernels, *up)
        weight, bias, scales = (each[:: kernels.sample_step()].contiguous() for each in up)
        self.sample = Int8Linear(kernels, weight, bias, scales)
        self.shortlist_bytes = kernels.shortlist_bytes(self.outputs)
        self.weights = aligned_zeros(self.outputs * exact.row_bytes)
        kernels.unpack(exact.address, self.outputs, self.inputs, self.weights.ctypes.data)

    def candidates(
        self, hidden: QuantizedRows, allowed: np.ndarray, end_piece: int, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `Int8Linear.candidates`."""
        rows = hidden.floats.shape[0]
        shortlists, rests = self._shortlists(hidden, allowed, count)
        log_probs = np.empty((rows, count + 1), np.float32)
        pieces = np.empty((rows, count + 1), np.int64)
        self.kernels.candidates_among(
            hidden.int8.data_ptr(),
            rows,
            self.inputs,
            self.weights.ctypes.data,
            self.outputs,
            shortlists.data_ptr(),
            rests.data_ptr(),
            allowed.ctypes.data,
            end_piece,
            count,
            log_probs.ctypes.data,
            pieces.ctypes.data,
        )
        return log_probs, pieces

    def _shortlists(
        self, hidden: QuantizedRows, allowed: np.ndarray, count: int
    ) -> tuple[Tensor, Tensor]:
        """Returns a bit for each row and piece, and the log-sum-exp of each row's other pieces."""
        reduced = self.down(hidden)
        samples, rows = self.sample(reduced), reduced.shape[0]
        int8 = scratch(rows * self.up.row_bytes, dtype=torch.int8)
        shortlists = scratch(rows, self.shortlist_bytes, dtype=torch.uint8)
        rests = scratch(rows)
        self.kernels.shortlist(
            reduced.data_ptr(),
            int8.data_ptr(),
            samples.data_ptr(),
            rows,
            self.up.inputs,
            self.up.address,
            self.outputs,
            allowed.ctypes.data,
            count,
            shortlists.data_ptr(),
            rests.data_ptr(),
        )
        return shortlists, rests
