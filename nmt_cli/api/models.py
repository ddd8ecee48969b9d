"""`nmt average-checkpoints`, `nmt import`, `nmt export` and `nmt info`."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt_cli.api.arguments import check_counts
from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.errors import as_own_errors
from nmt_cli.storage import PathLike, check_replaceable, is_claimed, new_folder, one_or_several
from nmt_cli.text.languages import Languages, LanguagesLike, listed
from nmt_cli.vocabulary.directions import Directions

if TYPE_CHECKING:
    from nmt_cli.checkpoint.state import Checkpoint


@as_own_errors()
def average_checkpoints(
    checkpoints: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    last: int | None = None,
    force: bool = False,
    reporter: Reporter = SILENT,
) -> list[Path]:
    """Averages a run's last checkpoints, or the given ones. Returns those that it took."""
    from nmt_cli.checkpoint.averaging import average, select_checkpoints
    from nmt_cli.checkpoint.run_folder import Run
    from nmt_cli.decoding.screening.adding import add_screen
    from nmt_cli.training.average_check import check_average

    check_counts(last=last)
    paths = list(map(Path, one_or_several(checkpoints)))
    folders = select_checkpoints(paths, last, reporter)
    check_replaceable(Path(output), force, folders)
    model = average(folders)
    run = Run.find(paths[0]) if len(paths) == 1 and len(folders) > 1 else None
    if run and (better := check_average(model, run, not last, reporter)):
        folders = [better.folder]
        model = average(folders)
    with new_folder(Path(output), force) as draft:
        model.save(draft)
        add_screen(draft, reporter=reporter)
    return folders


@as_own_errors()
def import_model(
    name: PathLike,
    output: PathLike,
    *,
    languages: LanguagesLike | None = None,
    force: bool = False,
    reporter: Reporter = SILENT,
) -> None:
    """Does what `nmt import` does. `name` is a folder, or a model on the Hugging Face hub."""
    from nmt_cli.convert import importing
    from nmt_cli.decoding.screening.adding import add_screen

    direction = Languages.parse(languages) if languages else None
    finish = partial(add_screen, reporter=reporter)
    importing.import_model(os.fspath(name), Path(output), direction, force, reporter, finish)


@as_own_errors()
def export_model(
    model: PathLike,
    output: PathLike,
    *,
    to: str,
    languages: LanguagesLike | None = None,
    force: bool = False,
    reporter: Reporter = SILENT,
) -> None:
    """Does what `nmt export` does."""
    from nmt_cli.convert import exporting

    direction = Languages.parse(languages) if languages else None
    exporting.export_model(Path(model), to, Path(output), direction, force, reporter)


def info(
    path: Path, reporter: Reporter = SILENT, languages: Languages | None = None
) -> dict[str, Any]:
    """Returns the facts about prepared data, a run or a model that `nmt info --json` prints."""
    from nmt_cli.data.dataset import DATA_FORMAT, Dataset

    if DATA_FORMAT.is_in(path):
        dataset = Dataset(path)
        return {"kind": "data", "languages": listed(dataset.all_languages), **dataset.summary}
    return _about_run(path, languages, reporter) or _about_model(path, languages, reporter)


def _about_run(
    path: Path, languages: Languages | None, reporter: Reporter
) -> dict[str, Any] | None:
    from nmt_cli.checkpoint.record import MODEL_FORMAT
    from nmt_cli.checkpoint.run_folder import Run
    from nmt_cli.checkpoint.run_status import current_recipe, pipeline_state, run_facts

    run = Run.find(path)
    if run is None:
        return None if MODEL_FORMAT.is_in(path / "model") else _about_synthesis(path)
    checkpoints = run.checkpoints()
    facts = (
        _about_model(path, languages, reporter)
        if checkpoints or MODEL_FORMAT.is_in(path / "model")
        else {}
    )
    facts |= {"kind": "run", **run_facts(run), "checkpoints": _validations(checkpoints)}
    if run.folder != path:
        facts["state"] = pipeline_state(path, run)
    return facts | {"train": asdict(current_recipe(run).train)}


def _about_synthesis(path: Path) -> dict[str, Any] | None:
    """With --mono or --teacher, `nmt run` works for long before its run exists."""
    from nmt_cli.synthetic.folder import SYNTHETIC_FORMAT

    if not SYNTHETIC_FORMAT.is_in(path / "synthetic"):
        return None
    state = "running" if is_claimed(path) else "stopped"
    return {"kind": "run", "state": state, "step": 0, "epoch": 0, "minutes": 0.0}


def _about_model(path: Path, languages: Languages | None, reporter: Reporter) -> dict[str, Any]:
    from nmt_cli.checkpoint.model_folder import Model
    from nmt_cli.checkpoint.run_folder import find_model
    from nmt_cli.checkpoint.state import CHECKPOINT_FORMAT, Checkpoint
    from nmt_cli.decoding.backends.choice import describe_default

    folder = find_model(path, reporter)
    model = Model.load(folder)
    facts: dict[str, Any] = {
        "kind": "model",
        "model_folder": str(folder),
        **_about_directions(model.record.directions, languages),
        "parameters": sum(tensor.numel() for tensor in model.weights.values()),
        "vocab_size": len(model.vocabulary),
        "translates_with": describe_default(),
    }
    if model.record.licence:
        facts["licence"] = model.record.licence
    if CHECKPOINT_FORMAT.is_in(folder):
        checkpoint = Checkpoint.open(folder)
        facts |= {
            "kind": "checkpoint",
            **checkpoint.state.position(),
            "checkpoints": _validations([checkpoint]),
            "train": asdict(checkpoint.state.recipe.train),
        }
    return facts | {"model": asdict(model.config), "decode": asdict(model.decode)}


def _about_directions(directions: Directions, languages: Languages | None) -> dict[str, Any]:
    """`languages` is the one direction that is meant, if there is one, and otherwise all."""
    facts: dict[str, Any] = {"languages": directions.describe()}
    if languages or directions.implied():
        direction = directions.choose(languages)
        facts["languages"] = str(direction.languages)
        prompt = {place: " ".join(pieces) for place, pieces in asdict(direction.prompt).items()}
        if any(prompt.values()):
            facts["prompt"] = prompt
        if len(list(directions)) > 1:
            facts["directions"] = directions.describe()
    return facts


def _validations(checkpoints: "list[Checkpoint]") -> dict[str, Any]:
    validations: dict[str, Any] = {}
    for checkpoint in checkpoints:
        figures = asdict(checkpoint.validation) if checkpoint.validation else None
        if figures and not figures["directions"]:
            del figures["directions"]
        validations[checkpoint.folder.name] = figures
    return validations
