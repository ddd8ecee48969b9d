"""The recipe `auto`: a model, a batch, regularisation and a length that suit the job."""

import math
from dataclasses import dataclass

import numpy as np

from nmt_cli.config import Settings
from nmt_cli.training.recipe_files import read_recipe

# Rough target tokens a second for `tiny` on one thread. A factor of two changes little.
_CPU_SPEED = {"bf16": 10_000, "fp32": 4000}
_CPU_COST = {"tiny": 1, "small": 4, "medium": 24}  # of a token, in tokens of `tiny`
_THREAD_SCALING = 0.8  # n threads are n ** 0.8 times as fast as one.
_MOST_THREADS = 8  # An update of these models has no work for more.
_GPU_SPEED = 100_000  # A guess, for any of the sizes: small models wait for kernel launches.
_LEAST_TOKENS_PER_GPU = 3000  # With fewer in an update, summing gradients costs what sharing saves.

# To beat a smaller model, a recipe needs this many target tokens in the corpus, and in training.
_LEAST_EPOCH = {"medium": 20_000_000, "small": 2_000_000}
_LEAST_TOKENS = {"medium": 500_000_000, "small": 25_000_000}

_USUAL_EPOCHS, _MOST_EPOCHS, _FINE_TUNING_EPOCHS = 30, 256, 10
_USUAL_MINUTES = {"cpu": 120, "mps": 120, "cuda": 720}  # the most to plan for, unless told
_LEAST_STEPS, _USUAL_MOST_STEPS = 100, 100_000
_SHORT_RUN = 1500  # Fewer updates are better spent as twice as many of half the size.
_DECAY_EPOCHS = 4  # Weight decay shrinks the weights by a factor of e in this many epochs.

# A weak model's BLEU is noise, and its validation loss rises while its translations still improve.
_JUDGING: Settings = {"train.best_metric": "chrf", "train.patience": 0, "train.search": "fitted"}

_LARGE_MODEL = 40_000_000  # parameters; published models have more, and `small` has fewer
_SMALLEST_UPDATE = 256  # target tokens

REGULARIZERS = "model.dropout", "train.word_dropout", "train.weight_decay"


@dataclass(frozen=True)
class TrainingJob:
    """All that `auto` knows of the corpus and the hardware."""

    pairs: int
    epoch_tokens: int  # target tokens in the corpus
    device: str  # cpu, cuda or mps
    ranks: int = 1
    threads: int = 1  # of each rank
    precision: str = "fp32"  # the fastest that the device has


def useful_gpus(tokens_per_update: int, available: int) -> int:
    return max(1, min(available, tokens_per_update // _LEAST_TOKENS_PER_GPU))


def token_budgets(job: TrainingJob, overrides: Settings) -> dict[str, float]:
    """For each recipe, the target tokens that there is time to train on."""
    seconds = 60 * (overrides.get("train.minutes") or _USUAL_MINUTES[job.device])
    budgets = {}
    for name, cost in _CPU_COST.items():
        if job.device == "cuda":
            size = (read_recipe(name) | overrides)["train.tokens_per_update"]
            speed: float = _GPU_SPEED * useful_gpus(size, job.ranks)
        else:
            threads = min(job.ranks * job.threads, _MOST_THREADS)
            speed = _CPU_SPEED[job.precision] * threads**_THREAD_SCALING / cost
        budgets[name] = seconds * speed
    return budgets


def plan(epoch_tokens: int, budgets: dict[str, float], overrides: Settings) -> tuple[str, Settings]:
    """Chooses a recipe to train from nothing, and returns its name and its settings."""
    name = _largest_useful_recipe(epoch_tokens, budgets, overrides)
    tokens = _planned_tokens(name, epoch_tokens, budgets[name], overrides)
    settings = read_recipe(name) | _JUDGING
    has_steps, is_timed = overrides.get("train.steps"), overrides.get("train.minutes")
    if not has_steps and tokens < _SHORT_RUN * settings["train.tokens_per_update"]:
        settings["train.tokens_per_update"] //= 2
    settings |= overrides
    if not has_steps:
        ends_by_the_clock = is_timed and tokens >= budgets[name]
        settings["train.steps"] = 0 if ends_by_the_clock else _steps_for(tokens, settings)
    for key, value in regularization(tokens, epoch_tokens, settings).items():
        settings[key] = overrides.get(key, value)
    return name, settings


def plan_fine_tuning(
    epoch_tokens: int, parameters: int, overrides: Settings
) -> tuple[str, Settings]:
    """Plans ten epochs for a model of this size. With --minutes, the run ends at the earlier."""
    name = "fine-tune-large" if parameters >= _LARGE_MODEL else "fine-tune"
    settings, tokens = read_recipe(name), _FINE_TUNING_EPOCHS * epoch_tokens
    # A small corpus gets smaller updates, since more of them would mean more epochs.
    fitting = max(_SMALLEST_UPDATE, tokens // _LEAST_STEPS)
    settings["train.tokens_per_update"] = min(fitting, settings["train.tokens_per_update"])
    settings |= overrides
    if not overrides.get("train.steps"):
        steps = math.ceil(tokens / settings["train.tokens_per_update"])
        settings["train.steps"] = min(steps, _USUAL_MOST_STEPS)
    return name, settings


def regularization(tokens: float, epoch_tokens: int, settings: Settings) -> Settings:
    """Noise only slows a model that sees each pair once, and saves one that sees it often."""
    log_epochs = math.log2(tokens / epoch_tokens)
    dropout = np.interp(log_epochs, np.log2([2, 16, 32, 128]), [0, 0.1, 0.1, 0.2])
    word_dropout = np.interp(log_epochs, np.log2([4, 128]), [0, 0.2])
    weight_decay = 0.1
    if rate := settings["train.learning_rate"]:
        updates = _DECAY_EPOCHS * epoch_tokens / settings["train.tokens_per_update"]
        weight_decay = np.clip(1 / (rate * updates), 0.05, 1)
    values = dropout, word_dropout, weight_decay
    return {key: round(float(value), 2) for key, value in zip(REGULARIZERS, values, strict=True)}


def _largest_useful_recipe(
    epoch_tokens: int, budgets: dict[str, float], overrides: Settings
) -> str:
    for name in ("medium", "small"):
        tokens = min(_planned_tokens(name, epoch_tokens, budgets[name], overrides), budgets[name])
        if epoch_tokens >= _LEAST_EPOCH[name] and tokens >= _LEAST_TOKENS[name]:
            return name
    return "tiny"


def _planned_tokens(name: str, epoch_tokens: int, budget: float, overrides: Settings) -> float:
    size = (read_recipe(name) | overrides)["train.tokens_per_update"]
    steps, is_timed = overrides.get("train.steps"), overrides.get("train.minutes")
    if steps and is_timed:
        return min(budget, steps * size)
    if steps:
        return steps * size
    if is_timed:
        return min(budget, _MOST_EPOCHS * epoch_tokens)
    return min(budget, _USUAL_EPOCHS * epoch_tokens, _USUAL_MOST_STEPS * size)


def _steps_for(tokens: float, settings: Settings) -> int:
    return max(_LEAST_STEPS, int(tokens / settings["train.tokens_per_update"]))
