from pathlib import Path
from typing import Any

import click

from nmt_cli import api
from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, print_json, suggest_next


@click.command(
    epilog=options.example("preprocess -l en-de --train corpus/train --valid corpus/val -o data")
)
@options.corpora
@click.option(
    "--vocab-from",
    type=options.PATH,
    metavar="MODEL|DATA|FILE.model",
    help="Use the vocabulary of a model, to fine-tune it; that of prepared data; or your own "
    "SentencePiece model.",
)
@options.output_folder("DATA")
@options.threads
@options.as_json
def preprocess(output: Path, vocab_from: Path | None, as_json: bool, **keywords: Any) -> None:
    """Clean corpora, learn a vocabulary and encode the text."""
    from nmt_cli.data.dataset import DATA_FORMAT, Dataset

    summary = api.preprocess(
        output=output, vocab_from=vocab_from, reporter=ConsoleReporter(), **keywords
    )
    if as_json:
        print_json(summary)
    else:
        click.echo(Dataset(output).describe())
    starting_model: list[str | Path] = []
    if vocab_from and vocab_from.is_dir() and not DATA_FORMAT.is_in(vocab_from):
        starting_model = ["--from", vocab_from]
    suggest_next("train", output, *starting_model, "-o", "run")
