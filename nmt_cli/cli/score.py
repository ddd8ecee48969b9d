from pathlib import Path
from typing import Any

import click

from nmt_cli import api
from nmt_cli.cli import options
from nmt_cli.cli.console import ConsoleReporter, print_json, print_scores, print_table
from nmt_cli.config import METRICS
from nmt_cli.text.lines import normalize


@click.command(
    epilog=options.example(
        "score ours.de -t wmt14/full -l en-de",
        "score old.de new.de -r reference.de -l en-de --details",
    )
)
@click.argument("outputs", nargs=-1, required=True, type=options.PATH, metavar="OUTPUT...")
@click.option(
    "-r",
    "--reference",
    "references",
    multiple=True,
    type=options.PATH,
    metavar="FILE",
    help="A reference translation. For more, give -r before each.",
)
@click.option("-t", "--test-set", metavar="NAME", help="One of sacreBLEU's, such as wmt14/full.")
@options.languages
@click.option("--lowercase", is_flag=True, help="Ignore case.")
@click.option(
    "--metric",
    "metrics",
    multiple=True,
    type=click.Choice(list(METRICS.values()), case_sensitive=False),
    help="Print this metric as well as BLEU and chrF. May be repeated.",
)
@click.option("--details", is_flag=True, help="BLEU by length, and the lines that differ most.")
@options.encoding
@options.as_json
def score(outputs: tuple[Path, ...], details: bool, as_json: bool, **keywords: Any) -> None:
    """Score translations with sacreBLEU.

    Several outputs get confidence intervals, and p-values against the first. The target language
    chooses the tokenizer. An OUTPUT of - is standard input.
    """
    results = api.score_files(outputs, details=details, reporter=ConsoleReporter(), **keywords)
    if as_json:
        print_json(results)
        return
    print_scores(results)
    if details:
        _print_details(results)


def _print_details(results: list[dict[str, Any]]) -> None:
    click.echo("\nBLEU by the reference's length:")
    rows = [
        [
            f"{bins[0]['shortest']}-{bins[0]['longest'] or ''}",
            f"{bins[0]['lines']:,}",
            *(f"{each['bleu']:.2f}" for each in bins),
        ]
        for bins in zip(*(result["by_length"] for result in results), strict=True)
    ]
    print_table(rows, ["tokens", "lines", *(result["name"] for result in results)])
    for result in results[1:]:
        names = {"reference": "reference", "baseline": results[0]["name"], "text": result["name"]}
        for each in result["differ_most"]:
            click.echo(f"\nLine {each['line']:,}: {result['name']} {each['chrf_gain']:+.1f} chrF")
            print_table([f"  {name}", normalize(each[key])] for key, name in names.items())
