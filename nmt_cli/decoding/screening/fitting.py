"""The low-rank layer that is nearest to the output layer on the states that a decoder has."""

import math

import torch
from torch import Tensor

from nmt_cli.kernels.translation.linear import float_blocks
from nmt_cli.kernels.translation.screen import Screen

_SHRINKAGE = 0.02  # of the covariance to its diagonal, for directions that the sample lacks
_MOST_PIECES = 1 << 15  # Of a larger vocabulary, a sample stands for the pieces that were not seen.
_TINY = 1e-12  # stands for a zero that would be divided by


def fit_screen(
    states: Tensor, counts: Tensor, matrix: Tensor, bias: Tensor | None, rank: int
) -> Screen:
    """Takes the SVD of the output matrix, whitened by the states' covariance.

    `counts` says how often each piece was written.
    """
    mean, covariance = states.mean(0), torch.cov(states.T).double()
    covariance += torch.diag(_SHRINKAGE * covariance.diag() + _TINY)
    root = torch.linalg.cholesky(covariance)
    gram = _weighted_gram(matrix, counts)
    variances, directions = torch.linalg.eigh(root.T @ gram @ root)
    variances, directions = variances.flip(0), directions.flip(1)  # the largest first

    # Both layers are rounded to int8, so they share each component's size evenly.
    shares = variances[:rank].clamp(min=_TINY).pow(0.25).float()
    down = (directions[:, :rank].T @ root.inverse()).float() * shares[:, None]
    to_components, limit = (root @ directions).float(), torch.iinfo(torch.int8).max
    up = torch.empty(len(matrix), rank, dtype=torch.int8)
    up_scales, up_bias = torch.empty(2, len(matrix))
    for start, rows in float_blocks(matrix):
        block, components = slice(start, start + len(rows)), rows @ to_components
        kept = components[:, :rank] / shares
        up_scales[block] = kept.abs().amax(1).clamp(min=_TINY) / limit
        up[block] = (kept / up_scales[block, None]).round()
        # What is left out adds half its variance to the logarithm of a piece's expected share.
        up_bias[block] = rows @ mean + components[:, rank:].square().sum(1) / 2
    return Screen(down, -down @ mean, up, up_scales, up_bias if bias is None else up_bias + bias)


def _weighted_gram(matrix: Tensor, counts: Tensor) -> Tensor:
    """Returns Wᵀ W, in which the pieces that the model wrote weigh more."""
    weights = counts.sqrt() / counts.sum()
    step = math.ceil(len(matrix) / _MOST_PIECES)
    weights[::step] += step / len(matrix)
    chosen = weights.nonzero()[:, 0]
    gram = torch.zeros(matrix.shape[1], matrix.shape[1], dtype=torch.float64)
    for start, rows in float_blocks(matrix[chosen]):
        gram += (rows.T * weights[chosen[start : start + len(rows)]]) @ rows
    return gram
