"""Export to CTranslate2's model format."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.config import ModelConfig
from nmt_cli.errors import NmtError, require
from nmt_cli.model import Transformer

_ACTIVATIONS = {"relu": "RELU", "gelu": "GELU", "gelu_tanh": "GELUTanh", "swish": "SWISH"}


def export_ctranslate2(model: Model, folder: Path) -> None:
    """Writes fp32 weights, which CTranslate2 converts to its `compute_type` on loading."""
    spec, vocabulary = ctranslate2_spec(model), model.vocabulary
    spec.validate()
    spec.optimize()
    spec.save(str(folder))

    # CTranslate2 leaves it to its caller to cut the text, to ban pieces and to add prompts.
    vocabulary.save(folder)
    banned = [[piece] for piece in vocabulary.pieces(vocabulary.banned)]
    (folder / "suppress_sequences.json").write_text(json.dumps(banned), encoding="utf-8")
    if model.record.directions.pieces():
        directions = json.dumps(asdict(model.record.directions), indent=2)
        (folder / "directions.json").write_text(directions, encoding="utf-8")


def ctranslate2_spec(model: Model) -> Any:
    """The model as CTranslate2's converters describe one, before it is validated and saved."""
    config, vocabulary = model.config, model.vocabulary
    if config.d_k != config.d_v:
        raise NmtError(
            f"CTranslate2 needs d_k = d_v, and this model has {config.d_k} and {config.d_v}.\n"
            "Run it with nmt translate instead."
        )
    require("This export", ctranslate2="ctranslate2")
    spec = _empty_spec(config)
    _copy_model(spec, model.transformer())
    spec.register_source_vocabulary(vocabulary.names)
    spec.register_target_vocabulary(vocabulary.names)
    special = vocabulary.special
    start, end, unknown = vocabulary.pieces([special.start, special.end, special.unknown])
    spec.config.bos_token = spec.config.decoder_start_token = start
    spec.config.eos_token, spec.config.unk_token = end, unknown
    spec.config.add_source_eos = True
    spec.config.layer_norm_epsilon = config.norm_epsilon
    return spec


def _empty_spec(config: ModelConfig) -> Any:
    from ctranslate2 import specs

    return specs.TransformerSpec.from_config(
        (config.encoder_layers, config.decoder_layers),
        config.heads,
        pre_norm=config.norm == "pre",
        activation=specs.Activation[_ACTIVATIONS[config.activation]],
        ffn_glu=config.feed_forward == "gated",
        rms_norm=config.norm_type == "rms",
        relative_attention_bias=config.positions == "relative",
        layernorm_embedding=config.embedding_norm == "layer",
    )


def _copy_model(spec: Any, model: Transformer) -> None:
    config, embedding = model.config, model.embedding
    spec.encoder.embeddings[0].weight = spec.decoder.embeddings.weight = _array(embedding.weight)
    spec.decoder.projection.weight = _array(embedding.output)
    if embedding.output_bias is not None:
        spec.decoder.projection.bias = _array(embedding.output_bias)
    for stack, inputs, layers, final_norm in (
        (spec.encoder, model.encoder_input, model.encoder, model.encoder_norm),
        (spec.decoder, model.decoder_input, model.decoder, model.decoder_norm),
    ):
        # CTranslate2's own sinusoids have other frequencies, so ours go along as a table.
        positions = inputs.positions if config.positions == "per_stack" else embedding.positions
        if positions is not None:
            stack.position_encodings.encodings = _array(positions)
        if config.embedding_norm == "layer":
            _copy_norm(stack.layernorm_embedding, inputs.norm)
        if config.norm == "pre":
            _copy_norm(stack.layer_norm, final_norm)
        for layer_spec, layer in zip(stack.layer, layers, strict=True):
            _copy_layer(layer_spec, layer, config)
            if inputs.relative is not None:
                attention = layer_spec.self_attention
                attention.relative_attention_bias = _array(inputs.relative.weight)
                attention.relative_attention_max_distance = np.int32(config.relative_distance)


def _copy_layer(spec: Any, layer: Any, config: ModelConfig) -> None:
    _copy_attention(spec.self_attention, layer.self_attention, config)
    if hasattr(layer, "source_attention"):
        _copy_attention(spec.attention, layer.source_attention, config)
    _copy_norm(spec.ffn.layer_norm, layer.feed_forward.norm)
    first, second = layer.feed_forward.sublayer.w_1, layer.feed_forward.sublayer.w_2
    if config.feed_forward == "gated":
        _copy_linear(spec.ffn.linear_0, first, rows=slice(config.d_ff))
        _copy_linear(spec.ffn.linear_0_noact, first, rows=slice(config.d_ff, None))
    else:
        _copy_linear(spec.ffn.linear_0, first)
    _copy_linear(spec.ffn.linear_1, second)


def _copy_attention(spec: Any, residual: Any, config: ModelConfig) -> None:
    _copy_norm(spec.layer_norm, residual.norm)
    spec.queries_scale = config.d_k**-0.5
    # Both sides list the products in the order in which attention applies them.
    linears = [child for child in residual.sublayer.children() if isinstance(child, nn.Linear)]
    for target, linear in zip(spec.linear, linears, strict=True):
        _copy_linear(target, linear)


def _copy_linear(spec: Any, linear: nn.Linear, rows: slice = slice(None)) -> None:
    spec.weight = _array(linear.weight[rows])
    if linear.bias is not None:
        spec.bias = _array(linear.bias[rows])


def _copy_norm(spec: Any, norm: Any) -> None:
    spec.gamma = _array(norm.weight)
    if isinstance(norm, nn.LayerNorm):
        spec.beta = _array(norm.bias)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy()
