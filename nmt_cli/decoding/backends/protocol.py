"""What the engine asks of a back end. The search itself sees only a `Stepper`."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from torch import Tensor

from nmt_cli.decoding.search import Stepper
from nmt_cli.vocabulary.special import SpecialIds

Sources = Sequence[Sequence[int]]  # each closes with the end piece
Banned = tuple[int, ...]  # pieces that are never candidates


class OpenStepper(Stepper, Protocol):
    """A stepper that also shows its whole distribution, which ensembles and sampling need."""

    def log_probs(self, pieces: np.ndarray) -> Tensor:
        """Steps as `step` does, and bans nothing: [sentences, beam size, vocabulary]."""


class Backend(Protocol):
    """One way to run a model for the search."""

    special: SpecialIds
    slots_per_batch: int  # the most that sentences × beam size × steps should come to
    parallel_batches: int  # how many batches may run at once, each in a thread of its own
    splits_batches: bool  # whether several threads can work on one batch

    def share_threads(self, count: int) -> None:
        """Gives the calling thread's batches this many of the CPU threads."""

    def start(self, sources: Sources, beam_size: int, steps: int, banned: Banned) -> OpenStepper:
        """Encodes a batch for at most `steps` steps.

        The stepper may take over the memory of the last one that this thread started.
        """
