"""Matrix products through the kernels. Activations are [tokens, width]; weights stay fp32."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from nmt_cli.kernels import Kernels, address


@dataclass(frozen=True)
class Products:
    kernels: Kernels
    dtype: torch.dtype  # of the factors and the results: bf16 or fp32

    def pack(self, weight: Tensor, transposed: bool) -> Tensor:
        """Lays out a weight, or its transpose, as the right side of `multiply`."""
        outputs, inputs = weight.shape
        shape = (inputs, outputs) if transposed else (outputs, inputs)
        size = self.dtype.itemsize
        panels = torch.empty(self.kernels.panels_bytes(size, *shape), dtype=torch.int8)
        self.kernels.pack_panels(
            size, weight.data_ptr(), outputs, inputs, transposed, panels.data_ptr()
        )
        return panels

    def multiply(
        self,
        x: Tensor,
        panels: Tensor,
        columns: int,
        bias: Tensor | None = None,
        floor: float = -math.inf,
        gate: Tensor | None = None,
    ) -> Tensor:
        """max(floor, x · panels + bias), and zero wherever `gate` is not positive."""
        out = x.new_empty((len(x), columns))
        self._product(
            x.data_ptr(),
            x.stride(0),
            *x.shape,
            panels.data_ptr(),
            columns,
            address(bias),
            floor,
            address(gate),
            out.data_ptr(),
        )
        return out

    def add_gradients(self, outer: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None) -> None:
        """Adds those of x Wᵀ + b straight into `grad`, which saves autograd's cast and sum."""
        if not weight.requires_grad:
            if bias is not None and bias.requires_grad:
                assert bias.grad is not None
                bias.grad += outer.sum(0, dtype=bias.dtype)
            return
        outputs, inputs = weight.shape
        self._add_weight_gradient(
            outer.data_ptr(),
            outer.stride(0),
            outputs,
            x.data_ptr(),
            inputs,
            len(x),
            gradient_address(weight),
            gradient_address(bias),
        )

    @property
    def _product(self) -> Callable[..., None]:
        return partial(self.kernels.product, self.dtype.itemsize)

    @property
    def _add_weight_gradient(self) -> Callable[..., None]:
        return partial(self.kernels.add_weight_gradient, self.dtype.itemsize)


@dataclass(frozen=True)
class FixedPointProducts(Products):
    """Takes and gives fp32, and rounds both factors to int16 on the way."""

    dtype: torch.dtype = torch.float32

    def pack(self, weight: Tensor, transposed: bool) -> Tensor:
        shape = weight.T.shape if transposed else weight.shape
        panels = super().pack(weight, transposed)
        rounded = torch.empty(self.kernels.fixed_panels_bytes(*shape), dtype=torch.int8)
        self.kernels.fixed_panels(panels.data_ptr(), *shape, rounded.data_ptr())
        return rounded

    @property
    def _product(self) -> Callable[..., None]:
        return self.kernels.fixed_product

    @property
    def _add_weight_gradient(self) -> Callable[..., None]:
        return self.kernels.fixed_add_weight_gradient


def gradient_address(parameter: Tensor | None) -> int | None:
    """Says where a kernel adds a parameter's gradient: nowhere, if it is absent or frozen."""
    if parameter is None or not parameter.requires_grad:
        return None
    assert parameter.grad is not None
    return parameter.grad.data_ptr()
