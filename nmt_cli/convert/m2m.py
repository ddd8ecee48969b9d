"""M2M-100 and NLLB, which differ only in their tokenizers."""

import math
import re
from itertools import chain

import torch
from torch import Tensor
from torch.nn.functional import pad

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.record import ModelRecord
from nmt_cli.config import MAX_POSITIONS
from nmt_cli.convert import bart_layout, fairseq_layout
from nmt_cli.convert.pieces import Segmenter
from nmt_cli.convert.published import SEARCH, Conversion, PublishedModel
from nmt_cli.text.languages import Languages

_NUMBERING_FILE = "vocab.json"  # which only M2M-100 has
TOKENIZER_FILES = (*fairseq_layout.TOKENIZER_FILES, _NUMBERING_FILE)

_M2M_TAG = re.compile(r"__([a-z]{2,3})__")
_NLLB_TAG = re.compile(r"([a-z]{3}_[A-Z][a-z]{3})")


def convert(published: PublishedModel, _: Languages | None, reporter: Reporter) -> Conversion:
    # Their sinusoids are not the paper's, so we store them as if they had been learned.
    config = bart_layout.read_config(published, norm="pre", positions="learned")
    table = bart_layout.tied_table(published, reporter)
    segmenter = Segmenter(published, fairseq_layout.SEGMENTER_FILE)
    if numbering := published.json(_NUMBERING_FILE):
        pieces, tag = sorted(numbering, key=numbering.__getitem__), _M2M_TAG
        has_gaps = sorted(numbering.values()) != list(range(len(pieces)))
        published.require({f"ids without gaps in {_NUMBERING_FILE}": not has_gaps})
    else:
        pieces, tag = fairseq_layout.pieces_in_order(segmenter), _NLLB_TAG
    vocabulary = fairseq_layout.convert_vocabulary(published, segmenter, pieces, table)
    directions = fairseq_layout.convert_directions(published, vocabulary, tag)
    record = ModelRecord(config, SEARCH, vocabulary.record, directions)
    excess = bart_layout.embedding_excess(published, is_scaled_by_default=True)
    weights = fairseq_layout.convert_weights(published, table, config, excess)
    positions = ("embedding.positions", _sinusoids(config.d_model))
    return Conversion(record, vocabulary, chain(weights, [positions]))


def _sinusoids(d_model: int) -> Tensor:
    """All sines come before all cosines, and the last frequency is exactly 1 / 10,000."""
    half = d_model // 2
    frequencies = torch.exp(torch.arange(half) * -(math.log(10_000) / (half - 1)))
    positions = fairseq_layout.FIRST_POSITION + torch.arange(MAX_POSITIONS)
    angles = positions[:, None] * frequencies
    return pad(torch.cat([angles.sin(), angles.cos()], dim=1), (0, d_model % 2))
