"""The forced pass on each family's form of the model."""

from dataclasses import replace

import pytest
import torch
from torch.testing import assert_close

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.decoding.backends.int8 import Int8Backend
from nmt_cli.decoding.forced import ForcedPass
from nmt_cli.kernels import usable_kernels
from tests.families import FAMILIES
from tests.support import BOS, CPU, EOS, STORED, small_model


@pytest.mark.parametrize("family", FAMILIES)
def test_scores_and_attention_maps_are_the_models_own(family, no_gradients):
    like = Model.load(STORED / "model")
    plain = small_model(len(like.vocabulary), **FAMILIES[family])
    model = replace(like, weights=plain.state_dict()).with_record(model=plain.config)
    forced, (source, target) = ForcedPass([model], CPU, torch.float32), ([7, 8, 9], [10, 11])
    seen = {}
    attention = plain.decoder[1].self_attention.sublayer
    attention.w_qkv.register_forward_hook(lambda _, __, out: seen.update(qkv=out[0]))
    attention.w_o.register_forward_pre_hook(lambda _, inputs: seen.update(mixed=inputs[0][0]))
    hidden = plain(torch.tensor([[*source, EOS]]), torch.tensor([[BOS, *target]]))[0]

    logits = torch.nn.functional.linear(hidden, plain.embedding.output, plain.embedding.output_bias)
    found = forced.log_probs([(source, target), ([5] * 9, [6] * 9)])[0]
    assert_close(torch.from_numpy(found), logits.log_softmax(-1)[range(3), [*target, EOS]])

    # The map's weights must mix the values into what the layer really computed.
    weights = torch.from_numpy(forced.attention_maps((source, target)).decoder[1])
    values = seen["qkv"].chunk(3, dim=-1)[2].unflatten(-1, (2, -1))
    assert_close(torch.einsum("hqk,khd->qhd", weights, values).flatten(1), seen["mixed"])


@pytest.mark.skipif(not usable_kernels(), reason="needs the kernels")
@pytest.mark.parametrize("family", FAMILIES)
def test_alignments_in_int8_are_near_the_exact_ones(trained, family, no_gradients):
    plain = small_model(len(trained.vocabulary), **FAMILIES[family])
    model = replace(trained.with_record(model=plain.config), weights=plain.state_dict())
    in_int8 = Int8Backend(model.transformer(), usable_kernels()[0]).model
    forced = ForcedPass([model], CPU, torch.float32, in_int8)
    pairs = [([5, 9, 12, 7], [8, 6, 11]), ([14, 5, 6, 6, 20], [9, 13, 7, 7, 5])]
    for near, exact in zip(*(forced.alignments(pairs, e) for e in (False, True)), strict=True):
        assert 0 < abs(near - exact).max() < 0.03
