from collections import Counter

import numpy as np
import pytest
import torch

from nmt_cli.config import DecodeConfig, SamplingConfig
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.decoding.backends.plain import TorchBackend
from nmt_cli.decoding.engine import Engine, SearchSettings
from tests.support import BOS, CPU, EOS

ENGLISH, GERMAN = map(list, zip(*generate_pairs(12, seed=9), strict=True))


def probabilities(model, source, target):
    """[pieces and the end, vocabulary], from the model as it is written."""
    with torch.no_grad():
        hidden = model.transformer()(torch.tensor([[*source, EOS]]), torch.tensor([[BOS, *target]]))
    return (hidden[0] @ model.weights["embedding.weight"].T).double().softmax(1).numpy()


@pytest.mark.parametrize(
    "config",
    [SamplingConfig(), SamplingConfig(2.0), SamplingConfig(2.0, 3), SamplingConfig(1.5, 0, 0.6)],
)
def test_sample_frequencies_match_the_softmax(trained, config):
    vocabulary, count = trained.vocabulary, 4000
    [source] = vocabulary.encode(["a small"])
    expected = probabilities(trained, source, [])[0] ** (1 / config.temperature)
    expected[[*vocabulary.banned, EOS]] = 0
    order = expected.argsort()[::-1]
    expected[order[config.top_k or len(order) :]] = 0
    expected[
        order[np.searchsorted(expected[order].cumsum() / expected.sum(), config.top_p) + 1 :]
    ] = 0
    expected /= expected.sum()
    engine = Engine(TorchBackend(trained.transformer()), vocabulary, CPU)
    [samples] = engine.search(
        [source], SearchSettings(DecodeConfig(max_length=1), count, config), [(0,)]
    )
    seen = np.bincount([each.pieces[0] for each in samples], minlength=len(expected)) / count
    assert expected.max() < 0.9
    assert not seen[expected == 0].any()
    assert (abs(seen - expected) <= 4 * np.sqrt(expected / count) + 1 / count).all()


def test_samples_depend_on_the_seed_and_the_line_but_not_on_the_batch(translator):
    def sample(lines, **options):
        return translator.translate(lines, sample=True, temperature=1.5, **options)

    together = sample(ENGLISH)
    assert sample(ENGLISH[5:], lines_before=5, batch_size=2) == together[5:]
    assert sample(ENGLISH, seed=2) != together
    assert len(Counter(sample(ENGLISH[:1] * 10))) > 5
    assert sample(ENGLISH, top_k=1) == translator.translate(ENGLISH, beam_size=1)
