"""Sentence pairs as piece ids, in the layout that prepared data has on disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from nmt_cli.vocabulary.framing import Framing
from nmt_cli.vocabulary.special import OWN_SPECIAL_IDS, SpecialIds

LENGTH_TYPE = np.dtype("<u2")


def id_type(vocab_size: int) -> np.dtype:
    return np.dtype("<u2" if vocab_size <= 1 << 16 else "<u4")


@dataclass(frozen=True)
class EncodedPairs:
    """Each pair's source and then its target, back to back; each closes with the end piece."""

    ids: np.ndarray
    lengths: np.ndarray  # [pairs, 2]
    special: SpecialIds

    @staticmethod
    def of(
        pairs: Sequence[tuple[list[int], list[int]]],
        vocab_size: int,
        special: SpecialIds = OWN_SPECIAL_IDS,
    ) -> "EncodedPairs":
        sentences = list(chain.from_iterable(pairs))
        ids = np.fromiter(chain.from_iterable(sentences), id_type(vocab_size))
        return EncodedPairs.ended(ids, np.fromiter(map(len, sentences), np.int64), special)

    @staticmethod
    def ended(ids: np.ndarray, lengths: np.ndarray, special: SpecialIds) -> "EncodedPairs":
        """Makes pairs from sentences that lack their end piece."""
        ended = np.insert(ids, lengths.cumsum(), special.end)
        fits_type = lengths.max(initial=0) < np.iinfo(LENGTH_TYPE).max
        with_end = (lengths + 1).astype(LENGTH_TYPE if fits_type else int)
        return EncodedPairs(ended, with_end.reshape(-1, 2), special)

    def framed(self, framing: Framing) -> "EncodedPairs":
        """Puts the prompt before each source, and the forced pieces before each target."""
        prompt, forced = framing.before_source, framing.before_target[1:]
        if not prompt and not forced:
            return self
        lengths = self.lengths.astype(np.int64)
        source_starts = self._ends - lengths.sum(axis=1)
        target_starts = source_starts + lengths[:, 0]
        lacks_tag = ~np.isin(self.ids[source_starts], list(framing.vocabulary.typed_tags))
        places = [source_starts[lacks_tag].repeat(len(prompt)), target_starts.repeat(len(forced))]
        pieces = [np.tile(prompt, lacks_tag.sum()), np.tile(forced, len(self))]
        ids = np.insert(self.ids, np.concatenate(places), np.concatenate(pieces))
        lengths[lacks_tag, 0] += len(prompt)
        lengths[:, 1] += len(forced)
        return EncodedPairs(ids, lengths, self.special)

    def only(self, mask: np.ndarray) -> "EncodedPairs":
        ids = self.ids[mask.repeat(self.lengths.sum(axis=1, dtype=np.int64))]
        return EncodedPairs(ids, self.lengths[mask].astype(LENGTH_TYPE), self.special)

    def taken(self, pairs: np.ndarray) -> "EncodedPairs":
        """Returns these pairs in this order. Unlike `only`, it reads no others."""
        lengths = self.lengths[pairs]
        sizes = lengths.sum(axis=1, dtype=np.int64)
        shifts = (self._ends[pairs] - sizes.cumsum()).repeat(sizes)
        return EncodedPairs(self.ids[np.arange(len(shifts)) + shifts], lengths, self.special)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def _ends(self) -> np.ndarray:
        return self.lengths.sum(axis=1, dtype=np.int64).cumsum()

    def padded(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the sources and the targets of these pairs, each as [pairs, longest]."""
        source_lengths, target_lengths = self.lengths[pairs].astype(np.int64).T
        target_starts = self._ends[pairs] - target_lengths
        sources = self._gather(target_starts - source_lengths, source_lengths)
        return sources, self._gather(target_starts, target_lengths)

    def _gather(self, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        steps = np.arange(lengths.max())
        ids = self.ids.take(starts[:, None] + steps, mode="clip").astype(np.int64)
        return np.where(steps < lengths[:, None], ids, self.special.pad)
