"""The geometry of line charts, which the page draws as SVG."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

WIDTH, HEIGHT = 480, 250
LEFT, RIGHT, TOP, BOTTOM = 52, WIDTH - 16, 10, HEIGHT - 26
_MAX_POINTS = 300


class Series(NamedTuple):
    run: int
    points: Sequence[tuple[float, float]]
    is_validation: bool = False


class Curve(NamedTuple):
    run: int
    is_validation: bool
    points: list[tuple[float, float, str]]  # in the drawing, and what each stands for


class Chart(NamedTuple):
    title: str
    curves: list[Curve]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def chart(title: str, series: Sequence[Series], skips_start: bool = False) -> Chart | None:
    """`skips_start` leaves out each series' first twentieth, whose values would dwarf the rest."""
    if skips_start:
        series = [each._replace(points=each.points[len(each.points) // 20 :]) for each in series]
    if not (
        series := [each._replace(points=_thinned(each.points)) for each in series if each.points]
    ):
        return None
    xs, ys = np.concatenate([np.array(each.points) for each in series]).T
    x_ticks, y_ticks = _ticks(0, max(xs.max(), 4)), _ticks(0, ys.max())

    def across(x: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * x / max(xs.max(), 4), 1)

    def down(y: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (y - y_ticks[0]) / (y_ticks[-1] - y_ticks[0]), 1)

    curves = [
        Curve(
            run,
            is_validation,
            [(across(x), down(y), f"update {x:,.0f}: {y:.4g}") for x, y in points],
        )
        for run, points, is_validation in series
    ]
    x_labels = [(across(x), _label(x)) for x in x_ticks if across(x) <= RIGHT]
    return Chart(title, curves, x_labels, [(down(y), _label(y)) for y in y_ticks])


def _thinned(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    groups = np.array_split(np.array(points, float), min(len(points), _MAX_POINTS))
    return [tuple(group.mean(axis=0).tolist()) for group in groups]


def _ticks(low: float, high: float) -> list[float]:
    """About five round numbers that enclose the range."""
    rough = (high - low or abs(high) or 1) / 5
    unit = 10.0 ** math.floor(math.log10(rough))
    step = unit * next(factor for factor in (1, 2, 5, 10) if factor * unit >= rough)
    first = math.floor(low / step)
    return [n * step for n in range(first, max(first + 1, math.ceil(high / step)) + 1)]


def _label(value: float) -> str:
    return f"{value / 1000:g}k" if value >= 10_000 else f"{value:,.6g}"
