"""Turns of work, seen through a real server whose searches are held up at will."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
import torch

from nmt_cli.data.grammar import generate_pairs
from nmt_cli.decoding.backends import native
from nmt_cli.decoding.lanes import Lane
from nmt_cli.errors import NmtError
from nmt_cli.kernels import usable_kernels
from nmt_cli.server import batcher
from nmt_cli.translation.path import Stages
from nmt_cli.translation.translator import Translator, core_of
from tests.server.running import serving
from tests.server.test_server import ASK, DOG, request
from tests.support import CPU, wait_until

LINES = list(dict.fromkeys(english for english, _ in generate_pairs(150) if english != DOG))


class Turns:
    """Records each turn's sentences, and holds the turn until `go` is set."""

    def __init__(self):
        self.taken, self.requests = [], []
        self.go, self.batcher = threading.Event(), None


@pytest.fixture
def turns(monkeypatch):
    turns = Turns()
    translate, run_task = Stages._translate_sentences, batcher.Batcher._run_task

    def held_up(stages, sentences, **options):
        texts = [each.segment.text[each.extent.start : each.extent.end] for each in sentences]
        go = turns.go  # A test may put another in its place, for the next turn.
        turns.taken.append(texts)
        assert go.wait(60)
        if "Poison." in texts:
            raise NmtError("Poisoned")
        translate(stages, sentences, **options)

    def recorded(instance, task, request):
        turns.batcher = instance
        turns.requests.append(request)
        return run_task(instance, task, request)

    monkeypatch.setattr(Stages, "_translate_sentences", held_up)
    monkeypatch.setattr(batcher.Batcher, "_run_task", recorded)
    return turns


@contextmanager
def asking(port, text):
    """A client that leaves without its answer."""
    body = json.dumps(ASK | {"q": text}).encode()
    head = b"POST /translate HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % len(body)
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(head + body)
        yield


@pytest.fixture(scope="module")
def german(translator):
    texts = [*LINES, " ".join(LINES)]
    return dict(zip(texts, translator.translate(texts), strict=True))


def test_waiting_requests_make_one_batch_and_a_full_queue_is_refused(
    translator, german, turns, monkeypatch
):
    monkeypatch.setattr(batcher, "MAX_REQUESTS", 8)
    with serving([translator]) as port, ThreadPoolExecutor(9) as pool:
        calls = [pool.submit(request, port, ASK | {"q": LINES[0]})]
        wait_until(lambda: turns.taken)
        calls += [pool.submit(request, port, ASK | {"q": line}) for line in LINES[1:9]]
        wait_until(lambda: any(call.done() for call in calls))
        turns.go.set()
        answers = [call.result() for call in calls]
    assert list(map(len, turns.taken)) == [1, 7]
    assert sorted(status for status, _ in answers) == [200] * 8 + [429]
    for (status, answer), line in zip(answers, LINES, strict=False):
        assert status == 429 or answer["translatedText"] == german[line]


@pytest.mark.parametrize("shape", ["list", "one line", "html"])
def test_a_sentence_overtakes_a_large_request_and_does_not_change_it(
    translator, german, turns, shape
):
    line = " ".join(LINES)
    fields, expected = {
        "list": ({"q": LINES}, [german[each] for each in LINES]),
        "one line": ({"q": line}, german[line]),
        "html": ({"q": f"<p>{line}</p>", "format": "html"}, f"<p>{german[line]}</p>"),
    }[shape]
    with serving([translator]) as port, ThreadPoolExecutor(2) as pool:
        large = pool.submit(request, port, ASK | fields)
        wait_until(lambda: turns.taken)
        short = pool.submit(request, port, ASK)
        wait_until(lambda: turns.batcher._short)
        turns.go.set()
        assert short.result()[0] == 200
        assert large.result()[1]["translatedText"] == expected
    assert turns.taken[1] == [DOG]
    assert len(turns.taken) > 3


def test_a_client_that_leaves_gets_no_further_turn(translator, turns):
    with serving([translator]) as port:
        with asking(port, LINES):
            wait_until(lambda: turns.taken)
        wait_until(lambda: turns.requests[0].cancellation.is_set())
        turns.go.set()
        wait_until(lambda: turns.batcher.is_idle)
        assert request(port, ASK)[0] == 200
    assert len(turns.taken[0]) < len(LINES) / 2
    assert turns.taken[1:] == [[DOG]]


