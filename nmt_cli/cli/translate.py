from pathlib import Path
from typing import Any

import click

from nmt_cli import api
from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, suggest_next
from nmt_cli.cli.translation_options import translation_options
from nmt_cli.documents.choice import FORMATS
from nmt_cli.text.lines import STANDARD_STREAM
from nmt_cli.translation.summary import Summary


@click.command(
    epilog=options.example(
        "translate model -i news.en -o news.de",
        "translate model -i messages.pot -o de.po --memory approved.tmx",
        "translate model --beam-size 1 < news.en",
    )
)
@click.argument("models", nargs=-1, required=True, type=options.PATH, metavar="MODEL...")
@click.option(
    "-i",
    "--input",
    "source",
    type=options.FILE,
    default="-",
    metavar="FILE",
    help="[default: standard input]",
)
@options.output_file
@options.direction
@click.option(
    "--format",
    type=click.Choice(list(FORMATS)),
    metavar="NAME",
    help=f"{', '.join(FORMATS)}.  [default: by the input's extension]",
)
@click.option(
    "--columns",
    metavar="SOURCE,TARGET",
    help="The column of a CSV or TSV file to read, and the one to write, by name or number.",
)
@translation_options()
@options.hardware("int8")
@click.option(
    "--cuda-graphs", is_flag=True, help="Replay each step as a CUDA graph (experimental)."
)
@options.encoding
@options.as_json
def translate(models: tuple[Path, ...], source: Path, output: Path, **keywords: Any) -> None:
    """Translate text line for line, or a document.

    MODEL is a model folder, a checkpoint, or a run, which stands for its best model. Its recipe's
    decode settings replace the defaults shown here. Several models make an ensemble.

    If a translation between two text files is stopped, the same command goes on from there.
    """
    # A bar would get between the lines that a user types and their translations.
    reads_file = Path("/dev/stdin" if source == STANDARD_STREAM else source).is_file()
    reporter = ConsoleReporter(bars=reads_file or output != STANDARD_STREAM)
    summary = api.translate(models, source, output, reporter=reporter, **keywords)
    shows_origins = summary.format != "text" or bool(keywords["memory"])
    if shows_origins or output != STANDARD_STREAM:
        reporter.note(_describe(summary, output, shows_origins))
    has_columns = keywords["as_json"] or keywords["n_best"] or keywords["align"]
    if summary.format == "text" and output != STANDARD_STREAM and not has_columns:
        suggest_next("score", output, "-r", "REFERENCE", "-l", summary.languages)


def _describe(summary: Summary, output: Path, shows_origins: bool) -> str:
    noun = "line" if summary.format == "text" else "segment"
    text = f"Translated {summary.segments:,} {noun}{'' if summary.segments == 1 else 's'}"
    if output != STANDARD_STREAM:
        text += f" into {output}"
    if not shows_origins:
        return f"{text}."
    text += f": {summary.from_memory:,} from the memory, {summary.from_model:,} from the model"
    if summary.repeated:
        text += f", {summary.repeated:,} repeated"
    if summary.to_review:
        text += f". {len(summary.to_review):,} to review, as listed above"
    return f"{text}."
