from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, print_json, print_table
from nmt_cli.config import flatten

if TYPE_CHECKING:
    from nmt_cli.checkpoint.state import Checkpoint


@click.command(epilog=options.example("info run"))
@click.argument("path", type=options.PATH, metavar="DATA|RUN|MODEL")
@options.as_json
def info(path: Path, as_json: bool) -> None:
    """Describe prepared data, a run or a model."""
    from nmt_cli.data.dataset import DATA_FORMAT, Dataset

    if DATA_FORMAT.is_in(path):
        dataset = Dataset(path)
        facts = {"kind": "data", "languages": str(dataset.languages), **dataset.summary}
    else:
        facts = _about_run(path) or _about_model(path)
    if as_json:
        print_json(facts)
    else:
        print_table((key, _show(value)) for key, value in flatten(facts).items())


def _about_run(path: Path) -> dict[str, Any] | None:
    from nmt_cli.checkpoint.record import MODEL_FORMAT
    from nmt_cli.checkpoint.run_folder import Run
    from nmt_cli.checkpoint.run_status import current_recipe, pipeline_state, run_facts

    run = Run.find(path)
    if run is None:
        return None
    checkpoints = run.checkpoints()
    facts = _about_model(path) if checkpoints or MODEL_FORMAT.is_in(path / "model") else {}
    facts |= {"kind": "run", **run_facts(run), "checkpoints": _validations(checkpoints)}
    if run.folder != path:
        facts["state"] = pipeline_state(path, run)
    return facts | {"train": asdict(current_recipe(run).train)}


def _about_model(path: Path) -> dict[str, Any]:
    from nmt_cli.checkpoint.model_folder import Model
    from nmt_cli.checkpoint.run_folder import find_model
    from nmt_cli.checkpoint.state import CHECKPOINT_FORMAT, Checkpoint
    from nmt_cli.decoding.backends.choice import describe_default

    folder = find_model(path, ConsoleReporter())
    model = Model.load(folder)
    facts: dict[str, Any] = {
        "kind": "model",
        "model_folder": str(folder),
        "languages": str(model.languages),
        "parameters": sum(tensor.numel() for tensor in model.weights.values()),
        "vocab_size": len(model.vocabulary),
        "translates_with": describe_default(),
    }
    if CHECKPOINT_FORMAT.is_in(folder):
        checkpoint = Checkpoint.open(folder)
        facts |= {
            "kind": "checkpoint",
            **checkpoint.state.position(),
            "checkpoints": _validations([checkpoint]),
            "train": asdict(checkpoint.state.recipe.train),
        }
    return facts | {"model": asdict(model.config), "decode": asdict(model.decode)}


def _validations(checkpoints: "list[Checkpoint]") -> dict[str, Any]:
    return {
        each.folder.name: asdict(each.validation) if each.validation else None
        for each in checkpoints
    }


def _show(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {number:.2f}" for key, number in value.items())
    if value is None:
        return "not validated"
    return f"{value:,}" if isinstance(value, int) else str(value)
