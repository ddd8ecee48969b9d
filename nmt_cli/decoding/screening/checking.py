"""How far a screen moves int8's scores, and how far int8 moves fp32's, in nats a piece."""

from collections.abc import Sequence

import numpy as np

from nmt_cli.decoding.forced import ForcedPass
from nmt_cli.decoding.screening.states import CHOICES, Step
from nmt_cli.kernels.translation.screen import ScreenedOutput

_MISSED = 3.0  # nats that count for a candidate which the screen does not find


def screen_error(output: ScreenedOutput, steps: Sequence[Step], allowed: np.ndarray) -> float:
    """Each candidate counts by its chance of being drawn."""
    errors = []
    for step in steps:
        end = int(step.pieces[0, -1])
        log_probs, pieces = output.candidates(step.hidden, allowed, end, CHOICES)
        same = step.pieces[:, :, None] == pieces[:, None]
        moved = abs(step.log_probs - np.take_along_axis(log_probs, same.argmax(2), axis=1))
        error = np.where(same.any(2), moved, _MISSED)
        errors.append(np.average(error, axis=1, weights=np.exp(step.log_probs)))
    return float(np.concatenate(errors).mean())


def int8_error(plain: ForcedPass, sources: Sequence[list[int]], steps: Sequence[Step]) -> float:
    """Is measured on the pieces that were drawn for `sources`, which are the first sentences."""
    targets: list[list[int]] = [[] for _ in sources]
    found: list[list[float]] = [[] for _ in sources]
    for step in steps:
        drawn = step.of_drawn(step.pieces).tolist(), step.of_drawn(step.log_probs).tolist()
        for sentence, piece, log_prob in zip(step.sentences, *drawn, strict=True):
            if sentence < len(sources):
                targets[sentence].append(piece)
                found[sentence].append(log_prob)
    # The forced pass also scores an end after each target, which was not drawn.
    wanted = [row[:-1] for row in plain.log_probs(list(zip(sources, targets, strict=True)))]
    return float(abs(np.concatenate(found) - np.concatenate(wanted)).mean())
