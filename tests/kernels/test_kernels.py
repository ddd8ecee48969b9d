"""Each kernel against torch, on sizes that fill no vector, panel or tile."""

import ctypes
import shutil
import sys

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from nmt_cli.config import ModelConfig
from nmt_cli.kernels import supported_instruction_sets, usable_kernels
from nmt_cli.kernels.translation.leaves import Activation, Int8Norm, Lookup
from nmt_cli.kernels.translation.linear import Int8Linear
from nmt_cli.kernels.translation.slots import SlotIndex, Slots
from nmt_cli.model.attention import padded
from nmt_cli.model.embedding import Embedding
from nmt_cli.model.variants import FARTHEST, make_activation

SIZES = [(1, 1, 1), (5, 3, 7), (7, 67, 130), (33, 128, 64), (13, 130, 1001), (211, 2050, 70)]


@pytest.fixture(
    params=[(k, 1) for k in usable_kernels()] + [(k, 3) for k in usable_kernels()[::2]],
    ids=lambda p: f"{p[0].instruction_set}-{p[1]}",
)
def kernels(request, no_gradients):
    kernels, threads = request.param
    kernels.set_threads(threads)
    torch.manual_seed(0)
    return kernels


def rounded(x, in_a_sum=None):
    """As int8 with a scale for each row holds it, if so many weights must fit a sum of 16 bits."""
    largest = x.abs().amax(1)
    if in_a_sum:
        whole = nn.functional.pad(x, (0, -x.shape[1] % (2 * in_a_sum)))
        fours = whole.view(len(x), -1, in_a_sum // 2, 2, 2)
        sums = torch.cat([side.relu().sum(4).sum(2) for side in (fours, -fours)], 1)
        largest = sums.amax((1, 2)) * (127 / (128 - in_a_sum / 2))
    scale = largest[:, None].clamp(min=1e-30) / 127
    return (x * (1 / scale)).round().double() * scale


def test_an_install_with_a_compiler_has_its_kernels():
    if sys.platform not in ("linux", "darwin") or not shutil.which("c++"):
        pytest.skip("kernels are not built here")
    assert [each.instruction_set for each in usable_kernels()] == supported_instruction_sets()


@pytest.mark.parametrize(
    ("capabilities", "expected"),
    [
        ("sse4_2 avx", []),  # Sandy Bridge
        ("avx2 fma3 f16c", ["avx2"]),  # Zen 3
        ("avx2 fma3 f16c avx_vnni", ["avx_vnni", "avx2"]),  # Alder Lake
        ("neon", []),  # Raspberry Pi 4
        ("neon dot fp16_arith", ["neon"]),  # Graviton 2, Apple M1
    ],
)
def test_only_builds_that_the_processor_can_run_are_chosen(monkeypatch, capabilities, expected):
    has = dict.fromkeys(capabilities.split(), True)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: has)
    assert supported_instruction_sets() == expected


def test_a_build_that_cannot_be_opened_is_left_out_with_a_warning(tmp_path, monkeypatch):
    (tmp_path / "_neon.so").write_text("no library")
    monkeypatch.setattr("nmt_cli.kernels.__file__", str(tmp_path / "__init__.py"))
    monkeypatch.setattr("nmt_cli.kernels.supported_instruction_sets", lambda: ["neon"])
    with pytest.warns(UserWarning, match=r"cannot be opened.*_neon\.so"):
        assert usable_kernels.__wrapped__() == ()


def test_the_library_describes_its_own_functions(kernels):
    assert kernels.packed_bytes.restype is ctypes.c_int64
    assert kernels.add_norm.restype is None
    pointer, numbers = ctypes.c_void_p, [ctypes.c_float, ctypes.c_bool, *[ctypes.c_int32] * 2]
    assert kernels.add_norm.argtypes == [*[pointer] * 4, *numbers, pointer, pointer]


