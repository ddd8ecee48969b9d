"""The recipe `auto`: a model, a batch, regularisation and a length that suit the job."""

import math

import numpy as np
import torch

from nmt_cli.config import Recipe, Settings, read_recipe
from nmt_cli.data.dataset import Dataset
from nmt_cli.devices import fastest_float
from nmt_cli.reporting import Reporter

# Rough target tokens a second for `tiny` on one thread. A factor of two changes little.
_SPEED = {"bf16": 10_000, "fp32": 4000}
_CUDA_SPEED = 100_000  # a guess, for any of the sizes: small models wait for kernel launches
_COST = {"tiny": 1, "small": 4, "medium": 24}  # of a token, on a CPU
_LEAST_PAIRS = {"medium": 1_000_000, "small": 100_000}
_LEAST_TOKENS = {"medium": 500_000_000, "small": 25_000_000}  # trained on, to beat a smaller model
_USUAL_EPOCHS, _FINE_TUNING_EPOCHS = 30, 10
_USUAL_MINUTES = {"cpu": 120, "mps": 120, "cuda": 720}  # the most to plan for, unless told
_STEPS = 100, 100_000
_SHORT_RUN = 1500  # updates; fewer are better spent as twice as many of half the size
_MEMORY_IN_EPOCHS = 4  # how long weight decay lets an update last


def auto_settings(
    dataset: Dataset,
    device: torch.device,
    fine_tuning: bool,
    overrides: Settings,
    reporter: Reporter,
) -> Settings:
    pairs, epoch = len(dataset.train), dataset.summary["target_tokens"]
    if fine_tuning:
        name, settings = "fine-tune", read_recipe("fine-tune")
        settings["train.steps"] = _steps_for(_FINE_TUNING_EPOCHS * epoch, settings | overrides)
    else:
        minutes = overrides.get("train.minutes") or _USUAL_MINUTES[device.type]
        costs = dict.fromkeys(_COST, 1) if device.type == "cuda" else _COST
        name, settings = plan(pairs, epoch, 60 * minutes * _speed(device), overrides, costs)
    recipe = Recipe.from_settings({"model.d_k": 1, "model.d_v": 1} | settings | overrides)
    details = (
        f": dropout {recipe.model.dropout:g}, word dropout {recipe.train.word_dropout:g}, weight "
        f"decay {recipe.train.weight_decay:g}, {recipe.train.tokens_per_update:,} tokens an update"
    )
    reporter.note(
        f"Recipe auto chose '{name}' for {pairs:,} pairs on {device.type}"
        f"{details * (not fine_tuning)}."
    )
    return settings


def plan(
    pairs: int, epoch: int, budget: float, overrides: Settings, costs: dict[str, int] = _COST
) -> tuple[str, Settings]:
    """`epoch` is the corpus's target tokens, and `budget` those that `tiny` has time for."""

    def tokens_for(name: str) -> float:
        size = (read_recipe(name) | overrides)["train.tokens_per_update"]
        timed = budget / costs[name]
        if steps := overrides.get("train.steps"):
            return min(steps * size, timed if overrides.get("train.minutes") else math.inf)
        return timed if overrides.get("train.minutes") else min(timed, _USUAL_EPOCHS * epoch)

    fitting = (
        name
        for name, least in _LEAST_PAIRS.items()
        if pairs >= least and min(tokens_for(name), budget / costs[name]) >= _LEAST_TOKENS[name]
    )
    name = next(fitting, "tiny")
    settings, tokens = read_recipe(name), tokens_for(name)
    is_short = tokens < _SHORT_RUN * settings["train.tokens_per_update"]
    if is_short and not overrides.get("train.steps"):
        settings["train.tokens_per_update"] //= 2
    settings["train.steps"] = _steps_for(tokens, settings | overrides)
    return name, settings | _regularization(tokens / epoch, epoch, settings | overrides)


def _regularization(epochs: float, epoch: int, settings: Settings) -> Settings:
    """Noise only slows a model that sees each pair once, and saves one that sees it often."""
    doublings = math.log2(epochs)
    updates = _MEMORY_IN_EPOCHS * epoch / settings["train.tokens_per_update"]
    rate = settings["train.learning_rate"]
    chosen = {
        "model.dropout": np.interp(doublings, [1, 4, 5, 7], [0, 0.1, 0.1, 0.2]),
        "train.word_dropout": np.interp(doublings, [2, 7], [0, 0.2]),
        "train.weight_decay": np.clip(1 / (rate * updates), 0.05, 1) if rate else 0.1,
    }
    return {key: round(float(value), 2) for key, value in chosen.items()}


def _steps_for(tokens: float, settings: Settings) -> int:
    return int(np.clip(tokens / settings["train.tokens_per_update"], *_STEPS))


def _speed(device: torch.device) -> float:
    if device.type == "cuda":
        return _CUDA_SPEED
    return _SPEED[fastest_float(device)] * torch.get_num_threads() ** 0.8
