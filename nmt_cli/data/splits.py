"""Which pairs a direction trains on, so that none sees what any direction is scored on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from nmt_cli.callbacks import Reporter
from nmt_cli.data.cleaning import Cleaner
from nmt_cli.data.corpus import Corpus
from nmt_cli.errors import NmtError
from nmt_cli.text.lines import is_blank, one_line
from nmt_cli.vocabulary.directions import Direction

_PAIRS_PER_HELD_OUT, _MAX_HELD_OUT = 20, 1000  # for validation, when no set is given


class HeldOut(NamedTuple):
    sources: list[str]
    references: list[str]


@dataclass
class Splits:
    """One direction's pairs for training, for validation and for testing."""

    direction: Direction
    cleaner: Cleaner
    valid: HeldOut
    test: HeldOut
    training: np.ndarray = field(init=False)  # A mask of the cleaner's pairs.


def read_held_out(corpus: Corpus | None, reporter: Reporter) -> HeldOut:
    """Validation and test sets are not cleaned, so that scores compare with other people's."""
    pairs = list(corpus.pairs(reporter)) if corpus else []
    if corpus and all(is_blank(pair.source) or is_blank(pair.target) for pair in pairs):
        raise NmtError(f"{corpus.name} holds no sentence pairs.")
    sources = [one_line(pair.source) for pair in pairs]
    return HeldOut(sources, [one_line(pair.target) for pair in pairs])


def set_aside(all_splits: Sequence[Splits], holds_out_both_sides: bool) -> None:
    """Sets `training`, and draws a validation set for each direction that was given none.

    A sentence that one direction holds out leaves the training of all others, from either side. It
    would come back in the reversed pair, or beside its translation into a third language. Its own
    direction loses only the pairs with that source, unless it `holds_out_both_sides`.
    """

    def barred_for(splits: Splits, sets: dict[Direction, list[HeldOut]]) -> list[str]:
        owners = [each for each in sets if holds_out_both_sides or each != splits.direction]
        return _sentences([held_out for owner in owners for held_out in sets[owner]])

    given = {splits.direction: [splits.valid, splits.test] for splits in all_splits}
    for splits in all_splits:
        sources = splits.valid.sources + splits.test.sources
        splits.training = splits.cleaner.sift(sources, barred_for(splits, given))

    drawn: dict[Direction, list[HeldOut]] = {}
    for splits in all_splits:
        if not splits.valid.sources and splits.training.any():
            _draw_validation_set(splits, barred_for(splits, drawn))
            drawn[splits.direction] = [splits.valid]

    for splits in all_splits:
        overlapping = splits.training & splits.cleaner.having_any(barred_for(splits, drawn))
        for pair in splits.cleaner.pairs(overlapping):
            splits.cleaner.drop(pair, "overlap")
        splits.training &= ~overlapping


def _draw_validation_set(splits: Splits, drawn_before: list[str]) -> None:
    """Prefers the pairs that training loses anyway, since another direction has drawn them."""
    cleaner = splits.cleaner
    count = np.clip(splits.training.sum() // _PAIRS_PER_HELD_OUT, 1, _MAX_HELD_OUT)
    held_out = cleaner.hold_out(splits.training, int(count), cleaner.having_any(drawn_before))
    splits.training &= ~held_out
    pairs = list(cleaner.pairs(held_out))
    splits.valid = HeldOut([pair.source for pair in pairs], [pair.target for pair in pairs])


def _sentences(sets: Sequence[HeldOut]) -> list[str]:
    return list({sentence for held_out in sets for side in held_out for sentence in side})
