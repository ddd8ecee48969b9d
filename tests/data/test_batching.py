from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt_cli.data.batching import (
    Place,
    UpdateShape,
    fit_to_device,
    padding_share,
    plan_batches,
    share_of,
    updates,
)

RANDOM = np.random.default_rng(0)
LENGTHS = (RANDOM.gamma(8, 2, (20_000, 1)) * RANDOM.normal(1, 0.12, (20_000, 2)) + 2).astype("<u2")


def every_pair(epoch):
    return np.arange(len(LENGTHS))


@given(st.lists(st.tuples(*[st.integers(1, 1024)] * 2), min_size=1), st.integers(1, 5000))
def test_every_pair_once_and_within_the_budget(pairs, budget):
    lengths = np.array(pairs, "<u2")
    plan = plan_batches(lengths, budget)
    halves = fit_to_device(plan, lengths, budget // 2)
    for batches, limit in ((plan, budget), (halves, budget // 2)):
        assert sorted(np.concatenate(batches)) == list(range(len(pairs)))
        assert all(len(b) == 1 or len(b) * int(lengths[b].max()) <= limit for b in batches)


def test_little_padding_and_new_batches_every_epoch():
    first, again, second = (plan_batches(LENGTHS, 4096, 1, epoch) for epoch in (0, 0, 1))
    assert padding_share(LENGTHS, first) < 0.1
    assert all(map(np.array_equal, first, again))
    assert not set(map(frozenset, first)) & set(map(frozenset, second))


def test_padding_share_counts_both_sides():
    assert padding_share(np.array([[4, 1], [2, 3]]), [np.arange(2)]) == pytest.approx(4 / 14)


@pytest.mark.parametrize(("wanted", "max_tokens"), [(25_000, 4096), (2048, 4096), (3000, 400)])
@pytest.mark.parametrize("source_factor", [1, 3])
def test_updates_average_the_real_target_tokens_asked_for(wanted, max_tokens, source_factor):
    lengths = LENGTHS * np.array([source_factor, 1], "<u2")
    shape = UpdateShape.fit(lengths, wanted, max_tokens)
    stream = islice(updates(lengths, every_pair, shape, 1, Place()), 200)
    tokens = [lengths[np.concatenate(update), 1].sum() for update, _ in stream]
    assert shape.batch_tokens <= max_tokens
    assert np.mean(tokens) == pytest.approx(wanted, rel=0.05)


@pytest.mark.parametrize("ranks", [1, 2, 3, 8, 16, 64])
def test_ranks_share_an_update_evenly(ranks):
    update, _ = next(
        updates(LENGTHS, every_pair, UpdateShape.fit(LENGTHS, 25_000, 4096), 1, Place())
    )
    shares = [share_of(update, rank, ranks) for rank in range(ranks)]
    assert len({len(share) for share in shares}) == 1
    assert sorted(np.concatenate([np.concatenate(s) for s in shares])) == sorted(
        np.concatenate(update)
    )
