"""The compiled pass, traced on the CPU. Only flash attention's kernel is a stand-in."""

from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.attention.varlen  # defines the operator that is stood in for
from torch.nn.functional import scaled_dot_product_attention
from torch.testing import assert_close

from nmt_cli.config import ModelConfig
from nmt_cli.data.encoded_pairs import EncodedPairs
from nmt_cli.errors import NmtError
from nmt_cli.training.compiled import CompiledPass, check_compilable
from nmt_cli.training.loss import Objective
from nmt_cli.training.passes import TorchPass
from tests.support import small_model
from tests.training.test_passes import assert_same_gradients, with_zero_gradients

VOCAB_SIZE = 31


def flash_stand_in(q, k, v, query_starts, key_starts, most_queries, most_keys, causal, *_):
    queries, keys = torch.arange(q.shape[0])[:, None], torch.arange(k.shape[0])[:, None]
    sentence_of_query = (queries >= query_starts).sum(1, keepdim=True)
    visible = sentence_of_query == (keys >= key_starts).sum(1)
    if causal:
        visible &= queries >= keys.T
    out = scaled_dot_product_attention(*(x.transpose(0, 1) for x in (q, k, v)), visible)
    return out.transpose(0, 1), None, None


@pytest.fixture
def graphs(monkeypatch):
    """Makes torch.compile refuse a graph break, and lists the graphs that it compiles."""
    compiled = []

    def backend(graph, inputs):
        for node in graph.graph.nodes:
            if node.target is torch.ops.torch_attn._varlen_attn:
                node.target = flash_stand_in
        graph.recompile()
        compiled.append(graph)
        return graph

    torch.compiler.reset()
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend, fullgraph=True))
    yield compiled
    torch.compiler.reset()


def batch(sentences, longest):
    random = np.random.default_rng(0)
    lengths = random.integers(1, longest, (sentences, 2))
    pairs = [[random.integers(4, VOCAB_SIZE, n).tolist() for n in pair] for pair in lengths]
    return EncodedPairs.of(pairs, VOCAB_SIZE).padded(np.arange(sentences))


def test_one_graph_serves_all_layers_and_all_batches(graphs):
    plain, compiled = (
        kind(with_zero_gradients(small_model(VOCAB_SIZE, dropout=0.0).train()), "fp32")
        for kind in (TorchPass, CompiledPass)
    )
    # As `try_largest_batch` gives it first: all sentences of one length, on both sides.
    batches = [(np.full((5, 9), 7), np.full((5, 9), 8))]
    batches += [batch(6, 9), batch(3, 30), batch(1, 20), batch(40, 4)]
    counts = []
    for number, sides in enumerate(batches):
        objective = Objective(0.1, 0, 1 / (1 + number))  # the scale changes with every update
        assert_close(compiled(*sides, objective), plain(*sides, objective), rtol=1e-5, atol=0)
        counts.append(len(graphs))
    assert_same_gradients(compiled.model, plain.model, 1e-4)
    assert counts == [3] * len(batches)  # an encoder layer, a decoder layer and the loss


@pytest.mark.parametrize(
    ("capability", "precision", "widths", "need"),
    [
        ((8, 0), "bf16", (256, 256), None),
        ((7, 5), "bf16", (64, 64), "Ampere"),
        ((9, 0), "fp16", (64, 64), "bf16"),
        ((9, 0), "bf16", (264, 264), "up to 256"),
        ((9, 0), "bf16", (60, 60), "multiple of 8"),
        ((9, 0), "bf16", (16, 64), "d_k = d_v"),
    ],
)
def test_what_flash_attention_refuses(monkeypatch, capability, precision, widths, need):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Some GPU")
    arguments = ModelConfig(d_k=widths[0], d_v=widths[1]), torch.device("cuda"), precision
    if need is None:
        check_compilable(*arguments)
    else:
        with pytest.raises(NmtError, match=need):
            check_compilable(*arguments)
