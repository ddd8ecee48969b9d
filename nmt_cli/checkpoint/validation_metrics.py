"""What a validation measures, and the metric that a run compares its models by."""

from dataclasses import dataclass

from nmt_cli.config import METRICS


@dataclass(frozen=True)
class Validation:
    bleu: float
    loss: float  # per target token, without label smoothing
    chrf: float | None = None  # Version 1 did not measure it.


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
