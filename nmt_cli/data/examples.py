"""The span examples and copy examples of a corpus, which training may see in place of its pairs."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from nmt_cli.data.cleaning import TrainingPair
from nmt_cli.data.copy_examples import CopyExamples
from nmt_cli.data.dataset import ExampleKind
from nmt_cli.data.lexicon import Lexicon
from nmt_cli.data.span_examples import with_invented_spans, with_tokens_for_own_spans
from nmt_cli.text.placeholder_tokens import spaces_last

# About this many pairs are aligned, so that the time does not grow with the corpus.
_ALIGNED_PAIRS = 100_000


class Example(NamedTuple):
    pair: int  # The number of the pair that it was made from.
    kind: ExampleKind
    source: str
    target: str


class ExampleMaker:
    """`sample` is some of the corpus's pairs, and `total` is how many it has."""

    def __init__(self, sample: Sequence[tuple[str, str]], total: int) -> None:
        self._lexicon = Lexicon(sample)
        self._chance = _ALIGNED_PAIRS / total
        # Each kind has a generator of its own, so that a change to one leaves the other as it is.
        self._rng = random.Random(0)
        self._copy_examples = CopyExamples(self._lexicon, random.Random(1))

    def make(
        self, pairs: Sequence[TrainingPair], first: int
    ) -> tuple[list[Example], list[Example]]:
        """Returns the span examples and the copy examples. `first` is the first pair's number."""
        span_examples, copy_examples = [], []
        for number, (_, _, source, target) in enumerate(pairs, first):
            if texts := with_tokens_for_own_spans(source, target, self._rng):
                span_examples.append(_span_example(number, ExampleKind.OWN_SPANS, texts))
            elif self._rng.random() < self._chance:
                aligned = self._lexicon.align(source, target)
                if texts := with_invented_spans(aligned, self._rng):
                    span_examples.append(_span_example(number, ExampleKind.INVENTED_SPANS, texts))
                if texts := self._copy_examples.make(aligned):
                    copy_examples.append(Example(number, ExampleKind.COPY, *texts))
        return span_examples, copy_examples


def _span_example(pair: int, kind: ExampleKind, texts: tuple[str, str]) -> Example:
    source, target = texts
    return Example(pair, kind, spaces_last(source), spaces_last(target))
