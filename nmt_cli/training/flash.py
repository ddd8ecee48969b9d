"""The pass for recent GPUs: flash attention on packed sentences, so that nothing is padded."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from nmt_cli.config import ModelConfig
from nmt_cli.devices import AMPERE
from nmt_cli.model.attention import Attend
from nmt_cli.training.passes import Packed, TorchPass

# Flash attention has kernels for these widths of a head, and no others.
_HEAD_WIDTHS = range(8, 256 + 1, 8)


class FlashPass(TorchPass):
    """Packs every batch, so that tensors vary only in their number of tokens."""

    def should_pack(self, target: np.ndarray) -> bool:
        return True

    def attention(self, asking: Packed, seen: Packed, causal: bool) -> Attend:
        return partial(_flash_attention, asking, seen, causal)


def _flash_attention(
    asking: Packed, seen: Packed, causal: bool, q: Tensor, k: Tensor, v: Tensor
) -> Tensor:
    from torch.nn.attention.varlen import varlen_attn

    bounds = asking.starts, seen.starts, asking.longest, seen.longest
    # The window is how far a query sees to its left and to its right, where -1 is without limit.
    out = varlen_attn(q, k, v, *bounds, window_size=(-1, 0 if causal else -1))
    assert isinstance(out, Tensor)
    return out


def unmet_need(config: ModelConfig, device: torch.device, precision: str) -> str | None:
    """Says what flash attention would need here, or returns None if it has all."""
    if device.type != "cuda":
        return f"CUDA, not {device}"
    if torch.cuda.get_device_capability(device) < AMPERE:
        return f"an Ampere GPU (sm_80) or a later one, not {torch.cuda.get_device_name(device)}"
    if torch.version.hip or not torch.backends.cuda.is_flash_attention_available():
        return "a build of torch with NVIDIA's flash attention, such as those for Linux"
    if precision != "bf16":
        return f"bf16, not {precision}"
    if config.positions == "relative":
        return "a model without relative positions, which flash attention cannot add"
    if config.d_k != config.d_v or config.d_k not in _HEAD_WIDTHS:
        return f"d_k = d_v, a multiple of 8 up to 256, not {config.d_k} and {config.d_v}"
    return None
