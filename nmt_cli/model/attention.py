"""Section 3.2: attention."""

from typing import NamedTuple, Protocol

from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from nmt_cli.config import ModelConfig
from nmt_cli.model.variants import relative_mask


class Attend(Protocol):
    """softmax(QKᵀ / √d_k) V for each head, on tensors of [..., heads, d].

    Only this callable knows how the leading axes are laid out and which keys a query may see; all
    else works token by token. A model with relative positions also passes `by_distance`.
    """

    def __call__(
        self, queries: Tensor, keys: Tensor, values: Tensor, /, by_distance: Tensor | None = None
    ) -> Tensor: ...


class KeysValues(NamedTuple):
    keys: Tensor  # [..., heads, d_k]
    values: Tensor  # [..., heads, d_v]


def padded(
    visible: Tensor | None = None, causal: bool = False, distances: Tensor | None = None
) -> Attend:
    """3.2.1, on [sentences, positions, heads, d].

    `visible` is [sentences, queries or 1, keys]; `causal` hides later positions instead.
    `distances` is for keys that do not lie in the order of their positions: see `relative_mask`.
    """
    mask = None if visible is None else visible.unsqueeze(1)

    def attend(q: Tensor, k: Tensor, v: Tensor, by_distance: Tensor | None = None) -> Tensor:
        q, k, v = (x.transpose(1, 2) for x in (q, k, v))
        if by_distance is not None:
            bias = relative_mask(by_distance, k.shape[2], mask, causal, distances).to(q.dtype)
            return scaled_dot_product_attention(q, k, v, bias).transpose(1, 2)
        return scaled_dot_product_attention(q, k, v, mask, is_causal=causal).transpose(1, 2)

    return attend


class SelfAttention(nn.Module):
    """3.2.2: multi-head attention of a sentence to itself. W^Q, W^K and W^V are one product."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads, bias = config.heads, config.biases == "all"
        self.widths = [config.heads * d for d in (config.d_k, config.d_k, config.d_v)]
        self.w_qkv = nn.Linear(config.d_model, sum(self.widths), bias)
        self.w_o = nn.Linear(config.heads * config.d_v, config.d_model, bias)

    def forward(self, x: Tensor, attend: Attend) -> Tensor:
        queries, keys, values = _split_heads(self.w_qkv(x), self.widths, self.heads)
        return self.w_o(attend(queries, keys, values).flatten(-2))


class SourceAttention(nn.Module):
    """3.2.3: multi-head attention of the decoder to the encoder's output."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads, bias = config.heads, config.biases == "all"
        self.widths = [config.heads * d for d in (config.d_k, config.d_v)]
        self.w_q = nn.Linear(config.d_model, config.heads * config.d_k, bias)
        self.w_kv = nn.Linear(config.d_model, sum(self.widths), bias)
        self.w_o = nn.Linear(config.heads * config.d_v, config.d_model, bias)

    def project(self, memory: Tensor) -> KeysValues:
        """Apart from `forward`, because decoding needs it once and not at every step."""
        return KeysValues(*_split_heads(self.w_kv(memory), self.widths, self.heads))

    def forward(self, x: Tensor, source: KeysValues, attend: Attend) -> Tensor:
        queries = self.w_q(x).unflatten(-1, (self.heads, -1))
        return self.w_o(attend(queries, source.keys, source.values).flatten(-2))


def _split_heads(x: Tensor, widths: list[int], heads: int) -> list[Tensor]:
    return [part.view(*x.shape[:-1], heads, -1) for part in x.split_with_sizes(widths, -1)]
