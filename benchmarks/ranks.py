"""The time to plan an epoch of WMT's size, and how evenly an update falls on the ranks.

Lengths are drawn from a log-normal curve with the mean and the spread of news.
"""

import time
from itertools import islice

import numpy as np

from nmt_cli.config import MAX_PIECES, TrainConfig
from nmt_cli.data.batching import Place, UpdateShape, plan_batches, share_of, updates

UPDATES = 500


def news_lengths(count: int) -> np.ndarray:
    random = np.random.default_rng(0)
    source = random.lognormal(3.25, 0.55, count).astype(np.float32)
    target = source * random.lognormal(0.04, 0.17, count).astype(np.float32)
    return np.stack([side.clip(2, MAX_PIECES).astype(np.uint16) for side in (source, target)], 1)


def imbalance(lengths: np.ndarray, plan: list[list[np.ndarray]], ranks: int) -> float:
    """How much longer the busiest rank works than the mean, by the padded tokens of both sides."""
    work = np.array(
        [
            [
                sum(len(b) * int(lengths[b].max(0).sum()) for b in share_of(update, rank, ranks))
                for rank in range(ranks)
            ]
            for update in plan
        ]
    )
    return work.max(1).sum() / work.mean(1).sum() - 1


if __name__ == "__main__":
    config = TrainConfig()
    for count in (36_000_000, 4_500_000):
        lengths, began = news_lengths(count), time.perf_counter()
        plan_batches(lengths, config.max_tokens)
        print(f"planning {count:,} pairs: {time.perf_counter() - began:.1f} s")
    shape = UpdateShape.fit(lengths, config.tokens_per_update, config.max_tokens)
    stream = updates(lengths, lambda _: np.arange(len(lengths)), shape, 1, Place())
    plan = [update for update, _ in islice(stream, UPDATES)]
    for ranks in (2, 4, 8, 16, 32, 64):
        print(f"{ranks} ranks: the busiest is {imbalance(lengths, plan, ranks):.1%} above the mean")
