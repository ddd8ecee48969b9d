"""Sections 3.4 and 3.5: embeddings and positions."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from nmt_cli.config import MAX_POSITIONS, ModelConfig


class Embedding(nn.Module):
    """`weight` embeds the source and the target, and in the paper is the output matrix too."""

    positions: Tensor | None

    def __init__(self, config: ModelConfig, vocab_size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(vocab_size, config.d_model))
        untied = config.output == "untied"
        self.output_weight = nn.Parameter(torch.empty_like(self.weight)) if untied else None
        self.output_bias = nn.Parameter(torch.zeros(vocab_size)) if config.biases == "all" else None
        self.scale = math.sqrt(config.d_model)
        if config.positions == "learned":
            self.positions = nn.Parameter(torch.empty(MAX_POSITIONS, config.d_model))
        else:
            table = sinusoids(config.d_model) if config.positions == "sinusoidal" else None
            self.register_buffer("positions", table, persistent=False)

    @property
    def output(self) -> Tensor:
        """The pre-softmax projection."""
        return self.weight if self.output_weight is None else self.output_weight

    def forward(self, pieces: Tensor, positions: Tensor) -> Tensor:
        x = embedding(pieces, self.weight) * self.scale
        return x if self.positions is None else x + embedding(positions, self.positions)


def sinusoids(d_model: int) -> Tensor:
    """PE(pos, 2i) = sin(pos / 10000^(2i / d_model)), and PE(pos, 2i + 1) is the cosine."""
    # On the CPU by name: loading builds the model on the meta device, and stores no such table.
    position = torch.arange(MAX_POSITIONS, dtype=torch.float64, device="cpu")
    two_i = torch.arange(0, d_model, 2, dtype=torch.float64, device="cpu")
    angle = position[:, None] / 10_000 ** (two_i / d_model)
    return torch.stack([angle.sin(), angle.cos()], dim=-1).flatten(1)[:, :d_model].float()
