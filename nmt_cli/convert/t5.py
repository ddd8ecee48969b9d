"""T5, and its gated and untied form: Flan-T5 and MADLAD-400."""

import re

import torch

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.record import ModelRecord
from nmt_cli.checkpoint.tensor_file import Blocks
from nmt_cli.config import DecodeConfig, ModelConfig
from nmt_cli.convert.pieces import ADDED_TOKEN_FILES, Segmenter, name_rows
from nmt_cli.convert.published import Conversion, PublishedModel
from nmt_cli.convert.tensors import PublishedTensors
from nmt_cli.errors import NmtError
from nmt_cli.text.language_codes import usual_codes
from nmt_cli.text.languages import Languages
from nmt_cli.vocabulary.directions import NO_PROMPT, Direction, DirectionGroup, Directions, Prompt
from nmt_cli.vocabulary.published import PublishedVocabulary
from nmt_cli.vocabulary.special import SpecialIds

_SEGMENTER = "spiece.model"
TOKENIZER_FILES = (_SEGMENTER, *ADDED_TOKEN_FILES)

_TABLES = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight")
_OUTPUT = "lm_head.weight"
_FEED_FORWARDS = {
    "relu": {"feed_forward": "plain", "activation": "relu"},
    "gelu": {"feed_forward": "plain", "activation": "gelu"},
    "gated-relu": {"feed_forward": "gated", "activation": "relu"},
    "gated-gelu": {"feed_forward": "gated", "activation": "gelu_tanh"},
    "gated-silu": {"feed_forward": "gated", "activation": "swish"},
}
_TARGET_TAG = re.compile(r"<2([a-z]{2,3}(?:_[A-Z][A-Za-z]+)*)>")  # MADLAD's <2de> and <2zh_Hant>
_TRANSLATION_TASK = re.compile(r"translation_(\w+)_to_(\w+)")


def convert(published: PublishedModel, languages: Languages | None, _: Reporter) -> Conversion:
    tensors = published.tensors
    table = next((name for name in _TABLES if name in tensors), _TABLES[0])
    # Some versions of Transformers write that every T5 is tied, so only the tensors can tell.
    is_tied = _OUTPUT not in tensors or tensors.are_equal(table, _OUTPUT)
    config = _config(published, is_tied)
    vocabulary = _vocabulary(published, tensors.row_count(table))
    directions = _tagged_directions(vocabulary) or _prompted_directions(published, vocabulary)
    if not directions:
        if not languages:
            raise NmtError(f"{published.name} names no languages. Give them, such as -l en-de.")
        directions = Directions.only(languages)
    # T5 was published with the paper's search. With Transformers', it pads some lines with junk.
    record = ModelRecord(config, DecodeConfig(), vocabulary.record, directions)
    scales_states = published.config.get(
        "scale_decoder_outputs", is_tied and published.config.get("tie_word_embeddings", True)
    )
    return Conversion(record, vocabulary, _weights(tensors, table, config, scales_states))


def _config(published: PublishedModel, is_tied: bool) -> ModelConfig:
    theirs = published.config
    feed_forward = theirs.get("feed_forward_proj", "relu")
    published.require({f"one of {', '.join(_FEED_FORWARDS)}": feed_forward in _FEED_FORWARDS})
    return ModelConfig(
        encoder_layers=theirs["num_layers"],
        decoder_layers=theirs.get("num_decoder_layers") or theirs["num_layers"],
        d_model=theirs["d_model"],
        d_ff=theirs["d_ff"],
        heads=theirs["num_heads"],
        d_k=theirs["d_kv"],
        d_v=theirs["d_kv"],
        dropout=theirs.get("dropout_rate", 0.1),
        norm="pre",
        norm_type="rms",
        norm_epsilon=theirs.get("layer_norm_epsilon", 1e-6),
        positions="relative",
        relative_buckets=theirs.get("relative_attention_num_buckets", 32),
        relative_distance=theirs.get("relative_attention_max_distance", 128),
        biases="none",
        output="tied" if is_tied else "untied",
        **_FEED_FORWARDS[feed_forward],  # type: ignore[arg-type]
    )


