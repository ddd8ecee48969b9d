from dataclasses import replace

import pytest
import sacrebleu
import torch
from hypothesis import given
from hypothesis import strategies as st

from nmt_cli.config import DecodeConfig
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.decoding import backends
from nmt_cli.decoding.raw import cut
from nmt_cli.decoding.torch_backend import TorchBackend
from nmt_cli.decoding.translator import Translator
from tests.support import CPU, Notes, best_pieces

ENGLISH, GERMAN = map(list, zip(*generate_pairs(150, seed=9), strict=True))


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_a_translation_does_not_depend_on_its_batch_or_the_threads(trained, precision):
    torch.set_num_threads(2)
    translate = Translator([trained], CPU, precision).translate
    together = translate(ENGLISH)
    assert translate(ENGLISH[:20], batch_size=1) == together[:20]
    assert translate(ENGLISH[::-3], batch_size=7) == together[::-3]


@pytest.mark.parametrize("precision", ["int8", "bf16", "fp16"])
def test_low_precision_translates_as_fp32_does(trained, translator, precision):
    rounded = Translator([trained], CPU, precision).translate(ENGLISH[:50])
    assert sacrebleu.corpus_bleu(rounded, [translator.translate(ENGLISH[:50])]).score > 90


def test_without_kernels_int8_falls_back_and_says_so(trained, translator, monkeypatch):
    monkeypatch.setattr(backends, "usable_kernels", tuple)
    notes = Notes()
    fallen_back = Translator([trained], CPU, "int8", reporter=notes)
    assert "Translating in fp32, not int8" in notes.text
    assert fallen_back.translate_in_detail(ENGLISH[:3]) == translator.translate_in_detail(
        ENGLISH[:3]
    )


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=20), max_size=5), st.booleans())
def test_any_lines_give_as_many_lines(translator, texts, raw):
    lines = [text.replace("\n", " ") for text in texts]
    found = translator.translate(lines, max_length=4, raw=raw, align=True)
    assert len(found) == len(lines)
    assert all(len(text.splitlines()) <= 1 for text in found)


def test_search_never_emits_a_line_break(trained):
    newline = trained.vocabulary.names.index("<0x0A>")
    table = trained.weights["embedding.weight"].clone()
    table[newline] = 3 * table[trained.vocabulary.encode(["Der"])[0][0]]
    model = replace(trained, weights=trained.weights | {"embedding.weight": table})
    sources = trained.vocabulary.encode(["The dog sees a ball."])
    assert newline not in best_pieces(model, sources, DecodeConfig(), "auto")[0].pieces


@pytest.mark.parametrize("line", ["the dog sees a ball " * 400, "x" * 3000])
def test_a_raw_line_is_cut_at_the_positions_limit_and_nothing_is_dropped(trained, line):
    [pieces] = trained.vocabulary.encode([line])
    parts = cut(pieces, trained.vocabulary)
    assert [piece for part in parts for piece in part] == pieces
    assert 1000 < max(map(len, parts)) <= 1023


def test_a_batch_that_does_not_fit_in_memory_is_split(translator, monkeypatch):
    expected, start = translator.translate(ENGLISH[:10]), TorchBackend.start

    def start_if_small(backend, sources, *more):
        if len(sources) > 3:
            torch.empty(1 << 60, dtype=torch.int8)
        return start(backend, sources, *more)

    monkeypatch.setattr(TorchBackend, "start", start_if_small)
    assert translator.translate(ENGLISH[:10]) == expected
