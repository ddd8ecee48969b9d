"""Batches of sentences of like length, and how they make up updates."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nmt_cli.config import MAX_POSITIONS

_LENGTH_BITS = (MAX_POSITIONS - 1).bit_length()
_INDEX_BITS = 64 - 3 * _LENGTH_BITS


def plan_batches(
    lengths: np.ndarray, max_tokens: int, seed: int = 1, epoch: int = 0
) -> list[np.ndarray]:
    """Puts every pair once in shuffled batches of at most `max_tokens` (see `padded_size`).

    `lengths` is [pairs, 2]. A pair that is over the budget by itself gets a batch of its own.
    """
    random = np.random.default_rng([seed, epoch])
    order = _longest_first(lengths, random)
    widths = np.maximum(lengths[:, 0], lengths[:, 1])[order]
    ends, end = [], 0
    # A first batch of random size moves every later boundary, so no epoch repeats another.
    needs_several = len(order) * int(widths[0]) > max_tokens
    fill = random.uniform(0.25, 1) if needs_several else 1.0
    while end < len(order):
        end += max(1, int(fill * (max_tokens // int(widths[end]))))
        ends.append(end)
        fill = 1
    batches = np.split(order, ends[:-1])
    return [batches[index] for index in random.permutation(len(batches))]


def _longest_first(lengths: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Sorts by (longer side, source, target), ties at random. The sum would pad far more."""
    shuffled = random.permutation(len(lengths))
    source, target = lengths[shuffled].T - 1
    # Sorting one packed integer is several times faster than np.lexsort.
    keys = np.maximum(source, target).astype(np.uint64)
    for column in (source, target):
        keys <<= np.uint64(_LENGTH_BITS)
        keys |= column.astype(np.uint16)
    keys <<= np.uint64(_INDEX_BITS)
    keys |= np.arange(len(keys), dtype=np.uint64)
    keys.sort()
    keys &= np.uint64((1 << _INDEX_BITS) - 1)
    return shuffled[keys.view(np.int64)[::-1]]


def padded_size(lengths: np.ndarray) -> int:
    """What a batch costs: its sentences times its longer padded side."""
    return len(lengths) * int(lengths.max())


def padding_share(lengths: np.ndarray, batches: list[np.ndarray]) -> float:
    """The share of both sides' slots that hold no token."""
    slots = sum(len(batch) * int(lengths[batch].max(axis=0).sum()) for batch in batches)
    return 1 - int(lengths.sum(dtype=np.int64)) / slots


class Bin(NamedTuple):
    shortest: int
    longest: int
    pairs: int


def length_histogram(lengths: np.ndarray, bins: int = 12) -> list[Bin]:
    """Counts the pairs by the length of their longer side."""
    widths = np.maximum(lengths[:, 0], lengths[:, 1])
    size = math.ceil(int(widths.max()) / bins)
    counts = np.bincount((widths - 1) // size).tolist()
    return [Bin(index * size + 1, (index + 1) * size, count) for index, count in enumerate(counts)]


def fit_to_device(
    batches: list[np.ndarray], lengths: np.ndarray, max_tokens: int
) -> list[np.ndarray]:
    """Joins small batches and splits large ones, into parts within `max_tokens` or of one pair."""
    joined: list[np.ndarray] = []
    for batch in sorted(batches, key=lambda batch: -int(lengths[batch].max())):
        if joined:
            both = np.concatenate([joined[-1], batch])
            if padded_size(lengths[both]) <= max_tokens:
                joined[-1] = both
                continue
        joined.append(batch)
    parts = []
    for batch in joined:
        pairs_per_part = max(1, max_tokens // int(lengths[batch].max()))
        parts += np.array_split(batch, math.ceil(len(batch) / pairs_per_part))
    return parts


@dataclass(frozen=True)
class UpdateShape:
    """An update is `batches` batches of `batch_tokens`, however many devices share them."""

    batches: int
    batch_tokens: int

    @staticmethod
    def fit(
        lengths: np.ndarray, tokens_per_update: int, max_tokens: int, least_batches: int = 0
    ) -> "UpdateShape":
        """The shape whose real target tokens average `tokens_per_update`."""
        widths = np.maximum(lengths[:, 0], lengths[:, 1])
        padded = tokens_per_update * widths.mean() / lengths[:, 1].mean()
        unused = widths.mean() / 2  # A batch ends half a sentence short of its budget.
        needed = math.ceil(padded / max(max_tokens - unused, widths.mean()))
        # A batch of less than two sentences could not keep to its budget.
        needed = max(needed, min(least_batches, int(padded / (2 * widths.mean()))))
        # Round up to a count that two, four or eight devices can share evenly.
        batches = next((count for count in (1, 2, 4) if count >= needed), 8 * math.ceil(needed / 8))
        return UpdateShape(batches, min(max_tokens, math.ceil(padded / batches + unused)))


@dataclass(frozen=True)
class Place:
    """Where in the data the next update starts."""

    epoch: int = 0
    batch: int = 0


def updates(
    lengths: np.ndarray,
    pairs_of: Callable[[int], np.ndarray],
    shape: UpdateShape,
    seed: int,
    start: Place,
) -> Iterator[tuple[list[np.ndarray], Place]]:
    """Yields, without end, the batches of an update and the place after it.

    `pairs_of` gives the pairs of an epoch.
    """
    epoch, first, update = start.epoch, start.batch, []
    while True:
        pairs = pairs_of(epoch)
        plan = plan_batches(lengths[pairs], shape.batch_tokens, seed, epoch)
        for index in range(first, len(plan)):
            update.append(pairs[plan[index]])
            if len(update) == shape.batches:
                yield update, Place(epoch, index + 1)
                update = []
        epoch, first = epoch + 1, 0


def share_of(update: list[np.ndarray], rank: int, ranks: int) -> list[np.ndarray]:
    """One rank's equal share of an update."""
    # Each batch is cut into the fewest parts that give all ranks the same number.
    parts = ranks // math.gcd(len(update), ranks)
    batches = [batch[part::parts] for batch in update for part in range(parts)]
    return [batch for batch in batches[rank::ranks] if len(batch)]
