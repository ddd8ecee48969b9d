from dataclasses import replace

import pytest
import torch

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.translation.translator import Translator
from tests.support import CPU

ENGLISH, GERMAN = map(list, zip(*generate_pairs(12, seed=9), strict=True))


@pytest.fixture(scope="module")
def other(trained):
    torch.manual_seed(0)
    noisy = {name: w + 0.02 * torch.randn_like(w) for name, w in trained.weights.items()}
    return replace(trained, weights=noisy)


@pytest.mark.parametrize("members", [1, 2])
def test_scoring_a_beam_s_output_returns_the_beam_s_score(trained, other, members):
    translator = Translator([trained, other][:members], CPU, "fp32")
    found = translator.translate_in_detail(ENGLISH, raw=True)
    rescored = translator.rescore(ENGLISH, [each.text for each in found])
    assert [each.score for each in rescored] == pytest.approx([e.score for e in found], abs=1e-4)
