"""Dropout of whole input pieces, and a cheap form of the usual dropout."""

from dataclasses import astuple
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from nmt_cli.vocabulary.special import SpecialIds

_POOL_SIZE = 1 << 22


def drop_words(pieces: np.ndarray, share: float, special: SpecialIds) -> np.ndarray:
    """Makes this share of the ordinary pieces unknown, so that no sentence is learned by heart."""
    if not share:
        return pieces
    dropped = torch.rand(pieces.shape, device="cpu").numpy() < share
    return np.where(dropped & ~np.isin(pieces, astuple(special)), special.unknown, pieces)


class PooledDropout(nn.Module):
    """Cuts each mask from one long random mask, at a random place.

    On a CPU, drawing a mask costs more than the matrix product before it.
    """

    def __init__(self, dropout: nn.Dropout) -> None:
        super().__init__()
        self.p = dropout.p

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.p:
            return x
        if x.numel() > _POOL_SIZE // 2:
            return nn.functional.dropout(x, self.p)
        start = int(torch.randint(_POOL_SIZE - x.numel(), ()))
        mask = _pool(self.p)[start : start + x.numel()].view(x.shape)
        return x.float() * mask  # in bf16, 1 / (1 - rate) would be rounded


@cache
def _pool(rate: float) -> Tensor:
    noise = torch.rand(_POOL_SIZE, generator=torch.Generator().manual_seed(0))
    return (noise >= rate) / (1 - rate)
