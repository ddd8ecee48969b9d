import subprocess
import sys

import pytest
import torch

from nmt_cli import Translator
from tests.support import STORED, environment

FORKING_PROGRAM = """
import functools, os, signal, sys, threading, torch
from nmt_cli import Translator
from nmt_cli.data.grammar import generate_pairs
from nmt_cli.decoding import engine

torch.set_num_threads(2)
lines = [source for source, _ in generate_pairs(80)]
search, parent = engine.Engine._run, os.getpid()
for precision in ("fp32", "auto"):
    translator = Translator.load(sys.argv[1], device="cpu", precision=precision)
    translate = functools.partial(translator.translate, beam_size=1, max_length=3)
    engine.Engine._run = search
    expected = translate(lines)
    translate(lines[:20])  # which leaves this thread with OpenMP threads of its own
    searching, forked = threading.Event(), threading.Event()

    def held_search(*arguments, **options):
        if os.getpid() == parent:
            searching.set()
            forked.wait()
        return search(*arguments, **options)

    engine.Engine._run = held_search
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
    translator.translate(["The dog sees a ball."], max_length=3)
    assert torch.get_num_threads() == later
