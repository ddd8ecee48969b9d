import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from nmt_cli import Translator
from nmt_cli.data.grammar import generate_pairs
from tests.support import CPU, STORED, environment

FORKING_PROGRAM = """
import functools, os, signal, sys, threading, torch
from nmt_cli import Translator
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.decoding.lanes import Lane

torch.set_num_threads(2)
lines = [source for source, _ in generate_pairs(80)]
search, parent = Lane.advance, os.getpid()
for precision in ("fp32", "auto"):
    translator = Translator.load(sys.argv[1], device="cpu", precision=precision)
    translate = functools.partial(translator.translate, beam_size=1, max_length=3)
    Lane.advance = search
    expected = translate(lines)
    translate(lines[:20])  # which leaves this thread with OpenMP threads of its own
    searching, forked = threading.Event(), threading.Event()

    def held_search(*arguments, **options):
        if os.getpid() == parent:
            searching.set()
            forked.wait()
        return search(*arguments, **options)

    Lane.advance = held_search
    thread = threading.Thread(target=translate, args=[lines])
    thread.start()
    searching.wait()
    if not (child := os.fork()):
        signal.alarm(30)
        os._exit(0 if translate(lines, align=True) == expected else 1)
    forked.set()
    thread.join()
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 0
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a fork that threads survive")
def test_a_child_forked_while_another_thread_translates_can_translate():
    command = [sys.executable, "-c", FORKING_PROGRAM, STORED / "model"]
    subprocess.run(command, check=True, env=environment(OMP_WAIT_POLICY="PASSIVE"))


@pytest.mark.parametrize(("at_loading", "later"), [(2, 1), (1, 2)])
def test_translating_leaves_the_number_of_threads_as_the_caller_set_it(at_loading, later):
    torch.set_num_threads(at_loading)
    translator = Translator.load(STORED / "model", device="cpu")
    torch.set_num_threads(later)
    for count in (1, 64):
        translator.translate(["The dog sees a ball."] * count, max_length=3)
        assert torch.get_num_threads() == later


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_threads_with_different_options_get_what_each_would_get_alone(trained, precision):
    torch.set_num_threads(1)
    translator, lines = Translator([trained], CPU, precision), [e for e, _ in generate_pairs(60)]
    choices = [{}, {}, {"n_best": 3}, {"beam_size": 2}, {"max_length": 3}, {"sample": True}]

    def translate(number):
        some = lines[number : number + 1 + number % 5]
        found = translator.translate_in_detail(some, **choices[number % len(choices)])
        return [[each.text for each in best.n_best or [best]] for best in found]

    expected = list(map(translate, range(24)))
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(translate, range(24))) == expected