def _vocabulary(published: PublishedModel, rows: int) -> PublishedVocabulary:
    segmenter = Segmenter(published, _SEGMENTER)
    names, no_text = name_rows(published, segmenter.names, rows), segmenter.names_of_no_text()
    reserved = set(range(len(segmenter.names), rows))
    reserved |= {
        n for n, name in enumerate(names) if name in no_text or _TARGET_TAG.fullmatch(name)
    }
    pad, end = published.config.get("pad_token_id", 0), published.config.get("eos_token_id", 1)
    start = published.config.get("decoder_start_token_id", pad)
    if pad == start:
        # T5 starts from its <pad>. Nothing attends to padding, so any spare row can be ours.
        published.require({"a row of embeddings that no text uses": rows - 1 in reserved})
        pad = rows - 1
    special = SpecialIds(pad, segmenter.processor.unk_id(), start, end)
    return PublishedVocabulary.of(segmenter.serialized, names, reserved, special)


def _tagged_directions(vocabulary: PublishedVocabulary) -> Directions | None:
    """MADLAD is told only the target."""
    tags = [tag for name in vocabulary.names if (tag := _TARGET_TAG.fullmatch(name))]
    if len(tags) < 2:
        return None
    codes = usual_codes([tag[1] for tag in tags])
    prompts = [Prompt(tuple(vocabulary.segment(tag[0]))) for tag in tags]
    targets = dict(zip(codes, prompts, strict=True))
    return Directions((DirectionGroup(dict.fromkeys(codes, NO_PROMPT), targets),))


def _prompted_directions(
    published: PublishedModel, vocabulary: PublishedVocabulary
) -> Directions | None:
    """T5 is told in words: "translate English to German:"."""
    directions = []
    for task, settings in (published.config.get("task_specific_params") or {}).items():
        if named := _TRANSLATION_TASK.fullmatch(task):
            prompt = Prompt(tuple(vocabulary.segment(settings["prefix"].strip())))
            directions.append(Direction(Languages(named[1], named[2]), prompt))
    return Directions.of(directions) if directions else None


def _weights(
    theirs: PublishedTensors, table: str, config: ModelConfig, scales_states: bool
) -> Blocks:
    # We multiply embeddings by √d_model and T5 does not, so ours are smaller by as much.
    root = config.d_model**0.5
    for block in theirs.blocks(table):
        yield "embedding.weight", block / root
    if config.output == "untied":
        for block in theirs.blocks(_OUTPUT):
            yield "embedding.output_weight", block
    # The last norm takes over T5's division of the states, unless the smaller table does that.
    gain = (root if config.output == "tied" else 1) / (root if scales_states else 1)
    yield "decoder_norm.weight", theirs["decoder.final_layer_norm.weight"] * gain
    yield "encoder_norm.weight", theirs["encoder.final_layer_norm.weight"]
    for stack, depth in (("encoder", config.encoder_layers), ("decoder", config.decoder_layers)):
        relative = theirs[f"{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight"]
        yield f"{stack}_input.relative.weight", relative
        for layer in range(depth):
            for name, tensor in _layer(theirs, stack, layer, config):
                yield f"{stack}.{layer}.{name}.weight", tensor


def _layer(theirs: PublishedTensors, stack: str, layer: int, config: ModelConfig) -> Blocks:
    def read(sublayer: int, *modules: str) -> torch.Tensor:
        return theirs.joined(
            [f"{stack}.block.{layer}.layer.{sublayer}.{m}.weight" for m in modules]
        )

    # We divide the scores by √d_k and T5 does not, so our queries are larger by as much.
    root = config.d_k**0.5
    queries = read(0, "SelfAttention.q") * root
    keys_values = read(0, "SelfAttention.k", "SelfAttention.v")
    yield "self_attention.norm", read(0, "layer_norm")
    yield "self_attention.sublayer.w_qkv", torch.cat([queries, keys_values])
    yield "self_attention.sublayer.w_o", read(0, "SelfAttention.o")
    if stack == "decoder":
        yield "source_attention.norm", read(1, "layer_norm")
        yield "source_attention.sublayer.w_q", read(1, "EncDecAttention.q") * root
        yield "source_attention.sublayer.w_kv", read(1, "EncDecAttention.k", "EncDecAttention.v")
        yield "source_attention.sublayer.w_o", read(1, "EncDecAttention.o")
    last = 2 if stack == "decoder" else 1
    inputs = ["wi_0", "wi_1"] if config.feed_forward == "gated" else ["wi"]
    yield "feed_forward.norm", read(last, "layer_norm")
    yield "feed_forward.sublayer.w_1", read(last, *(f"DenseReluDense.{name}" for name in inputs))
    yield "feed_forward.sublayer.w_2", read(last, "DenseReluDense.wo")
