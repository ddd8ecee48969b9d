from dataclasses import replace

import pytest
import sacrebleu
import torch
from hypothesis import given
from hypothesis import strategies as st

from nmt_cli.config import DecodeConfig
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.decoding import backends
from nmt_cli.decoding.segments import split_lines
from nmt_cli.decoding.translator import Translator
from tests.support import Notes

CPU = torch.device("cpu")
ENGLISH, GERMAN = zip(*generate_pairs(150, seed=9), strict=True)


def texts(translator, lines, **options):
    return [translation.text for translation in translator.translate(lines, **options)]


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_a_translation_does_not_depend_on_its_batch_or_the_threads(trained, precision):
    torch.set_num_threads(2)
    translator = Translator(trained, CPU, precision)
    together = texts(translator, ENGLISH)
    assert texts(translator, ENGLISH[:20], batch_size=1) == together[:20]
    assert texts(translator, ENGLISH[::-3], batch_size=7) == together[::-3]


@pytest.mark.parametrize("precision", ["int8", "bf16", "fp16"])
def test_low_precision_translates_as_fp32_does(trained, precision):
    exact, rounded = (texts(Translator(trained, CPU, p), ENGLISH[:50]) for p in ("fp32", precision))
    assert sacrebleu.corpus_bleu(rounded, [exact]).score > 90


def test_without_kernels_int8_falls_back_and_says_so(trained, monkeypatch):
    monkeypatch.setattr(backends, "usable_kernels", tuple)
    notes = Notes()
    translator = Translator(trained, CPU, "int8", reporter=notes)
    assert "Translating in fp32, not int8" in notes.text
    assert translator.translate(ENGLISH[:3]) == Translator(trained, CPU, "fp32").translate(
        ENGLISH[:3]
    )


@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=20), max_size=5), st.booleans())
def test_any_lines_give_as_many_lines(trained, lines, raw):
    found = texts(Translator(trained, CPU), lines, config=DecodeConfig(max_length=4), raw=raw)
    assert len(found) == len(lines)
    assert all(len(text.splitlines()) <= 1 for text in found)


def test_search_never_emits_a_line_break(trained):
    [newline] = trained.vocabulary._byte_ids(b"\n")
    table = trained.weights["embedding.weight"].clone()
    table[newline] = 3 * table[trained.vocabulary.encode(["Der"])[0][0]]
    translator = Translator(
        replace(trained, weights=trained.weights | {"embedding.weight": table}), CPU
    )
    found = translator.search(trained.vocabulary.encode(["The dog sees a ball."]), DecodeConfig())
    assert newline not in found[0].pieces


def test_blank_stays_blank_and_lines_without_letters_are_copied(trained):
    assert texts(Translator(trained, CPU), ["", " \t", "\u200b", "12:30 ?"]) == [
        "",
        "",
        "",
        "12:30 ?",
    ]


@pytest.mark.parametrize("line", ["the dog sees a ball " * 400, "x" * 3000])
@pytest.mark.parametrize("raw", [False, True])
def test_a_long_line_is_cut_and_nothing_is_dropped(trained, line, raw):
    [split] = split_lines([line], trained.vocabulary, raw)
    assert [piece for part in split.segments for piece in part] == trained.vocabulary.encode(
        [line]
    )[0]
    assert max(map(len, split.segments)) <= (1023 if raw else 250)


def test_a_batch_that_does_not_fit_in_memory_is_split(trained):
    translator = Translator(trained, CPU, "fp32")
    expected, start = texts(translator, ENGLISH[:10]), translator.backend.start

    def start_if_small(sources, *more):
        if len(sources) > 3:
            torch.empty(1 << 60, dtype=torch.int8)
        return start(sources, *more)

    translator.backend.start = start_if_small
    assert texts(translator, ENGLISH[:10]) == expected
