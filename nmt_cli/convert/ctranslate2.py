"""Export to CTranslate2's model format."""

import json
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.config import ModelConfig
from nmt_cli.errors import NmtError, require

_ACTIVATIONS = {"relu": "RELU", "gelu": "GELU", "swish": "SWISH"}


def export_ctranslate2(model: Model, folder: Path) -> None:
    """Writes fp32 weights, which CTranslate2 converts to its `compute_type` on loading."""
    config = model.config
    _check_expressible(config)
    require("This export", ctranslate2="ctranslate2")
    from ctranslate2 import specs

    spec = specs.TransformerSpec.from_config(
        (config.encoder_layers, config.decoder_layers),
        config.heads,
        pre_norm=config.norm == "pre",
        activation=specs.Activation[_ACTIVATIONS[config.activation]],
    )
    transformer = model.transformer()
    table = _array(transformer.embedding.weight)
    spec.encoder.embeddings[0].weight = table
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = table
    if transformer.embedding.output_bias is not None:
        spec.decoder.projection.bias = _array(transformer.embedding.output_bias)
    for stack, layers, final_norm in (
        (spec.encoder, transformer.encoder, transformer.encoder_norm),
        (spec.decoder, transformer.decoder, transformer.decoder_norm),
    ):
        # CTranslate2's own sinusoids have other frequencies and start at 1.
        stack.position_encodings.encodings = _array(transformer.embedding.positions)
        if isinstance(final_norm, nn.LayerNorm):
            _copy_norm(stack.layer_norm, final_norm)
        for layer_spec, layer in zip(stack.layer, layers, strict=True):
            _copy_layer(layer_spec, layer)
    pieces = model.vocabulary.pieces(range(len(model.vocabulary)))
    spec.register_source_vocabulary(pieces)
    spec.register_target_vocabulary(pieces)
    spec.config.add_source_eos = True
    spec.config.bos_token = spec.config.decoder_start_token = pieces[model.vocabulary.special.start]
    spec.validate()
    spec.optimize()
    spec.save(str(folder))
    model.vocabulary.save(folder)
    banned = [[piece] for piece in model.vocabulary.pieces(model.vocabulary.banned)]
    (folder / "suppress_sequences.json").write_text(json.dumps(banned), encoding="utf-8")


def _check_expressible(config: ModelConfig) -> None:
    if not config.d_k == config.d_v == config.d_model / config.heads:
        raise NmtError(
            "CTranslate2 needs d_k = d_v = d_model / heads, and this model has "
            f"d_k {config.d_k}, d_v {config.d_v}, d_model {config.d_model} and {config.heads} "
            "heads.\nRun it with nmt translate instead."
        )


def _copy_layer(spec: Any, layer: Any) -> None:
    parts = [(spec.self_attention, layer.self_attention), (spec.ffn, layer.feed_forward)]
    if hasattr(layer, "source_attention"):
        parts.append((spec.attention, layer.source_attention))
    for part, residual in parts:
        _copy_norm(part.layer_norm, residual.norm)
        # Both sides list a sub-layer's products in the order in which it applies them.
        targets = [part.linear_0, part.linear_1] if part is spec.ffn else part.linear
        linears = [child for child in residual.sublayer.children() if isinstance(child, nn.Linear)]
        for target, linear in zip(targets, linears, strict=True):
            target.weight = _array(linear.weight)
            if linear.bias is not None:
                target.bias = _array(linear.bias)


def _copy_norm(spec: Any, norm: nn.LayerNorm) -> None:
    spec.gamma, spec.beta = _array(norm.weight), _array(norm.bias)


def _array(tensor: Tensor) -> Any:
    return tensor.detach().numpy()
