"""What every kind of vocabulary offers."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal

import sentencepiece

from nmt_cli.text.lines import normalize
from nmt_cli.vocabulary.special import SpecialIds

WORD_START = "▁"
TYPED_TAG = re.compile(r">>[^\s<>]+<<")  # With it, a line asks for its own target language.

VocabularyKind = Literal["joint", "marian", "published", "supplied"]


@dataclass(frozen=True)
class VocabularyRecord:
    """What a model or prepared data must say about its vocabulary for that to be opened."""

    kind: VocabularyKind
    special: SpecialIds


class Vocabulary(ABC):
    """Text to piece ids and back. Ids never include the end token."""

    kind: ClassVar[VocabularyKind]
    file_names: ClassVar[tuple[str, ...]]

    def __init__(self, files: dict[str, bytes], special: SpecialIds) -> None:
        self.files = files  # as they are stored
        self.special = special
        self.names: list[str] = []  # of the pieces, by id
        self.banned: list[int] = []  # which the search must not emit, because they are no text
        self.placeholder_tokens: list[int] = []  # their pieces, if it has them; banned too
        self.typed_tags: frozenset[int] = frozenset()  # by which a line names its own target

    @abstractmethod
    def encode_as_is(self, texts: Sequence[str], as_target: bool = False) -> list[list[int]]:
        """For normalised text, which may hold placeholder tokens."""

    @abstractmethod
    def decode_as_is(self, ids: Sequence[int]) -> str: ...

    def encode(self, texts: Sequence[str], as_target: bool = False) -> list[list[int]]:
        return self.encode_as_is(list(map(normalize, texts)), as_target=as_target)

    def decode(self, ids: Sequence[int]) -> str:
        return normalize(self.decode_as_is(ids))

    def pieces(self, ids: Iterable[int]) -> list[str]:
        return [self.names[piece] for piece in ids]

    def segmenter(self, as_target: bool = False) -> bytes:
        """The SentencePiece model that cuts the text, for other engines."""
        return self.files[self.file_names[0]]

    def __len__(self) -> int:
        return len(self.names)

    @property
    def record(self) -> VocabularyRecord:
        return VocabularyRecord(self.kind, self.special)

    @cached_property
    def ids(self) -> dict[str, int]:
        """The id of each piece, by its name."""
        return {name: piece for piece, name in enumerate(self.names)}

    @cached_property
    def digest(self) -> str:
        """Of the pieces in order. The files also record such things as the trainer's threads."""
        return hashlib.sha256("\n".join(self.names).encode()).hexdigest()

    def extends(self, other: "Vocabulary") -> bool:
        """Tells whether it has all of `other`'s pieces under the same ids, and perhaps more."""
        return self.kind == other.kind and self.names[: len(other)] == other.names

    def save(self, folder: Path) -> None:
        for name, content in self.files.items():
            (folder / name).write_bytes(content)


def load_sentencepiece(serialized: bytes) -> sentencepiece.SentencePieceProcessor:
    processor = sentencepiece.SentencePieceProcessor()
    processor.LoadFromSerializedProto(serialized)
    return processor
