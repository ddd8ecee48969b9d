import copy
from dataclasses import replace

import pytest
import torch

from nmt_cli.config import DecodeConfig
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.decoding.backends.plain import TorchBackend
from nmt_cli.decoding.scheduler import Scheduler
from nmt_cli.kernels import usable_kernels
from nmt_cli.kernels.recording import Recorder
from nmt_cli.translation.translator import Translator
from tests.support import CPU, best_pieces

ENGLISH, GERMAN = map(list, zip(*generate_pairs(150, seed=9), strict=True))


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_a_translation_does_not_depend_on_its_batch_or_the_threads(trained, precision):
    torch.set_num_threads(2)
    translate = Translator([trained], CPU, precision).translate
    together = translate(ENGLISH)
    assert translate(ENGLISH[:20], batch_size=1) == together[:20]
    assert translate(ENGLISH[::-3], batch_size=7) == together[::-3]


@pytest.mark.skipif(not usable_kernels(), reason="needs the kernels")
@pytest.mark.parametrize(
    ("has_openmp", "threads", "sentences", "expected"),
    [(True, 3, 20, 1), (True, 4, 100, 2), (False, 3, 20, 3), (False, 3, 3, 1), (False, 11, 100, 8)],
)
def test_without_openmp_the_threads_get_a_lane_each(
    trained, monkeypatch, has_openmp, threads, sentences, expected
):
    monkeypatch.setattr(Recorder, "has_openmp", lambda _: has_openmp, raising=False)
    translator, search, asked = Translator([trained], CPU, "int8"), Scheduler.search, []

    def note_lanes(scheduler, jobs, lanes, batch_size):
        asked.append(lanes)
        torch.set_num_threads(1)
        return search(scheduler, jobs, 1, batch_size)

    monkeypatch.setattr(Scheduler, "search", note_lanes)
    torch.set_num_threads(threads)
    translator.translate(ENGLISH[:sentences], max_length=2, raw=True)
    assert asked == [expected]


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_search_never_emits_a_line_break(trained, precision):
    vocabulary, greedy = trained.vocabulary, DecodeConfig(beam_size=1)
    newline = vocabulary.ids["<0x0A>"]
    sources = vocabulary.encode(["The dog sees a ball."])
    first = best_pieces(trained, sources, greedy, precision)[0].pieces[0]
    table = trained.weights["embedding.weight"].clone()
    table[newline] = 3 * table[first]
    model = replace(trained, weights=trained.weights | {"embedding.weight": table})

    without_ban = copy.copy(vocabulary)
    without_ban.banned = [piece for piece in vocabulary.banned if piece != newline]
    unchecked = replace(model, vocabulary=without_ban)
    assert best_pieces(unchecked, sources, greedy, precision)[0].pieces[0] == newline
    assert newline not in best_pieces(model, sources, greedy, precision)[0].pieces


def test_a_batch_that_does_not_fit_in_memory_is_split(translator, monkeypatch):
    expected, start = translator.translate(ENGLISH[:10]), TorchBackend.start

    def start_if_small(backend, sources, *more):
        if len(sources) > 3:
            torch.empty(1 << 60, dtype=torch.int8)
        return start(backend, sources, *more)

    monkeypatch.setattr(TorchBackend, "start", start_if_small)
    assert translator.translate(ENGLISH[:10]) == expected
