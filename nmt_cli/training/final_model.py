"""Which of a run's weights to hand over."""

from pathlib import Path
from typing import NamedTuple

import torch

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.averaging import average, select_checkpoints
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.checkpoint.state import Checkpoint
from nmt_cli.checkpoint.validation_metrics import BestMetric
from nmt_cli.config import DecodeConfig
from nmt_cli.data.dataset import Dataset
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.search_fitting import fit_search
from nmt_cli.training.validation import Validator


class Finalist(NamedTuple):
    model: Model
    made_from: str
    valid_bleu: float  # with the run's search
    valid_score: float  # by the run's `train.best_metric`


class Finalists(NamedTuple):
    chosen: Finalist
    start: Finalist | None  # the model that was fine-tuned
    metric: BestMetric


def choose_final_model(
    run: Run,
    earlier: Model | None,
    dataset: Dataset,
    device: torch.device,
    precision: str,
    reporter: Reporter,
) -> Finalists:
    """Takes whichever validates best: the start, the average, the best checkpoint or `earlier`."""
    best, start, recipe = run.best(), run.start(), run.checkpoints()[-1].state.recipe

    def search_for(model: Model, reporter: Reporter) -> DecodeConfig:
        if recipe.train.search == "given":
            return recipe.decode
        return fit_search(model, dataset, device, precision, reporter)

    last = select_checkpoints([run.folder])
    averaged = average(last)
    decode = search_for(averaged, reporter)
    models = {}  # Of equals, the first wins.
    if start:  # Its search is fitted too, or the search alone would pass for a gain.
        before = Model.load(start.folder)
        models["the starting model"] = before.with_record(decode=search_for(before, SILENT))
    for name, model in _trained_models(best, last, averaged, earlier).items():
        models[name] = model.with_record(decode=decode)
    validator = Validator(dataset, Ranks(device), SILENT, is_fine_tuning=start is not None)
    metric, finalists = best.state.metric, []
    for name, model in models.items():
        scores = validator.scores(model, decode.beam_size, precision)
        if metric.name == "loss":
            scores["loss"] = validator.loss_of(model, precision)
        finalists.append(Finalist(model, name, scores["bleu"], scores[metric.name]))
    chosen, *others = sorted(finalists, key=lambda finalist: -metric.merit(finalist.valid_score))
    if others:
        search = "" if metric.name == "loss" else f" with beam {decode.beam_size}"
        reporter.note(
            f"Chose {chosen.made_from} (validation {metric.title} "
            f"{metric.show(chosen.valid_score)}{search}) over {others[0].made_from} "
            f"({metric.show(others[0].valid_score)})."
        )
    return Finalists(chosen, finalists[0] if start else None, metric)


def _trained_models(
    best: Checkpoint, last: list[Path], averaged: Model, earlier: Model | None
) -> dict[str, Model]:
    """Names each by what it is made from. `averaged` is the average of `last`."""
    models = {}
    if len(last) > 1:
        models[f"the average of {', '.join(each.name for each in last)}"] = averaged
    elif last != [best.folder]:
        models[f"the last checkpoint, {last[0].name}"] = averaged
    if best.state.step > 0:
        models[f"the best checkpoint, {best.folder.name}"] = Model.load(best.folder)
    if earlier:
        models["the model from before"] = earlier
    return models
