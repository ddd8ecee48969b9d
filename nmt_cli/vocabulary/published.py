"""The vocabulary of an imported T5, M2M-100, NLLB or mBART model, under its published ids."""

import json
from collections.abc import Sequence

from nmt_cli.typed_json import from_json
from nmt_cli.vocabulary.interface import WORD_START, Vocabulary, load_sentencepiece
from nmt_cli.vocabulary.special import SpecialIds

SEGMENTER_FILE, PIECES_FILE = "published.spm", "pieces.json"


class PublishedVocabulary(Vocabulary):
    """SentencePiece cuts the text, and a list of names gives each piece its id.

    The list has a name for each row of the embeddings. It also says which rows are no text:
    language tags, masks and rows that were never used.
    """

    kind = "published"
    file_names = (SEGMENTER_FILE, PIECES_FILE)

    def __init__(self, files: dict[str, bytes], special: SpecialIds) -> None:
        super().__init__(files, special)
        self._processor = load_sentencepiece(files[SEGMENTER_FILE])
        stored = json.loads(files[PIECES_FILE])
        self.names = from_json(list, stored["names"], "names")
        self._reserved = frozenset(from_json(tuple[int, ...], stored["reserved"], "reserved"))
        self.banned = sorted(self._reserved - {special.end})

    @staticmethod
    def of(
        segmenter: bytes, names: list[str], reserved: set[int], special: SpecialIds
    ) -> "PublishedVocabulary":
        reserved = reserved | {special.pad, special.unknown, special.start, special.end}
        pieces = json.dumps({"names": names, "reserved": sorted(reserved)}, ensure_ascii=False)
        files = {SEGMENTER_FILE: segmenter, PIECES_FILE: pieces.encode()}
        return PublishedVocabulary(files, special)

    def segment(self, text: str) -> list[str]:
        """The names of the pieces, with any tags that SentencePiece knows."""
        return self._processor.encode(text, out_type=str)

    def encode_as_is(self, texts: Sequence[str], as_target: bool = False) -> list[list[int]]:
        return [[self._id_in_text(name) for name in self.segment(text)] for text in texts]

    def _id_in_text(self, name: str) -> int:
        piece = self.ids.get(name, self.special.unknown)
        # A text that spells out a special piece must not end or pad its sentence.
        is_structural = piece in (self.special.pad, self.special.start, self.special.end)
        return self.special.unknown if is_structural else piece

    def decode_as_is(self, ids: Sequence[int]) -> str:
        pieces = self.pieces(piece for piece in ids if piece not in self._reserved)
        # SentencePiece leaves the ▁ of a piece that only the list knows.
        return self._processor.decode_pieces(pieces).replace(WORD_START, " ")
