"""Which pairs make up an epoch: directions and corpora by their shares, and some examples."""

from dataclasses import dataclass

import numpy as np

from nmt_cli.config import TrainConfig
from nmt_cli.data.dataset import Dataset, ExampleKind
from nmt_cli.errors import NmtError


@dataclass(frozen=True)
class Mixture:
    sizes: np.ndarray  # The pairs that each corpus has, in each direction in turn.
    counts: np.ndarray  # The pairs that each of those gives to an epoch.
    examples: np.ndarray  # As in `Dataset.examples`.
    config: TrainConfig

    @staticmethod
    def of(dataset: Dataset, config: TrainConfig) -> "Mixture":
        directions = dataset.all_languages
        sizes = np.array([dataset.summary_of(each)["corpus_sizes"] for each in directions])
        corpora = sizes.shape[1]
        weights = np.array(config.corpus_weights or np.ones(corpora), float)
        if len(weights) != corpora:
            raise NmtError(
                f"train.corpus_weights has {len(weights)} weights, but the data was made "
                f"from {corpora} --train.\nGive one for each, in their order."
            )
        shares = weights * sizes
        totals = shares.sum(axis=1, keepdims=True)
        if not totals.all():
            raise NmtError(
                f"train.corpus_weights leaves no pair to train on in {directions[totals.argmin()]}."
            )
        # A direction's share becomes its total to the power of 1 / temperature.
        shares *= (totals / totals.max()) ** (1 / config.direction_temperature - 1)
        # An epoch keeps its size, so that no weight can exhaust the memory.
        counts = np.rint(shares / shares.sum() * sizes.sum()).astype(int)
        counts[(shares > 0) & (counts == 0)] = 1
        return Mixture(sizes.ravel(), counts.ravel(), dataset.examples, config)

    def epoch(self, number: int) -> np.ndarray:
        """Returns indices into `Dataset.with_examples`."""
        pairs = self._weighted_pairs(number)
        if not self.config.span_share and not self.config.copy_share:
            return pairs
        total = self.sizes.sum()
        taken = self._drawn_examples(number)
        stand_ins = np.arange(total)
        # Where both examples of a pair are drawn, the copy example is assigned last and wins.
        stand_ins[self.examples["pair"][taken]] = total + taken
        return stand_ins[pairs]

    def _weighted_pairs(self, epoch: int) -> np.ndarray:
        parts = []
        firsts = self.sizes.cumsum() - self.sizes
        for first, size, count in zip(firsts, self.sizes, self.counts, strict=True):
            if count == size:
                parts.append(np.arange(first, first + size))
            elif count:
                # The epochs go round one shuffle, so that all its pairs come equally often.
                order = np.random.default_rng([self.config.seed, first]).permutation(size)
                parts.append(first + order[(epoch * count + np.arange(count)) % size])
        return np.concatenate(parts)

    def _drawn_examples(self, epoch: int) -> np.ndarray:
        config, kinds = self.config, self.examples["kind"]
        chances = np.zeros(len(kinds))
        if config.span_share:
            chances[kinds == ExampleKind.OWN_SPANS] = 1
        shares = {
            ExampleKind.INVENTED_SPANS: config.span_share,
            ExampleKind.COPY: config.copy_share,
        }
        for kind, share in shares.items():
            is_of_kind = kinds == kind
            chances[is_of_kind] = share * self.sizes.sum() / max(1, is_of_kind.sum())
        draws = np.random.default_rng([config.seed, epoch, 1]).random(len(kinds))
        return np.flatnonzero(draws < chances)
