"""The vocabulary of an imported T5, M2M-100, NLLB or mBART model, under its published ids."""

import json
from collections.abc import Sequence
from typing import ClassVar

from nmt_cli.typed_json import from_json
from nmt_cli.vocabulary.imported import ImportedVocabulary
from nmt_cli.vocabulary.interface import VocabularyKind, load_sentencepiece
from nmt_cli.vocabulary.special import SpecialIds

SEGMENTER_FILE, PIECES_FILE = "published.spm", "pieces.json"


class PublishedVocabulary(ImportedVocabulary):
    """SentencePiece cuts the text, and a list of names gives each piece its id.

    The list has a name for each row of the embeddings. It also says which rows are no text:
    language tags, masks and rows that were never used.
    """

    kind: ClassVar[VocabularyKind] = "published"
    file_names = (SEGMENTER_FILE, PIECES_FILE)

    def __init__(self, files: dict[str, bytes], special: SpecialIds) -> None:
        super().__init__(files, special)
        self._processor = load_sentencepiece(files[SEGMENTER_FILE])
        stored = json.loads(files[PIECES_FILE])
        self.names = from_json(list, stored["names"], "names")
        self._reserved = frozenset(from_json(tuple[int, ...], stored["reserved"], "reserved"))
        self.banned = sorted(self._reserved - {special.end})
        self._find_placeholder_tokens()

    @classmethod
    def of(
        cls, segmenter: bytes, names: list[str], reserved: set[int], special: SpecialIds
    ) -> "PublishedVocabulary":
        reserved = reserved | {special.pad, special.unknown, special.start, special.end}
        pieces = json.dumps({"names": names, "reserved": sorted(reserved)}, ensure_ascii=False)
        files = {SEGMENTER_FILE: segmenter, PIECES_FILE: pieces.encode()}
        return cls(files, special)

    def segment(self, text: str, as_target: bool = False) -> list[str]:
        return self._processor.encode(text, out_type=str)

    def with_pieces(self, texts: Sequence[str], tags: Sequence[str]) -> "PublishedVocabulary":
        names = [*self.names, *texts, *tags]
        reserved = {*self._reserved, *range(len(names) - len(tags), len(names))}
        return self.of(self.files[SEGMENTER_FILE], names, reserved, self.special)

    def _joined(self, ids: Sequence[int]) -> str:
        pieces = self.pieces(piece for piece in ids if piece not in self._reserved)
        return self._processor.decode_pieces(pieces)
