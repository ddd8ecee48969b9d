"""From our model to a Marian one."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.config import MAX_POSITIONS, ModelConfig
from nmt_cli.convert.bart_layout import OUTPUT_BIAS, TABLES, parts_of_layers
from nmt_cli.convert.marian import evens_then_odds, permuted
from nmt_cli.convert.tensors import SAFETENSORS_FILE
from nmt_cli.errors import NmtError


def export_marian(model: Model, folder: Path) -> None:
    config, vocabulary = model.config, model.vocabulary
    needs = {
        "post-norm": config.norm == "post",
        "sinusoidal positions": config.positions == "sinusoidal",
        "layer norm": config.norm_type == "layer" and config.embedding_norm == "none",
        "a plain feed-forward layer": config.feed_forward == "plain",
        "relu, gelu or swish": config.activation in ("relu", "gelu", "swish"),
        "a vocabulary of nmt's, of Marian's or of your own": vocabulary.kind != "published",
        "a tied output": config.output == "tied",
        "d_k = d_v = d_model / heads": config.d_k == config.d_v == config.d_model / config.heads,
    }
    if unmet := [need for need, is_met in needs.items() if not is_met]:
        raise NmtError(
            f"Marian's format needs {' and '.join(unmet)}, which this model does not have.\n"
            "The recipes base and big fit it. For other models, try --to ctranslate2."
        )
    weights = _their_weights(model.weights, config)
    (folder / SAFETENSORS_FILE).write_bytes(safetensors.torch.save(weights, {"format": "pt"}))
    (folder / "source.spm").write_bytes(vocabulary.segmenter())
    (folder / "target.spm").write_bytes(vocabulary.segmenter(as_target=True))
    ids = {
        "pad_token_id": vocabulary.special.pad,
        "bos_token_id": vocabulary.special.start,
        "decoder_start_token_id": vocabulary.special.start,
        "eos_token_id": vocabulary.special.end,
        "forced_eos_token_id": vocabulary.special.end,
    }
    decode = model.decode
    search: dict[str, Any] = {"max_length": MAX_POSITIONS, "num_beams": decode.beam_size}
    # Transformers cannot bound the penalty, and without its bound a steep one would run on.
    if decode.length_penalty == "power" and decode.beam_size > 1 and not decode.length_ratio:
        search["length_penalty"] = float(decode.alpha)
    if decode.no_repeat:
        search["no_repeat_ngram_size"] = decode.no_repeat
    directions = model.record.directions
    languages = directions.implied() or directions.example()
    files = {
        "vocab.json": {name: index for index, name in enumerate(vocabulary.names)},
        "config.json": _their_config(config, len(vocabulary)) | ids,
        "generation_config.json": ids | search | {"suppress_tokens": vocabulary.banned},
        "tokenizer_config.json": {
            "tokenizer_class": "MarianTokenizer",
            "source_lang": languages.source,
            "target_lang": languages.target,
            "model_max_length": MAX_POSITIONS,
            "pad_token": vocabulary.names[vocabulary.special.pad],
            "unk_token": vocabulary.names[vocabulary.special.unknown],
            "eos_token": vocabulary.names[vocabulary.special.end],
        },
    }
    for file, content in files.items():
        (folder / file).write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def _their_config(config: ModelConfig, vocab_size: int) -> dict[str, Any]:
    return {
        "model_type": "marian",
        "architectures": ["MarianMTModel"],
        "vocab_size": vocab_size,
        "d_model": config.d_model,
        "encoder_layers": config.encoder_layers,
        "decoder_layers": config.decoder_layers,
        "encoder_attention_heads": config.heads,
        "decoder_attention_heads": config.heads,
        "encoder_ffn_dim": config.d_ff,
        "decoder_ffn_dim": config.d_ff,
        "activation_function": config.activation,
        "dropout": float(config.dropout),
        "max_position_embeddings": MAX_POSITIONS,
        "scale_embedding": True,
    }


def _their_weights(ours: Mapping[str, Tensor], config: ModelConfig) -> dict[str, Tensor]:
    order, table = evens_then_odds(config.d_model), ours["embedding.weight"]
    bias = ours.get("embedding.output_bias", torch.zeros(len(table)))
    theirs = {TABLES[0]: table[:, order], OUTPUT_BIAS: bias[None]}
    for name, parts, axis in parts_of_layers(config):
        weight = ours[f"{name}.weight"]
        both = permuted(weight, ours.get(f"{name}.bias", torch.zeros(len(weight))), axis, order)
        for kind, joined in zip(("weight", "bias"), both, strict=True):
            for part, tensor in zip(parts, joined.chunk(len(parts)), strict=True):
                theirs[f"{part}.{kind}"] = tensor
    return {
        name: tensor.clone(memory_format=torch.contiguous_format) for name, tensor in theirs.items()
    }
