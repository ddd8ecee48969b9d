"""Sampling, as a beam of one that is offered only the piece that was drawn."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from nmt_cli.config import SamplingConfig
from nmt_cli.decoding.backends.plain import banned_on
from nmt_cli.decoding.backends.protocol import Banned, OpenStepper
from nmt_cli.decoding.search import Candidates


class Sampler:
    """Each sentence has random numbers of its own, so its batch does not matter.

    Scores stay the model's, whatever the temperature.
    """

    def __init__(
        self,
        stepper: OpenStepper,
        config: SamplingConfig,
        keys: Sequence[tuple[int, ...]],
        banned: Banned,
        end: int,
        lengths: tuple[int, np.ndarray],
    ) -> None:
        self.stepper, self.config, self.banned = stepper, config, banned
        self.end = end
        self.min_length, self.limits = lengths
        steps = int(self.limits.max()) + 1
        generators = (np.random.default_rng([config.seed, *key]) for key in keys)
        self.draws = np.stack([generator.random(steps, np.float32) for generator in generators])
        self.length = 0

    def step(self, pieces: np.ndarray) -> Candidates:
        log_probs = self.stepper.log_probs(pieces)[:, 0]
        banned = (*self.banned, self.end) if self.length < self.min_length else self.banned
        allowed = log_probs.index_fill(1, banned_on(log_probs.device, banned), -torch.inf)
        draws = torch.from_numpy(self.draws[:, self.length]).to(log_probs.device)
        drawn = _draw(allowed, draws, self.config)
        offered = torch.stack([drawn, torch.full_like(drawn, self.end)], dim=1)
        scores, offers = log_probs.gather(1, offered).cpu().numpy(), offered.cpu().numpy()
        ends = (offers[:, 0] == self.end) | (self.limits == self.length)
        scores[ends, 0] = scores[~ends, 1] = -np.inf
        self.length += 1
        return Candidates(scores[:, None], offers[:, None])

    def reorder(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        self.draws, self.limits = self.draws[sentences], self.limits[sentences]
        self.stepper.reorder(sentences, parents)


def _draw(log_probs: Tensor, draws: Tensor, config: SamplingConfig) -> Tensor:
    """A piece for each row, by its number in [0, 1). Top-p counts within the top k."""
    pieces = None
    if config.top_k or config.top_p < 1:
        size = log_probs.shape[1]
        log_probs, pieces = log_probs.topk(min(config.top_k or size, size))
    probs = (log_probs / config.temperature).softmax(1)
    if config.top_p < 1:
        probs *= probs.cumsum(1) - probs < config.top_p
    sums = probs.cumsum(1)
    # The first sum to reach a positive number is never that of an impossible piece.
    chosen = torch.searchsorted(sums, (1 - draws[:, None]) * sums[:, -1:])
    chosen.clamp_(max=sums.shape[1] - 1)  # past the end only if the scores are NaN
    return (chosen if pieces is None else pieces.gather(1, chosen))[:, 0]
