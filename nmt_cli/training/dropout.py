"""Dropout of whole input pieces, and a cheap form of the usual dropout."""

from dataclasses import astuple
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from nmt_cli.vocabulary.special import SpecialIds

_POOL_SIZE = 1 << 22


class WordDropout(NamedTuple):
    """Makes a share of the ordinary pieces unknown, so that no sentence is learned by heart."""

    share: float
    prompt_pieces: tuple[int, ...] = ()  # They stay, or the model would have to guess the language.

    def apply(self, pieces: np.ndarray, special: SpecialIds) -> np.ndarray:
        if not self.share:
            return pieces
        dropped = torch.rand(pieces.shape, device="cpu").numpy() < self.share
        is_ordinary = ~np.isin(pieces, astuple(special) + self.prompt_pieces)
        return np.where(dropped & is_ordinary, special.unknown, pieces)


NO_WORD_DROPOUT = WordDropout(0)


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
