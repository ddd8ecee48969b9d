"""What a validation measures, and the metric that a run compares its models by."""

from collections.abc import Collection
from dataclasses import dataclass
from statistics import fmean

from nmt_cli.config import METRICS

Figures = dict[str, float]  # by the metric's name


@dataclass(frozen=True)
class Validation:
    """With several directions, each figure is the mean of theirs."""

    bleu: float
    loss: float  # per target token, without label smoothing
    chrf: float | None = None  # Version 1 did not measure it.
    directions: dict[str, Figures] | None = None  # Those of each, if there are several.

    @staticmethod
    def of(by_direction: dict[str, Figures]) -> "Validation":
        means = mean_figures(by_direction.values())
        several = by_direction if len(by_direction) > 1 else None
        return Validation(means["bleu"], means["loss"], means["chrf"], several)


def mean_figures(directions: Collection[Figures]) -> Figures:
    """Each direction counts alike, however many pairs it has."""
    return {name: fmean(each[name] for each in directions) for name in next(iter(directions))}


@dataclass(frozen=True)
class BestMetric:
    name: str  # a value of `train.best_metric`, which names a field of `Validation`

    @property
    def title(self) -> str:
        return METRICS.get(self.name, self.name)

    def of(self, validation: Validation) -> float:
        return getattr(validation, self.name)

    def merit(self, score: float) -> float:
        """Orders scores so that the higher is the better."""
        return -score if self.name == "loss" else score

    def is_better(self, score: float, other: float | None) -> bool:
        return other is None or self.merit(score) > self.merit(other)

    def show(self, score: float) -> str:
        return f"{score:.3f}" if self.name == "loss" else f"{score:.2f}"
