"""The other families' forms of the model, against Transformers with the same weights."""

import pytest
import torch
from torch.testing import assert_close

from tests.families import FAMILIES
from tests.support import PAD, small_model

transformers = pytest.importorskip("transformers")

D_MODEL, D_K, LENGTH = 16, 8, 150  # long enough to reach the last bucket of distances


def assert_equal_logits(model, peer):
    source, target = torch.randint(4, 30, (2, 2, LENGTH))
    source[1, 90:] = PAD
    expected = peer.eval()(source, source != PAD, target).logits
    assert_close(model(source, target) @ model.embedding.output.T, expected, atol=1e-4, rtol=1e-4)


def copy_weights(targets, *sources):
    """Sets the weight and bias of each of `targets` to its share of those of `sources`."""
    for name, _ in targets[0].named_parameters():
        parts = torch.cat([getattr(source, name) for source in sources]).chunk(len(targets))
        for target, part in zip(targets, parts, strict=True):
            setattr(target, name, torch.nn.Parameter(part.clone()))


def copy_attention(q, k, v, o, attention):
    copy_weights([q, k, v], *list(attention.children())[:-1])
    copy_weights([o], attention.w_o)


@pytest.mark.parametrize("family", ["t5", "flan-t5"])
def test_t5(family, no_gradients):
    model, gated = small_model(**FAMILIES[family]), family == "flan-t5"
    sizes = {"d_model": D_MODEL, "d_kv": D_K, "d_ff": 24, "num_layers": 2, "num_heads": 2}
    form = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False} if gated else {}
    peer = transformers.T5ForConditionalGeneration(
        transformers.T5Config(vocab_size=30, **sizes, **form)
    )
    peer.shared.weight.copy_(model.embedding.weight * D_MODEL**0.5)
    if gated:
        peer.lm_head.weight = model.embedding.output
    for side in ("encoder", "decoder"):
        stack = getattr(peer, side)
        stack.embed_tokens.weight = peer.shared.weight
        relative = getattr(model, f"{side}_input").relative
        copy_weights([stack.block[0].layer[0].SelfAttention.relative_attention_bias], relative)
        copy_weights([stack.final_layer_norm], getattr(model, f"{side}_norm"))
        for block, layer in zip(stack.block, getattr(model, side), strict=True):
            for theirs, ours in zip(block.layer, layer.children(), strict=True):
                copy_weights([theirs.layer_norm], ours.norm)
                inner = next(theirs.children())
                if ours is layer.feed_forward:
                    first = [inner.wi_0, inner.wi_1] if gated else [inner.wi]
                    copy_weights(first, ours.sublayer.w_1)
                    copy_weights([inner.wo], ours.sublayer.w_2)
                else:
                    copy_attention(inner.q, inner.k, inner.v, inner.o, ours.sublayer)
                    inner.q.weight /= D_K**0.5
    assert_equal_logits(model, peer)


def test_mbart(no_gradients):
    model = small_model(**FAMILIES["mbart"])
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 24}
    stacks = {f"{side}_{key}": sizes[key] for side in ("encoder", "decoder") for key in sizes}
    peer = transformers.MBartForConditionalGeneration(
        transformers.MBartConfig(vocab_size=30, d_model=D_MODEL, scale_embedding=True, **stacks)
    )
    peer.model.shared.weight.copy_(model.embedding.weight)
    for side in ("encoder", "decoder"):
        stack, inputs = getattr(peer.model, side), getattr(model, f"{side}_input")
        stack.embed_positions.weight[2:] = inputs.positions
        copy_weights([stack.layernorm_embedding], inputs.norm)
        copy_weights([stack.layer_norm], getattr(model, f"{side}_norm"))
        for theirs, ours in zip(stack.layers, getattr(model, side), strict=True):
            for name, residual in zip(["self_attn", "encoder_attn"], list(ours.children())[:-1]):  # noqa: B905
                each = getattr(theirs, name)
                projections = each.q_proj, each.k_proj, each.v_proj, each.out_proj
                copy_attention(*projections, residual.sublayer)
                copy_weights([getattr(theirs, f"{name}_layer_norm")], residual.norm)
            copy_weights([theirs.final_layer_norm], ours.feed_forward.norm)
            copy_weights([theirs.fc1], ours.feed_forward.sublayer.w_1)
            copy_weights([theirs.fc2], ours.feed_forward.sublayer.w_2)
    assert_equal_logits(model, peer)
