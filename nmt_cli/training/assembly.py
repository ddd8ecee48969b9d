"""Puts together what one rank trains with, and runs the loop."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext

import torch

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.config import Recipe
from nmt_cli.data.dataset import Dataset
from nmt_cli.devices import fastest_float, is_out_of_memory
from nmt_cli.errors import NmtError
from nmt_cli.kernels import training_kernels
from nmt_cli.training import schedule
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.log import Log
from nmt_cli.training.loop import Loop
from nmt_cli.training.progress import Progress, how_to_extend
from nmt_cli.training.rows import PieceRows
from nmt_cli.training.start import TrainRequest, open_run
from nmt_cli.training.status import record_start
from nmt_cli.training.trained_model import TrainedModel
from nmt_cli.training.updater import Updater
from nmt_cli.training.validation import Validator


def train_rank(
    request: TrainRequest, ranks: Ranks, should_stop: Callable[[], bool], reporter: Reporter
) -> None:
    dataset, run = Dataset(request.data), Run(request.output, reporter)
    leader_reporter = reporter if ranks.leads else SILENT
    with open_run(request, dataset, run, ranks, reporter) if ranks.leads else nullcontext() as own:
        start = ranks.gather(own)[0]
        assert start
        state = start.state
        if state.corpus != dataset.train_digest:
            raise NmtError(
                f"{request.data} is not the same data on rank {ranks.rank} as on rank 0."
            )
        precision = _agree_on_precision(request.hardware.precision, state.recipe, ranks)
        if ranks.leads:
            record_start(run.folder, dataset.folder, state, precision, ranks)
        if not schedule.has_work_left(state):
            leader_reporter.note(f"{run.folder} is finished. {how_to_extend(state)}")
            return
        log = Log(run, state, ranks.leads, request.tensorboard)
        with closing(log), _explaining_lack_of_memory(ranks.device):
            validator = Validator(dataset, ranks, leader_reporter, bool(state.parent))
            rows = PieceRows.of(
                state, len(dataset.vocabulary), dataset.with_examples, validator.pairs
            )
            trained, compiled = TrainedModel(start, dataset, rows), request.hardware.compiled
            updater = Updater(
                trained.transformer,
                state,
                precision,
                ranks,
                reporter,
                compiled,
                rows,
                dataset.prompt_ids,
            )
            if start.checkpoint:
                updater.optimizer.load(start.checkpoint.optimizer())
            ranks.wait_for_all()
            for parameter in updater.model.parameters():  # Machines may differ in random numbers.
                ranks.copy_from_leader(parameter.data)
            progress = Progress(updater, log, leader_reporter)
            Loop(updater, trained, validator, run, progress).train(dataset, should_stop)


def _agree_on_precision(asked: str, recipe: Recipe, ranks: Ranks) -> str:
    """Under auto, ranks on unlike devices take the fastest precision that all of them have."""
    if asked != "auto":
        return asked
    precision = max(ranks.gather(fastest_float(ranks.device)), key=["bf16", "fp16", "fp32"].index)
    if precision == "fp16" and recipe.model.outgrows_fp16:
        return "fp32"
    # A rank without kernels may stay in fp32, since both give fp32 gradients.
    if precision == "fp32" and ranks.device.type == "cpu" and training_kernels():
        return recipe.train.fallback_precision
    return precision


@contextmanager
def _explaining_lack_of_memory(device: torch.device) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, MemoryError) as error:
        if not is_out_of_memory(error):
            raise
        raise NmtError(
            f"The model does not fit in the memory of {device}. Choose a smaller recipe."
        ) from None
