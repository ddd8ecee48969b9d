"""Section 3: the encoder and the decoder."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn

from nmt_cli.config import ModelConfig
from nmt_cli.model.attention import Attend, KeysValues, padded
from nmt_cli.model.embedding import Embedding
from nmt_cli.model.layers import DecoderLayer, EncoderLayer
from nmt_cli.model.variants import StackInput, make_norm
from nmt_cli.vocabulary.special import OWN_SPECIAL_IDS, SpecialIds


class Transformer(nn.Module):
    """Ends at hidden states: the logits are their product with `embedding.output`."""

    def __init__(
        self, config: ModelConfig, vocab_size: int, special: SpecialIds = OWN_SPECIAL_IDS
    ) -> None:
        super().__init__()
        self.config, self.special = config, special
        self.embedding = Embedding(config, vocab_size)
        self.dropout = nn.Dropout(config.dropout)
        self.encoder_input = StackInput(config, causal=False)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.encoder_norm = _final_norm(config)
        self.decoder_input = StackInput(config, causal=True)
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        self.decoder_norm = _final_norm(config)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        """Hidden states for whole sentences: [sentences, positions], padded on the right."""
        to_source = padded((source != self.special.pad).unsqueeze(1))
        to_target = [padded(causal=True)] * len(self.decoder)
        memory = self.encode(source, positions_of(source), to_source)
        return self.decode(target, positions_of(target), self.project(memory), to_target, to_source)

    def encode(self, source: Tensor, positions: Tensor, to_source: Attend) -> Tensor:
        x = self.dropout(self.encoder_input(self.embedding(source, positions), positions))
        (to_source,) = self.encoder_input.relate([to_source])
        for layer in self.encoder:
            x = layer(x, to_source)
        return self.encoder_norm(x)

    def project(self, memory: Tensor) -> list[KeysValues]:
        """The source as each decoder layer attends to it."""
        layers: list[Any] = list(self.decoder)
        return [layer.source_attention.sublayer.project(memory) for layer in layers]

    def decode(
        self,
        target: Tensor,
        positions: Tensor,
        source: Sequence[KeysValues],
        to_target: Sequence[Attend],
        to_source: Attend,
    ) -> Tensor:
        """`to_target` has an entry for each layer, since each may hold a cache of its own."""
        x = self.dropout(self.decoder_input(self.embedding(target, positions), positions))
        to_target = self.decoder_input.relate(to_target)
        for layer, keys_values, attend in zip(self.decoder, source, to_target, strict=True):
            x = layer(x, keys_values, attend, to_source)
        return self.decoder_norm(x)

    def initialize(self) -> Self:
        for module in self.modules():
            if isinstance(module, nn.Linear):
                nn.init.xavier_uniform_(module.weight)
                if module.bias is not None:
                    nn.init.zeros_(module.bias)
        inputs = nn.ModuleList([self.embedding, self.encoder_input, self.decoder_input])
        for table in inputs.parameters():
            if table.dim() == 2:
                nn.init.normal_(table, std=self.config.d_model**-0.5)
        return self

    @classmethod
    def from_weights(
        cls,
        config: ModelConfig,
        weights: Mapping[str, Tensor],
        special: SpecialIds = OWN_SPECIAL_IDS,
    ) -> Self:
        """A model for inference that shares `weights` instead of copying them."""
        with torch.device("meta"):
            model = cls(config, len(weights["embedding.weight"]), special)
        # Matrices in int8 can have no gradients, and only wait for the kernels to be swapped in.
        model.requires_grad_(weights["embedding.weight"].is_floating_point())
        model.load_state_dict(weights, assign=True)
        return model.to(model.embedding.weight.device).eval()

    def swap(self, kind: type[nn.Module], replace: Callable[[Any], nn.Module]) -> None:
        """Exchanges every part of one kind, which is how a fast path gets in."""
        for parent in list(self.modules()):
            for name, child in parent.named_children():
                if isinstance(child, kind):
                    setattr(parent, name, replace(child))


def positions_of(sentences: Tensor) -> Tensor:
    return torch.arange(sentences.shape[1], device=sentences.device)


def _final_norm(config: ModelConfig) -> nn.Module:
    return make_norm(config) if config.norm == "pre" else nn.Identity()
