from pathlib import Path
from typing import Any

import click

from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, print_json, suggest_next


@click.command(
    epilog=options.example("preprocess -l en-de --train corpus/train --valid corpus/val -o data")
)
@options.corpora
@click.option(
    "--vocab-from", type=options.PATH, metavar="MODEL", help="Use its vocabulary, to fine-tune it."
)
@options.output_folder("DATA")
@options.threads
@options.as_json
def preprocess(output: Path, vocab_from: Path | None, **given: Any) -> None:
    """Clean corpora, learn a vocabulary and encode the text."""
    from nmt_cli.data.preparing import prepare

    request = options.data_request(given, vocab_from)
    dataset = prepare(request, output, given["force"], given["threads"], ConsoleReporter())
    if given["as_json"]:
        print_json(dataset.summary)
    else:
        click.echo(dataset.describe())
    suggest_next("train", output, *(["--from", vocab_from] if vocab_from else []), "-o", "run")
