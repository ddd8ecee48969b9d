"""One model from the mean of several checkpoints' weights (section 6.1)."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.record import MODEL_FORMAT
from nmt_cli.checkpoint.run_folder import Run, find_model
from nmt_cli.checkpoint.state import CHECKPOINT_FORMAT, Checkpoint
from nmt_cli.config import differences, flatten
from nmt_cli.errors import NmtError


def select_checkpoints(
    paths: Sequence[Path], last: int | None = None, reporter: Reporter = SILENT
) -> list[Path]:
    """The folders to average, by step: a run's last few, or the checkpoints that are named."""
    if len(paths) == 1 and (run := Run.find(paths[0], reporter)):
        folders = [checkpoint.folder for checkpoint in _last_of_run(run, last, reporter)]
    else:
        if runs := [path for path in paths if not MODEL_FORMAT.is_in(path) and Run.find(path)]:
            raise NmtError(f"{runs[0]} is a run. Name one run by itself, or else checkpoints.")
        folders = sorted(_each_once([find_model(path) for path in paths], reporter), key=_step)
        if last:
            folders = folders[-last:]
    if last and len(folders) < last:
        reporter.warn(
            f"There are only {len(folders)} checkpoints to average, not {last}. "
            "A run keeps more with a higher train.keep_last."
        )
    return folders


def _last_of_run(run: Run, last: int | None, reporter: Reporter) -> list[Checkpoint]:
    checkpoints = run.checkpoints()
    # Those that a signal saved would make the result depend on when the run was stopped.
    checkpoints = [each for each in checkpoints if each.validation] or checkpoints
    checkpoints = [each for each in checkpoints if each.state.step > 0] or checkpoints
    count = last or (checkpoints[-1].state.recipe.train.average_last if checkpoints else 1)
    chosen = run.intact(checkpoints, count)
    if not last and any(each.is_worse_than_start for each in chosen):
        chosen = [run.best()]
        reporter.note(
            "The last checkpoints are worse than the model that was fine-tuned, so the best one, "
            f"{chosen[0].folder.name}, stands for their average."
        )
    return chosen


def average(folders: Sequence[Path]) -> Model:
    """Holds one checkpoint at a time, and sums in double precision."""
    first = Model.load(folders[0])
    if len(folders) == 1:
        return first
    sums = {name: tensor.to(torch.float64) for name, tensor in first.weights.items()}
    for folder in folders[1:]:
        model = Model.load(folder)
        if mismatch := _mismatch(first, model):
            raise NmtError(f"{folder} cannot be averaged with {folders[0]}: {mismatch}.")
        for name, tensor in model.weights.items():
            sums[name] += tensor
    weights = {name: (total / len(folders)).float() for name, total in sums.items()}
    return replace(first, weights=weights, screen=None)


def _each_once(folders: list[Path], reporter: Reporter) -> list[Path]:
    """Two shell patterns can match one checkpoint, which must not get twice the weight."""
    distinct: list[Path] = []
    for folder in folders:
        if any(folder.samefile(earlier) for earlier in distinct):
            reporter.note(f"{folder} is named more than once, and is averaged once.")
        else:
            distinct.append(folder)
    return distinct


def _mismatch(first: Model, other: Model) -> str:
    if other.vocabulary.digest != first.vocabulary.digest:
        return "their vocabularies differ"
    first_shape, other_shape = (flatten({"model": asdict(each.config)}) for each in (first, other))
    changed = differences(first_shape, other_shape)
    changed.pop("model.dropout", None)
    return "; ".join(changed.values())


def _step(folder: Path) -> int:
    return Checkpoint.open(folder).state.step if CHECKPOINT_FORMAT.is_in(folder) else 0
