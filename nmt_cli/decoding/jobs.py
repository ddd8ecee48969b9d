"""A sentence to be searched, and the batch that it joins."""

from dataclasses import dataclass
from typing import Protocol

from nmt_cli.config import MAX_POSITIONS, DecodeConfig, SamplingConfig
from nmt_cli.decoding.backends.protocol import Banned
from nmt_cli.decoding.search import EXACT, Hypothesis, Pruning
from nmt_cli.vocabulary.directions import NO_PROMPT, Prompt

Key = tuple[int, ...]  # which sets a sentence's random numbers apart from all others'


@dataclass(frozen=True)
class Rules:
    """What the searches of one request have in common."""

    config: DecodeConfig
    n_best: int
    sampling: SamplingConfig | None
    banned: Banned
    prefix: tuple[int, ...]  # the start, and the pieces that are forced after it
    pruning: Pruning = EXACT
    prompt: Prompt = NO_PROMPT  # It chooses the int8 model's output layer.


@dataclass(eq=False, slots=True)
class Job:
    source: list[int]  # as the encoder reads it
    limit: int  # the most pieces in a translation
    rules: Rules
    key: Key = ()
    full_length: int = MAX_POSITIONS  # from which the length penalty stays the same

    @property
    def steps(self) -> int:
        return len(self.rules.prefix) + self.limit

    @property
    def slots(self) -> int:
        """The most tokens whose keys and values it may need, on either side."""
        return max(len(self.source), self.rules.config.beam_size * self.steps)


Ended = list[tuple[Job, list[Hypothesis]]]


class Batch(Protocol):
    """Sentences that are searched together. One thread at a time uses it."""

    def add(self, job: Job) -> bool:
        """Says whether the job could join: there must be room, and it must suit the others."""

    def remove(self, job: Job) -> None:
        """Drops a job that has not ended."""

    def advance(self) -> Ended:
        """Searches for a while. The jobs that it returns have left the batch."""
