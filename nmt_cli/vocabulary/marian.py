"""The vocabulary of an imported Marian model: two SentencePiece models over one vocab.json."""

import json
from collections.abc import Sequence

from nmt_cli.text.language_codes import closest_code, usual_codes
from nmt_cli.text.languages import Languages
from nmt_cli.vocabulary.directions import NO_PROMPT, DirectionGroup, Directions, Prompt
from nmt_cli.vocabulary.imported import ImportedVocabulary
from nmt_cli.vocabulary.interface import TYPED_TAG, Vocabulary, load_sentencepiece
from nmt_cli.vocabulary.special import OWN_SPECIAL_IDS, SpecialIds

MARIAN_FILES = ("source.spm", "target.spm", "vocab.json")
_SPECIAL = ["<pad>", "<unk>", "<s>", "</s>"]  # Marian has no <s>, and starts with another piece


class MarianVocabulary(ImportedVocabulary):
    """Marian's pieces, renumbered so that the special ones have our ids."""

    kind = "marian"
    file_names = MARIAN_FILES

    def __init__(self, files: dict[str, bytes], special: SpecialIds = OWN_SPECIAL_IDS) -> None:
        super().__init__(files, special)
        self._source, self._target = (load_sentencepiece(files[name]) for name in MARIAN_FILES[:2])
        theirs = dict(json.loads(files["vocab.json"]))
        if sorted(theirs.values()) != list(range(len(theirs))):
            raise ValueError("the ids in vocab.json have gaps or repeats")
        self.names = _SPECIAL + sorted(theirs.keys() - _SPECIAL, key=theirs.__getitem__)
        self.marian_ids = [theirs[name] for name in ["<pad>", "<unk>", "<pad>", *self.names[3:]]]
        self.banned = [special.pad, special.unknown, special.start]
        self.typed_tags = frozenset(self.ids[name] for name in filter(TYPED_TAG.fullmatch, theirs))
        self._find_placeholder_tokens()

    def segment(self, text: str, as_target: bool = False) -> list[str]:
        processor = self._target if as_target else self._source
        if tag := TYPED_TAG.match(text):
            return [tag[0], *processor.encode(text[tag.end() :], out_type=str)]
        return processor.encode(text, out_type=str)

    def segmenter(self, as_target: bool = False) -> bytes:
        return self.files["target.spm" if as_target else "source.spm"]

    def with_pieces(self, texts: Sequence[str], tags: Sequence[str]) -> "MarianVocabulary":
        theirs = json.loads(self.files["vocab.json"])
        names = [name for name in sorted(theirs, key=theirs.get) if name != "<pad>"]
        names += [*texts, *tags, "<pad>"]  # Converters expect <pad> in the last place.
        numbers = json.dumps({name: n for n, name in enumerate(names)}, ensure_ascii=False)
        return MarianVocabulary(self.files | {"vocab.json": numbers.encode()}, self.special)

    def _joined(self, ids: Sequence[int]) -> str:
        return self._target.decode_pieces(
            self.pieces(each for each in ids if each >= len(_SPECIAL))
        )


def marian_directions(languages: Languages, vocabulary: Vocabulary) -> Directions:
    """A direction for each tag such as >>deu<<. If `languages` has no tag, lines bring theirs."""
    tags = vocabulary.pieces(sorted(vocabulary.typed_tags))
    codes = usual_codes([tag.removeprefix(">>").removesuffix("<<") for tag in tags])
    targets = {code: Prompt((tag,)) for code, tag in zip(codes, tags, strict=True)}
    # The model may spell its own target otherwise than its tag does: zh, but >>cmn_Hans<<.
    tagged = closest_code(languages.target, targets)
    targets.setdefault(languages.target, targets[tagged] if tagged else NO_PROMPT)
    return Directions((DirectionGroup({languages.source: NO_PROMPT}, targets),), default=languages)
