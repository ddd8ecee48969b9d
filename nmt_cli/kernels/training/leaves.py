"""The model's leaves as kernels, for training. They keep its parameters and their names."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import Function

from nmt_cli.kernels import Kernels, address
from nmt_cli.kernels.training.products import Products, gradient_address
from nmt_cli.model import Transformer
from nmt_cli.model.layers import FeedForward, Residual


def swap_in_kernels(model: Transformer, products: Products) -> None:
    """Afterwards the model takes flat tokens, and each parameter that learns needs a `grad`."""
    model.swap(nn.Linear, lambda linear: KernelLinear(products, linear))
    model.swap(nn.LayerNorm, lambda norm: KernelNorm(products.kernels, norm))
    model.swap(nn.RMSNorm, lambda norm: KernelNorm(products.kernels, norm))
    model.swap(FeedForward, _fuse_relu)
    model.swap(Residual, lambda residual: KernelResidual(products, residual))


def _fuse_relu(block: Any) -> FeedForward:
    if isinstance(block.activation, nn.ReLU):
        block.w_1.floor, block.activation, block.w_2.follows_relu = 0.0, nn.Identity(), True
    return block


class KernelLinear(nn.Module):
    def __init__(self, products: Products, linear: nn.Linear) -> None:
        super().__init__()
        self.products, self.weight, self.bias = products, linear.weight, linear.bias
        # A ReLU runs forward in the product before it, and backward in the product after it.
        self.floor, self.follows_relu = -math.inf, False

    def forward(self, x: Tensor) -> Tensor:
        return _Linear.apply(x.to(self.products.dtype), self, self.weight, self.bias)


class _Linear(Function):
    """Takes the parameters so that autograd comes back here even if all before it is frozen."""

    @staticmethod
    def forward(
        context: Any, x: Tensor, layer: KernelLinear, weight: Tensor, bias: Tensor | None
    ) -> Tensor:
        context.layer = layer
        context.save_for_backward(x)
        panels = layer.products.pack(weight, transposed=True)
        return layer.products.multiply(x, panels, len(weight), bias, layer.floor)

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor | None, ...]:
        layer, (x,), gradient = context.layer, context.saved_tensors, outer[0].contiguous()
        products, weight = layer.products, layer.weight
        products.add_gradients(gradient, x, weight, layer.bias)
        of_x = None
        if context.needs_input_grad[0]:
            panels = products.pack(weight, transposed=False)
            gate = x if layer.follows_relu else None
            of_x = products.multiply(gradient, panels, x.shape[1], gate=gate)
        return of_x, None, None, None


class KernelNorm(nn.Module):
    """Layer norm, or RMSNorm, which has no bias."""

    def __init__(self, kernels: Kernels, norm: nn.LayerNorm | nn.RMSNorm) -> None:
        super().__init__()
        self.kernels, self.weight, self.epsilon = kernels, norm.weight, norm.eps
        self.bias = norm.bias if isinstance(norm, nn.LayerNorm) else None
        self.centred = isinstance(norm, nn.LayerNorm)

    def forward(self, x: Tensor) -> Tensor:
        return self.with_bypass(x, torch.float32)[0]

    def with_bypass(self, x: Tensor, dtype: torch.dtype) -> tuple[Tensor, Tensor]:
        """Returns Norm(x) and x itself, so that one kernel adds up the two gradients."""
        return _Norm.apply(x, self, dtype, self.weight, self.bias)


class _Norm(Function):
    """Takes the parameters for the same reason as `_Linear`."""

    @staticmethod
    def forward(
        context: Any,
        x: Tensor,
        norm: KernelNorm,
        dtype: torch.dtype,
        gain: Tensor,
        bias: Tensor | None,
    ) -> tuple[Tensor, Tensor]:
        context.norm = norm
        context.save_for_backward(x)
        context.set_materialize_grads(False)
        out = torch.empty_like(x, dtype=dtype)
        shift = torch.zeros_like(gain) if bias is None else bias
        norm.kernels.norm_forward(
            dtype.itemsize,
            *map(address, (x, gain, shift)),
            norm.epsilon,
            norm.centred,
            *x.shape,
            out.data_ptr(),
        )
        return out, x

    @staticmethod
    def backward(context: Any, *outer: Any) -> tuple[Tensor | None, ...]:
        norm, (x,) = context.norm, context.saved_tensors
        of_normed = outer[0].contiguous()
        of_bypass = None if outer[1] is None else outer[1].contiguous()
        of_x = torch.empty_like(x)
        norm.kernels.norm_backward(
            of_normed.element_size(),
            x.data_ptr(),
            of_normed.data_ptr(),
            norm.weight.data_ptr(),
            norm.epsilon,
            norm.centred,
            address(of_bypass),
            *x.shape,
            of_x.data_ptr(),
            gradient_address(norm.weight),
            gradient_address(norm.bias),
        )
        return of_x, None, None, None, None


class KernelResidual(nn.Module):
    """`Residual`, with the dropout inside the sum."""

    def __init__(self, products: Products, residual: Residual) -> None:
        super().__init__()
        assert isinstance(residual.norm, KernelNorm)
        self.sublayer, self.norm = residual.sublayer, residual.norm
        self.products, self.pre_norm, self.rate = products, residual.pre_norm, residual.dropout.p

    def forward(self, x: Tensor, *context: Any) -> Tensor:
        rate = self.rate if self.training else 0.0
        if self.pre_norm:
            normed, x = self.norm.with_bypass(x, self.products.dtype)
            return _AddDropped.apply(x, self.sublayer(normed, *context), rate, self.products)
        return self.norm(_AddDropped.apply(x, self.sublayer(x, *context), rate, self.products))


class _AddDropped(Function):
    @staticmethod
    def forward(context: Any, x: Tensor, y: Tensor, rate: float, products: Products) -> Tensor:
        seed = int(torch.randint(1 << 31, ()))
        context.products, context.mask = products, (rate, seed)  # the kernels make it anew
        out = torch.empty_like(x)
        products.kernels.add_dropped(
            y.element_size(), x.data_ptr(), y.data_ptr(), x.numel(), *context.mask, out.data_ptr()
        )
        return out

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor, Tensor, None, None]:
        gradient = outer[0].contiguous()
        of_y = torch.empty_like(gradient, dtype=context.products.dtype)
        context.products.kernels.drop(
            of_y.element_size(), gradient.data_ptr(), of_y.numel(), *context.mask, of_y.data_ptr()
        )
        return gradient, of_y, None, None
