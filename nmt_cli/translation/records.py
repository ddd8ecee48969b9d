"""What passes between the stages of a translation."""

from dataclasses import dataclass, field

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.text.segment import Segment, Span
from nmt_cli.text.sentences import Extent
from nmt_cli.translation.glossary import Term


@dataclass
class Output:
    """One translation of a sentence, with placeholder tokens for its spans."""

    text: str
    score: float
    warnings: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Sentence:
    """What the model translates at once. Each stage fills in or changes a part of it."""

    segment: Segment
    extent: Extent
    key: tuple[int, int]  # The numbers of its segment and of itself, which seed its samples.
    prefix: tuple[int, ...] = ()  # These pieces go before its own, and choose the direction.
    pieces: list[int] | None = None  # They are set only if `text` is not to be encoded.
    text: str = ""  # It is as the model gets it, with placeholder tokens.
    tokens: dict[Span, str] = field(default_factory=dict)  # Its spans, in order.
    in_capitals: bool = False
    terms: list[Term] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)  # The best is first.

    def model_input(self, pieces: list[int]) -> list[int]:
        return [*self.prefix, *pieces][: MAX_POSITIONS - 1]


@dataclass
class SplitSegment:
    segment: Segment
    sentences: list[Sentence]
    start: int = 0  # What stands before this place chose the direction, and is no text.
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TranslatedSegment:
    target: Segment  # The `source` of each of its spans is that span in the source segment.
    score: float = 0.0
    warnings: tuple[str, ...] = ()
    # Where each sentence stands in the source's text, and its translation in the target's.
    sentence_places: tuple[tuple[slice, slice], ...] = ()
