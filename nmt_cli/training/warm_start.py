"""Starting a new model from another's weights, in place of random ones."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from nmt_cli.checkpoint.record import read_record
from nmt_cli.config import ModelConfig
from nmt_cli.model import Transformer


def can_start_from(model: Path, config: ModelConfig) -> bool:
    """The other model must have the same shape, but may have more layers."""
    other = read_record(model)[0].model
    cut_down = replace(
        other,
        encoder_layers=min(other.encoder_layers, config.encoder_layers),
        decoder_layers=min(other.decoder_layers, config.decoder_layers),
        dropout=config.dropout,
    )
    return cut_down == config


def lowest_layers(weights: Mapping[str, Tensor], config: ModelConfig) -> dict[str, Tensor]:
    """Leaves out the layers above those that `config` has."""
    with torch.device("meta"):
        names = Transformer(config, vocab_size=1).state_dict()
    return {name: weights[name] for name in names}
