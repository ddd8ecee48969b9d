"""Adam (section 5.3), and Muon for the matrices where a recipe asks for it."""

from collections import defaultdict

import torch
from torch import Tensor

from nmt_cli.config import TrainConfig
from nmt_cli.model import Transformer

_MUON_MOMENTUM = 0.95
# Three steps with coefficients of their own train as well as the usual five equal ones.
_NEWTON_SCHULZ = [(7.2, -20.3, 14.6), (3.9, -2.9, 0.56), (2.9, -2.2, 0.48)]


class Optimizer:
    """Its state is allocated at once, so that a trial batch meets the true free memory."""

    def __init__(self, model: Transformer, config: TrainConfig, precision: str) -> None:
        self.config = config
        # For Muon, bf16 is exact enough, but very slow where it must be emulated.
        self.muon_type = torch.bfloat16 if precision == "bf16" else torch.float32
        self.parameters = dict(model.named_parameters())
        self.device = model.embedding.weight.device
        self.state: dict[str, Tensor] = {}
        self.muon_groups: dict[torch.Size, list[str]] = defaultdict(list)
        groups: list[dict] = [{"params": [], "weight_decay": d} for d in (0, config.weight_decay)]
        adam_state: dict[Tensor, dict[str, Tensor]] = {}
        for name, parameter in self.parameters.items():
            is_matrix = parameter.dim() == 2
            self.state[f"{name}.exp_avg"] = torch.zeros_like(parameter)
            if config.optimizer == "muon" and is_matrix and not name.startswith("embedding."):
                self.muon_groups[parameter.shape].append(name)
                continue
            self.state[f"{name}.exp_avg_sq"] = torch.zeros_like(parameter)
            self.state[f"{name}.step"] = torch.zeros((), device=self._step_device)
            groups[is_matrix]["params"].append(parameter)
            keys = ("exp_avg", "exp_avg_sq", "step")
            adam_state[parameter] = {key: self.state[f"{name}.{key}"] for key in keys}
        betas = float(config.beta1), float(config.beta2)
        self.adam = torch.optim.AdamW(groups, betas=betas, eps=config.epsilon, fused=self._fused)
        self.adam.state.update(adam_state)

    @property
    def _fused(self) -> bool:
        return self.device.type in ("cpu", "cuda")

    @property
    def _step_device(self) -> torch.device | str:
        return self.device if self._fused else "cpu"

    def load(self, state: dict[str, Tensor]) -> None:
        for name, tensor in self.state.items():
            tensor.copy_(state[name])

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for group in self.adam.param_groups:
            group["lr"] = rate
        self.adam.step()
        for shape, names in self.muon_groups.items():
            directions = _orthogonalize(
                torch.stack([self._nesterov(name) for name in names]), self.muon_type
            )
            # As large as a step of Adam, so that one learning rate serves both.
            size = rate * 0.2 * max(shape) ** 0.5
            for name, direction in zip(names, directions.float(), strict=True):
                self.parameters[name].mul_(1 - rate * self.config.weight_decay)
                self.parameters[name].sub_(direction, alpha=size)

    def _nesterov(self, name: str) -> Tensor:
        gradient = self.parameters[name].grad
        assert gradient is not None
        momentum = self.state[f"{name}.exp_avg"].lerp_(gradient, 1 - _MUON_MOMENTUM)
        return gradient.lerp(momentum, _MUON_MOMENTUM)


def _orthogonalize(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Brings each matrix's singular values near 1, by a Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalize(matrices.mT, dtype).mT
    x = (matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)).to(dtype).contiguous()
    for a, b, c in _NEWTON_SCHULZ:
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
