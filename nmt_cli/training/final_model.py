"""Which of a run's weights to hand over."""

from typing import NamedTuple

import torch

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.averaging import average, select_checkpoints
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.dataset import Dataset
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.validation import Validator


class Finalist(NamedTuple):
    model: Model
    made_from: str
    valid_bleu: float  # with the run's search


class Finalists(NamedTuple):
    chosen: Finalist
    start: Finalist | None  # the model that was fine-tuned


def choose_final_model(
    run: Run,
    earlier: Model | None,
    dataset: Dataset,
    device: torch.device,
    precision: str,
    reporter: Reporter,
) -> Finalists:
    """Takes whichever validates best: the start, the average, the best checkpoint or `earlier`."""
    last, best, start = select_checkpoints([run.folder]), run.best(), run.start()
    decode = run.checkpoints()[-1].state.recipe.decode
    models = {}  # Of equals, the first wins.
    if start:
        models["the starting model"] = Model.load(start.folder)
    if len(last) > 1:
        models[f"the average of {', '.join(each.name for each in last)}"] = average(last)
    elif last != [best.folder]:
        models[f"the last checkpoint, {last[0].name}"] = Model.load(last[0])
    if best != start:
        models[f"the best checkpoint, {best.folder.name}"] = Model.load(best.folder)
    if earlier:
        models["the model from before"] = earlier.with_record(decode=decode)
    validator = Validator(dataset, Ranks(device), SILENT, is_fine_tuning=start is not None)
    finalists = [
        Finalist(model, name, validator.bleu(model, decode.beam_size, precision))
        for name, model in models.items()
    ]
    chosen, *others = sorted(finalists, key=lambda finalist: -finalist.valid_bleu)
    if others:
        reporter.note(
            f"Chose {chosen.made_from} (validation BLEU {chosen.valid_bleu:.2f} with beam "
            f"{decode.beam_size}) over {others[0].made_from} ({others[0].valid_bleu:.2f})."
        )
    return Finalists(chosen, finalists[0] if start else None)
