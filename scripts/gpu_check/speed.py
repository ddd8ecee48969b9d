"""Target tokens a second, beside plain loops over torch.nn.Transformer.

The benchmarks are imported inside the rows, so that a fault in them fails no other row.
"""

from functools import partial
from pathlib import Path

import torch

from nmt_cli.devices import choose_device
from scripts.gpu_check.machine import require_bf16, require_cuda
from scripts.gpu_check.translation import SMALL_MODEL

_REHEARSAL = {
    "model.encoder_layers": 1,
    "model.decoder_layers": 1,
    "model.d_model": 32,
    "model.d_ff": 64,
    "train.tokens_per_update": 200,
}
_SENTENCES_AT_ONCE = 128


def train(device: str, recipe_name: str, compiled: bool, _: Path) -> str:
    from benchmarks.training_step import COMPILED, OURS, PLAIN, Workload, measure
    from nmt_cli.config import Recipe
    from nmt_cli.training.recipe_files import read_recipe

    if compiled:
        require_cuda(device)
        require_bf16(device)
    settings, workload = read_recipe(recipe_name), Workload(updates=8)
    if device == "cpu":
        torch.set_num_threads(1)
        settings, workload = settings | _REHEARSAL, Workload(updates=1, pieces=400, pairs=200)
    contenders = [COMPILED] if compiled else [OURS, PLAIN]
    recipe = Recipe.from_settings(settings)
    return _describe(measure(contenders, recipe, choose_device(device), workload), device)


def translate(device: str, cuda_graphs: bool, folder: Path) -> str:
    """The weights are random, so every translation is given the same length."""
    from benchmarks.common import base_model, generated_news, interleaved
    from benchmarks.plain_transformer import PlainTransformer
    from nmt_cli import Translator
    from nmt_cli.checkpoint.model_folder import Model

    if cuda_graphs:
        require_cuda(device)
    chosen = choose_device(device)
    if device == "cuda":
        model, lines, length = base_model(folder / "base", None), generated_news(1024), 30
    else:
        torch.set_num_threads(1)
        model, lines, length = Model.load(SMALL_MODEL), generated_news(4), 5
    options = {"min_length": length, "max_length": length, "batch_size": _SENTENCES_AT_ONCE}
    translator = Translator([model], chosen, "auto", cuda_graphs)
    ours = partial(translator.translate, lines, raw=True, **options)
    contenders = {
        "nmt, beam 4": partial(ours, beam_size=4),
        "nmt, greedy": partial(ours, beam_size=1),
    }
    if not cuda_graphs:
        plain = PlainTransformer(model.config, len(model.vocabulary), chosen)
        sources = model.vocabulary.encode(lines)
        greedy = partial(plain.translate, sources, length, _SENTENCES_AT_ONCE)
        contenders["nn.Transformer, greedy"] = greedy
    interleaved(contenders, 1)  # to warm up
    seconds = interleaved(contenders, 3)
    return _describe({name: len(lines) * length / seconds[name] for name in seconds}, device)


def _describe(speeds: dict[str, float], device: str) -> str:
    figures = "; ".join(f"{name}: {speed:,.0f}" for name, speed in speeds.items())
    unit = "tokens/s" if device == "cuda" else "tokens/s of a tiny stand-in"
    return f"{figures} {unit}"
