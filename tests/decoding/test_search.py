from itertools import product

import numpy as np
import pytest
import torch

from nmt_cli.config import DecodeConfig
from nmt_cli.decoding.backends.plain import TorchBackend
from nmt_cli.decoding.search import (
    EXACT,
    Candidates,
    Pruning,
    beam_search,
    full_length,
    length_limit,
)
from nmt_cli.vocabulary.special import OWN_SPECIAL_IDS
from tests.support import BOS, EOS, PAD, UNK, random_sources, small_model

BANNED = (PAD, UNK, BOS)
pytestmark = pytest.mark.usefixtures("no_gradients")


def log_probs(model, source, pieces):
    hidden = model(torch.tensor([source]), torch.tensor([[BOS, *pieces]]))[0]
    return (hidden @ model.embedding.weight.T).log_softmax(-1)


def search(model, sources, limits, config, n_best=1):
    stepper = TorchBackend(model).start(sources, config.beam_size, max(limits) + 1, BANNED)
    return beam_search(stepper, np.array(limits), config, OWN_SPECIAL_IDS, n_best)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("penalty", "alpha", "shortest"),
    [("gnmt", 0.6, 1), ("gnmt", 4, 0), ("power", 1, 2), ("power", 0, 0)],
)
@pytest.mark.parametrize("n_best", [1, 5])
def test_a_wide_beam_equals_brute_force(seed, penalty, alpha, shortest, n_best):
    model, limits = small_model(vocab_size=7, seed=seed, layers=1), [4, 2]
    sources = random_sources(np.random.default_rng(seed), [3, 5], vocab_size=7)
    found = search(model, sources, limits, DecodeConfig(108, alpha, penalty, shortest), n_best)
    for source, limit, hypotheses in zip(sources, limits, found, strict=True):
        scores = {}
        for length in range(shortest, limit + 1):
            for pieces in product([4, 5, 6], repeat=length):
                total = log_probs(model, source, pieces)[range(length + 1), [*pieces, EOS]].sum()
                divisor = (5 + length + 1) / 6 if penalty == "gnmt" else length + 1
                scores[pieces] = total.item() / divisor**alpha
        best = sorted(scores, key=scores.get, reverse=True)[:n_best]
        assert [tuple(each.pieces) for each in hypotheses] == best
        assert [each.score for each in hypotheses] == pytest.approx(
            list(map(scores.get, best)), abs=1e-4
        )


@pytest.mark.parametrize("no_repeat", [0, 1, 2])
def test_a_bounded_penalty_and_banned_repeats_equal_brute_force(no_repeat):
    model, source = small_model(vocab_size=7, layers=1), [4, 6, EOS]
    config = DecodeConfig(108, 2, "power", length_ratio=1.5, no_repeat=no_repeat)
    stepper, full = TorchBackend(model).start([source], 108, 5, BANNED), full_length(2, config)
    [found] = beam_search(stepper, np.array([4]), config, OWN_SPECIAL_IDS, 108, EXACT, full)
    scores = {}
    for length in range(1, 5):
        for pieces in product([4, 5, 6], repeat=length):
            runs = [pieces[start : start + no_repeat] for start in range(length - no_repeat + 1)]
            if not no_repeat or len(set(runs)) == len(runs):
                total = log_probs(model, source, pieces)[range(length + 1), [*pieces, EOS]].sum()
                scores[pieces] = total.item() / (min(length, 3) + 1) ** 2
    best = sorted(scores, key=scores.get, reverse=True)[:108]
    assert {tuple(each.pieces): each.score for each in found} == pytest.approx(
        {pieces: scores[pieces] for pieces in best}, abs=1e-4
    )


def test_a_beam_of_one_is_greedy(trained):
    model = trained.transformer()
    [source] = trained.vocabulary.encode(["The dog sees a ball."])
    source, pieces = [*source, EOS], []
    while (piece := log_probs(model, source, pieces)[-1].argmax().item()) != EOS:
        pieces.append(piece)
    assert search(model, [source], [60], DecodeConfig(beam_size=1))[0][0].pieces == pieces


def test_the_limit_is_the_source_plus_fifty():
    assert length_limit(7, DecodeConfig()) == 57
    assert length_limit(7, DecodeConfig(max_length=5)) == 5
    assert length_limit(7, DecodeConfig(min_length=90)) == 90
    assert length_limit(1000, DecodeConfig()) == 1023


class TreeStepper:
    """Stands for a model that gives each prefix the next pieces and log-probabilities of `tree`."""

    def __init__(self, tree):
        self.tree, self.prefixes, self.visited = tree, [(), ()], []

    def step(self, pieces):
        log_probs = np.full((1, 2, 3), -np.inf, np.float32)
        for place, piece in enumerate(pieces[0].tolist()):
            if piece != PAD:
                self.prefixes[place] += (piece,)
                self.visited.append(self.prefixes[place][1:])
                following = self.tree[self.visited[-1]]
                log_probs[0, place] = [following.get(each, -np.inf) for each in (4, 5, EOS)]
        return Candidates(log_probs, np.broadcast_to([4, 5, EOS], log_probs.shape))

    def reorder(self, sentences, parents):
        self.prefixes = [self.prefixes[parent] for parent in parents[0]]


def search_tree(tree, pruning, alpha=0):
    stepper, config = TreeStepper(tree), DecodeConfig(2, alpha, "power", 0)
    [[best]] = beam_search(stepper, np.array([9]), config, OWN_SPECIAL_IDS, 1, pruning)
    return best.pieces, stepper.visited


def test_a_hypothesis_beyond_the_margin_is_not_computed():
    tree = {(): {4: -0.25, 5: -1.75}, (4,): {EOS: -3}, (5,): {EOS: 0}}
    assert search_tree(tree, EXACT)[0] == search_tree(tree, Pruning(margin=1.5))[0] == [5]
    assert search_tree(tree, Pruning(margin=1.25)) == ([4], [(), (4,)])


def test_an_early_end_beyond_the_margin_does_not_cut_the_translation_short():
    tree = {(): {4: -0.25, EOS: -2}, (4,): {EOS: -3}}
    assert search_tree(tree, EXACT)[0] == []
    assert search_tree(tree, Pruning(margin=1))[0] == [4]


def test_a_hypothesis_that_needs_more_steps_than_the_horizon_to_win_is_given_up():
    tree = {(): {EOS: -1, 4: -2.5}, (4,): {4: 0}, (4, 4): {EOS: 0}}
    assert search_tree(tree, Pruning(horizon=2), alpha=1)[0] == [4, 4]
    assert search_tree(tree, Pruning(horizon=1), alpha=1) == ([], [()])
