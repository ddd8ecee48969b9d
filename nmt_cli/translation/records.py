"""What passes between the stages of a translation."""

from dataclasses import dataclass, field
from typing import NamedTuple

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.text.segment import Segment, Span
from nmt_cli.text.sentences import Extent
from nmt_cli.translation.glossary import Term
from nmt_cli.translation.literals import Literal


class StandIn(NamedTuple):
    """What the model is shown for a span's token, or for a literal, in a sentence's text."""

    start: int
    end: int
    restored: str  # The translation gets this: the span's token, or the literal.
    span: Span | None = None
    shown: str = ""  # If it is empty, the model sees nothing, and attention finds the place.


@dataclass(eq=False)
class Output:
    """One translation of a sentence, with placeholder tokens for its spans."""

    text: str
    score: float
    warnings: list[str] = field(default_factory=list)
    confidence: float = 1.0  # It starts as the geometric mean of the pieces' probabilities.
    carried: list[StandIn] = field(default_factory=list)  # The text has these, in this order.
    has_surplus: bool = False  # The model wrote a stand-in more often than it was shown.

    @property
    def spans(self) -> list[Span]:
        """These are the spans of the tokens in the text, in order."""
        return [stand_in.span for stand_in in self.carried if stand_in.span]


@dataclass(eq=False)
class Sentence:
    """What the model translates at once. Each stage fills in or changes a part of it."""

    segment: Segment
    extent: Extent
    key: tuple[int, int]  # The numbers of its segment and of itself, which seed its samples.
    prefix: tuple[int, ...] = ()  # These pieces go before its own, and choose the direction.
    pieces: list[int] | None = None  # They are set only if `text` is not to be encoded.
    written: str = ""  # It is normalised, and has placeholder tokens.
    text: str = ""  # It is also recased. With its stand-ins, it is what the model gets.
    tokens: dict[Span, str] = field(default_factory=dict)  # Its spans, in order.
    in_capitals: bool = False
    terms: list[Term] = field(default_factory=list)
    literals: list[Literal] = field(default_factory=list)
    stand_ins: list[StandIn] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)  # The best is first.
    has_whole_beam: bool = False  # No further hypothesis is to be had from the same input.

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
    confidence: float = 1.0  # It runs from 0 to 1.
    is_from_memory: bool = False
