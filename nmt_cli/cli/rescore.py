from pathlib import Path
from typing import Any

import click

from nmt_cli import api
from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter
from nmt_cli.text.lines import STANDARD_STREAM


@click.command(
    epilog=options.example(
        "rescore model corpus/train -o scores.tsv", "rescore model news.en,output.de --json"
    )
)
@click.argument("models", nargs=-1, required=True, type=options.PATH, metavar="MODEL...")
@click.argument("corpus", type=options.NAME)
@options.output_file
@options.direction
@options.hardware()
@options.columns
@options.encoding
@options.as_json
def rescore(models: tuple[Path, ...], corpus: str, output: Path, **keywords: Any) -> None:
    """Print the log-probability of each given translation.

    CORPUS is a prefix, two paths joined by a comma, or one file with both sides. Each row has
    the pair's line, its log-probability and its number of pieces. --json adds the search's score.
    """
    reporter = ConsoleReporter(bars=output != STANDARD_STREAM)
    api.rescore(models, corpus, output, reporter=reporter, **keywords)
