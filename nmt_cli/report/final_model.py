"""The model that `nmt run` chose, its scores, and whether training has since left it behind."""

from dataclasses import dataclass
from pathlib import Path

import torch

from nmt_cli.callbacks import Reporter
from nmt_cli.checkpoint.averaging import average, select_checkpoints
from nmt_cli.checkpoint.model_folder import Model
from nmt_cli.checkpoint.pipeline_result import Baseline, PipelineResult, Scores
from nmt_cli.checkpoint.record import MODEL_FORMAT
from nmt_cli.checkpoint.run_folder import Run
from nmt_cli.data.dataset import Dataset
from nmt_cli.errors import NmtError
from nmt_cli.scoring.metrics import score
from nmt_cli.scoring.texts import Text
from nmt_cli.text.lines import read_lines


@dataclass(frozen=True)
class FinalModel:
    folder: Path
    made_from: str
    is_current: bool  # If not, the scores say nothing of the run as it now stands.
    beam_size: int
    valid_bleu: float | None
    test_scores: Scores | None
    test_references: tuple[str, ...] | None  # They tell whether two runs' scores are comparable.
    before: Baseline | None = None


def read_final_model(path: Path, run: Run, step: int, reporter: Reporter) -> FinalModel | None:
    """Only the folder of an `nmt run` has one. `step` is the last update in the run's log."""
    if not MODEL_FORMAT.is_in(path / "model"):
        return None
    result = PipelineResult.read(path)
    if result is None:
        try:
            return _reconstruct(path, run)
        except NmtError as error:
            reporter.note(f"The report has no final model of {path}: {error}")
            return None
    return FinalModel(
        folder=path / "model",
        made_from=result.made_from,
        is_current=step <= result.step,
        beam_size=result.beam_size,
        valid_bleu=result.valid_bleu,
        test_scores=result.scores if result.split == "test" else None,
        test_references=_references(path, "test"),
        before=result.before,
    )


def _reconstruct(path: Path, run: Run) -> FinalModel:
    """The first release stored no result, but it left the model and the scored translation."""
    model = Model.load(path / "model")
    made_from = _origin(model, run)
    valid_scores = _score_output(path, "valid", model)
    return FinalModel(
        folder=path / "model",
        made_from=made_from or "earlier checkpoints",
        is_current=made_from is not None,
        beam_size=model.decode.beam_size,
        valid_bleu=float(valid_scores["bleu"]) if valid_scores else None,
        test_scores=_score_output(path, "test", model),
        test_references=_references(path, "test"),
    )


def _origin(model: Model, run: Run) -> str | None:
    """Returns None if the weights are neither the best checkpoint's nor the latest average."""
    best = run.best().folder
    if _have_same_weights(model, Model.load(best)):
        return f"the best checkpoint, {best.name}"
    last = select_checkpoints([run.folder])
    if _have_same_weights(model, average(last)):
        return f"the average of {', '.join(folder.name for folder in last)}"
    return None


def _have_same_weights(first: Model, second: Model) -> bool:
    if first.config != second.config or first.vocabulary.digest != second.vocabulary.digest:
        return False
    # An average that was made on another processor may be rounded differently.
    return all(
        torch.allclose(tensor, second.weights[name], rtol=1e-6, atol=1e-7)
        for name, tensor in first.weights.items()
    )


def _score_output(path: Path, split: str, model: Model) -> Scores | None:
    if not model.record.directions.implied():
        return None  # The first release trained only one direction.
    language = model.languages.target
    output = path / f"{split}.output.{language}"
    if not output.exists() or not (references := _references(path, split)):
        return None
    translations = Text(str(output), list(read_lines(output)))
    return score([translations], [Text(f"The {split} set", references)], language)[0]


def _references(path: Path, split: str) -> tuple[str, ...] | None:
    try:
        dataset = Dataset(path / "data")
        directions = [each for each in dataset.all_languages if dataset.summary_of(each)[split]]
        return tuple(line for each in directions for line in dataset.text(split, each)[1]) or None
    except NmtError:  # The data may have been deleted to save space.
        return None
