import math

import pytest
import torch
from torch import nn
from torch.testing import assert_close

from nmt_cli.config import ModelConfig
from nmt_cli.model import Transformer
from nmt_cli.model.attention import padded
from nmt_cli.model.embedding import sinusoids
from tests.support import PAD, small_model

SOURCE = torch.tensor([[5, 6, 7, 8, 3], [9, 4, 3, PAD, PAD]])
TARGET = torch.tensor([[2, 11, 12, 13], [2, 14, 15, 16]])


def multi_head(queries, memory, w_q, w_k, w_v, w_o, heads, causal):
    """Section 3.2, head by head, for one sentence."""
    outputs = []
    for q, k, v in zip(w_q.chunk(heads), w_k.chunk(heads), w_v.chunk(heads), strict=True):
        scores = (queries @ q.T) @ (memory @ k.T).T / math.sqrt(len(k))
        if causal:
            scores = scores + torch.full_like(scores, -math.inf).triu(1)
        outputs.append(scores.softmax(-1) @ (memory @ v.T))
    return torch.cat(outputs, dim=-1) @ w_o.T


@pytest.mark.parametrize(("heads", "d_k", "d_v"), [(1, 16, 16), (4, 4, 4), (3, 5, 7)])
def test_attention_equals_the_formulas(heads, d_k, d_v):
    layer = small_model(heads=heads, d_k=d_k, d_v=d_v).decoder[0]
    x, memory = torch.randn(6, 16), torch.randn(9, 16)
    own, other = layer.self_attention.sublayer, layer.source_attention.sublayer
    w_qkv = own.w_qkv.weight.split([heads * d_k, heads * d_k, heads * d_v])
    for causal in (False, True):
        expected = multi_head(x, x, *w_qkv, own.w_o.weight, heads, causal)
        assert_close(own(x[None], padded(causal=causal))[0], expected)
    w_kv = other.w_kv.weight.split([heads * d_k, heads * d_v])
    expected = multi_head(x, memory, other.w_q.weight, *w_kv, other.w_o.weight, heads, False)
    assert_close(other(x[None], other.project(memory[None]), padded())[0], expected)


def as_torch_layer(layer, config):
    is_decoder = hasattr(layer, "source_attention")
    kind = nn.TransformerDecoderLayer if is_decoder else nn.TransformerEncoderLayer
    activation = {"swish": nn.functional.silu}.get(config.activation, config.activation)
    twin = kind(16, 2, 24, 0.0, activation, batch_first=True, norm_first=config.norm == "pre")
    for number, residual in enumerate(layer.children(), start=1):
        setattr(twin, f"norm{number}", residual.norm)
    twin.linear1, twin.linear2 = layer.feed_forward.sublayer.w_1, layer.feed_forward.sublayer.w_2
    own = layer.self_attention.sublayer
    twin.self_attn.in_proj_weight, twin.self_attn.out_proj.weight = own.w_qkv.weight, own.w_o.weight
    if is_decoder:  # torch's attention biases start at zero
        other = layer.source_attention.sublayer
        twin.multihead_attn.in_proj_weight.data = torch.cat([other.w_q.weight, other.w_kv.weight])
        twin.multihead_attn.out_proj.weight = other.w_o.weight
    return twin


@pytest.mark.parametrize("norm", ["post", "pre"])
@pytest.mark.parametrize("activation", ["relu", "gelu", "swish"])
def test_the_stack_equals_torchs_layers(norm, activation):
    model = small_model(norm=norm, activation=activation, encoder_layers=3)
    memory, x = (
        model.embedding.weight[ids] * 4 + sinusoids(16)[: ids.shape[1]] for ids in (SOURCE, TARGET)
    )
    for layer in model.encoder:
        memory = as_torch_layer(layer, model.config)(memory, src_key_padding_mask=SOURCE == PAD)
    later = nn.Transformer.generate_square_subsequent_mask(4)
    memory = model.encoder_norm(memory) if norm == "pre" else memory
    for layer in model.decoder:
        x = as_torch_layer(layer, model.config)(
            x, memory, later, memory_key_padding_mask=SOURCE == PAD
        )
    assert_close(model(SOURCE, TARGET), model.decoder_norm(x) if norm == "pre" else x)


def test_sinusoids_are_interleaved_and_start_at_zero():
    table = sinusoids(10)
    for position, i in [(0, 0), (1, 0), (7, 2), (1000, 4)]:
        angle = position / 10_000 ** (2 * i / 10)
        assert table[position, 2 * i : 2 * i + 2].tolist() == pytest.approx(
            [math.sin(angle), math.cos(angle)]
        )


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ({}, 63_045_632),
        ({"heads": 32}, 63_045_632),
        ({"d_k": 16}, 63_045_632 - 18 * 2 * 512 * 8 * 48),
        ({"positions": "learned"}, 63_045_632 + 1024 * 512),
    ],
)
def test_parameters_of_base_with_37000_pieces(settings, count):
    with torch.device("meta"):
        model = Transformer(ModelConfig(**settings), 37_000)
    assert sum(parameter.numel() for parameter in model.parameters()) == count


@pytest.mark.parametrize("position", [1, 2, 3])
def test_no_position_sees_a_later_one(position):
    model, changed = small_model(), TARGET.clone()
    changed[:, position] = 20
    before, after = model(SOURCE, TARGET), model(SOURCE, changed)
    assert torch.equal(before[:, :position], after[:, :position])
    assert not torch.allclose(before[:, position:], after[:, position:])


def test_no_position_sees_padding():
    model = small_model(positions="learned")
    alone = model(SOURCE[1:, :3], TARGET[1:])
    assert_close(model(SOURCE, nn.functional.pad(TARGET, (0, 2), value=PAD))[1:, :4], alone)
