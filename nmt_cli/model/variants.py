"""What later models add to the paper's: T5, M2M-100, NLLB and mBART."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from nmt_cli.config import MAX_POSITIONS, ModelConfig

if TYPE_CHECKING:  # attention.py imports this file
    from nmt_cli.model.attention import Attend

FARTHEST = MAX_POSITIONS - 1  # that a key can lie from its query

_ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "relu": nn.ReLU,
    "gelu": nn.GELU,
    "gelu_tanh": partial(nn.GELU, approximate="tanh"),
    "swish": nn.SiLU,
}


def make_norm(config: ModelConfig) -> nn.Module:
    """RMSNorm is a layer norm that subtracts no mean and adds no bias."""
    kind = nn.RMSNorm if config.norm_type == "rms" else nn.LayerNorm
    return kind(config.d_model, config.norm_epsilon)


def make_activation(config: ModelConfig) -> nn.Module:
    activation = _ACTIVATIONS[config.activation]()
    return Gated(activation) if config.feed_forward == "gated" else activation


class Gated(nn.Module):
    """activation(x W) ⊙ x V. The two products are the halves of one."""

    def __init__(self, activation: nn.Module) -> None:
        super().__init__()
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        gate, linear = x.chunk(2, dim=-1)
        return self.activation(gate) * linear


class StackInput(nn.Module):
    """The positions and the embedding norm that a stack has to itself. The paper has neither."""

    def __init__(self, config: ModelConfig, causal: bool) -> None:
        super().__init__()
        self.positions, self.relative = None, None
        if config.positions == "per_stack":
            self.positions = nn.Parameter(torch.empty(MAX_POSITIONS, config.d_model))
        if config.positions == "relative":
            self.relative = RelativePositions(config, causal)
        self.norm: nn.Module = nn.Identity()
        if config.embedding_norm == "layer":
            self.norm = nn.LayerNorm(config.d_model, config.norm_epsilon)

    def forward(self, x: Tensor, positions: Tensor) -> Tensor:
        if self.positions is not None:
            x = x + embedding(positions, self.positions)
        return self.norm(x)

    def relate(self, attends: Sequence["Attend"]) -> Sequence["Attend"]:
        """Hands the stack's relative positions, if it has any, to each layer's self-attention."""
        if self.relative is None:
            return attends
        by_distance = self.relative()
        return [partial(attend, by_distance=by_distance) for attend in attends]


class RelativePositions(nn.Module):
    """T5's positions: each head adds to a score a number that it learns for the key's distance."""

    buckets: Tensor

    def __init__(self, config: ModelConfig, causal: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(config.relative_buckets, config.heads))
        self.register_buffer("buckets", _buckets(config, causal), persistent=False)

    def forward(self) -> Tensor:
        """[heads, distances]. Column FARTHEST + n is for a key n positions after its query."""
        return embedding(self.buckets, self.weight).T.contiguous()


def _buckets(config: ModelConfig, causal: bool) -> Tensor:
    """Near distances have a bucket each, and far ones share buckets that grow geometrically."""
    # On the CPU by name: loading builds the model on the meta device, and stores no such table.
    ahead = torch.arange(-FARTHEST, FARTHEST + 1, device="cpu")
    per_side = config.relative_buckets if causal else config.relative_buckets // 2
    distance, near = ahead.abs(), per_side // 2
    growth = (distance.clamp(min=near) / near).log() / math.log(config.relative_distance / near)
    shared = (near + (growth * (per_side - near)).long()).clamp(max=per_side - 1)
    buckets = torch.where(distance < near, distance, shared)
    return buckets if causal else torch.where(ahead > 0, per_side + buckets, buckets)


def relative_mask(
    by_distance: Tensor,
    length: int,
    visible: Tensor | None,
    causal: bool = False,
    distances: Tensor | None = None,
) -> Tensor:
    """What to add to the scores: [sentences or 1, heads, queries or 1, keys].

    `distances` is each key's position minus its query's: [queries or 1, keys]. Without it, the
    queries and the keys are the same `length` tokens, in order.
    """
    if distances is None:
        positions = torch.arange(length, device=by_distance.device)
        distances = positions - positions[:, None]
    bias = by_distance[None, :, FARTHEST + distances]
    if causal:
        visible = distances <= 0
    return bias if visible is None else torch.where(visible, bias, -torch.inf)
