"""`nmt translate` and `nmt rescore`, from file to file."""

import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from nmt_cli.api.arguments import use_threads
from nmt_cli.data.corpus import Corpus, with_columns
from nmt_cli.data.formats.reading import Columns
from nmt_cli.reporter import Reporter
from nmt_cli.storage import check_not_among
from nmt_cli.text.languages import Languages
from nmt_cli.text.lines import STANDARD_STREAM, new_text_file

_PAIRS_AT_ONCE = 2048


class Translated(NamedTuple):
    lines: int
    languages: Languages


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
    glossary: Path | None,
    reporter: Reporter,
    **options: Any,
) -> Translated:
    """`options` are those of `Translator.translate`. A path of "-" is a standard stream."""
    from nmt_cli.translation.files import LineJob, check_streams, translate_lines
    from nmt_cli.translation.glossary import Glossary
    from nmt_cli.translation.translator import Translator

    check_streams(source, output)
    use_threads(threads)
    translator = Translator.load(
        models,
        languages=languages,
        device=device,
        precision=precision,
        cuda_graphs=cuda_graphs,
        reporter=reporter,
    )
    check_not_among(output, translator._setup.files())
    if glossary:
        check_not_among(output, [glossary])
        options["glossary"] = Glossary.read(glossary, translator.languages, encoding, reporter)
    chosen = translator._checked(options)
    if source == STANDARD_STREAM and sys.stdin.isatty():
        reporter.note(f"Type {translator.languages.source} text, a line at a time. Ctrl-D ends.")
    job = LineJob(source, output, chosen, encoding, as_json)
    return Translated(translate_lines(translator, job, reporter), translator.languages)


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
    from nmt_cli.translation.translator import Translator

    use_threads(threads)
    translator = Translator.load(
        models, languages=languages, device=device, precision=precision, reporter=reporter
    )
    [found] = with_columns([Corpus.find(corpus, translator.languages, encoding)], columns)
    check_not_among(output, [*found.files, *translator._setup.files()])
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
