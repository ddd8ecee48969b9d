"""Cross-entropy with label smoothing (section 5.4), without ever holding all the logits."""

from typing import Any

import torch
from torch import Tensor

from nmt_cli.config import PAD

_LOGITS_AT_ONCE = {"cpu": 1 << 21}  # few enough to stay in a cache
_LOGITS_AT_ONCE_ON_GPU = 1 << 27


def smoothed_loss(
    hidden: Tensor, embedding: Tensor, target: Tensor, smoothing: float, scale: float = 1.0
) -> tuple[Tensor, Tensor]:
    """`scale` × the smoothed loss, and the unsmoothed loss; both summed over real tokens.

    The gradients are made along the way, with `scale` applied before they are rounded to the
    autocast type. That is where fp16's loss scale must go, or small gradients would vanish.
    """
    device = hidden.device.type
    mixed = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    dtype = torch.get_autocast_dtype(device) if mixed else hidden.dtype
    flat = hidden.flatten(0, -2), embedding, target.flatten()
    return _SmoothedLoss.apply(*flat, smoothing, scale, dtype, torch.is_grad_enabled())


class _SmoothedLoss(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any,
        hidden: Tensor,
        embedding: Tensor,
        target: Tensor,
        smoothing: float,
        scale: float,
        dtype: torch.dtype,
        with_gradients: bool,
    ) -> tuple[Tensor, Tensor]:
        budget = _LOGITS_AT_ONCE.get(hidden.device.type, _LOGITS_AT_ONCE_ON_GPU)
        rows = max(256, budget // len(embedding))
        table, sums = embedding.to(dtype), embedding.new_zeros(2)
        hidden_gradients, table_gradient = [], torch.zeros_like(embedding)
        for states, pieces in zip(hidden.to(dtype).split(rows), target.split(rows), strict=True):
            logits = states @ table.T
            losses, gradient = _from_logits(logits, pieces, smoothing, scale, with_gradients)
            sums += losses
            if with_gradients:
                hidden_gradients.append(gradient @ table)
                table_gradient += gradient.T @ states
        if with_gradients:
            context.save_for_backward(torch.cat(hidden_gradients).to(hidden.dtype), table_gradient)
        unsmoothed, uniform = sums.unbind()
        smoothed = scale * ((1 - smoothing) * unsmoothed + smoothing * uniform)
        unsmoothed = unsmoothed.clone()
        context.mark_non_differentiable(unsmoothed)
        return smoothed, unsmoothed

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        return *(gradient * outer[0] for gradient in context.saved_tensors), *[None] * 5


def _from_logits(
    logits: Tensor, target: Tensor, smoothing: float, scale: float, with_gradient: bool
) -> tuple[Tensor, Tensor]:
    """The summed cross-entropies with the target and with uniform, and the logits' gradient."""
    target = target.unsqueeze(1)
    log_probs = logits.log_softmax(1, dtype=torch.promote_types(logits.dtype, torch.float32))
    real = (target != PAD).to(log_probs.dtype)
    per_token = torch.cat([log_probs.gather(1, target), log_probs.mean(1, keepdim=True)], dim=1)
    losses = -(per_token * real).sum(0)
    if not with_gradient:
        return losses, logits
    gradient = log_probs.exp_().sub_(smoothing / logits.shape[1])
    gradient.scatter_add_(1, target, torch.full_like(real, smoothing - 1))
    return losses, logits.copy_(gradient.mul_(real * scale))
