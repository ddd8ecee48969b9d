"""Sections 3.4 and 3.5: embeddings and positions."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from nmt_cli.config import MAX_POSITIONS, ModelConfig


class Embedding(nn.Module):
    """`weight` embeds the source and the target, and is also the pre-softmax projection."""

    positions: Tensor

    def __init__(self, config: ModelConfig, vocab_size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(vocab_size, config.d_model))
        self.output_bias = nn.Parameter(torch.zeros(vocab_size)) if config.biases == "all" else None
        self.scale = math.sqrt(config.d_model)
        self.dropout = nn.Dropout(config.dropout)
        if config.positions == "learned":
            self.positions = nn.Parameter(torch.empty(MAX_POSITIONS, config.d_model))
        else:
            self.register_buffer("positions", sinusoids(config.d_model), persistent=False)

    def forward(self, pieces: Tensor, positions: Tensor) -> Tensor:
        x = embedding(pieces, self.weight) * self.scale
        return self.dropout(x + embedding(positions, self.positions))


def sinusoids(d_model: int) -> Tensor:
    """PE(pos, 2i) = sin(pos / 10000^(2i / d_model)), and PE(pos, 2i + 1) is the cosine."""
    # On the CPU by name: loading builds the model on the meta device, and stores no such table.
    position = torch.arange(MAX_POSITIONS, dtype=torch.float64, device="cpu")
    two_i = torch.arange(0, d_model, 2, dtype=torch.float64, device="cpu")
    angle = position[:, None] / 10_000 ** (two_i / d_model)
    return torch.stack([angle.sin(), angle.cos()], dim=-1).flatten(1)[:, :d_model].float()
