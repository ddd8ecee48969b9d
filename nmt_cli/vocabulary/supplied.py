"""A user's own SentencePiece model as a vocabulary. Its pieces keep their ids."""

import re
from pathlib import Path

import sentencepiece

from nmt_cli.errors import NmtError, describe
from nmt_cli.vocabulary.imported import TOKEN_PIECES
from nmt_cli.vocabulary.interface import WORD_START, load_sentencepiece
from nmt_cli.vocabulary.published import PublishedVocabulary
from nmt_cli.vocabulary.special import SpecialIds

_LARGEST_FILE = 100 << 20  # bytes; a model of 256,000 pieces has 5 million
_CONTROL_BYTES = {f"<0x{byte:02X}>" for byte in (*range(0x20), 0x7F)}
_TOKEN_PIECE = re.compile(f"[{''.join(TOKEN_PIECES)}]")
_TOKENS_BY_BYTES = {
    tuple(f"<0x{byte:02X}>" for byte in piece.encode()): piece for piece in TOKEN_PIECES
}
_BYTES_PER_TOKEN = 3


class SuppliedVocabulary(PublishedVocabulary):
    """After the file's pieces come the special ones that it lacks, and the placeholder tokens.

    No corpus adds characters to it, so that text gets the very ids that the user's tools give it.
    """

    kind = "supplied"
    takes_new_characters = False

    def segment(self, text: str, as_target: bool = False) -> list[str]:
        names = super().segment(text, as_target)
        if not _TOKEN_PIECE.search(text):
            return names
        # With byte fallback, SentencePiece has spelled each placeholder token in bytes.
        joined: list[str] = []
        for name in names:
            joined.append(name)
            if token := _TOKENS_BY_BYTES.get(tuple(joined[-_BYTES_PER_TOKEN:])):
                joined[-_BYTES_PER_TOKEN:] = [token]
        return joined


def read_sentencepiece_file(file: Path) -> PublishedVocabulary:
    serialized, processor = _open(file)
    names: list[str] = processor.id_to_piece(list(range(len(processor))))
    _check_word_starts(file, processor, names)
    reserved = {
        piece
        for piece, name in enumerate(names)
        if processor.is_control(piece) or name in _CONTROL_BYTES or not _is_on_one_line(name)
    }

    def own_or_added(piece: int, name: str) -> int:
        if piece >= 0:
            return piece
        if name not in names:
            names.append(name)
        return names.index(name)

    special = SpecialIds(
        pad=own_or_added(processor.pad_id(), "<pad>"),
        unknown=processor.unk_id(),
        start=own_or_added(processor.bos_id(), "<s>"),
        end=own_or_added(processor.eos_id(), "</s>"),
    )
    vocabulary = SuppliedVocabulary.of(serialized, names, reserved, special)
    if vocabulary.can_hold_placeholder_tokens():
        return vocabulary.with_pieces([name for name in TOKEN_PIECES if name not in names], [])
    return vocabulary


def _open(file: Path) -> tuple[bytes, sentencepiece.SentencePieceProcessor]:
    try:
        with file.open("rb") as stream:
            serialized = stream.read(_LARGEST_FILE)
        return serialized, load_sentencepiece(serialized)
    except OSError as error:
        raise NmtError(f"Cannot read {describe(error)}") from None
    except RuntimeError:
        raise NmtError(
            f"{file} is not a SentencePiece model.\n"
            "Name the .model file that SentencePiece's trainer wrote, or the folder of a model or "
            "of prepared data."
        ) from None


def _is_on_one_line(name: str) -> bool:
    return name.splitlines() == [name]


def _check_word_starts(
    file: Path, processor: sentencepiece.SentencePieceProcessor, names: list[str]
) -> None:
    """Corpora are encoded word by word, and tags and alignments are placed between words."""
    if not processor.normalize("a").startswith(WORD_START):
        option = "add_dummy_prefix=false or treat_whitespace_as_suffix=true"
        fault = f"does not start each word with {WORD_START}"
    elif across := [name for name in names if WORD_START in name.lstrip(WORD_START)]:
        option = "split_by_whitespace=false, or a symbol with a space in it"
        fault = f"has pieces that span two words, such as {across[0]}"
    else:
        return
    raise NmtError(f"{file} {fault}, which nmt cannot work with.\nTrain it without {option}.")
