from dataclasses import replace

import numpy as np
import pytest

from nmt_cli.config import TrainConfig
from nmt_cli.data.dataset import LESSON_TYPE, Dataset
from nmt_cli.data.mixture import Mixture
from nmt_cli.errors import NmtError
from nmt_cli.text.placeholder_tokens import TOKEN
from tests.support import STORED


def mixture(sizes, weights):
    dataset = Dataset(STORED / "data")
    dataset.summary["corpus_sizes"] = sizes
    return Mixture.of(dataset, TrainConfig(corpus_weights=weights))


def test_a_weight_is_how_often_a_pair_is_seen_beside_the_others():
    mixed = mixture([300, 100, 50], (1, 3, 0))
    seen = np.bincount(np.concatenate([mixed.epoch(n) for n in range(4)]), minlength=450)
    assert seen.tolist() == [3] * 300 + [9] * 100 + [0] * 50


@pytest.mark.parametrize(("weights", "message"), [((1,), "has 1 weights"), ((0, 0), "no pair")])
def test_weights_must_fit_the_corpora(weights, message):
    with pytest.raises(NmtError, match=message):
        mixture([3, 4], weights)


def test_a_pair_s_own_spans_are_always_taught_and_invented_ones_by_their_share():
    lessons = np.array([(pair, pair >= 100) for pair in range(2000)], LESSON_TYPE)
    epoch = replace(mixture([4000], ()), lessons=lessons, span_share=0.1).epoch(0)
    assert (epoch[:100] >= 4000).all()
    assert (epoch[100:] >= 4000).sum() == pytest.approx(400, abs=50)


def test_both_sides_of_a_lesson_have_the_same_placeholder_tokens(data):
    dataset = Dataset(data)
    sides = dataset.with_lessons.padded(np.arange(len(dataset.train), len(dataset.with_lessons)))
    sources, targets = (
        [sorted(TOKEN.findall(dataset.vocabulary.decode_as_is(row.tolist()))) for row in side]
        for side in sides
    )
    assert len(sources) > 50
    assert all(sources)
    assert sources == targets
