"""Several models as one, whose probabilities are the mean of theirs."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nmt_cli.decoding.backends.plain import best_candidates
from nmt_cli.decoding.backends.protocol import Backend, Banned, OpenStepper, Sources
from nmt_cli.decoding.search import Candidates


def log_mean(log_probs: Sequence[Tensor]) -> Tensor:
    return torch.stack(list(log_probs)).logsumexp(0) - math.log(len(log_probs))


class Ensemble:
    def __init__(self, members: Sequence[Backend]) -> None:
        self.members, self.special = members, members[0].special
        self.slots_per_batch = min(member.slots_per_batch for member in members) // len(members)
        self.parallel_batches = 1
        self.splits_batches = all(member.splits_batches for member in members)

    def share_threads(self, count: int) -> None:
        for member in self.members:
            member.share_threads(count)

    def start(self, sources: Sources, beam_size: int, steps: int, banned: Banned) -> OpenStepper:
        steppers = [member.start(sources, beam_size, steps, banned) for member in self.members]
        return _EnsembleStepper(steppers, banned, self.special.end)


class _EnsembleStepper:
    def __init__(self, members: list[OpenStepper], banned: Banned, end: int) -> None:
        self.members, self.banned, self.end = members, banned, end

    def log_probs(self, pieces: np.ndarray) -> Tensor:
        return log_mean([member.log_probs(pieces) for member in self.members])

    def step(self, pieces: np.ndarray) -> Candidates:
        found = best_candidates(self.log_probs(pieces), self.banned, self.end, pieces.shape[1])
        return Candidates(*(tensor.cpu().numpy() for tensor in found))

    def reorder(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        for member in self.members:
            member.reorder(sentences, parents)
