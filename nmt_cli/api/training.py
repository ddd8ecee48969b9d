"""`nmt train`, `nmt run` and `nmt report`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt_cli.api.arguments import check_counts, use_threads
from nmt_cli.api.data import data_request, monolingual_texts
from nmt_cli.callbacks import SILENT, Reporter
from nmt_cli.config import Settings
from nmt_cli.errors import OptionError, as_own_errors, interrupting_on_stop
from nmt_cli.storage import PathLike
from nmt_cli.text.languages import DirectionsLike, Languages
from nmt_cli.training.recipe_files import with_bounds

if TYPE_CHECKING:
    from nmt_cli.devices import Hardware
    from nmt_cli.training.start import TrainRequest


@as_own_errors()
@interrupting_on_stop()
def train(
    data: PathLike,
    output: PathLike,
    *,
    recipe: PathLike = "auto",
    settings: Mapping[str, Any] | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    from_model: PathLike | None = None,
    device: str = "auto",
    precision: str = "auto",
    threads: int | None = None,
    processes: int | None = None,
    compile: bool = False,
    tensorboard: bool = False,
    force: bool = False,
    reporter: Reporter = SILENT,
) -> list[dict[str, Any]]:
    """Does what `nmt train` does, with `settings` for `--set`. Returns the run's log."""
    from nmt_cli.checkpoint.run_folder import Run
    from nmt_cli.devices import Hardware
    from nmt_cli.training import processes as launcher

    overrides = with_bounds(dict(settings or {}), steps, minutes, seed)
    hardware = Hardware(device, precision, threads, compile)
    request = _train_request(
        data, output, recipe, overrides, from_model, hardware, processes, tensorboard, force
    )
    launcher.train(request, reporter)
    return Run(request.output).log()


@as_own_errors()
@interrupting_on_stop()
def run(
    languages: DirectionsLike,
    train: PathLike | Sequence[PathLike] | None,
    output: PathLike,
    *,
    valid: PathLike | Sequence[PathLike] | None = None,
    test: PathLike | Sequence[PathLike] | None = None,
    mono: Mapping[str, PathLike | Sequence[PathLike]] | None = None,
    teacher: PathLike | None = None,
    vocab_size: int | None = None,
    keep: Sequence[str] = (),
    encoding: str = "utf-8",
    columns: str | Sequence[str | int] | None = None,
    recipe: PathLike = "auto",
    settings: Mapping[str, Any] | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    from_model: PathLike | None = None,
    device: str = "auto",
    precision: str = "auto",
    threads: int | None = None,
    processes: int | None = None,
    compile: bool = False,
    tensorboard: bool = False,
    force: bool = False,
    reporter: Reporter = SILENT,
) -> dict[str, Any]:
    """Does what `nmt run` does, and returns what its `--json` prints.

    `mono` maps a language to a file or several. With that and a `teacher`, `train` may be None.
    """
    check_counts(vocab_size=vocab_size)
    if not train and not (mono and teacher):
        raise OptionError("Give --train, or a --teacher and text for it to translate with --mono.")
    corpora = data_request(
        languages,
        train or None,
        valid,
        test,
        vocab_size,
        _find_parent(from_model),
        keep,
        encoding,
        columns,
    )
    texts = monolingual_texts(mono or {}, corpora, encoding)

    from nmt_cli.devices import Hardware
    from nmt_cli.pipeline import run_pipeline
    from nmt_cli.synthetic.plan import make_plan

    plan = (
        make_plan(corpora, texts, Path(teacher) if teacher else None) if texts or teacher else None
    )
    overrides = with_bounds(dict(settings or {}), steps, minutes, seed)
    hardware, data = Hardware(device, precision, threads, compile), Path(output, "data")
    training = _train_request(
        data, output, recipe, overrides, from_model, hardware, processes, tensorboard, force
    )
    result = run_pipeline(corpora, training, reporter, plan)
    facts: dict[str, Any] = {"model": str(result.model), "split": result.split, **result.scores}
    if result.scores_before:
        facts["before"] = result.scores_before
    return facts


def _find_parent(path: PathLike | None) -> Path | None:
    """Data and SentencePiece files lend a vocabulary too, but have no weights to start from."""
    if not path:
        return None
    from nmt_cli.checkpoint.run_folder import find_model

    return find_model(Path(path))


def _train_request(
    data: PathLike,
    output: PathLike,
    recipe: PathLike,
    overrides: Settings,
    from_model: PathLike | None,
    hardware: "Hardware",
    processes: int | None,
    tensorboard: bool,
    force: bool,
) -> "TrainRequest":
    """Checks the counts, and sets the process's threads."""
    from nmt_cli.training.start import TrainRequest

    check_counts(processes=processes)
    use_threads(hardware.threads)
    return TrainRequest(
        data=Path(data),
        output=Path(output),
        recipe=os.fspath(recipe),
        overrides=overrides,
        parent=Path(from_model) if from_model else None,
        hardware=hardware,
        processes=processes,
        force=force,
        tensorboard=tensorboard,
    )


def report(
    runs: Sequence[Path],
    output: Path,
    *,
    sentence: str | None,
    languages: Languages | None,
    threads: int | None,
    reporter: Reporter,
) -> None:
    from nmt_cli.report.page import write_report

    use_threads(threads)
    write_report(runs, output, sentence, languages, reporter)
