"""All the steps in a row: preprocess, train, average, translate and score."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from nmt_cli.checkpoint.averaging import average, select_checkpoints
from nmt_cli.checkpoint.model_folder import MODEL_FORMAT, Model
from nmt_cli.checkpoint.run_folder import RUN_FORMAT, Run
from nmt_cli.config import Settings
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.preparing import DataRequest, prepare
from nmt_cli.devices import choose_device
from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.report.page import write_report
from nmt_cli.reporter import SILENT, Reporter
from nmt_cli.scoring.metrics import score
from nmt_cli.scoring.texts import Text
from nmt_cli.storage import Format, check_replaceable, claim, new_folder
from nmt_cli.text.lines import write_lines
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.processes import count_processes, train
from nmt_cli.training.start import TrainRequest, check_settings, fresh_start
from nmt_cli.training.validation import Validator
from nmt_cli.translation.translator import Translator

PIPELINE_FORMAT = Format("nmt pipeline", 1, "pipeline.json")


@dataclass(frozen=True)
class Result:
    model: Path
    split: str  # "test" or, without a test set, "valid"
    translations: Path
    scores: dict[str, str | float]


def run_pipeline(data: DataRequest, training: TrainRequest, reporter: Reporter = SILENT) -> Result:
    """Leaves data, run, model and report in `training.output`, and goes on from what is there."""
    folder, hardware = training.output, training.hardware
    if torch.distributed.is_available() and torch.distributed.is_torchelastic_launched():
        raise NmtError("Under torchrun, run nmt preprocess first and then nmt train.")
    device = choose_device(hardware.device)
    check_settings(training)
    search = training.search()  # now, since the recipe's file may be edited while it trains
    ranks = Ranks(device, size=count_processes(training, device))
    is_new = training.force or not PIPELINE_FORMAT.is_in(folder)
    if is_new:
        check_replaceable(folder, training.force, [*data.files(), *training.files()])
        with new_folder(folder, training.force) as draft:  # bad input must not cost the old folder
            PIPELINE_FORMAT.write(draft, {})
            dataset = prepare(data, draft / "data", threads=hardware.threads, reporter=reporter)
            fresh_start(training, dataset, ranks, SILENT)
    PIPELINE_FORMAT.read(folder)
    with claim(folder):
        if (folder / "model").exists() and not RUN_FORMAT.is_in(folder / "run"):
            raise NmtError(
                f"{folder / 'run'} is gone, so a new training would replace {folder / 'model'}.\n"
                "Choose another output folder, or start anew with --force."
            )
        if not is_new:
            prepare(data, folder / "data", threads=hardware.threads, reporter=reporter)
        dataset = Dataset(folder / "data")
        reporter.note(dataset.describe())
        train(replace(training, data=dataset.folder, output=folder / "run", force=False), reporter)
        model = _final_model(folder, dataset, search, device, hardware.precision, reporter)
        _save_beside_other_files(model, folder / "model")
        split = "test" if dataset.summary["test"] else "valid"
        sources, references = dataset.text(split)
        lines = Translator([model], device, hardware.precision).translate(sources)
        output = folder / f"{split}.output.{dataset.languages.target}"
        write_lines(output, lines)
        write_report([folder], folder / "report.html", reporter=reporter)
    texts = [Text(str(output), lines)], [Text(f"The {split} set", references)]
    scores = score(*texts, dataset.languages.target, reporter=reporter)[0]
    return Result(folder / "model", split, output, scores)


def _final_model(
    folder: Path,
    dataset: Dataset,
    search: Settings,
    device: torch.device,
    precision: str,
    reporter: Reporter,
) -> Model:
    """Whichever validates best: the average, the best checkpoint, or the model from before."""
    run = Run(folder / "run", reporter)
    last, best = select_checkpoints([run.folder], reporter=reporter), run.best().folder
    candidates = {}
    if last != [best]:
        candidates[f"the average of {', '.join(each.name for each in last)}"] = average(last)
    candidates[f"the best checkpoint, {best.name}"] = Model.load(best)
    decode = run.checkpoints()[-1].state.recipe.decode
    if MODEL_FORMAT.is_in(folder / "model"):
        with suppress(DamagedError):
            earlier = candidates["the model from before"] = Model.load(folder / "model")
            decode = earlier.decode
    # The search can change without training, so the checkpoints' settings may be out of date.
    decode = replace(decode, **search)
    candidates = {name: model.with_record(decode=decode) for name, model in candidates.items()}
    if len(candidates) == 1:
        return candidates.popitem()[1]
    validator = Validator(dataset, Ranks(device), SILENT)
    bleu = {
        name: validator.bleu(model, decode.beam_size, precision)
        for name, model in candidates.items()
    }
    chosen, other, *_ = sorted(bleu, key=lambda name: -bleu[name])
    reporter.note(
        f"Chose {chosen} (validation BLEU {bleu[chosen]:.2f} with beam "
        f"{decode.beam_size}) over {other} ({bleu[other]:.2f})."
    )
    return candidates[chosen]


def _save_beside_other_files(model: Model, folder: Path) -> None:
    with new_folder(folder, replace=True) as draft:
        model.save(draft)
        if folder.exists():
            own = [file.name for file in draft.iterdir()]
            shutil.copytree(
                folder,
                draft,
                ignore=lambda inside, _: own if Path(inside) == folder else [],
                ignore_dangling_symlinks=True,
                dirs_exist_ok=True,
            )
