"""Beam search (section 6.1). Each sentence stops by itself, so its batch does not matter."""

import math
from bisect import insort
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from nmt_cli.config import MAX_POSITIONS, DecodeConfig
from nmt_cli.vocabulary.special import SpecialIds

EXTRA_LENGTH = 50


class Candidates(NamedTuple):
    """For each hypothesis, its best pieces other than the end, in any order, and then the end."""

    log_probs: np.ndarray  # [sentences, beam size, beam size + 1]
    pieces: np.ndarray


class Stepper(Protocol):
    """A model at work on one batch: all that the search sees of it."""

    def step(self, pieces: np.ndarray) -> Candidates:
        """Feeds each hypothesis its newest piece: [sentences, beam size].

        Padding marks an empty place in the beam, whose candidates may be anything but NaN.
        """

    def reorder(self, sentences: np.ndarray, parents: np.ndarray) -> None:
        """Keeps these sentences, whose hypotheses go on from `parents`: [kept, beam size]."""


class Hypothesis(NamedTuple):
    pieces: list[int]  # without the end
    score: float  # log-probability over the length penalty


class Pruning(NamedTuple):
    """Which hypotheses the search gives up before it can prove that they will lose."""

    margin: float = math.inf  # those more than so many nats behind the best of their length
    horizon: int = MAX_POSITIONS  # those that could not win by ending within so many steps


EXACT = Pruning()
FAST = Pruning(margin=1.0, horizon=1)  # chosen with t5-small on newstest2013


def length_penalty(length: np.ndarray | int, config: DecodeConfig) -> np.ndarray | float:
    """`length` counts the end token."""
    return ((5 + length) / 6 if config.length_penalty == "gnmt" else length) ** config.alpha


def full_length(source_length: int, config: DecodeConfig) -> int:
    """Beyond this length, with the end token, a translation gains nothing by being longer."""
    if not config.length_ratio:
        return MAX_POSITIONS
    return min(math.ceil(config.length_ratio * source_length) + 1, MAX_POSITIONS)


def length_limit(source_length: int, config: DecodeConfig) -> int:
    """The most pieces in a translation; neither length counts the end token."""
    usual = min(source_length + EXTRA_LENGTH, MAX_POSITIONS - 1)
    return config.max_length or max(usual, config.min_length)


def force(
    stepper: Stepper, pieces: Sequence[int], beams: tuple[int, int], special: SpecialIds
) -> None:
    """Feeds every sentence these pieces before the search. `beams` is (sentences, beam size)."""
    for piece in pieces:
        fed = np.full(beams, special.pad)
        fed[:, 0] = piece
        stepper.step(fed)
        stepper.reorder(np.arange(len(fed)), np.zeros_like(fed))


def beam_search(
    stepper: Stepper,
    limits: np.ndarray,
    config: DecodeConfig,
    special: SpecialIds,
    n_best: int = 1,
    pruning: Pruning = EXACT,
    full_lengths: np.ndarray | int = MAX_POSITIONS,
) -> list[list[Hypothesis]]:
    """The `n_best` translations of each sentence, best first, with at most `limits` pieces.

    A hypothesis that ends holds its place in the beam for that step, so a beam of one is greedy.
    """
    found: list[list[Hypothesis]] = [[] for _ in limits]
    to_beat = np.full(len(limits), -np.inf)  # the score of the nth best
    sentences = np.arange(len(limits))  # those that are still open
    log_probs = np.full((len(limits), config.beam_size), -np.inf, np.float32)
    history = np.full((*log_probs.shape, 1), special.pad)  # the start, and then the pieces
    log_probs[:, 0], history[:, 0] = 0, special.start
    full = np.broadcast_to(full_lengths, len(limits))[:, None].astype(float)
    for length in range(limits.max() + 1):
        candidates = stepper.step(history[:, :, -1])
        totals = log_probs[:, :, None] + candidates.log_probs
        totals[limits[sentences] == length, :, :-1] = -np.inf
        if length < config.min_length:
            totals[:, :, -1] = -np.inf
        elif 0 < config.no_repeat <= length:
            totals[_repeats(history[:, :, 1:], candidates.pieces, config.no_repeat)] = -np.inf
        log_probs, pieces, parents = _best_of(totals, candidates.pieces, config.beam_size)
        log_probs[log_probs < log_probs[:, :1] - pruning.margin] = -np.inf

        penalties = length_penalty(np.minimum(length + 1, full[sentences]), config)
        scores: np.ndarray = log_probs / np.asarray(penalties, np.float32)
        ended = (pieces == special.end) & (scores > to_beat[sentences, None])
        for row, place in np.argwhere(ended).tolist():
            best = found[sentences[row]]
            new = Hypothesis(
                history[row, parents[row, place], 1:].tolist(), scores.item(row, place)
            )
            insort(best, new, key=lambda hypothesis: -hypothesis.score)
            del best[n_best:]
            if len(best) == n_best:
                to_beat[sentences[row]] = best[-1].score

        # Log-probabilities only fall, so no hypothesis can score more than this up to `longest`.
        longest = np.minimum(limits[sentences, None], length + pruning.horizon)
        bounds = log_probs / length_penalty(np.minimum(longest + 1, full[sentences]), config)
        hopeful = (pieces != special.end) & (bounds > to_beat[sentences, None])
        log_probs[~hopeful], pieces[~hopeful] = -np.inf, special.pad
        rows = np.flatnonzero(hopeful.any(axis=1))
        if not len(rows):
            break
        sentences, log_probs, parents = sentences[rows], log_probs[rows], parents[rows]
        history = np.concatenate([history[rows[:, None], parents], pieces[rows, :, None]], axis=2)
        stepper.reorder(rows, parents)
    return found


def _repeats(history: np.ndarray, pieces: np.ndarray, size: int) -> np.ndarray:
    """Marks the candidates that would end a run of `size` pieces which their hypothesis has."""
    runs = np.lib.stride_tricks.sliding_window_view(history, size, axis=2)
    starts_alike = (runs[:, :, :, :-1] == runs[:, :, -1:, 1:]).all(axis=3)
    ends_alike = runs[:, :, None, :, -1] == pieces[:, :, :, None]
    return (starts_alike[:, :, None] & ends_alike).any(axis=3)


def _best_of(
    totals: np.ndarray, pieces: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each sentence's best extensions: their log-probabilities, pieces and parents."""
    rows = np.arange(len(totals))[:, None]
    flat = totals.reshape(len(totals), -1)
    chosen = np.argsort(-flat, axis=1, kind="stable")[:, :count]
    return flat[rows, chosen], pieces.reshape(flat.shape)[rows, chosen], chosen // totals.shape[2]
