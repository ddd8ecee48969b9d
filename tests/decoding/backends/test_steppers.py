"""Each back end's cached steps against the model's full pass."""

import copy
from functools import partial

import numpy as np
import pytest
import torch

from nmt_cli.decoding.backends.fixed_shapes import FixedShapeBackend
from nmt_cli.decoding.backends.int8 import Int8Backend
from nmt_cli.decoding.backends.plain import TorchBackend
from nmt_cli.kernels import usable_kernels
from nmt_cli.model import Transformer
from tests.families import FAMILIES
from tests.support import BOS, EOS, PAD, UNK, random_sources, small_model

BANNED, BEAM, STEPS = (PAD, UNK, BOS, 9), 4, 7


def on_cuda(backend):
    def make(model):
        return backend(model.cuda())

    needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
    return pytest.param(make, 1e-3, id=f"cuda-{backend.__name__}", marks=needs_gpu)


BACKENDS = [
    pytest.param(TorchBackend, 1e-4, id="torch"),
    pytest.param(FixedShapeBackend, 1e-4, id="fixed"),
    *(
        pytest.param(partial(Int8Backend, kernels=k), 0.15, id=k.instruction_set)
        for k in usable_kernels()
    ),
    on_cuda(TorchBackend),
    on_cuda(FixedShapeBackend),
]


@pytest.mark.parametrize(("make_backend", "tolerance"), BACKENDS)
@pytest.mark.parametrize(
    "settings",
    [
        {"d_model": 64},
        {
            "d_model": 37,
            "heads": 3,
            "d_k": 5,
            "d_v": 18,
            "norm": "pre",
            "activation": "gelu",
            "positions": "learned",
            "biases": "all",
        },
        *({"d_model": 64, "heads": 4} | family for family in FAMILIES.values()),
    ],
    ids=["paper", "odd", *FAMILIES],
)
def test_cached_steps_equal_the_full_pass_under_random_reorders(make_backend, tolerance, settings):
    model, random = small_model(**settings), np.random.default_rng(0)
    for name, parameter in model.named_parameters():
        if ".relative." in name:  # large enough to show above int8's rounding
            parameter.data *= 12
    backend = make_backend(copy.deepcopy(model))
    with torch.inference_mode():
        for lengths in ([3, 6, 1, 5, 2, 4], [2, 5, 5]):  # the second meets the first one's buffers
            sources = random_sources(random, lengths)
            stepper = backend.start(sources, BEAM, STEPS, BANNED)
            history = np.full((len(sources), BEAM, 1), BOS)
            for _ in range(STEPS):
                check_step(model, sources, history, stepper.step(history[:, :, -1]), tolerance)
                kept = np.sort(random.permutation(len(sources))[: max(2, len(sources) - 1)])
                parents = random.integers(BEAM, size=(len(kept), BEAM))
                pieces = random.integers(EOS + 1, 30, (len(kept), BEAM, 1))
                history = np.concatenate([history[kept[:, None], parents], pieces], axis=2)
                sources = [sources[index] for index in kept]
                stepper.reorder(kept, parents)


def check_step(model, sources, history, found, tolerance):
    for source, prefixes, log_probs, pieces in zip(sources, history, *found, strict=True):
        hidden = model(torch.tensor([source] * BEAM), torch.from_numpy(prefixes))[:, -1]
        logits = torch.nn.functional.linear(
            hidden, model.embedding.output, model.embedding.output_bias
        )
        expected = logits.log_softmax(-1).numpy()
        np.testing.assert_allclose(
            log_probs, np.take_along_axis(expected, pieces, 1), atol=tolerance
        )
        assert (pieces[:, -1] == EOS).all()
        expected[:, [*BANNED, EOS]] = -np.inf
        np.testing.assert_allclose(
            np.sort(log_probs[:, :-1]), np.sort(expected)[:, -BEAM:], atol=tolerance
        )


@pytest.mark.parametrize("kernels", usable_kernels()[:1])
@pytest.mark.parametrize("source", [[30, EOS], [-1, EOS], [5] * 1025])
def test_the_kernels_are_never_given_a_row_that_a_table_lacks(kernels, source):
    with pytest.raises(IndexError), torch.inference_mode():
        Int8Backend(small_model(), kernels).start([source], BEAM, STEPS, BANNED)


@pytest.mark.parametrize("kernels", usable_kernels())
def test_int8_keeps_the_small_last_states_of_a_t5_beside_a_large_one(kernels, no_gradients):
    model = small_model(1100, d_model=64, **FAMILIES["flan-t5"])
    model.decoder_norm.weight[0] *= 200
    model.embedding.output[:, 0] /= 200
    model.decoder_norm.weight[1] = model.embedding.output[:, 2] = 0
    sharing = Transformer.from_weights(model.config, model.state_dict())
    found = [
        backend.start([[7, 8, EOS]], 1, 1, ()).log_probs(np.array([[BOS]]))
        for backend in (Int8Backend(sharing, kernels), TorchBackend(model))
    ]
    torch.testing.assert_close(*found, atol=0.15, rtol=0)
