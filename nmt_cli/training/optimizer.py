"""Adam (section 5.3), and Muon or Adafactor where a recipe asks for one."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from nmt_cli.config import TrainConfig
from nmt_cli.model import Transformer
from nmt_cli.training.adafactor import Adafactor, adafactor_moments
from nmt_cli.training.new_pieces import PIECE_TABLES

_MUON_MOMENTUM = 0.95
_ADAM_STEP_SIZE = 0.2  # Muon's steps get this root mean square, so that one rate serves both.
# Three steps with coefficients of their own train as well as the usual five equal ones.
_NEWTON_SCHULZ = [(7.2, -20.3, 14.6), (3.9, -2.9, 0.56), (2.9, -2.2, 0.48)]
_NEW_ROWS_SPEED = 10  # Among frozen rows, new ones have much farther to go than any other weight.


class Optimizer:
    """Its state is allocated at once, so that a trial batch meets the true free memory."""

    def __init__(
        self, model: Transformer, config: TrainConfig, precision: str, frozen_rows: int = 0
    ) -> None:
        self.config = config
        # For Muon, bf16 is exact enough, but very slow where it must be emulated.
        self.muon_type = torch.bfloat16 if precision == "bf16" else torch.float32
        self.parameters = _learning_parts(model, frozen_rows)
        self.state: dict[str, Tensor] = {}
        self.muon_groups: dict[torch.Size, list[str]] = defaultdict(list)
        device = model.embedding.weight.device
        is_fused = config.optimizer != "adafactor" and device.type in ("cpu", "cuda")
        groups: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
        torch_state: dict[Tensor, dict[str, Tensor]] = {}
        for name, parameter in self.parameters.items():
            is_matrix = parameter.dim() == 2
            if config.optimizer == "muon" and is_matrix and ".sublayer." in name:
                self.muon_groups[parameter.shape].append(name)
                self.state[f"{name}.exp_avg"] = torch.zeros_like(parameter)
                continue
            own = torch_state[parameter] = _moments(parameter, config.optimizer)
            own["step"] = torch.zeros((), device=device if is_fused else "cpu")
            self.state |= {f"{name}.{key}": tensor for key, tensor in own.items()}
            weight_decay = config.weight_decay if is_matrix else 0
            speed = _NEW_ROWS_SPEED if frozen_rows and name in PIECE_TABLES else 1
            groups[weight_decay, speed].append(parameter)
        self.inner = _torch_optimizer(groups, config, is_fused)
        self.inner.state.update(torch_state)

    def load(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self.state.items():
            tensor.copy_(state[name])

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for group in self.inner.param_groups:
            group["lr"] = rate * group["speed"]
        self.inner.step()
        for shape, names in self.muon_groups.items():
            momenta = torch.stack([self._nesterov(name) for name in names])
            directions = _orthogonalize(momenta, self.muon_type)
            size = rate * _ADAM_STEP_SIZE * max(shape) ** 0.5
            for name, direction in zip(names, directions.float(), strict=True):
                self.parameters[name].mul_(1 - rate * self.config.weight_decay)
                self.parameters[name].sub_(direction, alpha=size)

    def _nesterov(self, name: str) -> Tensor:
        gradient = self.parameters[name].grad
        assert gradient is not None
        momentum = self.state[f"{name}.exp_avg"].lerp_(gradient, 1 - _MUON_MOMENTUM)
        return gradient.lerp(momentum, _MUON_MOMENTUM)


def _learning_parts(model: Transformer, frozen_rows: int) -> dict[str, Tensor]:
    """Returns the parameters that learn. A table with frozen rows gives a view of the rest."""
    parts: dict[str, Tensor] = {}
    for name, parameter in model.named_parameters():
        if not parameter.requires_grad:
            continue
        parts[name] = parameter
        if frozen_rows and name in PIECE_TABLES:
            assert parameter.grad is not None
            parts[name] = parameter.detach()[frozen_rows:]
            parts[name].grad = parameter.grad[frozen_rows:]
    return parts


def _moments(parameter: Tensor, optimizer: str) -> dict[str, Tensor]:
    if optimizer == "adafactor":
        return adafactor_moments(parameter)
    return {"exp_avg": torch.zeros_like(parameter), "exp_avg_sq": torch.zeros_like(parameter)}


def _torch_optimizer(
    groups: dict[tuple[float, float], list[Tensor]], config: TrainConfig, is_fused: bool
) -> torch.optim.Optimizer:
    described: list[dict[str, Any]] = [
        {"params": parameters, "weight_decay": weight_decay, "speed": speed}
        for (weight_decay, speed), parameters in groups.items()
    ]
    if config.optimizer == "adafactor":
        return Adafactor(described, defaults={})
    betas = float(config.beta1), float(config.beta2)
    return torch.optim.AdamW(described, betas=betas, eps=config.epsilon, fused=is_fused)


def _orthogonalize(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Brings each matrix's singular values near 1, by a Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalize(matrices.mT, dtype).mT
    x = (matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)).to(dtype).contiguous()
    for a, b, c in _NEWTON_SCHULZ:
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
