import math
from pathlib import Path

import click

from nmt_cli import api
from nmt_cli.cli import options
from nmt_cli.cli.console import print_json, print_table, suggest_next
from nmt_cli.config import TrainConfig
from nmt_cli.text.lines import STANDARD_STREAM

_LONGEST_BAR = 40


@click.command(epilog=options.example("batch-by-length data --max-tokens 4096 -o plan.jsonl"))
@click.argument("data", type=options.PATH)
@click.option(
    "--max-tokens",
    type=options.COUNT,
    default=TrainConfig.max_tokens,
    show_default=True,
    metavar="N",
    help="The largest batch, as its number of pairs times its longest sentence.",
)
@click.option(
    "--epoch",
    type=options.COUNT,
    default=1,
    show_default=True,
    metavar="N",
    help="The epoch to show, since each has other batches.",
)
@click.option(
    "-o", "--output", type=options.PATH, metavar="PLAN.jsonl", help="Save a line per batch."
)
@options.as_json
def batch_by_length(
    data: Path, max_tokens: int, epoch: int, output: Path | None, as_json: bool
) -> None:
    """Show how training batches the data, and how much is padding."""
    plan = api.batch_by_length(data, max_tokens=max_tokens, epoch=epoch, output=output)
    if output == STANDARD_STREAM:
        return
    if as_json:
        print_json(plan)
    else:
        counts = f"{plan['pairs']:,} pairs in {plan['batches']:,} batches"
        click.echo(f"{counts}, {plan['padding']:.1%} padding.")
        _print_histogram(plan["histogram"])
    suggest_next("train", data, "--set", f"train.max_tokens={max_tokens}", "-o", "run")


def _print_histogram(bins: list[dict[str, int]]) -> None:
    most = max(bin["pairs"] for bin in bins)
    rows = []
    for bin in bins:
        bar = "#" * math.ceil(_LONGEST_BAR * bin["pairs"] / most)
        rows.append((f"{bin['shortest']}-{bin['longest']}", f"{bin['pairs']:,}", bar))
    print_table(rows, header=("longer side", "pairs", ""))
