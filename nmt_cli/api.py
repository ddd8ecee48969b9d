"""The commands as functions. They print nothing, and raise `NmtError`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nmt_cli.data.cleaning import REASONS
from nmt_cli.data.corpus import Corpus, with_columns
from nmt_cli.data.formats.reading import Columns
from nmt_cli.errors import NmtError, StoppedError, as_own_errors
from nmt_cli.reporter import SILENT, Reporter
from nmt_cli.storage import PathLike, check_replaceable, new_folder, one_or_several
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import check_encoding, checked_lines
from nmt_cli.training.recipe_files import with_bounds

if TYPE_CHECKING:
    from nmt_cli.data.preparing import DataRequest


@as_own_errors()
def preprocess(
    languages: str | tuple[str, str],
    train: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    valid: PathLike | None = None,
    test: PathLike | None = None,
    vocab_size: int | None = None,
    vocab_from: PathLike | None = None,
    keep: Sequence[str] = (),
    encoding: str = "utf-8",
    columns: str | Sequence[str | int] | None = None,
    threads: int | None = None,
    force: bool = False,
    reporter: Reporter = SILENT,
) -> dict[str, Any]:
    """As `nmt preprocess`. Returns what its `--json` prints."""
    from nmt_cli.data.preparing import prepare

    _check_counts(vocab_size=vocab_size, threads=threads)
    request = data_request(
        _languages(languages), train, valid, test, vocab_size, vocab_from, keep, encoding, columns
    )
    return prepare(request, Path(output), force, threads, reporter).summary


@as_own_errors()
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
    force: bool = False,
    reporter: Reporter = SILENT,
) -> list[dict[str, Any]]:
    """As `nmt train`, with `settings` for `--set`. Returns the entries of the run's log."""
    from nmt_cli.checkpoint.run_folder import Run
    from nmt_cli.devices import Hardware
    from nmt_cli.training import processes as launcher
    from nmt_cli.training.start import TrainRequest

    _check_counts(threads=threads, processes=processes)
    request = TrainRequest(
        Path(data),
        Path(output),
        os.fspath(recipe),
        with_bounds(dict(settings or {}), steps, minutes, seed),
        Path(from_model) if from_model else None,
        Hardware(device, precision, threads).take_threads(),
        processes,
        force,
    )
    try:
        launcher.train(request, reporter)
    except StoppedError as stop:  # a loop that catches NmtError must not start its next training
        raise KeyboardInterrupt(str(stop)) from None
    return Run(request.output).log()


@as_own_errors()
def average_checkpoints(
    checkpoints: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    last: int | None = None,
    force: bool = False,
    reporter: Reporter = SILENT,
) -> list[Path]:
    """As `nmt average-checkpoints`, of a run or of checkpoints. Returns those that it took."""
    from nmt_cli.checkpoint.averaging import average, select_checkpoints

    _check_counts(last=last)
    folders = select_checkpoints(list(map(Path, one_or_several(checkpoints))), last, reporter)
    check_replaceable(Path(output), force, folders)
    with new_folder(Path(output), force) as draft:
        average(folders).save(draft)
    return folders


def score(
    outputs: Sequence[str] | Mapping[str, Sequence[str]],
    *references: Sequence[str],
    languages: str | tuple[str, str] | None = None,
    lowercase: bool = False,
    metrics: Sequence[str] = (),
    reporter: Reporter = SILENT,
) -> list[dict[str, Any]]:
    """As `nmt score --json`, on lists of lines: one output, or several by name."""
    from nmt_cli.scoring import metrics as scoring
    from nmt_cli.scoring.texts import Text

    named = outputs if isinstance(outputs, Mapping) else {"output": outputs}
    if not named or not references:
        raise NmtError("Scoring takes at least one output and one reference.")
    if any(
        isinstance(line, list) for each in references if isinstance(each, list) for line in each
    ):
        raise NmtError("Give each reference as an argument of its own: score(output, *references).")
    return scoring.score(
        [Text(name, checked_lines(lines)) for name, lines in named.items()],
        [Text(f"reference {n}", checked_lines(r)) for n, r in enumerate(references, 1)],
        _languages(languages).target if languages else None,
        lowercase,
        [metrics] if isinstance(metrics, str) else metrics,
        reporter,
    )


def data_request(
    languages: Languages,
    train: PathLike | Sequence[PathLike],
    valid: PathLike | None,
    test: PathLike | None,
    vocab_size: int | None,
    vocab_from: PathLike | None,
    keep: Sequence[str],
    encoding: str,
    columns: str | Sequence[str | int] | None = None,
) -> "DataRequest":
    from nmt_cli.data.preparing import DataRequest
    from nmt_cli.vocabulary.directions import NO_PROMPT

    def find(name: PathLike) -> Corpus:
        return Corpus.find(os.fspath(name), languages, check_encoding(encoding))

    keep = (keep,) if isinstance(keep, str) else tuple(keep)
    if unknown := set(keep) - set(REASONS):
        raise NmtError(f"There is no filter {min(unknown)}. Choose {', '.join(REASONS)}.")
    if vocab_from and vocab_size:
        raise NmtError("A model's vocabulary has its size. Leave out --vocab-size.")
    vocabulary, model, prompt = None, None, NO_PROMPT
    if vocab_from:
        from nmt_cli.checkpoint.record import read_record, read_vocabulary
        from nmt_cli.checkpoint.run_folder import find_model

        model = find_model(Path(vocab_from))
        record, digests = read_record(model)
        vocabulary = read_vocabulary(model, record, digests)
        prompt = record.directions.tuned_for(languages).choose().prompt
    names = [*one_or_several(train), *filter(None, (valid, test))]
    chosen = None if columns is None else Columns.parse(columns)
    corpora = with_columns([find(name) for name in names], chosen)
    test_corpus = corpora.pop() if test else None
    valid_corpus = corpora.pop() if valid else None
    return DataRequest(
        languages,
        tuple(corpora),
        valid_corpus,
        test_corpus,
        vocab_size,
        vocabulary,
        keep,
        model,
        prompt,
    )


def _languages(given: str | tuple[str, str]) -> Languages:
    return Languages.parse(given if isinstance(given, str) else "-".join(given))


def _check_counts(**counts: int | None) -> None:
    for name, count in counts.items():
        if count is not None and (type(count) is not int or count < 1):
            raise NmtError(f"{name} must be a whole number of 1 or more, not {count!r}.")
