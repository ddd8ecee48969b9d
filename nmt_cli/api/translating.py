"""`nmt translate` and `nmt rescore`, from file to file."""

import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from nmt_cli.api.arguments import use_threads
from nmt_cli.callbacks import Reporter
from nmt_cli.data.corpus import Corpus, with_columns
from nmt_cli.data.formats.reading import Columns
from nmt_cli.storage import check_not_among
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import STANDARD_STREAM, new_text_file
from nmt_cli.translation.summary import Summary

_PAIRS_AT_ONCE = 2048


def translate(
    models: Sequence[Path],
    source: Path,
    output: Path,
    *,
    languages: Languages | None,
    device: str,
    precision: str,
    threads: int | None,
    cuda_graphs: bool,
    encoding: str,
    as_json: bool,
    format: str | None,
    columns: str | None,
    reporter: Reporter,
    **options: Any,
) -> Summary:
    """`options` are those of `Translator.translate_file`. A path of "-" is a standard stream."""
    from nmt_cli.checkpoint.record import read_record
    from nmt_cli.checkpoint.run_folder import find_model
    from nmt_cli.translation.any_file import FileJob
    from nmt_cli.translation.translator import Translator

    job = FileJob(source, output, options, format, columns, encoding, as_json)
    if job.format != "text":
        record, _ = read_record(find_model(models[0]))
        languages = job.direction(record.directions, languages, record.directions.implied())
    use_threads(threads)
    translator = Translator.load(
        models,
        languages=languages,
        device=device,
        precision=precision,
        cuda_graphs=cuda_graphs,
        reporter=reporter,
    )
    if job.format == "text" and source == STANDARD_STREAM and sys.stdin.isatty():
        reporter.note(f"Type {translator.languages.source} text, a line at a time. Ctrl-D ends.")
    return job.run(translator, reporter)


def rescore(
    models: Sequence[Path],
    corpus: str,
    output: Path,
    *,
    languages: Languages | None,
    device: str,
    precision: str,
    threads: int | None,
    columns: Columns | None,
    encoding: str,
    as_json: bool,
    reporter: Reporter,
) -> None:
    """Writes a row for each pair of the corpus."""
    from nmt_cli.translation.rendering import likelihood_as_json, likelihood_as_text
    from nmt_cli.translation.translator import Translator, core_of

    use_threads(threads)
    translator = Translator.load(
        models, languages=languages, device=device, precision=precision, reporter=reporter
    )
    [found] = with_columns([Corpus.find(corpus, translator.languages, encoding)], columns)
    check_not_among(output, [*found.files, *core_of(translator).setup.files()])
    render = likelihood_as_json if as_json else likelihood_as_text
    pairs, done = found.pairs(reporter), 0
    with new_text_file(output) as file:
        while window := list(islice(pairs, _PAIRS_AT_ONCE)):
            lines, sources, targets = zip(*window, strict=True)
            for line, likelihood in zip(lines, translator.rescore(sources, targets), strict=True):
                if likelihood is None:
                    reporter.warn(f"{corpus}, line {line:,}: too long for the model to score.")
                file.write(render(likelihood, line) + "\n")
            done += len(window)
            reporter.progress("Scoring", done, None)
    reporter.progress("Scoring", done, done)
