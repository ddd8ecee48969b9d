"""The recipe `auto`: a built-in recipe and a length of training that suit the job."""

import numpy as np
import torch

from nmt_cli.config import Recipe, Settings, read_recipe
from nmt_cli.data.dataset import Dataset
from nmt_cli.reporting import Reporter

_EPOCHS = {"fine-tune": 10}
_USUAL_EPOCHS = 30


def auto_settings(
    dataset: Dataset,
    device: torch.device,
    fine_tuning: bool,
    overrides: Settings,
    reporter: Reporter,
) -> Settings:
    pairs = len(dataset.train)
    name = (
        "fine-tune" if fine_tuning else _recipe_for(pairs, device, overrides.get("train.minutes"))
    )
    settings = read_recipe(name)
    config = Recipe.from_settings(settings | overrides).train
    updates_per_epoch = dataset.summary["target_tokens"] / config.tokens_per_update
    epochs = _EPOCHS.get(name, _USUAL_EPOCHS)
    settings["train.steps"] = int(np.clip(epochs * updates_per_epoch, 100, 100_000))
    reporter.note(f"Recipe auto chose '{name}' for {pairs:,} pairs on {device.type}.")
    return settings


def _recipe_for(pairs: int, device: torch.device, minutes: float | None) -> str:
    """A model must be small enough for its data, and on a CPU for its time too."""
    if device.type == "cuda":
        return "tiny" if pairs < 50_000 else "small" if pairs < 1_000_000 else "medium"
    core_minutes = (minutes or np.inf) * torch.get_num_threads()
    return "small" if pairs >= 100_000 and core_minutes >= 240 else "tiny"
