"""The model's leaves as kernels, for training. They keep its parameters and their names."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import Function

from nmt_cli.kernels import Kernels, address
from nmt_cli.kernels.training.products import Products
from nmt_cli.model import Transformer
from nmt_cli.model.layers import FeedForward, Residual


def swap_in_kernels(model: Transformer, products: Products) -> None:
    """Afterwards the model takes flat tokens, and every parameter needs a `grad` to add to."""
    model.swap(nn.Linear, lambda linear: KernelLinear(products, linear))
    model.swap(nn.LayerNorm, lambda norm: KernelNorm(products.kernels, norm))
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
        return _Linear.apply(x.to(self.products.dtype), self)


class _Linear(Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: KernelLinear) -> Tensor:
        context.layer = layer
        context.save_for_backward(x)
        products, weight = layer.products, layer.weight
        panels = products.pack(weight, transposed=True)
        return products.multiply(x, panels, len(weight), layer.bias, layer.floor)

    @staticmethod
    def backward(context: Any, *outer: Tensor) -> tuple[Tensor, None]:
        layer, (x,), gradient = context.layer, context.saved_tensors, outer[0].contiguous()
        products, weight = layer.products, layer.weight
        products.add_gradients(gradient, x, weight, layer.bias)
        panels, gate = products.pack(weight, transposed=False), x if layer.follows_relu else None
        return products.multiply(gradient, panels, x.shape[1], gate=gate), None


class KernelNorm(nn.Module):
    def __init__(self, kernels: Kernels, norm: nn.LayerNorm) -> None:
        super().__init__()
        self.kernels, self.weight, self.bias, self.eps = kernels, norm.weight, norm.bias, norm.eps

    def forward(self, x: Tensor) -> Tensor:
        return _Norm.apply(x, self, torch.float32)[0]


class _Norm(Function):
    """Returns LayerNorm(x) and x itself, so that one pass adds up the two gradients."""

    @staticmethod
    def forward(
        context: Any, x: Tensor, norm: KernelNorm, dtype: torch.dtype
    ) -> tuple[Tensor, Tensor]:
        context.norm = norm
        context.save_for_backward(x)
        context.set_materialize_grads(False)
        out = torch.empty_like(x, dtype=dtype)
        norm.kernels.norm_forward(
            *(dtype.itemsize, x.data_ptr(), norm.weight.data_ptr(), norm.bias.data_ptr()),
            *(norm.eps, *x.shape, out.data_ptr()),
        )
        return out, x

    @staticmethod
    def backward(context: Any, *outer: Any) -> tuple[Tensor, None, None]:
        norm, (x,) = context.norm, context.saved_tensors
        through, bypass = (None if each is None else each.contiguous() for each in outer)
        assert through is not None
        gradient = torch.empty_like(x)
        norm.kernels.norm_backward(
            *(through.element_size(), x.data_ptr(), through.data_ptr(), norm.weight.data_ptr()),
            *(norm.eps, address(bypass), *x.shape, gradient.data_ptr()),
            *(norm.weight.grad.data_ptr(), norm.bias.grad.data_ptr()),
        )
        return gradient, None, None


class KernelResidual(nn.Module):
    """`Residual`, with the dropout inside the sum."""

    def __init__(self, products: Products, residual: Residual) -> None:
        super().__init__()
        self.sublayer, self.norm = residual.sublayer, residual.norm
        self.products, self.pre_norm, self.rate = products, residual.pre_norm, residual.dropout.p

    def forward(self, x: Tensor, *context: Any) -> Tensor:
        inner, x = _Norm.apply(x, self.norm, self.products.dtype) if self.pre_norm else (x, x)
        y = self.sublayer(inner, *context)
        total = _AddDropped.apply(x, y, self.rate * self.training, self.products)
        return total if self.pre_norm else self.norm(total)


class _AddDropped(Function):
    @staticmethod
    def forward(context: Any, x: Tensor, y: Tensor, rate: float, products: Products) -> Tensor:
        context.products, context.mask = products, (rate, int(torch.randint(1 << 31, ())))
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