@pytest.mark.parametrize("precision", ["fp32", "auto"])
def test_a_short_request_whose_client_leaves_is_not_searched(
    trained, turns, monkeypatch, precision
):
    translator, advance, searched = Translator([trained], CPU, precision), Lane.advance, []
    monkeypatch.setattr(Lane, "advance", lambda lane: searched.append(lane) or advance(lane))
    with serving([translator]) as port:
        with asking(port, DOG):
            wait_until(lambda: turns.taken)
        wait_until(turns.requests[0].cancellation.is_set)
        turns.go.set()
        assert request(port, ASK | {"q": ""})[0] == 200  # It is answered in the next round.
    assert not searched


def test_a_client_that_leaves_does_not_stop_the_rest_of_its_group(translator, german, turns):
    with serving([translator]) as port, ThreadPoolExecutor(2) as pool:
        pool.submit(request, port, ASK)
        wait_until(lambda: turns.taken)
        first_turn, turns.go = turns.go, threading.Event()
        with asking(port, LINES[0]):
            staying = pool.submit(request, port, ASK | {"q": LINES[1]})
            wait_until(lambda: turns.batcher._requests == 3)
            first_turn.set()
            wait_until(lambda: len(turns.taken) == 2)
        wait_until(lambda: turns.batcher._requests == 1)
        turns.go.set()
        assert staying.result()[1]["translatedText"] == german[LINES[1]]
    assert len(turns.taken[1]) == 2


def test_only_the_request_at_fault_fails(translator, german, turns):
    with serving([translator]) as port, ThreadPoolExecutor(3) as pool:
        pool.submit(request, port, ASK)
        wait_until(lambda: turns.taken)
        good, bad = (pool.submit(request, port, ASK | {"q": q}) for q in (LINES[0], "Poison."))
        wait_until(lambda: turns.batcher._requests == 3)
        turns.go.set()
        assert good.result()[1]["translatedText"] == german[LINES[0]]
        assert bad.result() == (400, {"error": "Poisoned"})
    assert len(turns.taken[1]) == 2


def test_long_requests_share_a_turn_and_only_the_one_at_fault_fails(translator, german, turns):
    """Their spaces make them long, and leave them one sentence each."""
    spaces = " " * 1000
    with serving([translator]) as port, ThreadPoolExecutor(3) as pool:
        pool.submit(request, port, ASK)
        wait_until(lambda: turns.taken)
        good, bad = (
            pool.submit(request, port, ASK | {"q": q + spaces}) for q in (LINES[0], "Poison.")
        )
        wait_until(lambda: len(turns.batcher._long) == 2)
        turns.go.set()
        assert good.result()[1]["translatedText"] == german[LINES[0]] + spaces
        assert bad.result() == (400, {"error": "Poisoned"})
    assert len(turns.taken[1]) == 2


@pytest.mark.skipif(not usable_kernels(), reason="needs the kernels")
def test_in_int8_a_sentence_waits_for_no_turn_and_a_client_that_leaves_stops_its_search(
    trained, monkeypatch
):
    torch.set_num_threads(1)
    translator, steps, go = Translator([trained], CPU, "int8"), [], threading.Event()
    expected, scheduler = translator.translate([DOG]), core_of(translator).engine._scheduler
    advance = Lane.advance

    def held_up(lane):
        steps.append(set(lane.running.values()))
        assert go.wait(60)
        return advance(lane)

    monkeypatch.setattr(native, "_TURN_SECONDS", 0)
    monkeypatch.setattr(Lane, "advance", held_up)
    with serving([translator]) as port, ThreadPoolExecutor(2) as pool:
        with asking(port, LINES):
            wait_until(lambda: steps)
            short = pool.submit(request, port, ASK)
            wait_until(lambda: len(scheduler._requests) == 2)
        [large] = steps[0]
        wait_until(large.cancellation.is_set)
        go.set()
        assert [short.result()[1]["translatedText"]] == expected
    assert len(steps[1]) == 1
    assert not any(large in step for step in steps[1:])
