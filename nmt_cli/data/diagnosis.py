"""Signs that a corpus's two sides do not translate each other."""

import numpy as np

_BLOCK, _LEAST_BLOCK = 100, 20  # pairs that are judged together
_SHIFTS = (1, -1, 2, -2, 3, -3)
_BLOCKS_AT_ONCE = 1000


def doubts_about(shapes: np.ndarray, copies: int) -> list[str]:
    """`shapes` has each pair's line, and the lengths of its source and its target."""
    if copies > len(shapes) / 2:
        return [f"{copies:,} of {len(shapes):,} pairs have the same text on both sides."]
    if len(shapes) < _LEAST_BLOCK:
        return []
    source, target = np.log1p(shapes[:, 1:].T, dtype=np.float32)
    if found := _first_shift(source, target):
        index, shift = found
        lines = f"{abs(shift)} line{'s' * (abs(shift) > 1)}"
        return [
            f"the sides look shifted from about line {shapes[index, 0]:,} on: each source fits the "
            f"target {lines} {'later' if shift > 0 else 'earlier'}. Look for a missing line."
        ]
    varies = min(source.std(), target.std()) > 0.2
    if len(source) >= 2 * _BLOCK and varies and _correlation(source, target) < 0.2:
        return ["the sides' lengths are unrelated. Are they shifted, or in different orders?"]
    return []


def _first_shift(source: np.ndarray, target: np.ndarray) -> tuple[int, int] | None:
    """A sentence is about as long as its translation, so a shift shows in the lengths."""
    size = min(_BLOCK, len(source) // 2 if len(source) >= 2 * _LEAST_BLOCK else len(source))
    starts = np.append(np.arange(0, len(source) - size, size), len(source) - size)
    for some in np.split(starts, range(_BLOCKS_AT_ONCE, len(starts), _BLOCKS_AT_ONCE)):
        blocks = some[:, None] + np.arange(size)
        straight = _correlation(source[blocks], target[blocks])
        for block in blocks[straight < 0.4]:
            fits = _correlation(
                source[block], target.take(np.add.outer(_SHIFTS, block), mode="clip")
            )
            if fits.max() > 0.7:
                return int(block[0]), _SHIFTS[fits.argmax()]
    return None


def _correlation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    a, b = (x - x.mean(-1, keepdims=True) for x in (a, b))
    return (a * b).mean(-1) / np.maximum(a.std(-1) * b.std(-1), 1e-4)
