"""The joint SentencePiece vocabulary, set up so that it loses no character."""

import hashlib
import io
import math
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import sentencepiece

from nmt_cli.config import BOS, EOS, PAD, UNK
from nmt_cli.data.text import normalize
from nmt_cli.errors import NmtError
from nmt_cli.storage import reading

VOCABULARY_FILE = "sentencepiece.model"
_WORD_START = "▁"
_STAND_IN = "\x1f"  # for a literal ▁; normalised text never holds it


class Vocabulary:
    """`decode(encode(text))` is `normalize(text)`."""

    def __init__(self, serialized: bytes) -> None:
        self.serialized = serialized
        self._pieces = sentencepiece.SentencePieceProcessor()
        self._pieces.LoadFromSerializedProto(serialized)
        # Search must not emit these: none is text, and <0x0A> would end the line.
        self.banned = [PAD, UNK, BOS, *self._byte_ids(bytes([*range(0x20), 0x7F]))]

    @cached_property
    def digest(self) -> str:
        """Of the pieces in order. The file also records such things as the trainer's threads."""
        return hashlib.sha256("\n".join(self.pieces(range(len(self)))).encode()).hexdigest()

    @staticmethod
    def load(folder: Path) -> "Vocabulary":
        with reading(folder / VOCABULARY_FILE, RuntimeError):
            return Vocabulary((folder / VOCABULARY_FILE).read_bytes())

    def save(self, folder: Path) -> None:
        (folder / VOCABULARY_FILE).write_bytes(self.serialized)

    def __len__(self) -> int:
        return self._pieces.get_piece_size()

    def encode(self, texts: Sequence[str], threads: int = 1) -> list[list[int]]:
        """Piece ids, without an end token."""
        # SentencePiece would read a literal ▁ as a space, so it is spelled out in bytes.
        escaped = [normalize(text).replace(_WORD_START, _STAND_IN) for text in texts]
        sentences = self._pieces.encode(escaped, num_threads=threads)
        for index, text in enumerate(escaped):
            if _STAND_IN in text:
                spelled = {
                    self._byte_ids(_STAND_IN.encode())[0]: self._byte_ids(_WORD_START.encode())
                }
                sentences[index] = [i for old in sentences[index] for i in spelled.get(old, [old])]
        return sentences

    def decode(self, ids: Sequence[int]) -> str:
        return normalize(self._pieces.decode(list(ids)))

    def pieces(self, ids: Sequence[int]) -> list[str]:
        return [self._pieces.id_to_piece(piece) for piece in ids]

    def starts_word(self, piece: int) -> bool:
        return self._pieces.id_to_piece(piece).startswith(_WORD_START)

    def _byte_ids(self, data: bytes) -> list[int]:
        return [self._pieces.piece_to_id(f"<0x{byte:02X}>") for byte in data]


def suitable_size(sample: Sequence[str], characters: int) -> int:
    """5,000 for Multi30k and 32,000 for WMT: each piece must be seen often enough to be learnt."""
    by_corpus = 2.5 * math.sqrt(characters)
    return int(round(min(32_000, max(1000, by_corpus, 1.5 * _alphabet_size(sample) + 500)), -2))


def learn_vocabulary(sample: Sequence[str], size: int, threads: int) -> Vocabulary:
    """Byte-pair encoding with `size` pieces, or fewer if the text has no more to merge."""
    serialized = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sample),
            model_writer=serialized,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            # The rarest characters of a large alphabet are spelled in bytes, to leave room.
            character_coverage=1.0 if _alphabet_size(sample) < size / 4 else 0.9995,
            byte_fallback=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            max_sentence_length=1 << 16,
            pad_id=PAD,
            unk_id=UNK,
            bos_id=BOS,
            eos_id=EOS,
            num_threads=threads,
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        if needed := re.search(r"required_chars\. \d+ vs (\d+)", str(error)):
            raise NmtError(
                f"A vocabulary of {size:,} pieces cannot hold this corpus's alphabet.\n"
                f"Give --vocab-size {needed[1]} at the least, or leave the option out."
            ) from None
        raise NmtError(f"SentencePiece could not learn a vocabulary: {error}") from None
    return Vocabulary(serialized.getvalue())


def _alphabet_size(sample: Sequence[str]) -> int:
    return len(set().union(*sample[:: 1 + len(sample) // 100_000]))
