"""The joint SentencePiece vocabulary, set up so that it loses no character."""

import io
import math
from collections.abc import Iterable, Iterator, Sequence

import sentencepiece

from nmt_cli.errors import NmtError
from nmt_cli.text.placeholder_tokens import TAG_TOKENS, TOKENS
from nmt_cli.vocabulary.interface import TYPED_TAG, WORD_START, Vocabulary, load_sentencepiece
from nmt_cli.vocabulary.special import OWN_SPECIAL_IDS, SpecialIds

VOCABULARY_FILE = "sentencepiece.model"
_CONTROL_CHARACTERS = "".join(map(chr, [*range(0x20), 0x7F]))
_STAND_IN = "\x1f"  # for a literal ▁; normalised text never holds it
_FIXED_PIECES = 4 + 256  # The special pieces, and one for each byte.
# The bytes that open these fields of SentencePiece's ModelProto, and the type of a control piece.
_PIECES_FIELD, _NAME_FIELD, _TYPE_FIELD, _CONTROL = 0x0A, 0x0A, 0x18, 3
_LONGEST_TAG = 100  # In a protocol buffer, a length of 128 or more takes a second byte.


class JointVocabulary(Vocabulary):
    """`decode(encode(text))` is `normalize(text)`."""

    kind = "joint"
    file_names = (VOCABULARY_FILE,)

    def __init__(self, files: dict[str, bytes], special: SpecialIds = OWN_SPECIAL_IDS) -> None:
        super().__init__(files, special)
        self._processor = load_sentencepiece(files[VOCABULARY_FILE])
        self.names = self._processor.id_to_piece(list(range(len(self._processor))))
        self.banned = [special.pad, special.unknown, special.start]
        self.banned += self._byte_ids(_CONTROL_CHARACTERS)  # <0x0A>, for one, would end the line
        self.banned += [self.ids[name] for name in filter(self._is_tag, self.names)]
        self.placeholder_tokens = self._byte_ids(TOKENS)

    def with_tags(self, tags: Sequence[str]) -> "JointVocabulary":
        """Adds control pieces, which no text is cut into and which stand for no text.

        SentencePiece cannot add to a model. But the model is a protocol buffer, in which a field
        that comes again at the end extends its list.
        """
        serialized = self.files[VOCABULARY_FILE]
        for name in map(str.encode, tags):
            if len(name) > _LONGEST_TAG:
                raise NmtError(f"The code in {name.decode()} is too long for a language.")
            piece = bytes([_NAME_FIELD, len(name), *name, _TYPE_FIELD, _CONTROL])
            serialized += bytes([_PIECES_FIELD, len(piece), *piece])
        return JointVocabulary({VOCABULARY_FILE: serialized}, self.special)

    def encode_as_is(self, texts: Sequence[str], as_target: bool = False) -> list[list[int]]:
        # SentencePiece would read a literal ▁ as a space, so it is spelled out in bytes.
        escaped = [text.replace(WORD_START, _STAND_IN) for text in texts]
        sentences = list(map(self._processor.encode, escaped))  # a list would start a thread
        for index, text in enumerate(escaped):
            if _STAND_IN in text:
                sentences[index] = self._spell_stand_ins(sentences[index])
            if text and text[0] in TAG_TOKENS:  # the first word's ▁ follows the token
                del sentences[index][0]
        return sentences

    def decode_as_is(self, ids: Sequence[int]) -> str:
        return self._processor.decode(list(ids))

    def _is_tag(self, name: str) -> bool:
        return bool(TYPED_TAG.fullmatch(name)) and self._processor.is_control(self.ids[name])

    def _spell_stand_ins(self, pieces: list[int]) -> list[int]:
        [stand_in], in_bytes = self._byte_ids(_STAND_IN), self._byte_ids(WORD_START)
        spelled = []
        for piece in pieces:
            spelled += in_bytes if piece == stand_in else [piece]
        return spelled

    def _byte_ids(self, text: str) -> list[int]:
        return [self._processor.piece_to_id(f"<0x{byte:02X}>") for byte in text.encode()]


def suitable_size(alphabet_size: int, characters: int) -> int:
    """5,000 for Multi30k and 32,000 for WMT: each piece must be seen often enough to be learnt."""
    by_corpus = 2.5 * math.sqrt(characters)
    return int(round(min(32_000, max(1000, by_corpus, 1.5 * alphabet_size + 500)), -2))


def learn_vocabulary(
    sample: Iterable[str], size: int, threads: int, alphabet_size: int = 0
) -> JointVocabulary:
    """Byte-pair encoding with `size` pieces, or fewer if the text has no more to merge."""
    serialized, characters = io.BytesIO(), {" "}

    def noting_characters() -> Iterator[str]:
        for sentence in sample:
            characters.update(sentence)
            yield sentence

    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=noting_characters(),
            model_writer=serialized,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            # The rarest characters of a large alphabet are spelled in bytes, to leave room.
            character_coverage=1.0 if alphabet_size < size / 4 else 0.9995,
            byte_fallback=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            max_sentence_length=1 << 16,
            pad_id=OWN_SPECIAL_IDS.pad,
            unk_id=OWN_SPECIAL_IDS.unknown,
            bos_id=OWN_SPECIAL_IDS.start,
            eos_id=OWN_SPECIAL_IDS.end,
            num_threads=threads,
            minloglevel=2,
        )
    except (RuntimeError, ValueError) as error:
        enough = _FIXED_PIECES + len(characters)
        if size < enough:
            raise NmtError(
                f"A vocabulary of {size:,} pieces cannot hold this corpus's alphabet.\n"
                f"Give --vocab-size {enough} or more, or leave the option out."
            ) from None
        raise NmtError(f"SentencePiece could not learn a vocabulary: {error}") from None
    return JointVocabulary({VOCABULARY_FILE: serialized.getvalue()})
