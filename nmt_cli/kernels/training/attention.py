"""Attention within sentences that lie back to back, with no padding."""

import ctypes
from typing import Any

import torch
from torch import Tensor
from torch.autograd import Function

from nmt_cli.kernels import Kernels
from nmt_cli.model.attention import Attend


class _Sentences(ctypes.Structure):
    """As in attention.h."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("queries", "keys", "values")),
        *((name, ctypes.c_int64) for name in ("query_stride", "key_stride")),
        *((name, ctypes.c_void_p) for name in ("query_starts", "key_starts")),
        *((name, ctypes.c_int32) for name in ("count", "heads", "d_k", "d_v", "causal")),
    )


def packed(kernels: Kernels, query_starts: Tensor, key_starts: Tensor, causal: bool) -> Attend:
    """On [tokens, heads, d]. The starts are int32, and end with the number of tokens."""
    return lambda q, k, v: _Attention.apply(q, k, v, query_starts, key_starts, causal, kernels)


class _Attention(Function):
    @staticmethod
    def forward(
        context: Any,
        q: Tensor,
        k: Tensor,
        v: Tensor,
        query_starts: Tensor,
        key_starts: Tensor,
        causal: bool,
        kernels: Kernels,
    ) -> Tensor:
        assert k.stride(0) == v.stride(0)
        context.save_for_backward(q, k, v, query_starts, key_starts)
        sentences = _Sentences(
            *(q.data_ptr(), k.data_ptr(), v.data_ptr(), q.stride(0), k.stride(0)),
            *(query_starts.data_ptr(), key_starts.data_ptr(), len(query_starts) - 1),
            *(*q.shape[1:], v.shape[2], causal),
        )
        context.kernels, context.sentences = kernels, ctypes.byref(sentences)
        out = v.new_empty((len(q), *v.shape[1:]))
        kernels.attention_forward(q.element_size(), context.sentences, out.data_ptr())
        return out

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        gradient = outer[0].contiguous()
        found = [x.new_empty(x.shape) for x in context.saved_tensors[:3]]
        context.kernels.attention_backward(
            *(gradient.element_size(), context.sentences, gradient.data_ptr()),
            *map(torch.Tensor.data_ptr, found),
        )
        return *found, None, None, None, None
