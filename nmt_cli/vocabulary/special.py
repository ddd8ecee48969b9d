"""The pieces that stand for no text."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SpecialIds:
    """A published model may start its translations with its end piece, or with its unknown one."""

    pad: int  # fills short sentences and the empty places of a beam, so it has no other role
    unknown: int
    start: int  # the decoder's first input
    end: int  # closes every source and every target

    def __post_init__(self) -> None:
        if self.pad in (self.unknown, self.start, self.end):
            raise ValueError("the padding piece must differ from the other special pieces")


OWN_SPECIAL_IDS = SpecialIds(pad=0, unknown=1, start=2, end=3)  # in the vocabularies that we learn

NEVER_WRITTEN = -1e4  # an output bias that takes a piece out of the softmax; it fits in fp16
