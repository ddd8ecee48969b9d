"""The plain model for the forced pass, beside a back end that holds the weights in int8."""

import torch
from torch import Tensor
from torch.nn.functional import linear

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.weights import LargeWeights
from nmt_cli.decoding.backends.plain import output_log_probs

_LOGITS_AT_ONCE, _LEAST_ROWS = 1 << 22, 64
_PIECES_AT_ONCE = 1 << 14  # of a large model's output matrix


class PlainModel:
    """A large model's fp32 weights stay in their file, and each part is let go after its use."""

    def __init__(self, model: Model, device: torch.device, dtype: torch.dtype) -> None:
        self.transformer = model.transformer().to(device, dtype)
        self._mapped: LargeWeights | None = None
        if isinstance(model.weights, LargeWeights):
            self._mapped = weights = model.weights
            for layer in [*self.transformer.encoder, *self.transformer.decoder]:
                layer.register_forward_hook(lambda *_: weights.release())

    def log_probs(self, source: Tensor, fed: Tensor, wanted: Tensor) -> Tensor:
        """Returns the log-probability of each piece of `wanted`, which has the shape of `fed`."""
        hidden = self.transformer(source, fed).flatten(0, 1)
        rows = max(_LEAST_ROWS, _LOGITS_AT_ONCE // len(self.transformer.embedding.output))
        chunks = zip(hidden.split(rows), wanted.reshape(-1, 1).split(rows), strict=True)
        found = [self._distributions(states).gather(1, pieces) for states, pieces in chunks]
        return torch.cat(found).view_as(wanted)

    def _distributions(self, hidden: Tensor) -> Tensor:
        if self._mapped is None:
            return output_log_probs(self.transformer, hidden)
        embedding = self.transformer.embedding
        logits = hidden.new_empty((len(hidden), len(embedding.output)))
        for start in range(0, len(embedding.output), _PIECES_AT_ONCE):
            pieces = slice(start, start + _PIECES_AT_ONCE)
            logits[:, pieces] = linear(hidden, embedding.output[pieces])
            self._mapped.release()
        if embedding.output_bias is not None:
            logits += embedding.output_bias
        return logits.log_softmax(-1, dtype=torch.float32)
