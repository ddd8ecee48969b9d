"""The scheduler over a batch whose steps the tests can watch, hold up and break."""

import random
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

from nmt_cli.config import DecodeConfig
from nmt_cli.decoding.jobs import Job, Rules
from nmt_cli.decoding.scheduler import Scheduler, cancelled_by
from nmt_cli.decoding.search import Hypothesis
from tests.support import wait_until

RULES, ROOM, POISON = Rules(DecodeConfig(), 1, None, (), (2,)), 4, -1
OTHER_RULES = replace(RULES, banned=(5,))


class CountingBatch:
    """A job ends after `limit` steps, and its translation is its source."""

    def __init__(self, bench):
        self.bench, self.steps_left = bench, {}

    def add(self, job):
        if len(self.steps_left) == ROOM or any(job.rules != each.rules for each in self.steps_left):
            return False
        self.steps_left[job] = job.limit
        return True

    def remove(self, job):
        del self.steps_left[job]

    def advance(self):
        names = [job.source[0] for job in self.steps_left]
        self.bench.steps.append(names)
        assert self.bench.go.wait(60)
        self.bench.at_step()
        if POISON in names:
            raise ValueError("Poisoned")
        ended = [job for job, left in self.steps_left.items() if left == 1]
        self.steps_left = {job: left - 1 for job, left in self.steps_left.items() if left > 1}
        return [(job, [Hypothesis(job.source, 0)]) for job in ended]


class Bench:
    """Holds up the first step until `release`."""

    def __init__(self, pool):
        self.pool, self.steps, self.go, self.at_step = pool, [], threading.Event(), lambda: None
        backend = SimpleNamespace(parallel_batches=2, share_threads=lambda count: None)
        self.scheduler = Scheduler(backend, lambda: [CountingBatch(self)])

    def search(self, names, steps=3, rules=RULES, lanes=1, batch_size=99, cancellation=None):
        jobs = [Job([name], steps + name % 3, rules) for name in names]
        with cancelled_by(cancellation):
            found = self.scheduler.search(jobs, lanes, batch_size)
        return [best.pieces[0] for [best] in found]

    def start(self, names, **options):
        count = len(self.scheduler._requests)
        future = self.pool.submit(self.search, names, **options)
        wait_until(lambda: self.steps and len(self.scheduler._requests) > count)
        return future

    def release(self):
        self.go.set()

    def steps_with(self, name):
        return [number for number, names in enumerate(self.steps) if name in names]


@pytest.fixture
def bench():
    torch.set_num_threads(2)
    with ThreadPoolExecutor(8) as pool:
        bench = Bench(pool)
        yield bench
        bench.release()


def test_a_batch_stays_full_while_sentences_wait(bench):
    bench.release()
    assert bench.search(range(30)) == list(range(30))
    assert {len(names) for names in bench.steps[: bench.steps_with(29)[0] + 1]} == {ROOM}


def test_a_batch_size_is_kept_to(bench):
    bench.release()
    bench.search(range(9), batch_size=2)
    assert max(map(len, bench.steps)) == 2


@pytest.mark.parametrize("rules", [RULES, OTHER_RULES])
def test_a_short_request_overtakes_a_long_one(bench, rules):
    long, short = bench.start(range(100)), bench.start([500], rules=rules)
    bench.release()
    assert (long.result(), short.result()) == (list(range(100)), [500])
    assert bench.steps_with(500)[0] < bench.steps_with(2 * ROOM)[0]


def test_a_caller_leaves_with_its_answer_and_the_rest_goes_on(bench):
    short, long = bench.start([500]), bench.start(range(20))
    bench.at_step = lambda: len(bench.steps) < 8 or short.result(60)
    bench.release()
    assert long.result() == list(range(20))


def test_a_cancelled_request_takes_no_further_step(bench):
    cancellation = threading.Event()
    cancelled, other = bench.start(range(100), cancellation=cancellation), bench.start([500])
    cancellation.set()
    bench.release()
    with pytest.raises(CancelledError):
        cancelled.result()
    assert other.result() == [500]
    assert bench.steps[1:] == [[500]] * 5


def test_only_the_request_at_fault_fails(bench):
    good, bad = bench.start([1, 2]), bench.start([3, POISON])
    bench.release()
    assert good.result() == [1, 2]
    with pytest.raises(ValueError, match="Poisoned"):
        bad.result()
    assert [1, 2, 3, POISON] in bench.steps
    assert bench.search([7]) == [7]


def test_an_interrupted_caller_stops_and_its_neighbours_do_not(bench):
    def interrupt():
        if len(bench.steps) == 2:
            raise KeyboardInterrupt

    interrupted, other = bench.start([1, 2]), bench.start([500])
    bench.at_step = interrupt
    bench.release()
    assert isinstance(interrupted.exception(), KeyboardInterrupt)
    assert other.result() == [500]
    assert bench.steps[1:] == [[1, 2, 500]] + [[500]] * 5


def test_lanes_run_at_once(bench):
    request = bench.start(range(20), lanes=2)
    wait_until(lambda: len(bench.steps) == 2)
    bench.release()
    assert request.result() == list(range(20))


def test_a_crowd_of_callers_all_get_their_own_answers_or_errors(bench):
    def call(seed):
        choose = random.Random(seed)
        names = [choose.randrange(-1, 60) for _ in range(choose.randrange(12))]
        options = {"rules": choose.choice([RULES, OTHER_RULES]), "lanes": choose.choice([1, 1, 2])}
        if POISON in names:
            with pytest.raises(ValueError, match="Poisoned"):
                bench.search(names, **options)
        else:
            assert bench.search(names, **options) == names

    bench.at_step = lambda: threading.Event().wait(1e-5)  # which lets another thread in
    bench.release()
    list(bench.pool.map(call, range(200), timeout=60))
    wait_until(lambda: all(lane.driver is None for lane in bench.scheduler._lanes))
    assert not any(lane.running for lane in bench.scheduler._lanes)
