"""The pass behind --compile: torch.compile, and flash attention on packed sentences."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from nmt_cli.config import ModelConfig
from nmt_cli.devices import AMPERE
from nmt_cli.errors import NmtError
from nmt_cli.model import Transformer
from nmt_cli.model.attention import Attend
from nmt_cli.training.dropout import NO_WORD_DROPOUT, WordDropout
from nmt_cli.training.loss import Objective, OutputLayer
from nmt_cli.training.passes import Packed, TorchPass

# Flash attention has kernels for these widths of a head, and no others.
_HEAD_WIDTHS = range(8, 256 + 1, 8)


class CompiledPass(TorchPass):
    """Packs every batch, so that tensors vary only in their number of tokens."""

    def __init__(self, model: Transformer, precision: str) -> None:
        super().__init__(model, precision)
        for layer in [*model.encoder, *model.decoder]:
            layer.compile(dynamic=True)
        self.differentiate = torch.compile(OutputLayer.differentiate, dynamic=True)

    def __call__(
        self,
        source: np.ndarray,
        target: np.ndarray,
        objective: Objective,
        word_dropout: WordDropout = NO_WORD_DROPOUT,
    ) -> Tensor:
        from torch.fx.experimental import _config

        # Torch would take sizes that happen to be equal in the first batch to be equal for good,
        # and compile anew at the second. They are equal in `try_largest_batch`.
        with _config.patch(use_duck_shape=False):  # type: ignore[attr-defined]
            return super().__call__(source, target, objective, word_dropout)

    def should_pack(self, target: np.ndarray) -> bool:
        return True

    def attention(self, asking: Packed, seen: Packed, causal: bool) -> Attend:
        return partial(_flash_attention, asking, seen, causal)

    def output_layer(self) -> OutputLayer:
        layer = super().output_layer()
        layer.differentiate = self.differentiate  # type: ignore[method-assign]
        return layer


def _flash_attention(
    asking: Packed, seen: Packed, causal: bool, q: Tensor, k: Tensor, v: Tensor
) -> Tensor:
    from torch.nn.attention.varlen import varlen_attn

    bounds = asking.starts, seen.starts, asking.longest, seen.longest
    # The window is how far a query sees to its left and to its right, where -1 is without limit.
    out = varlen_attn(q, k, v, *bounds, window_size=(-1, 0 if causal else -1))
    assert isinstance(out, Tensor)
    return out


def compiled_pass(model: Transformer, precision: str) -> CompiledPass:
    check_compilable(model.config, model.embedding.weight.device, precision)
    return CompiledPass(model, precision)


def check_compilable(config: ModelConfig, device: torch.device, precision: str) -> None:
    """Refuses what flash attention would refuse, but before the minutes that compiling takes."""
    if need := _unmet_need(config, device, precision):
        raise NmtError(f"--compile needs {need}. Leave it out.")


def _unmet_need(config: ModelConfig, device: torch.device, precision: str) -> str | None:
    if device.type != "cuda":
        return f"CUDA, not {device}"
    if torch.cuda.get_device_capability(device) < AMPERE:
        return f"an Ampere GPU (sm_80) or a later one, not {torch.cuda.get_device_name(device)}"
    if precision != "bf16":
        return f"bf16, not {precision}"
    if config.positions == "relative":
        return "a model without relative positions, which flash attention cannot add"
    if config.d_k != config.d_v or config.d_k not in _HEAD_WIDTHS:
        return f"d_k = d_v, a multiple of 8 up to 256, not {config.d_k} and {config.d_v}"
    return None
