"""All the steps in a row: preprocess, train, average, translate and score."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch

from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.pipeline_result import (
    PIPELINE_FORMAT,
    RESULT_FORMAT,
    Baseline,
    PipelineResult,
    Scores,
)
from nmt_cli.checkpoint.record import MODEL_FORMAT
from nmt_cli.checkpoint.run_folder import RUN_FORMAT, Run
from nmt_cli.config import flatten
from nmt_cli.data.dataset import Dataset
from nmt_cli.data.preparing import DataRequest, prepare
from nmt_cli.decoding.screening.adding import add_screen
from nmt_cli.devices import choose_device
from nmt_cli.errors import DamagedError, NmtError
from nmt_cli.report.page import write_report
from nmt_cli.storage import check_replaceable, claim, finish_exchange, new_folder
from nmt_cli.synthetic.folder import SyntheticFolder
from nmt_cli.synthetic.plan import Plan
from nmt_cli.synthetic.synthesis import Synthesis
from nmt_cli.training.distributed.ranks import Ranks
from nmt_cli.training.evaluation import Evaluation
from nmt_cli.training.final_model import Finalist, choose_final_model
from nmt_cli.training.processes import count_processes, is_under_torchrun, train_without_verdict
from nmt_cli.training.start import TrainRequest, check_settings, fresh_start
from nmt_cli.training.verdict import advise_on_small_corpus, compare_with_start


@dataclass(frozen=True)
class PipelineOutput:
    """What the caller gets. `PipelineResult` is what the folder keeps for later commands."""

    model: Path
    split: str  # "test" or, without a test set, "valid"
    scores: Scores
    scores_before: Scores | None = None  # of the model that was fine-tuned


def run_pipeline(
    data: DataRequest, training: TrainRequest, reporter: Reporter = SILENT, plan: Plan | None = None
) -> PipelineOutput:
    """Leaves data, run, model and report in `training.output`, and goes on from what is there.

    `plan` is for the synthetic pairs that are added to `data`.
    """
    folder, hardware = training.output, training.hardware
    if is_under_torchrun():
        raise NmtError("Under torchrun, run nmt preprocess first and then nmt train.")
    device = choose_device(hardware.device)
    check_settings(training)
    is_new = training.force or not PIPELINE_FORMAT.is_in(folder)
    if is_new:
        _create(data, plan, training, device, reporter)
    PIPELINE_FORMAT.read(folder)
    with claim(folder):
        if MODEL_FORMAT.is_in(folder / "model") and not RUN_FORMAT.is_in(folder / "run"):
            raise NmtError(
                f"{folder / 'run'} is gone, so a new training would replace {folder / 'model'}.\n"
                "Choose another output folder, or start anew with --force."
            )
        synthetic = SyntheticFolder(folder / "synthetic")
        if not is_new:
            synthetic.check_made_for(plan)
        if plan:
            training = Synthesis(plan, training, synthetic).prepare_training(reporter)
        elif not is_new:
            prepare(data, folder / "data", threads=hardware.threads, reporter=reporter)
        dataset = Dataset(folder / "data")
        reporter.note(dataset.describe())
        finish_exchange(folder / "model")
        earlier = _earlier_model(folder)
        training = replace(training, data=dataset.folder, output=folder / "run", force=False)
        if earlier and training.recipe == "auto" and not RESULT_FORMAT.is_in(folder):
            # The first release kept a changed search in the model alone, and not in the run.
            search = flatten({"decode": asdict(earlier.decode)})
            training = replace(training, overrides=search | training.overrides)
        train_without_verdict(training, reporter)
        result = _hand_over(folder, earlier, dataset, device, hardware.precision, reporter)
        write_report([folder], folder / "report.html", reporter=reporter)
    if result.before:
        compare_with_start(result, result.before, reporter)
    elif not training.parent and not (plan and plan.teacher):
        advise_on_small_corpus(dataset, result.valid_bleu, reporter)
    before = result.before.scores if result.before else None
    return PipelineOutput(folder / "model", result.split, result.scores, before)


def _hand_over(
    folder: Path,
    earlier: Model | None,
    dataset: Dataset,
    device: torch.device,
    precision: str,
    reporter: Reporter,
) -> PipelineResult:
    """Saves the final model, its translations and its scores."""
    run = Run(folder / "run", reporter)
    final, start, metric = choose_final_model(run, earlier, dataset, device, precision, reporter)
    with new_folder(folder / "model", replace=True) as draft:
        final.model.save(draft)
        sources = {each: dataset.text("valid", each)[0] for each in dataset.all_languages}
        add_screen(draft, sources, reporter)
    evaluation = Evaluation(dataset, folder, device, precision)
    lines = evaluation.translate(Model.load(folder / "model"))  # with its screen, as users run it
    evaluation.save(lines)
    before = None
    if start:
        lines_before = lines if start is final else evaluation.translate(start.model)
        before = Baseline(start.valid_bleu, evaluation.score(lines_before), start.valid_score)
    result = PipelineResult(
        made_from=_made_from(final, earlier, folder),
        beam_size=final.model.decode.beam_size,
        valid_bleu=final.valid_bleu,
        split=evaluation.split,
        scores=evaluation.score(lines, reporter),
        step=run.checkpoints()[-1].state.step,
        metric=metric.name,
        valid_score=final.valid_score,
        before=before,
    )
    result.write(folder)
    return result


def _create(
    data: DataRequest,
    plan: Plan | None,
    training: TrainRequest,
    device: torch.device,
    reporter: Reporter,
) -> None:
    """Replaces an old folder only once the text is read and training is known to start."""
    inputs = [*data.files(), *training.files(), *(plan.files() if plan else ())]
    check_replaceable(training.output, training.force, inputs)
    ranks = Ranks(device, size=count_processes(training, device))
    with new_folder(training.output, training.force) as draft:
        PIPELINE_FORMAT.write(draft, {})
        if plan:
            Synthesis(plan, training, SyntheticFolder(draft / "synthetic")).create(ranks, reporter)
        else:
            threads = training.hardware.threads
            dataset = prepare(data, draft / "data", threads=threads, reporter=reporter)
            fresh_start(training, dataset, ranks, SILENT)
            del dataset  # Windows does not rename a folder while a file in it is mapped.


def _made_from(final: Finalist, earlier: Model | None, folder: Path) -> str:
    """A model that stays from an earlier call keeps the names of its checkpoints."""
    has_stayed = earlier is not None and final.model.weights is earlier.weights
    if has_stayed and (result := PipelineResult.read(folder)):
        return result.made_from
    return final.made_from


def _earlier_model(folder: Path) -> Model | None:
    if MODEL_FORMAT.is_in(folder / "model"):
        with suppress(DamagedError):  # It is about to be made anew.
            return Model.load(folder / "model")
    return None
