"""Every way through a batch against autograd on the loss as it is written in the papers."""

import copy
import re

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, kl_div, linear, pad
from torch.testing import assert_close

from nmt_cli.data.encoded_pairs import EncodedPairs
from nmt_cli.devices import DTYPES
from nmt_cli.kernels import training_kernels
from nmt_cli.kernels.training.leaves import _AddDropped
from nmt_cli.kernels.training.products import Products
from nmt_cli.model.embedding import Embedding
from nmt_cli.training.compiled import CompiledPass
from nmt_cli.training.dropout import WordDropout
from nmt_cli.training.loss import NO_TARGET, Objective, OutputLayer
from nmt_cli.training.passes import KernelPass, TorchPass, _KernelOutputLayer
from nmt_cli.vocabulary.special import OWN_SPECIAL_IDS
from tests.families import FAMILIES
from tests.support import BOS, EOS, PAD, UNK, small_model

IN_FLOATS = [k for k in training_kernels() if k.instruction_set != "avx_vnni"]  # AVX2's code again
WAYS = [(k, p) for k in IN_FLOATS for p in ["fp32", "bf16"][: 1 + k.has_bf16]]
with_kernels = pytest.mark.parametrize(
    ("kernels", "precision"), WAYS, ids=[f"{k.instruction_set}-{p}" for k, p in WAYS]
)
SHAPES = [
    {},
    {"norm": "pre", "d_model": 70, "d_ff": 530, "heads": 2, "d_k": 19, "d_v": 37, "biases": "all"},
    {"norm": "pre", "d_model": 64, "activation": "gelu", "positions": "learned"},
    *(FAMILIES[name] | {"d_model": 32} for name in ("t5", "flan-t5", "mbart")),
]
# Each freezes the parameters whose names it matches.
FROZEN = [
    r"^embedding",
    r"^(embedding|encoder)",
    r"w_.*weight",
    r"norm|relative",
    r"^(?!.*output_)",
]
VOCAB_SIZE = 301


def batch():
    random = np.random.default_rng(0)
    lengths = [(0, 0), (15, 16), (40, 3), (2, 35), *random.integers(1, 30, (20, 2))]
    pairs = [[random.integers(4, VOCAB_SIZE, n).tolist() for n in pair] for pair in lengths]
    return EncodedPairs.of(pairs, VOCAB_SIZE).padded(np.arange(len(pairs)))


def written_out(hidden, embedding, target, objective):
    logits = linear(hidden, embedding.output, embedding.output_bias)[:, target != NO_TARGET]
    target = target[target != NO_TARGET]
    plain, smoothed = (
        sum(cross_entropy(view, target, reduction="sum", label_smoothing=e) for view in logits)
        for e in (0.0, objective.smoothing)
    )
    log_probs = logits.log_softmax(-1)
    divergences = kl_div(log_probs, log_probs.flip(0), reduction="sum", log_target=True)
    (objective.scale * (smoothed + objective.rdrop / 2 * divergences)).backward()
    return plain.detach()


def with_zero_gradients(module):
    for parameter in module.parameters():
        if parameter.requires_grad:
            parameter.grad = torch.zeros_like(parameter)
    return module


def assert_same_gradients(found, expected, tolerance):
    gradients = {name: parameter.grad for name, parameter in expected.named_parameters()}
    assert list(gradients) == [name for name, _ in found.named_parameters()]
    for name, parameter in found.named_parameters():
        if not parameter.requires_grad:
            assert parameter.grad is None, name
            continue
        error = (parameter.grad.cpu() - gradients[name]).norm()
        assert error <= tolerance * gradients[name].norm(), name


def check_pass(make_pass, settings, tolerance, frozen=None):
    plain = small_model(VOCAB_SIZE, dropout=0.0, **settings).train()
    for name, parameter in plain.named_parameters():
        parameter.requires_grad_(not (frozen and re.search(frozen, name)))
    run, objective = make_pass(copy.deepcopy(plain)), Objective(0.1, 0, 0.5)
    with_zero_gradients(run.model)
    source, target = map(torch.from_numpy, batch())
    for _ in range(2):  # gradients add up
        hidden = plain(source, pad(target[:, :-1], (1, 0), value=BOS)).flatten(0, 1)[None]
        wanted = target.masked_fill(target == PAD, NO_TARGET).flatten()
        expected = written_out(hidden, plain.embedding, wanted, objective)
        assert_close(run(*batch(), objective).cpu(), expected, rtol=tolerance / 10, atol=0)
    assert_same_gradients(run.model, plain, tolerance)


@pytest.mark.parametrize("settings", SHAPES)
@pytest.mark.parametrize("packs", [False, True])
def test_the_torch_pass(settings, packs, monkeypatch):
    monkeypatch.setattr(TorchPass, "should_pack", lambda *_: packs)
    check_pass(lambda model: TorchPass(model, "fp32"), settings, 1e-4)


@with_kernels
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("settings", SHAPES)
def test_the_kernels_pass(kernels, precision, threads, settings):
    torch.set_num_threads(threads)
    tolerance = 1e-4 if precision == "fp32" else 0.08
    check_pass(lambda model: KernelPass(model, precision, kernels), settings, tolerance)


@pytest.mark.parametrize("kernels", training_kernels(), ids=lambda kernels: kernels.instruction_set)
def test_the_kernels_pass_in_int16(kernels):
    check_pass(lambda model: KernelPass(model, "int16", kernels), SHAPES[1], 0.02)


