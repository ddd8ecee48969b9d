import pytest
import sacrebleu
import torch

from nmt_cli.config import ModelConfig
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.decoding.backends import choice
from nmt_cli.kernels import usable_kernels
from nmt_cli.translation.translator import Translator
from tests.families import FAMILIES
from tests.support import CPU, Notes

ENGLISH, GERMAN = map(list, zip(*generate_pairs(150, seed=9), strict=True))


needs_kernels = pytest.mark.skipif(not usable_kernels(), reason="int8 would fall back to fp32")


@pytest.mark.parametrize("precision", [pytest.param("int8", marks=needs_kernels), "bf16", "fp16"])
def test_low_precision_translates_as_fp32_does(trained, precision):
    notes = Notes()
    rounded, exact = (
        Translator([trained], CPU, each, reporter=notes).translate_in_detail(ENGLISH[:50])
        for each in (precision, "fp32")
    )
    assert not notes.text
    assert [each.score for each in rounded] != [each.score for each in exact]
    hypotheses, references = ([each.text for each in found] for found in (rounded, exact))
    assert sacrebleu.corpus_bleu(hypotheses, [references]).score > 90


@needs_kernels
def test_int8_does_not_follow_a_default_type_that_the_program_sets(trained):
    """The kernels write fp32, which would overrun a tensor of a narrower type."""
    translate = Translator([trained], CPU, "int8").translate
    expected = translate(ENGLISH[:3], sample=True)
    torch.set_default_dtype(torch.bfloat16)
    try:
        assert translate(ENGLISH[:3], sample=True) == expected
    finally:
        torch.set_default_dtype(torch.float32)


def test_a_t5_is_not_run_in_fp16_unless_the_user_asks(monkeypatch):
    monkeypatch.setattr(choice, "fastest_float", lambda device: "fp16")
    gpu = torch.device("cuda")
    assert choice.best_float(gpu, ModelConfig()) == "fp16"
    assert choice.best_float(gpu, ModelConfig(**FAMILIES["t5"])) == "fp32"


def test_without_kernels_int8_falls_back_and_says_so(trained, monkeypatch):
    exact = Translator([trained], CPU, "fp32").translate_in_detail(ENGLISH[:3])
    monkeypatch.setattr(choice, "usable_kernels", tuple)
    notes = Notes()
    fallen_back = Translator([trained], CPU, "int8", reporter=notes)
    assert "Translating in fp32, not int8" in notes.text
    assert fallen_back.translate_in_detail(ENGLISH[:3]) == exact
