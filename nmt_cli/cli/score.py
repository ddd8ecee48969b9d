from pathlib import Path

import click

from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, print_json, print_scores
from nmt_cli.data.languages import Languages


@click.command(epilog=options.example("score ours.de theirs.de -r reference.de -l en-de"))
@click.argument("outputs", nargs=-1, required=True, type=options.PATH, metavar="OUTPUT...")
@click.option(
    "-r",
    "--reference",
    "references",
    multiple=True,
    required=True,
    type=options.PATH,
    metavar="FILE",
    help="A reference translation. For more, give -r before each.",
)
@options.languages(required=False)
@click.option("--lowercase", is_flag=True, help="Ignore case.")
@options.encoding
@options.as_json
def score(
    outputs: tuple[Path, ...],
    references: tuple[Path, ...],
    languages: Languages | None,
    lowercase: bool,
    encoding: str,
    as_json: bool,
) -> None:
    """Score translations with sacreBLEU's BLEU and chrF.

    The target language chooses the tokenizer. An OUTPUT of - is standard input.
    """
    from nmt_cli import scoring

    results = scoring.score(
        [scoring.Text.read(path, encoding) for path in outputs],
        [scoring.Text.read(path, encoding) for path in references],
        languages.target if languages else None,
        lowercase,
        ConsoleReporter(),
    )
    (print_json if as_json else print_scores)(results)
