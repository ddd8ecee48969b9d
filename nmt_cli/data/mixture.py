"""Which pairs make up an epoch: corpora by their weights, and lessons in place of some pairs."""

from dataclasses import dataclass

import numpy as np

from nmt_cli.config import TrainConfig
from nmt_cli.data.dataset import Dataset
from nmt_cli.errors import NmtError


@dataclass(frozen=True)
class Mixture:
    sizes: np.ndarray  # of each corpus
    counts: np.ndarray  # that each gives to an epoch
    lessons: np.ndarray
    span_share: float
    seed: int

    @staticmethod
    def of(dataset: Dataset, config: TrainConfig) -> "Mixture":
        sizes = np.array(dataset.summary["corpus_sizes"])
        weights = np.array(config.corpus_weights or np.ones(len(sizes)), float)
        if len(weights) != len(sizes):
            raise NmtError(
                f"train.corpus_weights has {len(weights)} weights, but the data was made "
                f"from {len(sizes)} --train.\nGive one for each, in their order."
            )
        if not (shares := weights * sizes).any():
            raise NmtError("train.corpus_weights leaves no pair to train on.")
        # An epoch keeps its size, so that no weight can exhaust the memory.
        counts = np.maximum(np.rint(shares / shares.sum() * sizes.sum()).astype(int), shares > 0)
        lessons = dataset.lessons[: None if config.span_share else 0]
        return Mixture(sizes, counts, lessons, config.span_share, config.seed)

    def epoch(self, number: int) -> np.ndarray:
        """Indices into the data's pairs and lessons."""
        total, parts = self.sizes.sum(), []
        for first, size, count in zip(
            self.sizes.cumsum() - self.sizes, self.sizes, self.counts, strict=True
        ):
            if count == size:
                parts.append(np.arange(first, first + size))
            elif count:  # round and round one shuffle, so that all its pairs come equally often
                order = np.random.default_rng([self.seed, first]).permutation(size)
                parts.append(first + order[(number * count + np.arange(count)) % size])
        pairs = np.concatenate(parts)
        if not len(self.lessons):
            return pairs
        invented = self.lessons["invented"]
        chance = self.span_share * total / max(1, invented.sum())
        draws = np.random.default_rng([self.seed, number, 1]).random(len(invented))
        taken = np.flatnonzero(~invented | (draws < chance))
        stand_ins = np.arange(total)
        stand_ins[self.lessons["pair"][taken]] = total + taken
        return stand_ins[pairs]
