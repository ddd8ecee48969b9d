"""The geometry of line charts. Places are percentages, so that text keeps its size on a phone."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from nmt_cli.report.runs import Point, RunSummary

_MAX_POINTS = 300  # of a curve
_SHORTEST_AXIS = 5  # updates, so that no tick falls between two of them
_STEEP_START = 0.05  # the share of a loss curve whose values would dwarf the rest

# Distinct on a light and on a dark page.
_FIRST_COLOURS = ("#3b72e8", "#e8772e", "#1ba27a", "#c950a5", "#8a63e0", "#c2a012", "#21a5c9")
_GOLDEN_ANGLE = 137.508  # in degrees; each such turn lands in the widest gap between earlier hues


class Series(NamedTuple):
    run: int
    points: list[Point]
    best: Point | None = None  # Only a series of validations has one.


class Dot(NamedTuple):
    x: float
    y: float
    meaning: str
    is_best: bool


class Curve(NamedTuple):
    run: int
    is_validation: bool
    dots: list[Dot]


class Tick(NamedTuple):
    place: float
    label: str


class Chart(NamedTuple):
    title: str
    curves: list[Curve]
    x_ticks: list[Tick]
    y_ticks: list[Tick]


def run_colour(number: int) -> str:
    if number < len(_FIRST_COLOURS):
        return _FIRST_COLOURS[number]
    lightness = (52, 78, 65)[number % 3]
    return f"oklch({lightness}% 0.15 {number * _GOLDEN_ANGLE % 360:.1f})"


def make_charts(runs: Sequence[RunSummary]) -> list[Chart]:
    def training(figure: str) -> list[Series]:
        return [Series(number, run.points("update", figure)) for number, run in enumerate(runs)]

    def validation(figure: str, choose_best: Callable[..., Point | None]) -> list[Series]:
        all_series = []
        for number, run in enumerate(runs):
            points = run.points("validation", figure)
            best = choose_best(points, key=lambda point: point[1], default=None)
            all_series.append(Series(number, points, best))
        return all_series

    losses = [_without_start(series) for series in training("loss") + validation("loss", min)]
    is_by_chrf = any(run.metric.name == "chrf" for run in runs)
    by_title = {
        "Loss: training (line) and validation (dots)": losses,
        "Validation BLEU, greedy": validation("bleu", max),
        "Validation chrF, greedy": validation("chrf", max) if is_by_chrf else [],
        "Learning rate": training("learning_rate"),
        "Target tokens a second": training("tokens_per_second"),
    }
    charts = []
    for title, all_series in by_title.items():
        if drawn := [_thinned(series) for series in all_series if series.points]:
            charts.append(_chart(title, drawn))
    return charts


def _without_start(series: Series) -> Series:
    return series._replace(points=series.points[int(_STEEP_START * len(series.points)) :])


def _thinned(series: Series) -> Series:
    """Training figures are averaged. Validations stay real ones, with the best and the last."""
    if series.best:
        stride = math.ceil(len(series.points) / _MAX_POINTS)
        kept = {*series.points[::stride], series.points[-1], series.best}
        return series._replace(points=sorted(kept))
    groups = np.array_split(np.array(series.points, float), min(len(series.points), _MAX_POINTS))
    return series._replace(points=[tuple(group.mean(axis=0).tolist()) for group in groups])


def _chart(title: str, all_series: list[Series]) -> Chart:
    points = [point for series in all_series for point in series.points]
    right = max(_SHORTEST_AXIS, *(step for step, _ in points))
    y_values = _round_numbers_up_to(max(value for _, value in points))

    def across(step: float) -> float:
        return round(100 * step / right, 2)

    def down(value: float) -> float:
        return round(100 - 100 * value / y_values[-1], 2)

    curves = []
    for series in all_series:
        dots = []
        for step, value in series.points:
            meaning = f"update {step:,.0f}: {value:.4g}"
            dots.append(Dot(across(step), down(value), meaning, (step, value) == series.best))
        curves.append(Curve(series.run, series.best is not None, dots))
    x_values = [step for step in _round_numbers_up_to(right) if step <= right]
    return Chart(title, curves, _ticks(x_values, across), _ticks(y_values, down))


def _round_numbers_up_to(highest: float) -> list[float]:
    """Returns about five, from 0 to the first that is not below `highest`."""
    if highest <= 0:
        highest = 1
    rough_gap = highest / 5
    unit = 10.0 ** math.floor(math.log10(rough_gap))
    gap = next(factor * unit for factor in (1, 2, 5, 10) if factor * unit >= rough_gap)
    return [number * gap for number in range(math.ceil(highest / gap) + 1)]


def _ticks(values: list[float], place: Callable[[float], float]) -> list[Tick]:
    """An axis with large numbers is labelled in thousands throughout."""
    if values[-1] >= 10_000:
        return [Tick(place(value), f"{value / 1000:g}k" if value else "0") for value in values]
    return [Tick(place(value), f"{value:,.6g}") for value in values]
