"""mBART-50. Each stack learns its own positions, and normalises its embeddings."""

import re
from itertools import chain

from torch.nn.functional import pad

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.record import InputLimits, ModelRecord
from nmt_cli.checkpoint.tensor_file import Blocks
from nmt_cli.config import MAX_PIECES, MAX_POSITIONS
from nmt_cli.convert import bart_layout, fairseq_layout
from nmt_cli.convert.pieces import Segmenter
from nmt_cli.convert.published import SEARCH, Conversion, PublishedModel
from nmt_cli.convert.tensors import PublishedTensors
from nmt_cli.text.languages import Languages

TOKENIZER_FILES = fairseq_layout.TOKENIZER_FILES

_TAG = re.compile(r"([a-z]{2})_[A-Z]{2}")  # the second part is often no region at all, as in en_XX
_TAG_AND_END = 2


def convert(published: PublishedModel, _: Languages | None, reporter: Reporter) -> Conversion:
    # The first mBART, of 25 languages, has the same architecture but puts its tags elsewhere.
    stated = published.config | published.json("tokenizer_config.json")
    is_first_mbart = str(stated.get("tokenizer_class")).startswith("MBartTokenizer")
    published.require({"mBART-50's tokenizer": not is_first_mbart})
    config = bart_layout.read_config(
        published, norm="pre", positions="per_stack", embedding_norm="layer"
    )
    table = bart_layout.tied_table(published, reporter)
    segmenter = Segmenter(published, fairseq_layout.SEGMENTER_FILE)
    pieces = fairseq_layout.pieces_in_order(segmenter)
    vocabulary = fairseq_layout.convert_vocabulary(published, segmenter, pieces, table)
    directions = fairseq_layout.convert_directions(published, vocabulary, _TAG)
    positions = published.config.get("max_position_embeddings", MAX_POSITIONS)
    limits = InputLimits(min(MAX_PIECES, positions - _TAG_AND_END))
    record = ModelRecord(config, SEARCH, vocabulary.record, directions, limits)
    excess = bart_layout.embedding_excess(published, is_scaled_by_default=False)
    weights = fairseq_layout.convert_weights(published, table, config, excess)
    return Conversion(record, vocabulary, chain(weights, _stack_inputs(published.tensors)))


def _stack_inputs(theirs: PublishedTensors) -> Blocks:
    for stack in ("encoder", "decoder"):
        positions = theirs[f"model.{stack}.embed_positions.weight"]
        positions = positions[fairseq_layout.FIRST_POSITION :][:MAX_POSITIONS]
        yield f"{stack}_input.positions", pad(positions, (0, 0, 0, MAX_POSITIONS - len(positions)))
        for kind in ("weight", "bias"):
            yield f"{stack}_input.norm.{kind}", theirs[f"model.{stack}.layernorm_embedding.{kind}"]
