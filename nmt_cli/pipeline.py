"""All the steps in a row: preprocess, train, average, translate and score."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch

from nmt_cli.checkpoint.averaging import average, select_checkpoints
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.prepare import DataRequest, prepare
from nmt_cli.data.text import write_lines
from nmt_cli.decoding.translator import Translator
from nmt_cli.devices import choose_device
from nmt_cli.errors import NmtError
from nmt_cli.report.page import write_report
from nmt_cli.reporting import SILENT, Reporter
from nmt_cli.scoring import Text, score
from nmt_cli.storage import Format, check_replaceable, claim, new_folder
from nmt_cli.training.processes import train
from nmt_cli.training.start import TrainRequest, check_settings, fresh_start
from nmt_cli.training.team import Team
from nmt_cli.training.validation import Validator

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
    is_new = training.force or not PIPELINE_FORMAT.is_in(folder)
    if is_new:
        check_replaceable(folder, training.force, [*data.files(), *filter(None, [training.parent])])
        with new_folder(folder, training.force) as draft:  # bad input must not cost the old folder
            PIPELINE_FORMAT.write(draft, {})
            dataset = prepare(data, draft / "data", threads=hardware.threads, reporter=reporter)
            fresh_start(training, dataset, device, SILENT)
    PIPELINE_FORMAT.read(folder)
    with claim(folder):
        if not is_new:
            prepare(data, folder / "data", threads=hardware.threads, reporter=reporter)
        dataset = Dataset(folder / "data")
        reporter.note(dataset.describe())
        train(replace(training, data=dataset.folder, output=folder / "run", force=False), reporter)
        model = _final_model(
            Run(folder / "run", reporter), dataset, device, hardware.precision, reporter
        )
        with new_folder(folder / "model", replace=True) as draft:
            model.save(draft)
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
    run: Run, dataset: Dataset, device: torch.device, precision: str, reporter: Reporter
) -> Model:
    """The average of the last checkpoints or the best one, whichever validates better."""
    last, best = select_checkpoints([run.folder], reporter=reporter), run.best().folder
    if last == [best]:
        return Model.load(best)
    candidates = {
        f"the average of {', '.join(folder.name for folder in last)}": average(last),
        f"the best checkpoint, {best.name}": Model.load(best),
    }
    validator = Validator(dataset, Team(device), SILENT)
    bleu = {
        name: validator.bleu(model, model.decode.beam_size, precision)
        for name, model in candidates.items()
    }
    chosen, other = sorted(bleu, key=lambda name: -bleu[name])
    reporter.note(
        f"Chose {chosen} (validation BLEU {bleu[chosen]:.2f}) over {other} ({bleu[other]:.2f})."
    )
    return candidates[chosen]
