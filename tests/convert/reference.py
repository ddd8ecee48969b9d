"""Compares an imported model with the same model in Transformers."""

import pytest
import torch
from torch.nn.functional import linear

from nmt_cli.callbacks import SILENT
from nmt_cli.config import DecodeConfig
from nmt_cli.decoding.backends.choice import make_backend
from nmt_cli.decoding.engine import Engine, SearchSettings
from nmt_cli.translation.translator import Translator, core_of
from tests.support import CPU


def greedy(model, lines, length, precision="fp32"):
    """Without a length penalty, so that a hypothesis's score is its log-probability."""
    backend = make_backend(model, CPU, precision, False, SILENT)
    engine = Engine(backend, model.vocabulary, CPU, model.direction.prompt)
    config = DecodeConfig(beam_size=1, alpha=0, min_length=0, max_length=length)
    found = engine.search(model.vocabulary.encode(lines), SearchSettings(config))
    return [best for [best] in found]


@torch.no_grad()
def assert_same_model(ours, theirs, lines, their_sources, their_forced, length):
    """`their_sources` are Transformers' ids of the lines, with whatever asks for the direction."""
    transformer, outputs = ours.transformer(), greedy(ours, lines, length)
    assert len({tuple(output.pieces) for output in outputs}) > 1
    start, end = theirs.config.decoder_start_token_id, theirs.config.eos_token_id
    before = [start, *their_forced]
    translator = Translator([ours], CPU, "fp32")
    for line, source, output in zip(lines, their_sources, outputs, strict=True):
        [pieces] = ours.vocabulary.encode([line])
        assert core_of(translator).forced.framing.source(pieces) == source

        read, fed = torch.tensor([source]), torch.tensor([[*before, *output.pieces]])
        expected = theirs(input_ids=read, decoder_input_ids=fed).logits[0]
        embedding = transformer.embedding
        logits = linear(transformer(read, fed), embedding.output, embedding.output_bias)[0]
        torch.testing.assert_close(logits, expected, atol=1e-3, rtol=0)

        # Each piece that we wrote must be the one that Transformers would have written next.
        log_probs, written = expected[len(their_forced) :].log_softmax(-1), [*output.pieces, end]
        total = log_probs[range(len(written)), written].sum().item()
        log_probs[:, ours.vocabulary.banned] = -torch.inf
        assert log_probs.argmax(-1).tolist()[:length] == written[:length]
        assert output.score == pytest.approx(total, abs=2e-3)
        [forced] = core_of(translator).forced.log_probs([(pieces, output.pieces)])
        assert forced.sum() == pytest.approx(total, abs=2e-3)
