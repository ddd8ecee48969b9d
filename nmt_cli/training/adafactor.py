"""Adafactor (Shazeer and Stern, 2018), without momentum and with steps relative to the weights.

It gives the results of `torch.optim.Adafactor`, which takes several times as long on a CPU.
"""

from typing import Any

import torch
from torch import Tensor

from nmt_cli.vocabulary.special import NEVER_WRITTEN

_DECAY_EXPONENT = 0.8  # The mean of the squared gradients forgets ever more slowly.
_LEAST_SQUARE = 1e-30
_LEAST_WEIGHT_SIZE = 1e-3  # lets weights move that start at zero


def adafactor_moments(parameter: Tensor) -> dict[str, Tensor]:
    """A matrix has a mean square for each row and each column, and not for each weight."""
    if parameter.dim() == 1:
        return {"squares": torch.zeros_like(parameter)}
    rows, columns = parameter.shape
    return {"rows": parameter.new_zeros(rows), "columns": parameter.new_zeros(columns)}


class Adafactor(torch.optim.Optimizer):
    """Each parameter's state must hold its `adafactor_moments` and a `step`."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for parameter in group["params"]:
                state = self.state[parameter]
                state["step"] += 1
                direction = _direction(parameter.grad, state)
                size = group["lr"] * _size_of(parameter) / _root_mean_square(direction).clamp(min=1)
                if group["weight_decay"]:
                    parameter.mul_(1 - group["lr"] * group["weight_decay"])
                parameter.addcmul_(direction, -size)


def _direction(gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
    """Divides the gradient, in place, by the root of its running mean square."""
    news = float(state["step"]) ** -_DECAY_EXPONENT
    squares = gradient * gradient
    if gradient.dim() == 1:
        return gradient.mul_((state["squares"].lerp_(squares, news) + _LEAST_SQUARE).rsqrt())
    rows = state["rows"].lerp_(squares.mean(1), news) + _LEAST_SQUARE
    columns = state["columns"].lerp_(squares.mean(0), news) + _LEAST_SQUARE
    return gradient.mul_((rows / rows.mean()).rsqrt()[:, None]).mul_(columns.rsqrt())


def _size_of(parameter: Tensor) -> Tensor:
    """A huge bias that keeps a piece out of the softmax must not enlarge the others' steps."""
    if parameter.dim() == 1:
        parameter = torch.where(parameter < NEVER_WRITTEN / 2, 0, parameter)
    return _root_mean_square(parameter).clamp(min=_LEAST_WEIGHT_SIZE)


def _root_mean_square(tensor: Tensor) -> Tensor:
    numbers = tensor.flatten()
    return (numbers @ numbers / len(numbers)).sqrt()
