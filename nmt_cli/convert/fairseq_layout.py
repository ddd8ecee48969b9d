"""What M2M-100, NLLB and mBART-50 kept from fairseq, which trained them.

They are pre-norm models. A source starts with its language's tag. The decoder starts from the end
piece, and must then write the target's tag.
"""

import re
from collections.abc import Sequence

import torch

from nmt_cli.checkpoint.tensor_file import Blocks
from nmt_cli.config import ModelConfig
from nmt_cli.convert import bart_layout
from nmt_cli.convert.pieces import ADDED_TOKEN_FILES, Segmenter, name_rows
from nmt_cli.convert.published import PublishedModel
from nmt_cli.text.language_codes import usual_codes
from nmt_cli.vocabulary.directions import DirectionGroup, Directions, Prompt
from nmt_cli.vocabulary.published import PublishedVocabulary
from nmt_cli.vocabulary.special import SpecialIds

SEGMENTER_FILE = "sentencepiece.bpe.model"
TOKENIZER_FILES = (SEGMENTER_FILE, *ADDED_TOKEN_FILES)
FIRST_POSITION = 2  # fairseq counts positions from just after the id of <pad>

_SPECIAL_NAMES = ["<s>", "<pad>", "</s>", "<unk>"]
_SPECIAL_IDS = SpecialIds(pad=1, unknown=3, start=2, end=2)
_SPECIAL_IN_SEGMENTER = 3  # <unk>, <s> and </s>


def pieces_in_order(segmenter: Segmenter) -> list[str]:
    """SentencePiece's own order, after fairseq's special pieces, so that ids are higher by one."""
    return _SPECIAL_NAMES + segmenter.names[_SPECIAL_IN_SEGMENTER:]


def convert_vocabulary(
    published: PublishedModel, segmenter: Segmenter, pieces: Sequence[str], table: str
) -> PublishedVocabulary:
    start = published.config.get("decoder_start_token_id") or _SPECIAL_IDS.start
    published.require(
        {
            "<s>, <pad>, </s> and <unk> as the first pieces": pieces[:4] == _SPECIAL_NAMES,
            "a decoder that starts from </s>": start == _SPECIAL_IDS.start,
        }
    )
    names = name_rows(published, pieces, published.tensors.row_count(table))
    reserved = {*range(len(_SPECIAL_NAMES)), *range(len(pieces), len(names))}
    return PublishedVocabulary.of(segmenter.serialized, names, reserved, _SPECIAL_IDS)


def convert_directions(
    published: PublishedModel, vocabulary: PublishedVocabulary, tag: re.Pattern[str]
) -> Directions:
    """The first group of `tag` is the language's code."""
    found = [
        match for name in vocabulary.pieces(vocabulary.banned) if (match := tag.fullmatch(name))
    ]
    published.require({"the tokenizer's files that list its language tags": len(found) > 1})
    codes = usual_codes([match[1] for match in found])
    tags = dict(zip(codes, (match[0] for match in found), strict=True))
    sources = {code: Prompt(before_source=(name,)) for code, name in tags.items()}
    targets = {code: Prompt(forced=(name,)) for code, name in tags.items()}
    return Directions((DirectionGroup(sources, targets),))


def convert_weights(
    published: PublishedModel, table: str, config: ModelConfig, excess: float
) -> Blocks:
    """All but the positions and the embeddings' norms. See `bart_layout.embedding_excess`."""
    theirs = published.tensors
    for block in theirs.blocks(table):
        yield "embedding.weight", block / excess
    if bart_layout.OUTPUT_BIAS in theirs:
        yield "embedding.output_bias", theirs[bart_layout.OUTPUT_BIAS].flatten()
    else:
        yield "embedding.output_bias", torch.zeros(theirs.row_count(table))
    for kind in ("weight", "bias"):
        yield f"encoder_norm.{kind}", theirs[f"model.encoder.layer_norm.{kind}"]
        yield f"decoder_norm.{kind}", theirs[f"model.decoder.layer_norm.{kind}"] * excess
    for part in bart_layout.parts_of_layers(config):
        for kind in ("weight", "bias"):
            yield f"{part.ours}.{kind}", theirs.joined([f"{name}.{kind}" for name in part.theirs])
