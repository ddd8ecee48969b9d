"""Attention within sentences that lie back to back, with no padding."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import Function

from nmt_cli.kernels import Kernels, address
from nmt_cli.model.variants import FARTHEST


class PackedAttention(NamedTuple):
    """An `Attend` on [tokens, heads, d]. The starts are int32, and end with the token count."""

    kernels: Kernels
    query_starts: Tensor
    key_starts: Tensor
    causal: bool

    def __call__(
        self, q: Tensor, k: Tensor, v: Tensor, by_distance: Tensor | None = None
    ) -> Tensor:
        return _Attention.apply(q, k, v, by_distance, self)

    def arguments(self, q: Tensor, k: Tensor, v: Tensor, by_distance: Tensor | None) -> tuple:
        """Lists the arguments that the forward and the backward kernel both start with."""
        assert k.stride(0) == v.stride(0)
        _, heads, d_k = q.shape
        return (
            q.element_size(),
            q.data_ptr(),
            k.data_ptr(),
            v.data_ptr(),
            q.stride(0),
            k.stride(0),
            self.query_starts.data_ptr(),
            self.key_starts.data_ptr(),
            len(self.query_starts) - 1,
            heads,
            d_k,
            v.shape[2],
            self.causal,
            address(by_distance),
            FARTHEST,
        )


class _Attention(Function):
    @staticmethod
    def forward(
        context: Any,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        by_distance: Tensor | None,
        attention: PackedAttention,
    ) -> Tensor:
        context.attention = attention
        context.save_for_backward(q, k, v, by_distance)
        out = v.new_empty((len(q), *v.shape[1:]))
        arguments = attention.arguments(q, k, v, by_distance)
        attention.kernels.attention_forward(*arguments, out.data_ptr())
        return out

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        q, k, v, by_distance = context.saved_tensors
        attention, of_output = context.attention, outer[0].contiguous()
        gradients = [x.new_empty(x.shape) for x in (q, k, v)]
        bias_learns = by_distance is not None and by_distance.requires_grad
        gradients.append(torch.zeros_like(by_distance) if bias_learns else None)
        arguments = attention.arguments(q, k, v, by_distance)
        attention.kernels.attention_backward(*arguments, *map(address, [of_output, *gradients]))
        return *gradients, None
