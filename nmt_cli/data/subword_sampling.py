"""Subword sampling: training sees each word cut into pieces in many ways.

A frequent word is one piece, so a model with little data hardly learns how words are spelt, which
it needs for rare forms and names. This has the effect of BPE-dropout (Provilkov et al., 2020), but
works on piece ids, so that nothing is encoded again.
"""

from collections.abc import Collection
from dataclasses import astuple

import numpy as np

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.data.encoded_pairs import EncodedPairs
from nmt_cli.vocabulary.interface import Vocabulary

_STREAM = 2  # It keeps these random numbers apart from those of the batches and the examples.


class SubwordSampler:
    """Splits each piece with the given chance into two that spell it, and those two likewise.

    The pieces in `fixed` are neither split nor made by a split.
    """

    def __init__(self, vocabulary: Vocabulary, chance: float, fixed: Collection[int] = ()) -> None:
        self._chance = chance
        fixed = {*fixed, *vocabulary.banned, *vocabulary.typed_tags, *astuple(vocabulary.special)}
        ids = {name: piece for name, piece in vocabulary.ids.items() if piece not in fixed}
        self._counts = np.zeros(len(vocabulary), int)  # of each piece's ways to be split
        self._firsts = np.zeros(len(vocabulary), int)  # where they start in `_halves`
        halves: list[tuple[int, int]] = []
        for name, piece in ids.items():
            self._firsts[piece] = len(halves)
            for cut in range(1, len(name)):
                if name[:cut] in ids and name[cut:] in ids:
                    halves.append((ids[name[:cut]], ids[name[cut:]]))
            self._counts[piece] = len(halves) - self._firsts[piece]
        self._halves = np.array(halves, int).reshape(-1, 2)

    def sample(
        self, pairs: EncodedPairs, batches: list[np.ndarray], seed: int, step: int
    ) -> tuple[EncodedPairs, list[np.ndarray]]:
        """Returns an update's pairs, cut anew, and its batches as indices into those.

        Every rank does this for the whole update, so that all agree on its number of tokens.
        """
        chosen = pairs.taken(np.concatenate(batches))
        ends = np.cumsum([len(batch) for batch in batches])
        random = np.random.default_rng([seed, step, _STREAM])
        return self._split(chosen, random), np.split(np.arange(len(chosen)), ends[:-1])

    def _split(self, pairs: EncodedPairs, random: np.random.Generator) -> EncodedPairs:
        ids, lengths = pairs.ids, pairs.lengths.ravel().astype(int)
        sentences = np.arange(len(lengths)).repeat(lengths)  # of each piece
        undecided = np.ones(len(ids), bool)
        while undecided.any():
            splits = undecided & (self._counts[ids] > 0) & (random.random(len(ids)) < self._chance)
            grown = lengths + np.bincount(sentences[splits], minlength=len(lengths))
            has_room = grown <= MAX_POSITIONS
            splits &= has_room[sentences]
            lengths = np.where(has_room, grown, lengths)

            pieces = ids[splits]
            halves = self._halves[self._firsts[pieces] + random.integers(self._counts[pieces])]
            copies = 1 + splits
            ids, sentences = ids.repeat(copies), sentences.repeat(copies)
            undecided = splits.repeat(copies)
            ids[undecided] = halves.ravel()
        return EncodedPairs(ids, lengths.reshape(-1, 2), pairs.special)
