"""What Marian, M2M-100 and mBART have in common: Transformers lays them all out as it does BART."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from nmt_cli.callbacks import Reporter
from nmt_cli.config import ModelConfig
from nmt_cli.convert.published import PublishedModel
from nmt_cli.errors import NmtError

TABLES = (
    "model.shared.weight",
    "model.encoder.embed_tokens.weight",
    "model.decoder.embed_tokens.weight",
    "lm_head.weight",
)
OUTPUT_BIAS = "final_logits_bias"

_ACTIVATIONS = {"relu": "relu", "gelu": "gelu", "swish": "swish", "silu": "swish"}


class Part(NamedTuple):
    ours: str  # a module, with a weight and a bias
    theirs: list[str]  # the modules whose rows it joins
    model_axis: int  # the axis of its weight that runs over d_model


_SELF_ATTENTION = (
    Part("self_attention.sublayer.w_qkv", [f"self_attn.{x}_proj" for x in "qkv"], 1),
    Part("self_attention.sublayer.w_o", ["self_attn.out_proj"], 0),
    Part("self_attention.norm", ["self_attn_layer_norm"], 0),
)
_SOURCE_ATTENTION = (
    Part("source_attention.sublayer.w_q", ["encoder_attn.q_proj"], 1),
    Part("source_attention.sublayer.w_kv", ["encoder_attn.k_proj", "encoder_attn.v_proj"], 1),
    Part("source_attention.sublayer.w_o", ["encoder_attn.out_proj"], 0),
    Part("source_attention.norm", ["encoder_attn_layer_norm"], 0),
)
_FEED_FORWARD = (
    Part("feed_forward.sublayer.w_1", ["fc1"], 1),
    Part("feed_forward.sublayer.w_2", ["fc2"], 0),
    Part("feed_forward.norm", ["final_layer_norm"], 0),
)


def parts_of_layers(config: ModelConfig) -> Iterator[Part]:
    stacks = [
        ("encoder", config.encoder_layers, _SELF_ATTENTION + _FEED_FORWARD),
        ("decoder", config.decoder_layers, _SELF_ATTENTION + _SOURCE_ATTENTION + _FEED_FORWARD),
    ]
    for stack, depth, parts in stacks:
        for layer in range(depth):
            for part in parts:
                theirs = [f"model.{stack}.layers.{layer}.{name}" for name in part.theirs]
                yield Part(f"{stack}.{layer}.{part.ours}", theirs, part.model_axis)


def read_config(published: PublishedModel, **of_family: Any) -> ModelConfig:
    theirs = published.config
    heads, d_ff = theirs["encoder_attention_heads"], theirs["encoder_ffn_dim"]
    is_shared = theirs.get("share_encoder_decoder_embeddings", True)
    published.require(
        {
            "one vocabulary for both languages": is_shared,
            "as many heads in both stacks": theirs["decoder_attention_heads"] == heads,
            "one d_ff in both stacks": theirs["decoder_ffn_dim"] == d_ff,
            "relu, gelu or swish": theirs["activation_function"] in _ACTIVATIONS,
        }
    )
    settings = {key: theirs[key] for key in ("encoder_layers", "decoder_layers", "d_model")}
    settings |= {"activation": _ACTIVATIONS[theirs["activation_function"]], **of_family}
    dropout = theirs.get("dropout", 0.1)
    return ModelConfig(**settings, d_ff=d_ff, heads=heads, biases="all", dropout=dropout)


def tied_table(published: PublishedModel, reporter: Reporter) -> str:
    """The name of the matrix that embeds both languages and is the output layer too."""
    table, *copies = [name for name in TABLES if name in published.tensors] or TABLES[:1]
    if not all(published.tensors.are_equal(table, copy) for copy in copies):
        differ = "The model's embeddings and output layer differ"
        if not published.config.get("tie_word_embeddings", True):
            raise NmtError(f"{differ}, and nmt needs them tied.")
        # Some converted models hold a stale copy, which tying overwrites.
        reporter.warn(f"{differ}. Its config.json ties them, so the embeddings serve as both.")
    return table


def embedding_excess(published: PublishedModel, is_scaled_by_default: bool) -> float:
    """We multiply embeddings by √d_model. A model that does not must have its table divided.

    Multiplying its last norm by as much then keeps the logits as they were.
    """
    is_scaled = published.config.get("scale_embedding", is_scaled_by_default)
    return 1 if is_scaled else published.config["d_model"] ** 0.5
