"""Which rows of the vocabulary's tables a run computes, and which of them learn."""

from dataclasses import astuple, dataclass

import numpy as np

from nmt_cli.checkpoint.state import TrainingState
from nmt_cli.data.encoded_pairs import EncodedPairs
from nmt_cli.vocabulary.special import SpecialIds

_IDS_AT_ONCE = 1 << 24  # Indexing with them makes a copy of eight bytes each.


@dataclass(frozen=True)
class PieceRows:
    """A run that needs few of a huge vocabulary's pieces trains a model that has only those."""

    pieces: np.ndarray | None = None  # the piece of each row, ascending; None for all pieces
    frozen: int = 0  # So many of the first rows keep their weights.

    @staticmethod
    def of(state: TrainingState, vocab_size: int, *corpora: EncodedPairs) -> "PieceRows":
        config = state.recipe.train
        frozen = state.inherited_pieces if config.embeddings == "new" else 0
        if config.pieces == "all":
            return PieceRows(None, frozen)
        is_used = np.zeros(vocab_size, bool)
        for pairs in corpora:
            is_used[list(astuple(pairs.special))] = True
            for start in range(0, len(pairs.ids), _IDS_AT_ONCE):
                is_used[pairs.ids[start : start + _IDS_AT_ONCE]] = True
        return PieceRows(np.flatnonzero(is_used), int(is_used[:frozen].sum()))

    def of_pieces(self, ids: np.ndarray) -> np.ndarray:
        return ids if self.pieces is None else np.searchsorted(self.pieces, ids)

    def absent(self, vocab_size: int) -> list[int]:
        """Lists the pieces that have no row."""
        if self.pieces is None:
            return []
        return np.setdiff1d(np.arange(vocab_size), self.pieces).tolist()

    def of_special(self, special: SpecialIds) -> SpecialIds:
        return SpecialIds(*self.of_pieces(np.array(astuple(special))).tolist())


ALL_ROWS = PieceRows()
