"""An update of ours beside a plain nn.Transformer under autocast, on the same batches.

Meant for a GPU. The text is random, with the lengths of news.
"""

import argparse
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
import torch

from benchmarks.common import interleaved
from benchmarks.plain_transformer import PlainTransformer
from benchmarks.ranks import news_lengths
from nmt_cli.checkpoint.state import TrainingState
from nmt_cli.config import Recipe
from nmt_cli.data.batching import Place, UpdateShape, updates
from nmt_cli.data.encoded_pairs import EncodedPairs
from nmt_cli.devices import choose_device, fastest_float
from nmt_cli.model import Transformer
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.recipe_files import parse_overrides, read_recipe
from nmt_cli.training.updater import Updater
from nmt_cli.vocabulary.special import OWN_SPECIAL_IDS

PLAIN, OURS, COMPILED = "nn.Transformer", "nmt", "nmt --compile"
_RATE, _ROUNDS = 1e-4, 3


@dataclass(frozen=True)
class Workload:
    updates: int  # in a round
    pieces: int = 37_000
    pairs: int = 100_000


def measure(
    names: list[str], recipe: Recipe, device: torch.device, workload: Workload
) -> dict[str, float]:
    """The target tokens a second of each named contender."""
    pairs, config = _random_pairs(workload), recipe.train
    shape = UpdateShape.fit(pairs.lengths, config.tokens_per_update, config.max_tokens)
    stream = updates(pairs.lengths, lambda _: np.arange(len(pairs)), shape, 1, Place())
    plan = [batches for batches, _ in islice(stream, workload.updates)]

    def make_updater(name: str) -> Updater | PlainTransformer:
        if name == PLAIN:
            return PlainTransformer(recipe.model, workload.pieces, device)
        model = Transformer(recipe.model, workload.pieces).initialize()
        state, precision = TrainingState(recipe, "", "", shape), fastest_float(device)
        return Updater(model, state, precision, Ranks(device), compiled=name == COMPILED)

    def run(updater: Updater | PlainTransformer) -> None:
        for batches in plan:
            updater.update(pairs, batches, _RATE)
        torch.get_device_module(device).synchronize()

    contenders = {name: partial(run, make_updater(name)) for name in names}
    interleaved(contenders, 1)  # to compile and to warm up
    tokens = sum(int(pairs.lengths[batch, 1].sum()) for batches in plan for batch in batches)
    return {name: tokens / seconds for name, seconds in interleaved(contenders, _ROUNDS).items()}


def _random_pairs(workload: Workload) -> EncodedPairs:
    random = np.random.default_rng(0)

    def sentence(length: int) -> list[int]:
        return random.integers(OWN_SPECIAL_IDS.end + 1, workload.pieces, length).tolist()

    lengths = news_lengths(workload.pairs)
    pairs = [(sentence(source), sentence(target)) for source, target in lengths]
    return EncodedPairs.of(pairs, workload.pieces)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipe", default="big")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--updates", type=int, default=20)
    parser.add_argument("--compile", action="store_true", help="time that path too")
    given = parser.parse_args()
    recipe = Recipe.from_settings(read_recipe(given.recipe) | parse_overrides(given.set))
    names = [PLAIN, OURS, COMPILED] if given.compile else [PLAIN, OURS]
    speeds = measure(names, recipe, choose_device(given.device), Workload(given.updates))
    for name, speed in speeds.items():
        print(f"{name:16} {speed:9,.0f} target tokens/s")


if __name__ == "__main__":
    main()