@pytest.mark.parametrize(("rows", "inputs", "outputs"), SIZES)
def test_linear(kernels, rows, inputs, outputs):
    x, weight, bias = torch.randn(rows, inputs), torch.randn(outputs, inputs), torch.randn(outputs)
    weight = (weight * 1024).round() / 1024  # Their sums are then exact in any order.
    x[rows // 2 :: 9] = 0
    x[0], weight[0] = 5, -5  # every byte at its extreme
    linear = Int8Linear(kernels, weight, bias)
    held = rounded(weight, in_a_sum={"avx2": 8, "avx512": 4}.get(kernels.instruction_set))
    expected = (rounded(x) @ held.T + bias).float()
    assert_close(linear(x), expected, atol=1e-4, rtol=1e-5)
    linear.floor = 0
    assert_close(linear(x), expected.relu(), atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize(("rows", "width", "outputs"), SIZES[1:])
@pytest.mark.parametrize("kind", [nn.LayerNorm, nn.RMSNorm])
def test_add_norm_and_its_quantised_rows(kernels, kind, rows, width, outputs):
    norm, (x, addend) = kind(width, eps=0.1), torch.randn(2, rows, width) + 3
    for parameter in norm.parameters():
        parameter.normal_()
    fused, linear = Int8Norm(kernels, norm), Int8Linear(kernels, torch.randn(outputs, width))
    assert_close(fused(x).floats, norm(x), atol=1e-4, rtol=1e-4)
    normed = fused(x, addend)
    assert_close(normed.floats, norm(x + addend), atol=1e-4, rtol=1e-4)
    assert torch.equal(linear(normed), linear(normed.floats))


@pytest.mark.parametrize("activation", ["relu", "gelu", "gelu_tanh", "swish"])
@pytest.mark.parametrize(("feed_forward", "inputs"), [("plain", 37), ("gated", 74)])
def test_activations(kernels, activation, feed_forward, inputs):
    config = ModelConfig(d_ff=37, activation=activation, feed_forward=feed_forward)
    x = 3 * torch.randn(20, inputs)
    x[0, :5] = torch.tensor([0, 1e4, -1e4, 1e20, -1e20])
    expected = make_activation(config)(x.double()).float()
    assert_close(Activation(kernels, config)(x), expected, atol=2e-5, rtol=1e-5)


def test_embeddings_are_torchs_to_the_last_bit(kernels):
    plain = Embedding(ModelConfig(d_model=37, heads=1), 50)
    plain.weight.normal_()
    pieces, positions = torch.randint(50, (300,)), torch.randint(1024, (300,))
    assert torch.equal(Lookup(kernels, plain, None)(pieces, positions), plain(pieces, positions))


def test_factors_multiply_the_columns(kernels):
    weight, bias = torch.randn(1100, 9), torch.randn(1100)
    factors, x = torch.rand(9), torch.randn(5, 9)
    in_blocks = Int8Linear(kernels, weight, bias, column_factors=factors)
    assert torch.equal(in_blocks(x), Int8Linear(kernels, weight * factors, bias)(x))


def test_a_matrix_that_is_stored_in_int8_acts_as_its_values_do(kernels):
    stored, scales = torch.randint(-127, 128, (70, 37), dtype=torch.int8), torch.rand(70)
    values, x = stored * scales[:, None], torch.randn(5, 37)
    from_stored = Int8Linear(kernels, stored, scales=scales)
    assert torch.equal(from_stored(x), Int8Linear(kernels, values)(x))
    table = Embedding(ModelConfig(d_model=37, heads=1, positions="relative"), 70)
    table.weight, pieces = nn.Parameter(stored, requires_grad=False), torch.randint(70, (9,))
    assert_close(Lookup(kernels, table, scales)(pieces, pieces), values[pieces] * 37**0.5)


@pytest.mark.parametrize(("rows", "width", "outputs"), SIZES[1:])
@pytest.mark.parametrize("count", [1, 4, 70])
def test_candidates(kernels, rows, width, outputs, count):
    layer = Int8Linear(kernels, 4 * torch.randn(outputs, width) / width**0.5)
    normed, end = Int8Norm(kernels, nn.LayerNorm(width))(torch.randn(rows, width)), outputs - 2
    expected = layer(normed).log_softmax(-1)
    log_probs, pieces = map(
        torch.from_numpy, layer.candidates(normed, layer.all_but([0, 2, end]), end, count)
    )
    assert_close(log_probs[:, -1], expected[:, end], atol=1e-4, rtol=0)
    expected[:, [0, 2, end]] = -torch.inf
    best = nn.functional.pad(expected, (0, count), value=-torch.inf).topk(count).values
    assert_close(log_probs[:, :-1], best, atol=1e-4, rtol=0)
    assert_close(expected.gather(1, pieces[:, :-1]), best)


@pytest.mark.parametrize("logit", [-3.0, 3.0])
def test_of_equal_candidates_the_earlier_wins_on_any_number_of_threads(kernels, logit):
    bias = torch.full((500,), -9.0)
    bias[[7, 150, 151, 300, 480]], bias[400] = logit, logit + 1
    layer = Int8Linear(kernels, torch.zeros(500, 8), bias)
    normed = Int8Norm(kernels, nn.LayerNorm(8))(torch.randn(1, 8))
    _, pieces = layer.candidates(normed, layer.all_but([1]), 1, 4)
    assert pieces.tolist() == [[400, 7, 150, 151, 1]]


@pytest.mark.parametrize(
    ("heads", "d_k", "d_v"), [(1, 1, 1), (3, 5, 37), (2, 32, 32), (2, 64, 64), (1, 70, 9)]
)
def test_attention(kernels, heads, d_k, d_v):
    queries, counts = np.array([1, 4, 7, 9, 2]), np.array([1, 16, 17, 45, 3])
    widths, numbers = (
        [heads * d_k, heads * d_k, heads * d_v],
        np.random.default_rng(0).integers(50, size=82),
    )
    q, k, v = (
        x.view(50, heads, -1) for x in torch.randn(50, sum(widths)).half().float().split(widths, 1)
    )
    slots = Slots(kernels, ModelConfig(heads=heads, d_k=d_k, d_v=d_v), 50)
    slots.append(k[:13], v[:13])
    slots.append(k[13:], v[13:])
    found = slots.attend(q[:23], SlotIndex(queries, counts.cumsum() - counts, counts, numbers))
    groups = zip(
        q[:23].split(queries.tolist()), np.split(numbers, counts.cumsum()[:-1]), strict=True
    )
    expected = [padded()(group[None], k[None, seen], v[None, seen])[0] for group, seen in groups]
    assert_close(found, torch.cat(expected), atol=1e-4, rtol=0)


@pytest.mark.parametrize(("queries", "count"), [(1, 1), (1, 1024), (7, 7), (1024, 1024), (6, 45)])
def test_attention_with_relative_positions(kernels, queries, count):
    q, k, v = torch.randn(count, 3, 2, 5).half().float().unbind(1)
    by_distance = torch.randn(2, 2 * FARTHEST + 1)
    slots = Slots(kernels, ModelConfig(heads=2, d_k=5, d_v=5), count)
    slots.append(k, v)
    index = SlotIndex(queries, np.array([0]), count, np.arange(count))
    expected = padded()(q[None], k[None], v[None], by_distance)[0, -queries:]
    assert_close(slots.attend(q[-queries:], index, by_distance), expected, atol=1e-4, rtol=0)
