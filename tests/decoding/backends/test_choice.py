import pytest
import sacrebleu

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.decoding.backends import choice
from nmt_cli.translation.translator import Translator
from tests.support import CPU, Notes

ENGLISH, GERMAN = map(list, zip(*generate_pairs(150, seed=9), strict=True))


@pytest.mark.parametrize("precision", ["int8", "bf16", "fp16"])
def test_low_precision_translates_as_fp32_does(trained, translator, precision):
    rounded = Translator([trained], CPU, precision).translate(ENGLISH[:50])
    assert sacrebleu.corpus_bleu(rounded, [translator.translate(ENGLISH[:50])]).score > 90


def test_without_kernels_int8_falls_back_and_says_so(trained, translator, monkeypatch):
    monkeypatch.setattr(choice, "usable_kernels", tuple)
    notes = Notes()
    fallen_back = Translator([trained], CPU, "int8", reporter=notes)
    assert "Translating in fp32, not int8" in notes.text
    assert fallen_back.translate_in_detail(ENGLISH[:3]) == translator.translate_in_detail(
        ENGLISH[:3]
    )
