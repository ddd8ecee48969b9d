import numpy as np
import pytest

from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.config import MAX_POSITIONS
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.encoded_pairs import EncodedPairs
from nmt_cli.data.subword_sampling import SubwordSampler
from nmt_cli.training.processes import train
from tests.support import quick_request

BATCHES = [np.array([7, 3, 90]), np.array([3]), np.arange(20, 60)]


@pytest.fixture(scope="module")
def dataset(data):
    return Dataset(data)


def sentences(pairs, batch):
    rows = [row for side in pairs.padded(batch) for row in side]
    return [row[row != pairs.special.pad].tolist() for row in rows]


def test_each_batch_keeps_its_text_in_more_pieces(dataset):
    vocabulary, pairs = dataset.vocabulary, dataset.with_examples
    sampled, batches = SubwordSampler(vocabulary, 0.5).sample(pairs, BATCHES, seed=1, step=0)
    for old, new in zip(BATCHES, batches, strict=True):
        before, after = sentences(pairs, old), sentences(sampled, new)
        assert list(map(vocabulary.decode, after)) == list(map(vocabulary.decode, before))
        assert all(sentence[-1] == pairs.special.end for sentence in after)
        assert sum(map(len, after)) > sum(map(len, before))


def test_the_seed_and_the_step_alone_decide_the_pieces(dataset):
    sampler = SubwordSampler(dataset.vocabulary, 0.2)
    first, other_step, other_seed, again = (
        sampler.sample(dataset.train, BATCHES, seed, step)[0].ids.tolist()
        for seed, step in [(1, 5), (1, 6), (2, 5), (1, 5)]
    )
    assert first == again
    assert other_step != first != other_seed


def sampled_source(dataset, source, chance, fixed=()):
    pairs = EncodedPairs.of([(source, [])], len(dataset.vocabulary))
    sampler = SubwordSampler(dataset.vocabulary, chance, fixed)
    sampled, [batch] = sampler.sample(pairs, [np.array([0])], seed=1, step=0)
    return sentences(sampled, batch)[0]


def test_a_piece_is_split_with_the_given_chance(dataset):
    the = dataset.vocabulary.ids["▁the"]
    assert sampled_source(dataset, [the] * 500, 0.2).count(the) == pytest.approx(400, abs=30)


def test_a_fixed_piece_is_neither_split_nor_made(dataset):
    the, letter = dataset.vocabulary.ids["▁the"], dataset.vocabulary.ids["e"]
    assert sampled_source(dataset, [the] * 50, 0.9, [the]).count(the) == 50
    assert letter in sampled_source(dataset, [the] * 50, 0.9)
    assert letter not in sampled_source(dataset, [the] * 50, 0.9, [letter])


def test_a_sentence_never_outgrows_the_positions(dataset):
    source = [dataset.vocabulary.ids["▁the"]] * 500
    assert 500 < len(sampled_source(dataset, source, 0.9)) <= MAX_POSITIONS


def test_training_sees_the_sampled_pieces_even_with_only_the_used_rows(data, tmp_path):
    def tokens(chance):
        settings = {"train.steps": 1, "train.pieces": "used", "train.subword_sampling": chance}
        train(quick_request(data, tmp_path / str(chance), settings))
        return Run(tmp_path / str(chance)).log()[0]["tokens"]

    assert tokens(0.9) > tokens(0)
