"""The pass of fixed shapes against the plain one. On the CPU, a mask replaces flash attention."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from nmt_cli.config import MAX_POSITIONS
from nmt_cli.training import flash, graphs
from nmt_cli.training.dropout import WordDropout
from nmt_cli.training.graphs import GraphPass, fill_up
from nmt_cli.training.loss import Objective
from nmt_cli.training.passes import TorchPass
from tests.families import FAMILIES
from tests.support import small_model
from tests.training.test_compiled import VOCAB_SIZE, batch, flash_stand_in
from tests.training.test_passes import (
    FROZEN,
    assert_same_gradients,
    check_pass,
    with_zero_gradients,
)

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
on_each_device = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
PRECISIONS = {"cpu": "fp32", "cuda": "bf16"}
TOLERANCES = {"cpu": 1e-4, "cuda": 0.08}


@pytest.fixture(autouse=True)
def attention_on_the_cpu(monkeypatch):
    on_cuda = flash._flash_attention

    def attend(asking, seen, causal, q, k, v):
        if q.is_cuda:
            return on_cuda(asking, seen, causal, q, k, v)
        return flash_stand_in(q, k, v, asking.starts, seen.starts, None, None, causal)[0]

    monkeypatch.setattr(flash, "_flash_attention", attend)


def new_pass(kind, device, dropout=0.0):
    model = small_model(VOCAB_SIZE, d_model=64, norm="pre", dropout=dropout).train().to(device)
    return kind(with_zero_gradients(model), PRECISIONS[device])


@given(st.integers(1, 3000), st.integers(1, MAX_POSITIONS), st.integers(1, MAX_POSITIONS))
def test_a_filled_batch_has_exactly_its_shape(sentences, longest_source, longest_target):
    most = np.array([[longest_source], [longest_target]])
    lengths = np.random.default_rng(0).integers(1, most + 1, (2, sentences))
    shape, filled = fill_up(lengths)
    assert np.array_equal(filled[:, :sentences], lengths)
    assert (*filled.sum(1), filled.shape[1]) == shape[:3]
    assert filled.max() <= shape.longest <= MAX_POSITIONS
    assert np.array_equal(filled[0] > 0, filled[1] > 0)
    assert filled.sum() <= 1.15 * lengths.sum() + 520


@on_each_device
@pytest.mark.parametrize("frozen", [None, *FROZEN])
def test_it_gives_the_gradients_of_the_written_loss(device, frozen):
    def make_pass(model):
        return GraphPass(model.to(device), PRECISIONS[device])

    settings = FAMILIES["mbart"] | {"d_model": 64, "output": "untied", "biases": "all"}
    check_pass(make_pass, settings, TOLERANCES[device], frozen)


@on_each_device
@pytest.mark.parametrize("rdrop", [0, 2])
def test_graphs_serve_other_batches_in_any_order(device, rdrop):
    plain, fixed = new_pass(TorchPass, "cpu"), new_pass(GraphPass, device)
    sizes = [(6, 9), (40, 30), (7, 9), (2, 200), (39, 30), (6, 8)]
    for number, size in enumerate(sizes):
        objective, losses = Objective(0.1, rdrop, 1 / (1 + number)), []
        for run in (plain, fixed):
            torch.manual_seed(number)
            losses.append(run(*batch(*size), objective, WordDropout(0.2)).cpu())
        assert_close(*losses, rtol=TOLERANCES[device] / 10, atol=0)
    assert_same_gradients(fixed.model, plain.model, TOLERANCES[device])
    assert 1 < len(fixed.graphs) < len(sizes)


@on_each_device
def test_dropout_follows_the_seed_whether_the_graph_is_new_or_not(device):
    run, losses = new_pass(GraphPass, device, dropout=0.3), []
    for seed in (1, 2, 1):
        torch.manual_seed(seed)
        losses.append(run(*batch(20, 9), Objective(0.1, 0, 1)))
    assert losses[0] == losses[2] != losses[1]


@needs_gpu
@pytest.mark.parametrize("when", ["trial run", "capture", "afterwards"])
def test_without_room_for_graphs_it_goes_on_without_them(when, monkeypatch):
    plain, fixed = new_pass(TorchPass, "cpu"), new_pass(GraphPass, "cuda")

    def capture_in_vain(step, pool):
        def greedy_step():
            result = step()
            if torch.cuda.is_current_stream_capturing() == (when == "capture"):
                torch.empty(1 << 50, device="cuda")
            return result

        return capture(greedy_step, pool)

    capture = graphs.capture
    for size in [(6, 9), (40, 30), (7, 9)]:
        losses = [run(*batch(*size), Objective(0.1, 0, 1)).cpu() for run in (plain, fixed)]
        assert_close(*losses, rtol=0.01, atol=0)
        if when == "afterwards":
            monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (0, 0))
        else:
            monkeypatch.setattr(graphs, "capture", capture_in_vain)
    assert_same_gradients(fixed.model, plain.model, 0.08)
    assert not fixed.graphs
