"""What every kind of vocabulary offers."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import sentencepiece

from nmt_cli.text.lines import normalize

WORD_START = "▁"


class Vocabulary(ABC):
    """Text to piece ids and back. Ids never include the end token."""

    files: dict[str, bytes]  # as they are stored
    names: list[str]  # of the pieces, by id
    banned: list[int]  # which the search must not emit, because they are no text
    marks: list[int]  # the pieces of `spans.MARKS`, if it has them; they are banned too

    @abstractmethod
    def encode_as_is(self, texts: Sequence[str], as_target: bool = False) -> list[list[int]]:
        """For normalised text, which may hold marks."""

    @abstractmethod
    def decode_as_is(self, ids: Sequence[int]) -> str: ...

    def encode(self, texts: Sequence[str], as_target: bool = False) -> list[list[int]]:
        return self.encode_as_is(list(map(normalize, texts)), as_target=as_target)

    def decode(self, ids: Sequence[int]) -> str:
        return normalize(self.decode_as_is(ids))

    def pieces(self, ids: Iterable[int]) -> list[str]:
        return [self.names[piece] for piece in ids]

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def digest(self) -> str:
        """Of the pieces in order. The files also record such things as the trainer's threads."""
        return hashlib.sha256("\n".join(self.names).encode()).hexdigest()

    def save(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).write_bytes(content)


def load_sentencepiece(serialized: bytes) -> sentencepiece.SentencePieceProcessor:
    processor = sentencepiece.SentencePieceProcessor()
    processor.LoadFromSerializedProto(serialized)
    return processor
