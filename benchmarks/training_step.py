"""An update of ours beside a plain nn.Transformer under autocast, on the same batches.

Meant for a GPU. The text is random, with the lengths of news.
"""

import argparse
from functools import partial
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.common import interleaved
from benchmarks.ranks import news_lengths
from nmt_cli.checkpoint.state import TrainingState
from nmt_cli.config import Recipe
from nmt_cli.data.batching import Place, UpdateShape, updates
from nmt_cli.data.dataset import EncodedPairs
from nmt_cli.devices import DTYPES, choose_device, fastest_float
from nmt_cli.model import Transformer
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.recipe_files import parse_overrides, read_recipe
from nmt_cli.training.updater import Updater
from nmt_cli.vocabulary.special import OWN_SPECIAL_IDS

PIECES, RATE = 37_000, 1e-4


class Plain(nn.Module):
    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        super().__init__()
        config = recipe.model
        self.embedding = nn.Embedding(PIECES, config.d_model)
        self.positions = nn.Embedding(1024, config.d_model)
        depths = config.encoder_layers, config.decoder_layers
        self.stacks = nn.Transformer(
            config.d_model, config.heads, *depths, config.d_ff, config.dropout, batch_first=True
        )
        for layer in [*self.stacks.encoder.layers, *self.stacks.decoder.layers]:
            layer.dropout = nn.Identity()  # the paper has none inside the feed-forward layer
        for module in self.stacks.modules():
            if isinstance(module, nn.MultiheadAttention):
                module.dropout = 0.0  # nor on the attention weights
        self.device = device
        self.optimizer = torch.optim.Adam(self.to(device).parameters(), RATE, fused=True)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        fed = target.roll(1, 1).index_fill(1, target.new_zeros(1), OWN_SPECIAL_IDS.start)
        x, y = (self.embedding(s) + self.positions.weight[: s.shape[1]] for s in (source, fed))
        hidden = self.stacks(
            x,
            y,
            tgt_mask=self.stacks.generate_square_subsequent_mask(y.shape[1], self.device),
            src_key_padding_mask=source == OWN_SPECIAL_IDS.pad,
            memory_key_padding_mask=source == OWN_SPECIAL_IDS.pad,
            tgt_is_causal=True,
        )
        logits = (hidden @ self.embedding.weight.T).flatten(0, 1)
        return nn.functional.cross_entropy(
            logits, target.flatten(), ignore_index=OWN_SPECIAL_IDS.pad, label_smoothing=0.1
        )

    def update(self, pairs: EncodedPairs, batches: list[np.ndarray], rate: float) -> None:
        dtype = DTYPES[fastest_float(self.device)]
        self.optimizer.zero_grad()
        for batch in batches:
            sides = (torch.from_numpy(side).to(self.device).long() for side in pairs.padded(batch))
            with torch.autocast(self.device.type, dtype, enabled=dtype != torch.float32):
                loss = self(*sides)
            loss.backward()
        self.optimizer.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipe", default="big")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--updates", type=int, default=20)
    parser.add_argument("--compile", action="store_true", help="time that path too")
    given = parser.parse_args()
    recipe = Recipe.from_settings(read_recipe(given.recipe) | parse_overrides(given.set))
    device, config, random = choose_device(given.device), recipe.train, np.random.default_rng(0)
    pairs = EncodedPairs.of(
        [
            [random.integers(OWN_SPECIAL_IDS.end + 1, PIECES, n).tolist() for n in p]
            for p in news_lengths(100_000)
        ],
        PIECES,
    )
    shape = UpdateShape.fit(pairs.lengths, config.tokens_per_update, config.max_tokens)
    stream = updates(pairs.lengths, lambda _: np.arange(len(pairs)), shape, 1, Place())
    plan = [batches for batches, _ in islice(stream, given.updates)]

    def ours(compiled: bool) -> Updater:
        model = Transformer(recipe.model, PIECES).initialize()
        state = TrainingState(recipe, "", "", shape)
        return Updater(model, state, fastest_float(device), Ranks(device), compiled=compiled)

    def run(updater: Updater | Plain) -> None:
        for batches in plan:
            updater.update(pairs, batches, RATE)
        torch.get_device_module(device).synchronize()

    learners = {"nn.Transformer": Plain(recipe, device), "nmt": ours(False)}
    learners |= {"nmt --compile": ours(True)} if given.compile else {}
    contenders = {name: partial(run, updater) for name, updater in learners.items()}
    interleaved(contenders, 1)  # to compile and to warm up
    tokens = sum(int(pairs.lengths[batch, 1].sum()) for batches in plan for batch in batches)
    for name, seconds in interleaved(contenders, 3).items():
        print(f"{name:16} {tokens / seconds:9,.0f} target tokens/s")


if __name__ == "__main__":
    main()
