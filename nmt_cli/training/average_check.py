"""Validates the average that `nmt average-checkpoints` makes of a run."""

from contextlib import suppress
from pathlib import Path

import torch

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.checkpoint.run_status import RunStatus
from nmt_cli.checkpoint.state import Checkpoint
from nmt_cli.data.dataset import Dataset
from nmt_cli.errors import NmtError
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.validation import Validator


def check_average(
    average: Model, run: Run, may_replace: bool, reporter: Reporter
) -> Checkpoint | None:
    """Reports the average's score. Returns the checkpoint that should stand for it, if one should.

    Only an average that is worse than the model that was fine-tuned is replaced.
    """
    best, start = run.best(), run.start()
    dataset = _find_data(run, best.state.validation_set)
    if dataset is None:
        reporter.note("The average is not validated, since the run's data is gone or has changed.")
        return None
    validator = Validator(dataset, Ranks(torch.device("cpu")), SILENT, start is not None)
    metric = best.state.metric

    def score_of(model: Model) -> float:
        if metric.name == "loss":
            return validator.loss_of(model, "auto")
        return validator.scores(model, 1, "auto")[metric.name]

    # The stored scores may come from another device and precision, so all are measured anew.
    score, best_score = score_of(average), score_of(Model.load(best.folder))
    search = "" if metric.name == "loss" else "greedy "
    reporter.note(
        f"The average has {search}validation {metric.title} {metric.show(score)}, and the best "
        f"checkpoint, {best.folder.name}, has {metric.show(best_score)}."
    )
    if not metric.is_better(best_score, score):
        return None
    if may_replace and start and metric.is_better(score_of(Model.load(start.folder)), score):
        reporter.note("It is worse than the model that was fine-tuned, so the best stands for it.")
        return best
    reporter.note(f"To use the best checkpoint instead, name {run.folder} as the model.")
    return None


def _find_data(run: Run, valid_digest: str) -> Dataset | None:
    """Looks beside the run, where `nmt run` keeps it, and where training last read it."""
    places = [run.folder.parent / "data"]
    if (status := RunStatus.read(run.folder)) and status.data:
        places.append(Path(status.data))
    for place in places:
        with suppress(NmtError):
            dataset = Dataset(place)
            dataset.verify_validation_sets()
            if dataset.valid_digest == valid_digest:
                return dataset
    return None
