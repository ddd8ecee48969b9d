"""Marian models, such as OPUS-MT's.

They are the paper's post-norm model with biases everywhere. Their sinusoids have all sines before
all cosines, which is our model with its d_model axis permuted throughout.
"""

import re

import torch
from torch import Tensor

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.record import InputLimits, ModelRecord
from nmt_cli.checkpoint.tensor_file import Blocks
from nmt_cli.config import MAX_PIECES, MAX_POSITIONS, ModelConfig
from nmt_cli.convert import bart_layout
from nmt_cli.convert.published import SEARCH, Conversion, PublishedModel
from nmt_cli.errors import NmtError
from nmt_cli.storage import reading
from nmt_cli.text.languages import Languages, standard_code
from nmt_cli.vocabulary.marian import MARIAN_FILES, MarianVocabulary, marian_directions
from nmt_cli.vocabulary.special import NEVER_WRITTEN

TOKENIZER_FILES = ("tokenizer_config.json", *MARIAN_FILES)


def convert(
    published: PublishedModel, languages: Languages | None, reporter: Reporter
) -> Conversion:
    config = bart_layout.read_config(published)
    files = {name: published.tokenizer_file(name) for name in MARIAN_FILES}
    with reading(published.folder, RuntimeError):
        vocabulary = MarianVocabulary(files)
    directions = marian_directions(languages or _languages(published), vocabulary)
    positions = published.config.get("max_position_embeddings", MAX_POSITIONS)
    limits = InputLimits(min(MAX_PIECES, positions - 1))
    record = ModelRecord(config, SEARCH, vocabulary.record, directions, limits)
    table = bart_layout.tied_table(published, reporter)
    return Conversion(record, vocabulary, _weights(published, table, config, vocabulary))


def evens_then_odds(d_model: int) -> Tensor:
    return torch.cat([torch.arange(0, d_model, 2), torch.arange(1, d_model, 2)])


def permuted(weight: Tensor, bias: Tensor, axis: int, order: Tensor) -> tuple[Tensor, Tensor]:
    """Reorders d_model. A bias runs along the weight's first axis."""
    return weight.index_select(axis, order), bias[order] if axis == 0 else bias


def _weights(
    published: PublishedModel, table: str, config: ModelConfig, vocabulary: MarianVocabulary
) -> Blocks:
    theirs, special, rows = published.tensors, vocabulary.special, list(vocabulary.marian_ids)
    if (start := published.config.get("decoder_start_token_id")) is not None:
        rows[special.start] = start
    order = evens_then_odds(config.d_model).argsort()
    excess = bart_layout.embedding_excess(published, is_scaled_by_default=False)
    yield "embedding.weight", theirs[table][rows][:, order] / excess

    output_bias = torch.zeros(len(rows))
    if bart_layout.OUTPUT_BIAS in theirs:
        output_bias = theirs[bart_layout.OUTPUT_BIAS].flatten()[rows]
    # Marian has neither piece. Transformers appends <pad>, which would take some probability.
    output_bias[[special.pad, special.start]] = NEVER_WRITTEN
    yield "embedding.output_bias", output_bias

    last_norm = f"decoder.{config.decoder_layers - 1}.feed_forward.norm"
    for part in bart_layout.parts_of_layers(config):
        weight = theirs.joined([f"{name}.weight" for name in part.theirs])
        bias = theirs.joined([f"{name}.bias" for name in part.theirs])
        weight, bias = permuted(weight, bias, part.model_axis, order)
        gain = excess if part.ours == last_norm else 1
        yield f"{part.ours}.weight", weight * gain
        yield f"{part.ours}.bias", bias * gain


def _languages(published: PublishedModel) -> Languages:
    settings = published.json("tokenizer_config.json")
    candidates = [[settings.get("source_lang"), settings.get("target_lang")]]
    if in_name := re.search(r"opus-mt-(?:tc-\w+-)?(\w+)-(\w+)/?$", published.name):
        candidates.append(list(in_name.groups()))
    for tags in candidates:
        if all(isinstance(tag, str) and re.fullmatch(r"\w+(-[A-Z]\w+)*", tag) for tag in tags):
            # Some models say deu where corpora and clients say de.
            return Languages(
                *(standard_code(tag) if len(tag) == 3 else tag for tag in map(str, tags))
            )
    raise NmtError(f"{published.name} does not name its languages. Give them, such as -l en-de.")
