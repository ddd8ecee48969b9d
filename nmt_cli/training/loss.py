"""Cross-entropy with label smoothing (section 5.4), without ever holding all the logits."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from nmt_cli.model.embedding import Embedding

NO_TARGET = -1  # in place of a target piece, where a sentence is padded
_LOGITS_AT_ONCE_ON_CPU = 1 << 22  # few enough to stay in a cache
_LOGITS_AT_ONCE_ON_GPU = 1 << 27
_LEAST_ROWS = 256  # with fewer, the products would wait for the matrix to be read


class Objective(NamedTuple):
    """`scale` × (each view's smoothed loss + `rdrop` / 2 × the views' two KL divergences).

    A view is one pass of the batch through dropout. A second one makes this R-Drop.
    """

    smoothing: float
    rdrop: float
    scale: float  # applied before gradients are rounded, which is what fp16's loss scale needs


class OutputLayer:
    """The pre-softmax projection and the loss, forward and backward at once.

    It serves one batch. If gradients are enabled, it adds to those of the output matrix and its
    bias, unless they are frozen.
    """

    def __init__(self, embedding: Embedding, dtype: torch.dtype) -> None:
        self.weight, self.bias = embedding.output, embedding.output_bias
        self.dtype, self.learns = dtype, torch.is_grad_enabled()

    @cached_property
    def table(self) -> Tensor:
        return self.weight.detach().to(self.dtype)

    @torch.no_grad()
    def __call__(
        self, hidden: Tensor, target: Tensor, objective: Objective
    ) -> tuple[Tensor, Tensor]:
        """Returns the unsmoothed loss, summed over views and tokens, and `hidden`'s gradient.

        `hidden` is [views, tokens, d_model], and `target` is [tokens].
        """
        budget = _LOGITS_AT_ONCE_ON_CPU if hidden.is_cpu else _LOGITS_AT_ONCE_ON_GPU
        rows = max(_LEAST_ROWS, budget // len(self.weight)) // len(hidden)
        loss, gradient = hidden.new_zeros((), dtype=torch.float32), torch.empty_like(hidden)
        for start in range(0, len(target), rows):
            chunk = slice(start, start + rows)
            states = hidden[:, chunk].to(self.dtype).flatten(0, 1).contiguous()
            part, of_logits = self.forward(states, target[chunk], objective)
            loss += part
            if self.learns:
                of_states = self.backward(states, of_logits)
                gradient[:, chunk] = of_states.unflatten(0, (len(hidden), -1))
        return loss, gradient

    def forward(
        self, states: Tensor, target: Tensor, objective: Objective
    ) -> tuple[Tensor, Tensor]:
        """Returns the loss and the logits' gradient. `states` holds one view after the other."""
        logits = (states @ self.table.T).unflatten(0, (-1, len(target)))
        if self.bias is not None:
            logits += self.bias
        loss, gradient = self.differentiate(logits, target, objective)
        return loss, gradient.flatten(0, 1)

    def backward(self, states: Tensor, of_logits: Tensor) -> Tensor:
        """Adds to the parameters' gradients, and returns that of `states`."""
        weight, bias = self.weight, self.bias
        if weight.requires_grad:
            assert weight.grad is not None
            weight.grad += of_logits.T @ states
        if bias is not None and bias.requires_grad:
            assert bias.grad is not None
            bias.grad += of_logits.sum(0, dtype=bias.dtype)
        return of_logits @ self.table

    @staticmethod
    def differentiate(
        logits: Tensor, target: Tensor, objective: Objective
    ) -> tuple[Tensor, Tensor]:
        smoothing, rdrop, scale = objective
        log_probs = logits.log_softmax(2, dtype=torch.promote_types(logits.dtype, torch.float32))
        target = target.expand(len(logits), -1).unsqueeze(2)
        real = (target != NO_TARGET).to(log_probs.dtype)
        target = target.clamp(min=0)
        loss = -(log_probs.gather(2, target) * real).sum()
        if len(logits) == 2:  # R-Drop adds the gradients of KL(p ‖ q) and of KL(q ‖ p)
            probs, gap = log_probs.exp(), log_probs - log_probs.flip(0)
            spread = probs * (gap - (probs * gap).sum(2, keepdim=True))
            gradient = probs + rdrop / 2 * (spread + probs - probs.flip(0))
        else:
            gradient = log_probs.exp_()
        gradient.sub_(smoothing / logits.shape[2])
        gradient.scatter_add_(2, target, torch.full_like(real, smoothing - 1))
        return loss, gradient.mul_(real * scale).to(logits.dtype)
