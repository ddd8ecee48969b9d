"""Where a Marian model keeps each of our weights.

It is the paper's post-norm model with biases everywhere. Its sinusoids have all sines before
all cosines, which is our model with its d_model axis permuted throughout.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from nmt_cli.config import ModelConfig

WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")
TABLES = ("model.shared", "model.encoder.embed_tokens", "model.decoder.embed_tokens", "lm_head")
_ATTENTION = {
    "self_attention": ("self_attn", {"w_qkv": "qkv", "w_o": "o"}),
    "source_attention": ("encoder_attn", {"w_q": "q", "w_kv": "kv", "w_o": "o"}),
}


def parts_of(config: ModelConfig) -> Iterator[tuple[str, list[str], int]]:
    """Each of our modules, those of theirs that it joins, and its weight's axis of d_model."""
    for stack, depth in (("encoder", config.encoder_layers), ("decoder", config.decoder_layers)):
        for layer in range(depth):
            ours, theirs = f"{stack}.{layer}", f"model.{stack}.layers.{layer}"
            for name in list(_ATTENTION)[: 1 + (stack == "decoder")]:
                block, products = _ATTENTION[name]
                for product, letters in products.items():
                    names = [f"{theirs}.{block}.{'out' if x == 'o' else x}_proj" for x in letters]
                    yield f"{ours}.{name}.sublayer.{product}", names, int(letters != "o")
                yield f"{ours}.{name}.norm", [f"{theirs}.{block}_layer_norm"], 0
            yield f"{ours}.feed_forward.sublayer.w_1", [f"{theirs}.fc1"], 1
            yield f"{ours}.feed_forward.sublayer.w_2", [f"{theirs}.fc2"], 0
            yield f"{ours}.feed_forward.norm", [f"{theirs}.final_layer_norm"], 0


def evens_then_odds(d_model: int) -> Tensor:
    return torch.cat([torch.arange(0, d_model, 2), torch.arange(1, d_model, 2)])


def permuted(weight: Tensor, bias: Tensor, axis: int, order: Tensor) -> tuple[Tensor, Tensor]:
    return weight.index_select(axis, order), bias if axis else bias[order]
