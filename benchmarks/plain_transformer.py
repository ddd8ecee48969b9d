"""The baseline for GPUs: torch.nn.Transformer under autocast, used as its tutorials use it."""

from contextlib import AbstractContextManager

import numpy as np
import torch
from torch import Tensor, nn

from nmt_cli.config import MAX_POSITIONS, ModelConfig
from nmt_cli.data.encoded_pairs import EncodedPairs
from nmt_cli.devices import DTYPES, fastest_float
from nmt_cli.vocabulary.special import OWN_SPECIAL_IDS

PAD, START = OWN_SPECIAL_IDS.pad, OWN_SPECIAL_IDS.start


class PlainTransformer(nn.Module):
    def __init__(self, config: ModelConfig, pieces: int, device: torch.device) -> None:
        super().__init__()
        self.embedding = nn.Embedding(pieces, config.d_model)
        self.positions = nn.Embedding(MAX_POSITIONS, config.d_model)
        depths = config.encoder_layers, config.decoder_layers
        self.stacks = nn.Transformer(
            config.d_model, config.heads, *depths, config.d_ff, config.dropout, batch_first=True
        )
        self.stacks.encoder.use_nested_tensor = False  # a prototype, which training never takes
        for layer in [*self.stacks.encoder.layers, *self.stacks.decoder.layers]:
            layer.dropout = nn.Identity()  # the paper has none inside the feed-forward layer
        for module in self.stacks.modules():
            if isinstance(module, nn.MultiheadAttention):
                module.dropout = 0.0  # nor on the attention weights
        self.device, self.dtype = device, DTYPES[fastest_float(device)]
        self.optimizer = torch.optim.Adam(self.to(device).parameters(), fused=True)

    def update(self, pairs: EncodedPairs, batches: list[np.ndarray], rate: float) -> None:
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.zero_grad()
        for batch in batches:
            sides = pairs.padded(batch)
            source, target = (torch.from_numpy(side).to(self.device).long() for side in sides)
            fed = target.roll(1, 1)
            fed[:, 0] = START
            with self._autocast():
                hidden = self._decode(fed, self._encode(source), source)
                logits = (hidden @ self.embedding.weight.T).flatten(0, 1)
                loss = nn.functional.cross_entropy(
                    logits, target.flatten(), ignore_index=PAD, label_smoothing=0.1
                )
            loss.backward()
        self.optimizer.step()

    @torch.no_grad()
    def translate(self, sources: list[list[int]], length: int, batch_size: int) -> list[list[int]]:
        """Greedily. nn.Transformer has no cache, so each step decodes the whole prefix again."""
        self.eval()
        # Torch's fused encoder layer looks only for CUDA's autocast, and fails under the CPU's.
        torch.backends.mha.set_fastpath_enabled(self.device.type == "cuda")
        sources, translations = sorted(sources, key=len), []
        for first in range(0, len(sources), batch_size):
            rows = [torch.tensor(ids) for ids in sources[first : first + batch_size]]
            source = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=PAD)
            source = source.to(self.device)
            target = source.new_full((len(source), 1), START)
            with self._autocast():
                memory = self._encode(source)
                for _ in range(length):
                    logits = self._decode(target, memory, source)[:, -1] @ self.embedding.weight.T
                    target = torch.cat([target, logits.argmax(1, keepdim=True)], 1)
            translations += target[:, 1:].tolist()
        return translations

    def _encode(self, source: Tensor) -> Tensor:
        return self.stacks.encoder(self._embed(source), src_key_padding_mask=source == PAD)

    def _decode(self, target: Tensor, memory: Tensor, source: Tensor) -> Tensor:
        return self.stacks.decoder(
            self._embed(target),
            memory,
            tgt_mask=self.stacks.generate_square_subsequent_mask(target.shape[1], self.device),
            memory_key_padding_mask=source == PAD,
            tgt_is_causal=True,
        )

    def _embed(self, pieces: Tensor) -> Tensor:
        return self.embedding(pieces) + self.positions.weight[: pieces.shape[1]]

    def _autocast(self) -> AbstractContextManager:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)
