"""The recipe `auto`: a model, a batch, regularisation and a length that suit the job."""

import math
from typing import NamedTuple

import numpy as np
import torch

from nmt_cli.checkpoint.state import TrainingState
from nmt_cli.config import Recipe, Settings, read_recipe
from nmt_cli.data.dataset import Dataset
from nmt_cli.devices import fastest_float
from nmt_cli.reporter import Reporter
from nmt_cli.training.distributed.ranks import Ranks

# Rough target tokens a second for `tiny` on one thread. A factor of two changes little.
_SPEED = {"bf16": 10_000, "fp32": 4000}
_CUDA_SPEED = 100_000  # a guess, for any of the sizes: small models wait for kernel launches
_COST = {"tiny": 1, "small": 4, "medium": 24}  # of a token, on a CPU
_MOST_WORKERS = 8  # threads or GPUs that an update has work for
_LEAST_EPOCH = {"medium": 20_000_000, "small": 2_000_000}  # target tokens in the corpus
_LEAST_TOKENS = {"medium": 500_000_000, "small": 25_000_000}  # trained on, to beat a smaller model
_USUAL_EPOCHS, _MOST_EPOCHS, _FINE_TUNING_EPOCHS = 30, 256, 10
_USUAL_MINUTES = {"cpu": 120, "mps": 120, "cuda": 720}  # the most to plan for, unless told
_LEAST_STEPS, _USUAL_MOST_STEPS = 100, 100_000
_SHORT_RUN = 1500  # updates; fewer are better spent as twice as many of half the size
_MEMORY_IN_EPOCHS = 4  # how long weight decay lets an update last
_REGULARIZERS = "model.dropout", "train.word_dropout", "train.weight_decay"


class Choice(NamedTuple):
    settings: Settings  # with the user's overrides
    automatic: list[str]  # the keys that follow the run's length


def auto_choice(
    dataset: Dataset, ranks: Ranks, fine_tuning: bool, overrides: Settings, reporter: Reporter
) -> Choice:
    epoch, device = dataset.summary["target_tokens"], ranks.device.type
    job = f"for {len(dataset.train):,} pairs on {device}"
    if fine_tuning:
        settings = read_recipe("fine-tune")
        steps = _steps_for(_FINE_TUNING_EPOCHS * epoch, settings | overrides)
        settings["train.steps"] = min(steps, _USUAL_MOST_STEPS)
        reporter.note(f"Recipe auto chose 'fine-tune' {job}.")
        return Choice(settings | overrides, [])
    seconds = 60 * (overrides.get("train.minutes") or _USUAL_MINUTES[device])
    budgets = {name: seconds * speed for name, speed in speeds(ranks).items()}
    name, settings = plan(epoch, budgets, overrides)
    dropout, of_words, decay = (settings[key] for key in _REGULARIZERS)
    reporter.note(
        f"Recipe auto chose '{name}' {job}: dropout {dropout:g}, word dropout {of_words:g}, "
        f"weight decay {decay:g}, {settings['train.tokens_per_update']:,} tokens an update."
    )
    return Choice(settings, [key for key in _REGULARIZERS if key not in overrides])


def resumed_choice(state: TrainingState, dataset: Dataset, overrides: Settings) -> Choice:
    """The run's own settings; but a run that is extended is regularised for its new length."""
    before = state.recipe.settings()
    settings = before | overrides
    automatic = [key for key in state.automatic if key not in overrides]
    steps, minutes = settings["train.steps"], settings["train.minutes"]
    if minutes == before["train.minutes"] and steps in (0, before["train.steps"]):
        return Choice(settings | {"train.steps": before["train.steps"]}, automatic)
    if automatic:
        Recipe.from_settings(settings)  # a bad bound gets its usual message
        in_time = 60 * minutes * state.step / state.seconds
        tokens = min(filter(None, (steps, in_time))) * settings["train.tokens_per_update"]
        chosen = _regularization(tokens, dataset.summary["target_tokens"], settings)
        settings |= {key: chosen[key] for key in automatic}
    return Choice(settings, automatic)


def speeds(ranks: Ranks) -> dict[str, float]:
    """Target tokens a second, by recipe."""
    if ranks.device.type == "cuda":  # only medium's updates are large enough to share
        gpus = min(ranks.size, _MOST_WORKERS)
        return {name: _CUDA_SPEED * (gpus if name == "medium" else 1) for name in _COST}
    threads = min(ranks.size * torch.get_num_threads(), _MOST_WORKERS)
    speed = _SPEED[fastest_float(ranks.device)] * threads**0.8
    return {name: speed / cost for name, cost in _COST.items()}


def plan(epoch: int, budgets: dict[str, float], overrides: Settings) -> tuple[str, Settings]:
    """`epoch` is the corpus's target tokens, and `budgets` those that each recipe has time for."""
    steps, is_timed = overrides.get("train.steps"), overrides.get("train.minutes")

    def tokens_for(name: str) -> float:
        size = (read_recipe(name) | overrides)["train.tokens_per_update"]
        if steps:
            return min(steps * size, budgets[name] if is_timed else math.inf)
        if is_timed:
            return min(budgets[name], _MOST_EPOCHS * epoch)
        return min(budgets[name], _USUAL_EPOCHS * epoch, _USUAL_MOST_STEPS * size)

    fitting = (
        name
        for name, least in _LEAST_EPOCH.items()
        if epoch >= least and min(tokens_for(name), budgets[name]) >= _LEAST_TOKENS[name]
    )
    name = next(fitting, "tiny")
    settings, tokens = read_recipe(name), tokens_for(name)
    if not steps and tokens < _SHORT_RUN * settings["train.tokens_per_update"]:
        settings["train.tokens_per_update"] //= 2
    settings |= overrides
    if not steps:
        has_time_to_spare = tokens < budgets[name]
        bounded = has_time_to_spare or not is_timed
        settings["train.steps"] = _steps_for(tokens, settings) if bounded else 0
    chosen = _regularization(tokens, epoch, settings)
    return name, settings | {key: chosen[key] for key in chosen if key not in overrides}


def _regularization(tokens: float, epoch: int, settings: Settings) -> Settings:
    """Noise only slows a model that sees each pair once, and saves one that sees it often."""
    doublings = math.log2(tokens / epoch)
    updates = _MEMORY_IN_EPOCHS * epoch / settings["train.tokens_per_update"]
    rate = settings["train.learning_rate"]
    values = (
        np.interp(doublings, [1, 4, 5, 7], [0, 0.1, 0.1, 0.2]),
        np.interp(doublings, [2, 7], [0, 0.2]),
        np.clip(1 / (rate * updates), 0.05, 1) if rate else 0.1,
    )
    return {key: round(float(value), 2) for key, value in zip(_REGULARIZERS, values, strict=True)}


def _steps_for(tokens: float, settings: Settings) -> int:
    return max(_LEAST_STEPS, int(tokens / settings["train.tokens_per_update"]))
