"""Sections 3.1 and 3.3: the layers of the two stacks."""

from typing import Any, Generic, TypeVar

from torch import Tensor, nn

from nmt_cli.config import ModelConfig
from nmt_cli.model.attention import Attend, KeysValues, SelfAttention, SourceAttention
from nmt_cli.model.variants import make_activation, make_norm

SubLayer = TypeVar("SubLayer", bound=nn.Module)


class EncoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention = Residual(SelfAttention(config), config)
        self.feed_forward = Residual(FeedForward(config), config)

    def forward(self, x: Tensor, to_source: Attend) -> Tensor:
        x = self.self_attention(x, to_source)
        return self.feed_forward(x)


class DecoderLayer(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.self_attention = Residual(SelfAttention(config), config)
        self.source_attention = Residual(SourceAttention(config), config)
        self.feed_forward = Residual(FeedForward(config), config)

    def forward(
        self, x: Tensor, source: KeysValues, to_target: Attend, to_source: Attend
    ) -> Tensor:
        x = self.self_attention(x, to_target)
        x = self.source_attention(x, source, to_source)
        return self.feed_forward(x)


class Residual(nn.Module, Generic[SubLayer]):
    """3.1: LayerNorm(x + Dropout(Sublayer(x))). Pre-norm moves the norm inside."""

    def __init__(self, sublayer: SubLayer, config: ModelConfig) -> None:
        super().__init__()
        self.sublayer = sublayer
        self.dropout = nn.Dropout(config.dropout)
        self.norm = make_norm(config)
        self.pre_norm = config.norm == "pre"

    def forward(self, x: Tensor, *context: Any) -> Tensor:
        if self.pre_norm:
            return x + self.dropout(self.sublayer(self.norm(x), *context))
        return self.norm(x + self.dropout(self.sublayer(x, *context)))


class FeedForward(nn.Module):
    """3.3: FFN(x) = max(0, x W_1 + b_1) W_2 + b_2."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        parts, bias = 2 if config.feed_forward == "gated" else 1, config.biases != "none"
        self.w_1 = nn.Linear(config.d_model, parts * config.d_ff, bias)
        self.activation = make_activation(config)
        self.w_2 = nn.Linear(config.d_ff, config.d_model, bias)

    def forward(self, x: Tensor) -> Tensor:
        return self.w_2(self.activation(self.w_1(x)))
