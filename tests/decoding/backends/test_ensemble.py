from dataclasses import replace

import numpy as np
import pytest
import torch

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.translation.translator import Translator
from tests.support import BOS, CPU, EOS, STORED

ENGLISH, GERMAN = map(list, zip(*generate_pairs(12, seed=9), strict=True))


def probabilities(model, source, target):
    """[pieces and the end, vocabulary], from the model as it is written."""
    with torch.no_grad():
        hidden = model.transformer()(torch.tensor([[*source, EOS]]), torch.tensor([[BOS, *target]]))
    return (hidden[0] @ model.weights["embedding.weight"].T).double().softmax(1).numpy()


@pytest.fixture(scope="module")
def other(trained):
    torch.manual_seed(0)
    noisy = {name: w + 0.02 * torch.randn_like(w) for name, w in trained.weights.items()}
    return replace(trained, weights=noisy)


def test_an_ensemble_s_probabilities_are_the_mean_of_its_members(trained, other):
    source, target = trained.vocabulary.encode([ENGLISH[0], GERMAN[0]])
    mean = (probabilities(trained, source, target) + probabilities(other, source, target)) / 2
    expected = np.log(mean[np.arange(len(target) + 1), [*target, EOS]]).sum()
    [found] = Translator([trained, other], CPU, "fp32").rescore(ENGLISH[:1], GERMAN[:1])
    assert (found.log_prob, found.pieces) == (pytest.approx(expected, abs=1e-4), len(target) + 1)


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_an_ensemble_of_one_model_twice_is_that_model(trained, precision):
    one, two = (
        Translator([trained] * n, CPU, precision).translate_in_detail(ENGLISH) for n in (1, 2)
    )
    assert [each.text for each in two] == [each.text for each in one]
    assert [each.score for each in two] == pytest.approx([each.score for each in one], abs=1e-3)


def test_an_ensemble_needs_one_vocabulary(nmt, unbroken):
    message = nmt("translate", STORED / "model", unbroken, "-i", STORED / "source.en", status=1).err
    assert "different vocabularies" in message
