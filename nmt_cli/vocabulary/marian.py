"""The vocabulary of an imported Marian model: two SentencePiece models over one vocab.json."""

import json
import re
from collections.abc import Sequence

from nmt_cli.config import BOS, PAD, UNK
from nmt_cli.vocabulary.interface import WORD_START, Vocabulary, load_sentencepiece

MARIAN_FILES = ("source.spm", "target.spm", "vocab.json")
LANGUAGE_TAG = re.compile(r">>[^\s<>]+<<")  # which asks a multilingual model for a target
_SPECIAL = ["<pad>", "<unk>", "<s>", "</s>"]  # Marian has no <s>, and starts with another piece


class MarianVocabulary(Vocabulary):
    """Marian's pieces, renumbered so that the special ones have our ids."""

    def __init__(self, files: dict[str, bytes]) -> None:
        self.files = files
        self._source, self._target = (load_sentencepiece(files[name]) for name in MARIAN_FILES[:2])
        theirs = dict(json.loads(files["vocab.json"]))
        if sorted(theirs.values()) != list(range(len(theirs))):
            raise ValueError("the ids in vocab.json have gaps or repeats")
        self.names = _SPECIAL + sorted(theirs.keys() - _SPECIAL, key=theirs.__getitem__)
        self.marian_ids = [theirs[name] for name in ["<pad>", "<unk>", "<pad>", *self.names[3:]]]
        self._ids = {name: index for index, name in enumerate(self.names) if index >= len(_SPECIAL)}
        self.banned, self.marks = [PAD, UNK, BOS], []

    def encode_as_is(self, texts: Sequence[str], as_target: bool = False) -> list[list[int]]:
        tags = [LANGUAGE_TAG.match(text) for text in texts]
        rests = [text[tag.end() :] if tag else text for text, tag in zip(texts, tags, strict=True)]
        processor = self._target if as_target else self._source
        sentences = [processor.encode(rest, out_type=str) for rest in rests]
        return [
            [self._ids.get(piece, UNK) for piece in ([tag[0], *pieces] if tag else pieces)]
            for tag, pieces in zip(tags, sentences, strict=True)
        ]

    def decode_as_is(self, ids: Sequence[int]) -> str:
        pieces = self.pieces(piece for piece in ids if piece >= len(_SPECIAL))
        # A piece of the source language is unknown to the target's model, which leaves its ▁.
        return self._target.decode_pieces(pieces).replace(WORD_START, " ")
