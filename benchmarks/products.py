"""The limit that matrix products set: base's int8 products for the same work, and nothing else."""

from pathlib import Path

import torch
from torch import nn

from benchmarks.common import base_model, interleaved, processor
from benchmarks.translation import FORCED_LENGTH
from nmt_cli.config import DecodeConfig
from nmt_cli.decoding.backends.int8 import Int8Backend
from nmt_cli.decoding.engine import Engine, SearchSettings
from nmt_cli.devices import keep_freed_memory
from nmt_cli.kernels import usable_kernels
from nmt_cli.kernels.translation.leaves import Int8Norm
from nmt_cli.kernels.translation.linear import Int8Linear


def measure(sentences: int, rounds: int) -> None:
    model, kernels = base_model(Path("runs/bench/base"), None), usable_kernels()[0]
    backend = Int8Backend(model.transformer(), kernels)
    engine, allowed = Engine(backend, model.vocabulary, torch.device("cpu")), backend.allowed(())
    search = SearchSettings(DecodeConfig(min_length=FORCED_LENGTH, max_length=FORCED_LENGTH))
    sources = torch.randint(300, 30_000, (sentences, FORCED_LENGTH)).tolist()
    once, every_step = [], [backend.output]
    for name, layer in backend.model.named_modules():
        if isinstance(layer, Int8Linear):
            is_once = name.startswith("encoder") or name.endswith("w_kv")
            (once if is_once else every_step).append(layer)
    steps = [(sentences, every_step), *[(4 * sentences, every_step)] * FORCED_LENGTH]
    work = [(sentences * (FORCED_LENGTH + 1), once), *steps]
    inputs = {  # already quantised
        (rows, width): Int8Norm(kernels, nn.LayerNorm(width))(torch.randn(rows, width))
        for rows in {rows for rows, _ in work}
        for width in (512, 2048)
    }

    def products() -> None:
        for rows, layers in work:
            for layer in layers:
                x = inputs[rows, layer.inputs]
                if layer is backend.output:  # storing logits would cost more than ranking
                    layer.candidates(x, allowed, 3, 1)
                else:
                    layer(x)

    seconds = interleaved(
        {"whole": lambda: engine.search(sources, search), "products": products}, rounds
    )
    operations = sum(
        rows * layer.inputs * layer.outputs for rows, layers in work for layer in layers
    )
    print(
        f"{sentences} sentences: products alone take {seconds['products'] / seconds['whole']:.0%} "
        f"of the time, at {operations / seconds['products'] / 1e9:.0f} G multiply-adds/s"
    )


if __name__ == "__main__":
    keep_freed_memory()
    torch.set_num_threads(1)
    print(processor())
    with torch.inference_mode():
        measure(sentences=64, rounds=3)
        measure(sentences=1, rounds=15)
