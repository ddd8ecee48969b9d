from pathlib import Path
from typing import Any

import click

from nmt_cli import api
from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, suggest_next
from nmt_cli.cli.translation_options import translation_options
from nmt_cli.text.lines import STANDARD_STREAM


@click.command(
    epilog=options.example(
        "translate model -i news.en -o news.de", "translate model --beam-size 1 < news.en"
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
@translation_options()
@options.hardware("int8")
@click.option(
    "--cuda-graphs", is_flag=True, help="Replay each step as a CUDA graph (experimental)."
)
@options.encoding
@options.as_json
def translate(models: tuple[Path, ...], source: Path, output: Path, **keywords: Any) -> None:
    """Translate text, line for line.

    MODEL is a model folder, a checkpoint, or a run, which stands for its best model. Its recipe's
    decode settings replace the defaults shown here. Several models make an ensemble.

    If a translation from one file into another is stopped, the same command goes on from there.
    """
    # A bar would get between the lines that a user types and their translations.
    reads_file = Path("/dev/stdin" if source == STANDARD_STREAM else source).is_file()
    reporter = ConsoleReporter(bars=reads_file or output != STANDARD_STREAM)
    lines, languages = api.translate(models, source, output, reporter=reporter, **keywords)
    if output != STANDARD_STREAM:
        reporter.note(f"Translated {lines:,} {'line' if lines == 1 else 'lines'} into {output}.")
        if not (keywords["as_json"] or keywords["n_best"] or keywords["align"]):
            suggest_next("score", output, "-r", "REFERENCE", "-l", languages)