@pytest.mark.parametrize("kernels", [None, *training_kernels()[:1]])
@pytest.mark.parametrize("family", ["flan-t5", "nllb"])
@pytest.mark.parametrize("frozen", FROZEN)
def test_frozen_weights_get_no_gradient_and_the_others_get_theirs(kernels, family, frozen):
    def make_pass(model):
        return KernelPass(model, "fp32", kernels) if kernels else TorchPass(model, "fp32")

    check_pass(make_pass, FAMILIES[family], 1e-4, frozen)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_compiled_pass():
    check_pass(lambda model: CompiledPass(model.cuda(), "bf16"), SHAPES[2], 0.08)


def check_output_layer(make_layer, rdrop, tolerance, with_padding):
    torch.manual_seed(0)
    plain = Embedding(small_model(biases="all").config, 9001)
    for parameter in plain.parameters():
        parameter.data.normal_(std=0.3)
    embedding, objective = with_zero_gradients(copy.deepcopy(plain)), Objective(0.1, rdrop, 3)
    hidden = torch.randn(1 + bool(rdrop), 600, 16, requires_grad=True)  # several chunks
    target = torch.randint(1, 9001, (600,))
    if with_padding:
        target[::5] = NO_TARGET
    loss, gradient = make_layer(embedding)(hidden, target, objective)
    assert_close(loss, written_out(hidden, plain, target, objective), rtol=tolerance / 10, atol=0)
    assert (gradient - hidden.grad).norm() < tolerance * hidden.grad.norm()
    assert_same_gradients(embedding, plain, tolerance)


@pytest.mark.parametrize("rdrop", [0, 2.5])
def test_the_output_layer(rdrop):
    check_output_layer(lambda each: OutputLayer(each, torch.float32), rdrop, 1e-4, True)


@with_kernels
@pytest.mark.parametrize("rdrop", [0, 2.5])
def test_the_kernels_output_layer(kernels, precision, rdrop):
    tolerance = 1e-4 if precision == "fp32" else 0.02
    products = Products(kernels, DTYPES[precision])
    check_output_layer(lambda each: _KernelOutputLayer(each, products), rdrop, tolerance, False)


@with_kernels
@pytest.mark.parametrize("sizes", [(1, 2, 2), (300, 1101, 70), (17, 130, 1090), (513, 512, 512)])
def test_the_kernels_weight_gradient_is_the_same_on_any_threads(kernels, precision, sizes):
    tokens, outputs, inputs = sizes
    dtype = DTYPES[precision]
    torch.manual_seed(0)
    # Small whole numbers, so that every sum is exact.
    outer = torch.randint(-4, 5, (tokens, outputs + 3)).to(dtype)[:, :outputs]
    x = torch.randint(-4, 5, (tokens, inputs)).to(dtype)
    linear = torch.nn.Linear(inputs, outputs)
    for threads in (1, 2, 3, 7):
        kernels.set_threads(threads)
        linear.weight.grad, linear.bias.grad = torch.ones(outputs, inputs), torch.ones(outputs)
        Products(kernels, dtype).add_gradients(outer, x, linear.weight, linear.bias)
        assert torch.equal(linear.weight.grad, 1 + outer.float().T @ x.float())
        assert torch.equal(linear.bias.grad, 1 + outer.float().sum(0))


def test_without_dropout_two_views_are_one():
    runs = [TorchPass(with_zero_gradients(small_model(VOCAB_SIZE)), "fp32") for _ in range(2)]
    assert_close(runs[0](*batch(), Objective(0.1, 0, 1)), runs[1](*batch(), Objective(0.1, 5, 1)))
    assert_same_gradients(runs[0].model, runs[1].model, 1e-4)


def test_in_fp16_the_loss_scale_saves_small_gradients():
    hidden, target = torch.randn(1, 40, 16), torch.randint(1, 500, (40,))

    def gradient(dtype, loss_scale):
        embedding = with_zero_gradients(small_model(500).embedding)
        OutputLayer(embedding, dtype)(hidden, target, Objective(0.1, 0, 1e-8 * loss_scale))
        return embedding.weight.grad / loss_scale

    exact = gradient(torch.float32, 1)
    assert (gradient(torch.float16, 1) - exact).norm() > 0.1 * exact.norm()
    assert (gradient(torch.float16, 2**15) - exact).norm() < 0.01 * exact.norm()


@with_kernels
def test_the_kernels_dropout(kernels, precision):
    torch.manual_seed(0)
    products = Products(kernels, DTYPES[precision])
    x, y = torch.zeros(301, 299), torch.ones(301, 299, dtype=products.dtype, requires_grad=True)
    first, second = (_AddDropped.apply(x, y, 0.2, products) for _ in range(2))
    assert first.unique().tolist() == [0, 1.25]
    for others in (second, first.roll(1, 0), first.roll(1, 1), first.roll(16, 1)):
        assert (first + others == 0).float().mean() == pytest.approx(0.04, abs=0.004)
    assert torch.equal(torch.autograd.grad(first.sum(), y)[0].float(), first)


def test_word_dropout_hides_its_share_of_the_ordinary_pieces():
    torch.manual_seed(0)
    pieces = np.tile([BOS, 6, 7, 8, 9, EOS, PAD], (4000, 1))
    dropped = WordDropout(0.2, prompt_pieces=(6,)).apply(pieces, OWN_SPECIAL_IDS)
    assert set(dropped[dropped != pieces]) == {UNK}
    assert (dropped != pieces).mean(0) == pytest.approx([0, 0, 0.2, 0.2, 0.2, 0, 0], abs=0.02)
