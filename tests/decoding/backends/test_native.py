"""The native batch against the NumPy search over the Python step, which it must equal exactly."""

import weakref
from dataclasses import replace

import numpy as np
import pytest

from nmt_cli.config import DecodeConfig, SamplingConfig
from nmt_cli.decoding.backends import native
from nmt_cli.decoding.backends.int8 import Int8Backend
from nmt_cli.decoding.backends.native import NativeBatch
from nmt_cli.decoding.jobs import Job, Rules
from nmt_cli.decoding.search import EXACT, FAST, Pruning, beam_search, force
from nmt_cli.kernels import usable_kernels
from tests.families import FAMILIES
from tests.support import BOS, EOS, PAD, UNK, random_sources, small_model

pytestmark = [
    pytest.mark.usefixtures("no_gradients"),
    pytest.mark.skipif(not usable_kernels(), reason="needs the kernels"),
]
RULES = Rules(DecodeConfig(), 1, None, (PAD, UNK, BOS, 9), (BOS,))
ODD = {"d_model": 37, "heads": 3, "d_k": 5, "d_v": 18, "activation": "swish", "biases": "all"}
SHAPES = {"paper": {}, "odd": ODD} | {
    name: {"d_model": 64, "heads": 4} | family for name, family in FAMILIES.items()
}


@pytest.fixture(autouse=True)
def one_step_a_turn(monkeypatch):
    monkeypatch.setattr(native, "_TURN_SECONDS", 0)


def int8_backend(kernels=None, slots=2000, **settings):
    backend = Int8Backend(small_model(**settings), kernels or usable_kernels()[0])
    backend.slots_per_batch = slots
    return backend


def oracle(backend, job):
    rules, beam_size = job.rules, job.rules.config.beam_size
    stepper = backend.start([job.source], beam_size, job.steps, rules.banned)
    force(stepper, rules.prefix[:-1], (1, beam_size), backend.special)
    special = replace(backend.special, start=rules.prefix[-1])
    limits = np.array([job.limit])
    return beam_search(
        stepper, limits, rules.config, special, rules.n_best, rules.pruning, job.full_length
    )[0]


def random_jobs(random, count, beam_size):
    jobs = []
    for source in random_sources(random, random.integers(1, 20, count)):
        limit, penalty = int(random.integers(1, 12)), str(random.choice(["gnmt", "power"]))
        alpha, shortest = float(random.choice([0, 0.6, 2])), int(random.integers(limit + 1))
        rules = replace(
            RULES,
            config=DecodeConfig(
                beam_size, alpha, penalty, shortest, no_repeat=int(random.integers(4))
            ),
            n_best=int(random.integers(beam_size)) + 1,
            pruning=[EXACT, EXACT, FAST, Pruning(0.3, 3)][random.integers(4)],
            prefix=(BOS, *random.integers(4, 30, random.integers(3)).tolist()),
        )
        jobs.append(Job(list(source), limit, rules, full_length=int(random.integers(1, 20))))
    return jobs


def search(batch, jobs, at_once=2):
    waiting, found = list(jobs), {}
    while len(found) < len(jobs):
        for _ in range(at_once):
            if waiting and batch.add(waiting[-1]):
                waiting.pop()
        found.update(batch.advance())
    return [found[job] for job in jobs]


@pytest.mark.parametrize("kernels", usable_kernels(), ids=lambda each: each.instruction_set)
@pytest.mark.parametrize("shape", SHAPES)
def test_sentences_that_join_at_any_step_get_what_the_numpy_search_finds_alone(kernels, shape):
    backend, random = int8_backend(kernels, 300, **SHAPES[shape]), np.random.default_rng(0)
    jobs = random_jobs(random, 12, beam_size=4)
    assert search(NativeBatch(backend), jobs) == [oracle(backend, job) for job in jobs]


def test_one_batch_serves_many_beam_sizes_and_bans_in_turn():
    backend, random = int8_backend(), np.random.default_rng(1)
    jobs = [job for size in (1, 2, 5, 40, 3, 1) for job in random_jobs(random, 3, size)]
    for job in jobs[::4]:
        job.rules = replace(job.rules, banned=(PAD, *range(10, 28)))
    assert search(NativeBatch(backend), jobs) == [oracle(backend, job) for job in jobs]


def test_equal_scores_are_ranked_as_the_numpy_search_ranks_them():
    model = small_model()
    model.embedding.weight[4:] = model.embedding.weight[4:6].repeat(13, 1)
    backend = Int8Backend(model, usable_kernels()[0])
    jobs = random_jobs(np.random.default_rng(2), 8, beam_size=4)
    assert search(NativeBatch(backend), jobs) == [oracle(backend, job) for job in jobs]


def test_sources_of_the_greatest_length_take_several_passes_of_the_encoder():
    backend, random = int8_backend(slots=3000), np.random.default_rng(3)
    sources = [[*random.integers(4, 30, n - 1).tolist(), EOS] for n in (1024, 1, 1023, 600)]
    jobs = [Job(source, 3, RULES) for source in sources]
    assert search(NativeBatch(backend), jobs, 4) == [oracle(backend, job) for job in jobs]


def test_a_removed_sentence_frees_its_room_and_disturbs_no_other():
    backend, rules = int8_backend(slots=72), replace(RULES, config=DecodeConfig(min_length=8))
    batch = NativeBatch(backend)
    for steps in [0, 5, 5, 5]:  # Slots that were not given back would overflow the cache.
        dropped, kept, late = (Job([piece, EOS], 8, rules) for piece in (5, 6, 7))
        assert [batch.add(job) for job in (dropped, kept, late)] == [True, True, False]
        for _ in range(steps):
            assert batch.advance() == []
        batch.remove(dropped)
        assert batch.add(late)
        found = dict(ended for _ in range(9) for ended in batch.advance())
        assert found == {job: oracle(backend, job) for job in (kept, late)}


def test_a_model_whose_scores_are_not_finite_finds_nothing():
    model = small_model()
    model.decoder[-1].feed_forward.norm.weight.fill_(np.inf)
    batch = NativeBatch(Int8Backend(model, usable_kernels()[0]))
    assert search(batch, [Job([5, EOS], 4, RULES)]) == [[]]


def test_samples_and_sentences_that_outgrow_the_cache_are_refused():
    batch = NativeBatch(int8_backend(slots=100))
    assert not batch.add(Job([5, EOS], 4, replace(RULES, sampling=SamplingConfig())))
    assert not batch.add(Job([5, EOS], 25, RULES))
    assert batch.add(Job([5, EOS], 24, RULES))


@pytest.mark.parametrize(
    ("source", "prefix", "limit"),
    [
        ([30], (BOS,), 1),
        ([-1], (BOS,), 1),
        ([5] * 1025, (BOS,), 1),
        ([5], (30,), 1),
        ([5], (BOS, 5), 1023),
    ],
)
def test_the_kernels_are_never_given_a_row_that_a_table_lacks(source, prefix, limit):
    with pytest.raises(IndexError):
        NativeBatch(int8_backend(slots=5000)).add(Job(source, limit, replace(RULES, prefix=prefix)))


def test_a_recorded_step_keeps_its_set_of_allowed_pieces_alive():
    """When two threads ask the back end for the same set at once, it keeps only one of them."""
    backend, job = int8_backend(), Job([5, EOS], 4, RULES)
    batch, allowed = NativeBatch(backend), weakref.ref(backend.allowed(RULES.banned))
    search(batch, [job])
    backend.allowed.cache_clear()
    assert allowed() is not None
    assert search(batch, [job]) == [oracle(backend, job)]
