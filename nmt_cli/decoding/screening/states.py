"""The decoder's states on translations that the model samples itself."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nmt_cli.decoding.backends.int8 import Int8Backend, Int8Stepper
from nmt_cli.decoding.search import force
from nmt_cli.kernels.translation.linear import QuantizedRows
from nmt_cli.vocabulary.framing import Framing
from nmt_cli.vocabulary.interface import Vocabulary

CHOICES = 4  # Each piece is drawn from the few best, since those are what a beam holds.
_SOURCE_LENGTHS = 4, 16
_STEPS = 16
_ZIPF_OFFSET = 10  # keeps the first few pieces from making up most of the text


class Step(NamedTuple):
    """What the exact output layer found at one position, with a row for each open sentence."""

    sentences: np.ndarray
    hidden: QuantizedRows
    log_probs: np.ndarray  # [rows, CHOICES + 1]
    pieces: np.ndarray
    drawn: np.ndarray  # which of a row's candidates the translation went on with

    def of_drawn(self, values: np.ndarray) -> np.ndarray:
        return values[np.arange(len(values)), self.drawn]


def random_sources(
    vocabulary: Vocabulary, count: int, generator: np.random.Generator
) -> list[list[int]]:
    """Strings pieces together. Vocabularies list the frequent ones first, so those come often."""
    pieces = np.setdiff1d(np.arange(len(vocabulary)), [*vocabulary.banned, vocabulary.special.end])
    frequencies = 1 / (np.arange(len(pieces)) + _ZIPF_OFFSET)
    lengths = generator.integers(*_SOURCE_LENGTHS, count)
    drawn = generator.choice(pieces, lengths.sum(), p=frequencies / frequencies.sum())
    return [source.tolist() for source in np.split(drawn, lengths.cumsum()[:-1])]


def sample_steps(
    backend: Int8Backend,
    framing: Framing,
    sources: Sequence[list[int]],
    generator: np.random.Generator,
) -> list[Step]:
    """Samples the start of a translation of each source."""
    special, banned = backend.special, tuple(framing.vocabulary.banned)
    *earlier, last = framing.before_target
    framed = [framing.source(source) for source in sources]
    stepper = Int8Stepper(backend, framed, 1, len(earlier) + _STEPS, banned)
    force(stepper, earlier, (len(sources), 1), special)
    fed, steps = np.full((len(sources), 1), last), list[Step]()
    live = np.ones_like(fed, bool)
    while len(steps) < _STEPS and live.any():
        hidden = stepper.hidden(fed, live)
        log_probs, pieces = backend.output.candidates(hidden, stepper.allowed, special.end, CHOICES)
        drawn = (log_probs + generator.gumbel(size=log_probs.shape)).argmax(1)
        steps.append(Step(np.flatnonzero(live), hidden, log_probs, pieces, drawn))
        fed[live] = steps[-1].of_drawn(pieces)
        live &= fed != special.end
    return steps
