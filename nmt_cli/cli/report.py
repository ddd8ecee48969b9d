from pathlib import Path
from typing import Any

import click

from nmt_cli import api
from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter


@click.command(
    epilog=options.example('report old-run new-run -o report.html --sentence "A dog runs."')
)
@click.argument("runs", nargs=-1, required=True, type=options.PATH, metavar="RUN...")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    required=True,
    metavar="FILE.html",
    help="The page to write.",
)
@click.option(
    "--sentence", metavar="TEXT", help="For the attention maps.  [default: from the validation set]"
)
@options.direction
@options.threads
def report(runs: tuple[Path, ...], output: Path, **keywords: Any) -> None:
    """Write one web page that compares runs.

    It has their curves, settings, data, translations and attention. A run may still be going.
    -l chooses the direction of the attention maps.
    """
    reporter = ConsoleReporter()
    api.report(runs, output, reporter=reporter, **keywords)
    reporter.note(f"Wrote {output}. Open it in a browser; it needs no network.")
