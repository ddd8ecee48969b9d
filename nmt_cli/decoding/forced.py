"""What a model makes of a given translation: its probabilities, and where it looks."""

import copy
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.decoding.backends.ensemble import log_mean
from nmt_cli.decoding.plain_model import PlainModel
from nmt_cli.model.attention import Attend, padded
from nmt_cli.model.transformer import Transformer, positions_of
from nmt_cli.model.variants import relative_mask
from nmt_cli.vocabulary.directions import Prompt
from nmt_cli.vocabulary.framing import Framing

PiecePair = tuple[list[int], list[int]]  # source and target, without a prompt or an end

_TOKENS_AT_ONCE = 2048
_LEAST_SHARE_OF_WIDTH = 0.7


class AttentionMaps(NamedTuple):
    """Each is [layers, heads, queries, keys]. They cover the pieces of `Framing` too."""

    encoder: np.ndarray
    decoder: np.ndarray
    cross: np.ndarray


class ForcedPass:
    """The model on whole sentences. Of an ensemble, the first model's attention counts.

    `in_int8` is the first model as a back end runs it. It finds alignments several times faster.
    """

    def __init__(
        self,
        models: Sequence[Model],
        device: torch.device,
        dtype: torch.dtype,
        in_int8: Transformer | None = None,
    ) -> None:
        self._in_int8 = in_int8
        self.framing = Framing(models[0].vocabulary, models[0].direction.prompt)
        self._device, self._pad = device, models[0].vocabulary.special.pad

        @cache  # most translations never need them
        def plain_models() -> list[PlainModel]:
            return [PlainModel(model, device, dtype) for model in models]

        self._models = plain_models

    def with_prompt(self, prompt: Prompt) -> "ForcedPass":
        """A pass for another direction, which shares this one's models."""
        other = copy.copy(self)
        other.framing = Framing(self.framing.vocabulary, prompt)
        return other

    def log_probs(self, pairs: Sequence[PiecePair]) -> list[np.ndarray]:
        """Of each piece of the target, and then of its end."""

        def of_batch(source: Tensor, target: Tensor) -> Tensor:
            fed, wanted = target[:, :-1], target[:, 1:]
            return log_mean([model.log_probs(source, fed, wanted) for model in self._models()])

        forced = len(self.framing.before_target) - 1
        return [row[forced:][: len(pair[1]) + 1] for pair, row in self._each(pairs, of_batch)]

    def alignments(self, pairs: Sequence[PiecePair], exact: bool = False) -> list[np.ndarray]:
        """[target pieces, source pieces]: how much each target piece owes to each source piece."""

        def of_batch(source: Tensor, target: Tensor) -> Tensor:
            model = self._in_int8
            if exact or model is None:
                model = self._models()[0].transformer
            layers: list[Tensor] = []
            keepers = {"cross": lambda weights: layers.append(weights.mean(1))}
            self._watch_attention(model, source, target[:, :-1], keepers)
            cross = torch.stack(layers)
            # Layers look at a word's source while they write it, and again when they read it back.
            writing = cross[len(cross) // 2 :].mean(0)
            reading = cross[: math.ceil(len(cross) / 2)].mean(0)
            return writing[:, :-1] + reading[:, 1:]

        found, forced = [], len(self.framing.before_target) - 1
        for (source, target), weights in self._each(pairs, of_batch):
            prompt = len(self.framing.prompt_for(source))
            of_text = weights[forced : forced + len(target), prompt : prompt + len(source)]
            # Pieces beyond the model's positions were left off, and get no weight.
            missing = (0, len(target) - of_text.shape[0]), (0, len(source) - of_text.shape[1])
            of_text = np.pad(of_text, missing)
            found.append(of_text / (of_text.sum(1, keepdims=True) + 1e-9))
        return found

    @torch.inference_mode()
    def attention_maps(self, pair: PiecePair) -> AttentionMaps:
        source, target = self._tensors([pair])
        kinds: dict[str, list[Tensor]] = {kind: [] for kind in AttentionMaps._fields}
        keepers = {kind: layers.append for kind, layers in kinds.items()}
        self._watch_attention(self._models()[0].transformer, source, target[:, :-1], keepers)
        return AttentionMaps(*(torch.cat(layers).cpu().numpy() for layers in kinds.values()))

    def _watch_attention(
        self,
        model: Transformer,
        source: Tensor,
        target: Tensor,
        keepers: Mapping[str, Callable[[Tensor], None]],
    ) -> None:
        """Gives each layer's [sentences, heads, queries, keys] to the keeper of its kind, if any.

        The model gets a row for each token, which is the only layout that the kernels take.
        """
        sentences = len(source)

        def watching(kind: str, visible: Tensor) -> Attend:
            def attend(
                q: Tensor, k: Tensor, v: Tensor, by_distance: Tensor | None = None
            ) -> Tensor:
                q, k, v = (rows.unflatten(0, (sentences, -1)) for rows in (q, k, v))
                if kind in keepers:
                    scores = torch.einsum("sqhd,skhd->shqk", q, k).float() * k.shape[-1] ** -0.5
                    if by_distance is not None:
                        scores += relative_mask(by_distance, k.shape[1], visible=None)
                    keepers[kind](scores.masked_fill(~visible[:, None], -torch.inf).softmax(-1))
                return padded(visible)(q, k, v, by_distance).flatten(0, 1).contiguous()

            return attend

        def rows_of(side: Tensor) -> tuple[Tensor, Tensor]:
            return side.flatten().contiguous(), positions_of(side).repeat(sentences)

        real, positions = (source != self._pad).unsqueeze(1), positions_of(target)
        earlier = (positions <= positions[:, None])[None]
        memory = model.encode(*rows_of(source), watching("encoder", real))
        to_target = [watching("decoder", earlier)] * len(model.decoder)
        model.decode(*rows_of(target), model.project(memory), to_target, watching("cross", real))

    def _each(
        self, pairs: Sequence[PiecePair], compute: Callable[[Tensor, Tensor], Tensor]
    ) -> Iterator[tuple[PiecePair, np.ndarray]]:
        """In order, each pair with its row of what `compute` makes of its batch."""
        widths = [max(map(len, pair)) + 2 for pair in pairs]
        order = sorted(range(len(pairs)), key=widths.__getitem__)
        rows: dict[int, np.ndarray] = {}
        while order:
            batch = order[-max(1, _TOKENS_AT_ONCE // widths[order[-1]]) :]
            if self._device.type == "cpu":  # There, padding costs as much as text.
                least = _LEAST_SHARE_OF_WIDTH * widths[order[-1]]
                batch = [index for index in batch if widths[index] >= least]
            del order[-len(batch) :]
            with torch.inference_mode():
                result = compute(*self._tensors([pairs[index] for index in batch]))
            rows |= dict(zip(batch, result.cpu().numpy(), strict=True))
        return ((pair, rows[index]) for index, pair in enumerate(pairs))

    def _tensors(self, pairs: Sequence[PiecePair]) -> list[Tensor]:
        sources = [torch.tensor(self.framing.source(source)) for source, _ in pairs]
        targets = [torch.tensor(self.framing.target(target)) for _, target in pairs]
        return [
            pad_sequence(side, batch_first=True, padding_value=self._pad).to(self._device)
            for side in (sources, targets)
        ]
