"""The screened output layer against the exact one."""

import numpy as np
import pytest
import torch
from torch import nn

from nmt_cli.kernels import usable_kernels
from nmt_cli.kernels.translation.leaves import Int8Norm
from nmt_cli.kernels.translation.linear import Int8Linear
from nmt_cli.kernels.translation.screen import Screen, ScreenedOutput

END = 1


@pytest.fixture(params=usable_kernels(), ids=lambda each: each.instruction_set)
def kernels(request, no_gradients):
    torch.manual_seed(0)
    yield request.param
    request.param.set_threads(1)


def layers(kernels, width, rank, pieces, noise):
    """An output layer that is a screen's product, but for some noise."""
    down, bias = torch.randn(rank, width) / width**0.5, torch.randn(pieces)
    up = torch.randint(-100, 100, (pieces, rank), dtype=torch.int8)
    scales = torch.full((pieces,), 0.03 / rank**0.5)
    matrix = (up * scales[:, None]) @ down + noise * torch.randn(pieces, width) / width**0.5
    exact = Int8Linear(kernels, matrix, bias)
    return exact, ScreenedOutput(exact, Screen(down, torch.zeros(rank), up, scales, bias))


def states(kernels, rows):
    return Int8Norm(kernels, nn.LayerNorm(rows.shape[1]))(rows.contiguous())


@pytest.mark.parametrize(("width", "rank", "pieces"), [(3, 1, 7), (67, 13, 1001), (130, 66, 5003)])
@pytest.mark.parametrize(("count", "threads"), [(1, 1), (4, 3), (40, 1)])
def test_a_good_screen_finds_the_exact_candidates(kernels, width, rank, pieces, count, threads):
    kernels.set_threads(threads)
    exact, screened = layers(kernels, width, rank, pieces, noise=0.1)
    hidden, allowed = states(kernels, torch.randn(13, width)), exact.all_but([0, END, 5])
    wanted, wanted_pieces = exact.candidates(hidden, allowed, END, count)
    found, found_pieces = screened.candidates(hidden, allowed, END, count)
    assert np.array_equal(found_pieces, wanted_pieces)
    np.testing.assert_allclose(found, wanted, atol=0.01)
    # Only the normaliser is estimated, so the candidates' differences are exact.
    np.testing.assert_allclose(found - found[:, :1], wanted - wanted[:, :1], atol=1e-5)


def test_it_computes_only_a_few_hundred_logits_exactly(kernels):
    exact, screened = layers(kernels, 32, 8, 8000, noise=0)
    hidden = states(kernels, torch.randn(50, 32))
    shortlists, rests = screened._shortlists(hidden, exact.all_but([END]), 4)
    listed = torch.from_numpy(np.unpackbits(shortlists.numpy(), axis=1, bitorder="little")).bool()
    assert 128 < listed.sum(1).float().mean() < 384
    wanted = exact(hidden).masked_fill(listed, -torch.inf).logsumexp(1)
    torch.testing.assert_close(rests, wanted, atol=0.05, rtol=0)


def test_a_useless_screen_still_gives_allowed_candidates_with_their_own_logits(kernels):
    exact, screened = layers(kernels, 32, 8, 3000, noise=10)
    hidden = states(kernels, torch.randn(9, 32))
    banned = [piece for piece in range(3000) if piece % 7]
    log_probs, pieces = screened.candidates(hidden, exact.all_but(banned), END, 4)
    assert not (pieces[:, :-1] % 7).any() and (pieces[:, -1] == END).all()
    normalisers = np.take_along_axis(exact(hidden).numpy(), pieces, axis=1) - log_probs
    assert np.ptp(normalisers, axis=1).max() < 1e-4


def test_a_row_does_not_depend_on_the_others(kernels):
    exact, screened = layers(kernels, 32, 8, 3000, noise=1)
    rows, allowed = torch.randn(20, 32), exact.all_but([END])
    together = screened.candidates(states(kernels, rows), allowed, END, 4)
    alone = screened.candidates(states(kernels, rows[17:18]), allowed, END, 4)
    for many, one in zip(together, alone, strict=True):
        assert np.array_equal(many[17:18], one)
