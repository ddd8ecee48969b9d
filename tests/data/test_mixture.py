from dataclasses import replace

import numpy as np
import pytest

from nmt_cli.config import TrainConfig
from nmt_cli.data.dataset import EXAMPLE_TYPE, Dataset, ExampleKind
from nmt_cli.data.mixture import Mixture
from nmt_cli.errors import NmtError
from nmt_cli.text.languages import Languages
from nmt_cli.text.placeholder_tokens import TOKEN
from nmt_cli.vocabulary.directions import Direction
from tests.support import STORED


def mixture(sizes, weights, **shares):
    dataset = Dataset(STORED / "data")
    dataset.summary["corpus_sizes"] = sizes
    return Mixture.of(dataset, TrainConfig(corpus_weights=weights, **shares))


def test_a_weight_is_how_often_a_pair_is_seen_beside_the_others():
    mixed = mixture([300, 100, 50], (1, 3, 0))
    seen = np.bincount(np.concatenate([mixed.epoch(n) for n in range(4)]), minlength=450)
    assert seen.tolist() == [3] * 300 + [9] * 100 + [0] * 50


@pytest.mark.parametrize(("weights", "message"), [((1,), "has 1 weights"), ((0, 0), "no pair")])
def test_weights_must_fit_the_corpora(weights, message):
    with pytest.raises(NmtError, match=message):
        mixture([3, 4], weights)


@pytest.mark.parametrize("temperature", [1, 2, 5])
def test_a_direction_s_share_is_a_root_of_its_weighted_size(temperature):
    dataset = Dataset(STORED / "data")
    dataset.directions = [Direction(Languages("en", target)) for target in ("de", "cs")]
    sizes = {"en-de": [6000, 1000], "en-cs": [0, 300]}
    dataset.summary["directions"] = {name: {"corpus_sizes": sizes[name]} for name in sizes}
    config = TrainConfig(corpus_weights=(1, 3), direction_temperature=temperature)
    seen, _ = np.histogram(Mixture.of(dataset, config).epoch(0), [0, 6000, 7000, 7300])
    german, czech = 9000 ** (1 / temperature), 900 ** (1 / temperature)
    shares = np.array([german * 2 / 3, german / 3, czech]) / (german + czech)
    assert seen == pytest.approx(7300 * shares, abs=1)


def test_a_pair_s_own_spans_are_always_seen_and_invented_ones_by_their_share():
    examples = np.array([(pair, pair >= 100) for pair in range(2000)], EXAMPLE_TYPE)
    epoch = replace(mixture([4000], (), span_share=0.1), examples=examples).epoch(0)
    assert (epoch[:100] >= 4000).all()
    assert (epoch[100:] >= 4000).sum() == pytest.approx(400, abs=50)


def test_copy_examples_come_by_their_share_and_change_nothing_without_it():
    spans = [(pair, ExampleKind.INVENTED_SPANS) for pair in range(4000)]
    copies = [(pair, ExampleKind.COPY) for pair in range(4000)]

    def epoch(examples, **shares):
        return replace(
            mixture([4000], (), **shares), examples=np.array(examples, EXAMPLE_TYPE)
        ).epoch(3)

    assert (epoch(spans + copies, span_share=0.1) == epoch(spans, span_share=0.1)).all()
    seen = np.bincount(epoch(spans + copies, copy_share=0.2) // 4000)
    assert seen.tolist() == [pytest.approx(3200, abs=80), 0, pytest.approx(800, abs=80)]


def test_both_sides_of_a_span_example_have_the_same_placeholder_tokens(data):
    dataset = Dataset(data)
    numbers = np.flatnonzero(dataset.examples["kind"] != ExampleKind.COPY)
    sides = dataset.with_examples.padded(len(dataset.train) + numbers)
    sources, targets = (
        [sorted(TOKEN.findall(dataset.vocabulary.decode_as_is(row.tolist()))) for row in side]
        for side in sides
    )
    assert len(sources) > 50
    assert all(sources)
    assert sources == targets
